"""Adds generating to a study's checklist, and scripted revisions to a simulation."""

from collections.abc import Iterator

from annotation.authoring.checklist import PREPARATIONS, Step
from annotation.authoring.simulation import AFTER_SIMULATION
from annotation.models import Study, Version
from annotation.rationales.loop.simulated_revisions import revise_all


def _generate_step(study: Study) -> Iterator[Step]:
    planned = study.version.state == Version.State.PLANNED
    if not planned or study.version.generated_by:
        yield Step("Generate", planned, "Have a model write the rationales that people will see.", "generate")


PREPARATIONS.append(_generate_step)
AFTER_SIMULATION.append(revise_all)

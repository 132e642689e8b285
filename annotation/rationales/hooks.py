"""Joins the rationale loop to the other features: loading, answering, model runs, the export and erasure."""

from collections.abc import Iterator
from contextlib import suppress

from annotation.authoring.checklist import PREPARATIONS, Step
from annotation.authoring.simulation import AFTER_SIMULATION
from annotation.core import batches
from annotation.engine.compiler import Compiled, compile_files
from annotation.engine.planning.sources import NoItems
from annotation.modelruns import model_walk
from annotation.modelruns.rereading import REREADERS
from annotation.modelruns.runs import PURPOSES, Purpose
from annotation.models import Study, Version
from annotation.participation.walk import AFTER_ANSWER
from annotation.privacy.ethics import DISCLOSURES
from annotation.rationales import ethics, export, privacy
from annotation.rationales.design.material import material_in
from annotation.rationales.loop import controls, generating, judging, rereading, revising
from annotation.rationales.loop.generations import settings_of, store_supplied
from annotation.rationales.loop.originals import copy_originals, fit_within, outputs_of
from annotation.rationales.loop.simulated_revisions import revise_all
from annotation.recruiting.proposals import LAUNCH_WARNINGS
from annotation.results.erasure import ON_ERASURE, Eraser
from annotation.results.export.files import add_table
from annotation.studies.loading import recompile
from annotation.studies.source_storage import STORAGES, SourceStorage


class RationaleStorage(SourceStorage):
    def likeness(self, earlier: Version, compiled: Compiled) -> tuple[bool, bool]:
        """The version's own files are compiled again, because release 0.1.0 hashed the limits on replies too."""
        if not earlier.recipe_hash:
            return super().likeness(earlier, compiled)
        material, design_hash, recipe_hash = material_in(compiled), earlier.design_hash, earlier.recipe_hash
        if not fit_within(earlier, material.settings):
            return False, False
        if design_hash != compiled.design_hash:
            stored = recompile(earlier)
            design_hash, recipe_hash = stored.design_hash, material_in(stored).recipe_hash
        return design_hash == compiled.design_hash, bool(earlier.generated_by) and recipe_hash == material.recipe_hash

    def with_generated(self, compiled: Compiled, earlier: Version) -> tuple[Compiled, Version | None]:
        with suppress(NoItems):
            return compile_files(compiled.files, outputs_of(earlier)), earlier
        return compiled, earlier if compiled.needs_generation else None

    def store(self, version: Version, compiled: Compiled, author: Version | None) -> None:
        material = material_in(compiled)
        version.examples_hash, version.recipe_hash = material.examples_hash, (author or material).recipe_hash
        if author:
            version.generated_by = author.generated_by
            copy_originals(author, version)
        elif not compiled.needs_generation:
            store_supplied(version, material)
        version.save(update_fields=["examples_hash", "recipe_hash", "generated_by"])

    def copy(self, source: Version, target: Version) -> None:
        copy_originals(source, target)

    def delete(self, version: Version) -> None:
        batches.delete(version.generations.all(), "text")

    def related_studies(self, version_id: int) -> list[int]:
        """If it wants new people, these are the other real studies of the same examples."""
        if not settings_of(version_id).new_people:
            return []
        version = Version.objects.filter(pk=version_id)
        same = Version.objects.filter(examples_hash__in=version.values("examples_hash"), study__rehearsal_of=None)
        return list(same.exclude(study__in=version.values("study")).values_list("study", flat=True).distinct())


def _generate_step(study: Study) -> Iterator[Step]:
    planned = study.version.state == Version.State.PLANNED
    if not planned or study.version.generated_by:
        yield Step("Generate", planned, "Have a model write the rationales that people will see.", "generate")


# Preparing a study
STORAGES["rationales"] = RationaleStorage()
PREPARATIONS.append(_generate_step)
AFTER_SIMULATION.append(revise_all)
DISCLOSURES.append(ethics.disclosure)
LAUNCH_WARNINGS.append(generating.launch_warning)

# Answers and model runs
AFTER_ANSWER.append(revising.record_critique)
model_walk.WARNINGS.append(generating.run_warnings)
model_walk.FOLLOW_UPS.append(revising.follow_run)
PURPOSES[generating.PURPOSE] = Purpose(
    generating.outcomes, generating.count_answers, obstacle=generating.obstacle, replaced=generating.replacement_notice
)
PURPOSES[revising.PURPOSE] = Purpose(
    revising.outcomes, generating.count_answers, advice=lambda run: revising.advice_on_cut_offs(run.study)
)
PURPOSES[controls.PURPOSE] = Purpose(
    controls.outcomes, generating.count_answers, advice=lambda run: revising.advice_on_cut_offs(run.study)
)
PURPOSES[judging.PURPOSE] = Purpose(judging.outcomes)
REREADERS |= {"generation": rereading.generations, "leak flag": rereading.leak_flags, "verdict": rereading.verdicts}

# The export and erasure
add_table(export.FEEDBACK)
add_table(export.GENERATIONS)
ON_ERASURE.append(Eraser(privacy.erase_critiques, privacy.stored_texts, privacy.call_masks))

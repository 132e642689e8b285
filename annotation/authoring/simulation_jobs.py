"""`studyapp simulate`, done by a worker."""

from annotation.authoring.simulation import simulate
from annotation.core import jobs
from annotation.core.leases import Interrupted
from annotation.models import Assignment, Study
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.version_cache import require_plan

JOB = "simulate"


def start(study: Study, finishers: int, seed: int) -> Study:
    """Returns the rehearsal copy that the simulated people will go through."""
    require_plan(study)
    copy = make_rehearsal(study)
    wanted = min(finishers, copy.version.slots.count())
    jobs.enqueue(JOB, copy.pk, arguments={"finishers": wanted, "seed": seed}, queue=jobs.MODELS)
    return copy


def carry_out(work: jobs.Work) -> None:
    """Safe to repeat: it goes on from those who have finished."""
    copy, wanted = Study.objects.get(pk=work.study_id), work.arguments["finishers"]
    work.progress(copy.assignments.filter(state=Assignment.State.COMPLETED).count(), wanted)

    def finished() -> None:
        work.progress(work.done + 1, wanted)
        if work.stop.is_set():
            raise Interrupted

    simulate(copy, max(0, wanted - work.done), work.arguments["seed"], finished)
    jobs.enqueue("exclude", copy.pk)

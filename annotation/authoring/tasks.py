"""`studyapp simulate` and the demo's examples, done by a worker."""

from django.conf import settings
from django.contrib.auth.models import User

from annotation.authoring import demo
from annotation.authoring.scaffold import example_names
from annotation.authoring.simulation import JOB, simulate
from annotation.core import jobs
from annotation.core.job_registry import job
from annotation.core.leases import Interrupted, Work
from annotation.models import Assignment, Study


@job(JOB)
def simulate_in_copy(work: Work) -> None:
    """Send the simulated people. It is safe to repeat, since it goes on from those who have finished."""
    copy, wanted = Study.objects.get(pk=work.study_id), work.arguments["finishers"]
    work.progress(copy.assignments.filter(state=Assignment.State.COMPLETED).count(), wanted)

    def finished() -> None:
        work.progress(work.done + 1, wanted)
        if work.stop.is_set():
            raise Interrupted

    simulate(copy, max(0, wanted - work.done), work.arguments["seed"], finished)
    jobs.enqueue("exclude", copy.pk)


@job(demo.JOB)
def add_examples(work: Work) -> None:
    owner, names = User.objects.get(pk=work.subject_id), example_names(settings.EXAMPLES)
    for done, name in enumerate(names):
        work.progress(done, len(names))
        if work.stop.is_set():
            raise Interrupted
        demo.add_example(settings.EXAMPLES / name, owner)

from annotation.models import Study
from annotation.services import flags, jobs, scrubbing
from annotation.tasks.registry import job


@job(flags.JOB)
def flag(work: jobs.Work) -> None:
    flags.refresh(Study.objects.get(pk=work.study_id))


@job(scrubbing.JOB)
def scrub(work: jobs.Work) -> None:
    scrubbing.scrub(work.study_id)

from annotation.core import jobs
from annotation.core.job_registry import job
from annotation.models import Study
from annotation.privacy import scrubbing
from annotation.results import flags


@job(flags.JOB)
def flag(work: jobs.Work) -> None:
    flags.refresh(Study.objects.get(pk=work.study_id))


@job(scrubbing.JOB)
def scrub(work: jobs.Work) -> None:
    scrubbing.scrub(work.study_id)

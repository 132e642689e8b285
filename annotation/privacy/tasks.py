from annotation.core import jobs
from annotation.core.job_registry import job
from annotation.privacy import scrubbing


@job(scrubbing.JOB)
def scrub(work: jobs.Work) -> None:
    scrubbing.scrub(work.study_id)

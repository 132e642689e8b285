from annotation.core.job_registry import job
from annotation.core.leases import Work
from annotation.privacy import scrubbing


@job(scrubbing.JOB)
def scrub(work: Work) -> None:
    scrubbing.scrub(work.study_id)

from datetime import timedelta

from annotation.core import jobs
from annotation.core.job_registry import job
from annotation.core.leases import Work
from annotation.models import Study
from annotation.results import exclusions, flags, reporting

FLAG_DELAY = timedelta(seconds=20)  # Each run reads the whole study, so finishers share one.


@job("exclude")
def exclude(work: Work) -> None:
    exclusions.refresh(Study.objects.get(pk=work.study_id))
    jobs.enqueue("flag", work.study_id, delay=FLAG_DELAY)


@job("flag")
def flag(work: Work) -> None:
    flags.refresh(Study.objects.get(pk=work.study_id))


@job(reporting.JOB)
def report(work: Work) -> None:
    reporting.keep_report(Study.objects.get(pk=work.study_id))

from annotation.core import jobs
from annotation.core.job_registry import job
from annotation.models import Study
from annotation.results import exclusions, flags, reporting


@job("exclude")
def exclude(work: jobs.Work) -> None:
    exclusions.refresh(Study.objects.get(pk=work.study_id))
    flags.ask_for(work.study_id)


@job(flags.JOB)
def flag(work: jobs.Work) -> None:
    flags.refresh(Study.objects.get(pk=work.study_id))


@job(reporting.JOB)
def report(work: jobs.Work) -> None:
    reporting.keep_report(Study.objects.get(pk=work.study_id))

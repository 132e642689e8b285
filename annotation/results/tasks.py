from annotation.core.job_registry import job
from annotation.core.leases import Work
from annotation.models import Study
from annotation.results import exclusions, flags, reporting


@job("exclude")
def exclude(work: Work) -> None:
    exclusions.refresh(Study.objects.get(pk=work.study_id))
    flags.ask_for(work.study_id)


@job(flags.JOB)
def flag(work: Work) -> None:
    flags.refresh(Study.objects.get(pk=work.study_id))


@job(reporting.JOB)
def report(work: Work) -> None:
    reporting.keep_report(Study.objects.get(pk=work.study_id))

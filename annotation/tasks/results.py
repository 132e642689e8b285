from annotation.models import Study
from annotation.services import exclusions, flags, jobs, reporting
from annotation.tasks.registry import job


@job("exclude")
def exclude(work: jobs.Work) -> None:
    exclusions.refresh(Study.objects.get(pk=work.study_id))
    flags.ask_for(work.study_id)


@job(reporting.JOB)
def report(work: jobs.Work) -> None:
    reporting.keep_report(Study.objects.get(pk=work.study_id))

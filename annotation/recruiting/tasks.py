from annotation.core import jobs
from annotation.core.job_registry import job
from annotation.models import Study
from annotation.recruiting import paying, syncing


@job("pay")
def pay(work: jobs.Work) -> None:
    paying.send_queued(Study.objects.get(pk=work.study_id))


@job("sync")
def sync(work: jobs.Work) -> None:
    syncing.keep_in_sync(Study.objects.get(pk=work.study_id))

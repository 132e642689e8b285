from annotation.models import Study
from annotation.services import jobs, paying, syncing
from annotation.tasks.registry import job


@job("pay")
def pay(work: jobs.Work) -> None:
    paying.send_queued(Study.objects.get(pk=work.study_id))


@job("sync")
def sync(work: jobs.Work) -> None:
    syncing.keep_in_sync(Study.objects.get(pk=work.study_id))

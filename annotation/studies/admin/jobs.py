"""Shows the state of a study's background jobs, and retries those that failed."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone

from annotation.core import jobs
from annotation.core.admin import markup
from annotation.models import Job, Study
from annotation.studies.admin.actions import StudyAction
from studytext.wording import counted

TONES = {"running": "live", "done": "good", "failed": "warning", "stopped": "warning"}
UNSEEN_FOR = timedelta(seconds=30)


class RetryJobs(StudyAction):
    name = "retry-jobs"

    def post(self, request: HttpRequest) -> HttpResponse:
        return self.done(f"Queued again: {counted(jobs.retry_failed(self.study.pk), 'job')}.")


def kind_of(job: Job) -> str:
    return job.kind.replace("_", " ").capitalize()


def badge(state: str) -> str:
    return markup.badge(state.capitalize(), TONES.get(state, ""))


def meter(job: Job | None) -> str:
    return render_to_string("studies/admin/job_meter.html", {"job": job}) if job and job.total else ""


def context(study: Study) -> dict[str, Any]:
    """Count failed jobs, and those long due and never sent, which show that no worker is running."""
    unseen = Q(state=Job.State.QUEUED, sent_at=None, due_at__lt=timezone.now() - UNSEEN_FOR)
    failed = Q(state=Job.State.FAILED, run=None)
    counts = study.jobs.aggregate(failed=Count("pk", filter=failed), unseen=Count("pk", filter=unseen))
    return {"jobs": counts | {"url": markup.list_url("job", study, state=Job.State.FAILED)}}

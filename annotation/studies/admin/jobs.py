"""The background work of each study, and asking again for what failed."""

from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone

from annotation.core import jobs
from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Job, Study
from annotation.results.masking import maskers_of
from annotation.studies.admin.actions import StudyAction
from annotation.studies.admin.filters import StudyFilter, by
from annotation.studies.admin.records import RecordAdmin
from studytext.wording import counted

TONES = {"running": "live", "done": "good", "failed": "warning", "stopped": "warning"}
UNSEEN_FOR = timedelta(seconds=30)


class RetryJobs(StudyAction):
    name = "retry-jobs"

    def post(self, request: HttpRequest) -> HttpResponse:
        messages.success(request, f"Queued again: {counted(jobs.retry_failed(self.study.pk), 'job')}.")
        return self.back()


@admin.register(Job, site=site)
class JobAdmin(RecordAdmin):
    study_path = "study"
    in_sidebar = (90, "Jobs", "pending_actions")
    detail_template = "studies/admin/job.html"
    when_empty = "Background work appears here: model runs, exclusions, payments and reports."
    list_display = ("name", "origin", "status", "due_at", "message")
    list_filter = (StudyFilter, by("state", "state", Job.State.choices))
    ordering = ("-due_at", "-pk")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return super().get_queryset(request).select_related("study")

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        """A platform's or a model's error can quote a person's id."""
        failed = [job for job in rows if job.error]
        maskers = maskers_of({job.study_id for job in failed})
        for job in failed:
            job.error = maskers[job.study_id].mask(job.error, None)

    def detail(self, request: HttpRequest, row: Job) -> dict[str, Any]:
        self.prepare(request, [row])
        facts = {"State": badge(row.state), "Progress": meter(row), "Message": markup.text(row.error)}
        times = {"Due": row.due_at, "Last ended": row.finished_at, "Times started": row.attempts}
        return {"title": str(row).capitalize(), "study": row.study, "facts": facts | times}

    @admin.display(description="job", ordering="kind")
    def name(self, job: Job) -> str:
        return str(job).capitalize()

    @admin.display(description="study")
    def origin(self, job: Job) -> str:
        return markup.origin(job.study)

    @admin.display(ordering="state")
    def status(self, job: Job) -> str:
        return badge(job.state)

    def message(self, job: Job) -> str:
        return markup.excerpt(job.error)


def badge(state: str) -> str:
    return markup.badge(state.capitalize(), TONES.get(state, ""))


def meter(job: Job | None) -> str:
    return render_to_string("studies/admin/job_meter.html", {"job": job}) if job and job.total else ""


def context(study: Study) -> dict[str, Any]:
    """A job that is long due and was never sent shows that no worker is running."""
    unseen = Q(state=Job.State.QUEUED, sent_at=None, due_at__lt=timezone.now() - UNSEEN_FOR)
    failed = Q(state=Job.State.FAILED, run=None)
    counts = study.jobs.aggregate(failed=Count("pk", filter=failed), unseen=Count("pk", filter=unseen))
    return {"jobs": counts | {"url": markup.list_url("job", study, state=Job.State.FAILED)}}

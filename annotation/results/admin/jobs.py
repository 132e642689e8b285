"""The list of background jobs. It is here because their errors have to be masked."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Job
from annotation.results.masking import maskers_of
from annotation.studies.admin.filters import StudyFilter, by
from annotation.studies.admin.jobs import badge, kind_of, meter
from annotation.studies.admin.records import RecordAdmin, column


@admin.register(Job, site=site)
class JobAdmin(RecordAdmin):
    study_path = "study"
    in_sidebar = (90, "Jobs", "pending_actions")
    detail_template = "results/admin/job.html"
    when_empty = "Background work appears here: model runs, exclusions, payments and reports."
    list_display = ("name", "origin", "status", "due", "message")
    list_filter = (StudyFilter, by("state", "state", Job.State.choices))
    list_select_related = ("study",)
    ordering = ("-due_at", "-pk")

    status = column("Status", "state", badge)
    due = column("due", "due_at", markup.moment)
    message = column("message", "error", sorts=False)

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        """Mask the errors, because a platform's or a model's can quote a person's id."""
        failed = [job for job in rows if job.error]
        maskers = maskers_of({job.study_id for job in failed})
        for job in failed:
            job.error = maskers[job.study_id].mask(job.error, None)

    def detail(self, request: HttpRequest, row: Job) -> dict[str, Any]:
        facts = {"State": badge(row.state), "Progress": meter(row), "Message": markup.text(row.error)}
        times = {"Due": row.due_at, "Last ended": row.finished_at, "Times started": row.attempts}
        return {"title": self.name(row), "study": row.study, "facts": facts | times}

    @admin.display(description="job", ordering="kind")
    def name(self, job: Job) -> str:
        return f"{kind_of(job)} job {job.pk}"

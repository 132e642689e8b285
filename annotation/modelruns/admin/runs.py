"""Having a model take a study, and following any run: its progress, failures and cost."""

from collections import Counter
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils import timezone

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.core.errors import Refusal
from annotation.core.web import whole_number
from annotation.llm.backends import how_to_name
from annotation.modelruns import model_walk, run_costs, runs
from annotation.models import Job, Run, Study, Version
from annotation.money import chat_budget
from annotation.studies.admin import jobs
from annotation.studies.admin.actions import Section, StudyAction, add_section, refusals_on
from annotation.studies.admin.filters import StudyFilter
from annotation.studies.admin.records import RecordAdmin, column

RUNS_IN_PANEL = 5
COUNTED_NOW = (model_walk.PURPOSE, chat_budget.PURPOSE)


class LimitsForm(forms.Form):
    concurrency = forms.IntegerField(
        label="Calls at once", min_value=1, max_value=runs.MOST_CONCURRENCY, initial=runs.DEFAULT_CONCURRENCY
    )
    max_calls = forms.IntegerField(label="Most calls (optional)", required=False, min_value=1, max_value=10**9)
    max_total_tokens = forms.IntegerField(label="Most tokens (optional)", required=False, min_value=1, max_value=10**12)

    @property
    def limits(self) -> runs.Limits:
        return runs.Limits(*(self.cleaned_data[name] for name in ("concurrency", "max_calls", "max_total_tokens")))


class RunForm(LimitsForm):
    model = forms.CharField(max_length=210, widget=forms.TextInput({"class": "c-model", "spellcheck": "false"}))
    field_order = ["model"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["model"].help_text = how_to_name()

    def clean_model(self) -> str:
        try:
            return runs.model_name(self.cleaned_data["model"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class RunModel(StudyAction):
    name = "runmodel"
    label = "Run a model"
    when_archived = False

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._confirmation(RunForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        form = RunForm(request.POST)
        if form.is_valid() and self.study.version.state == Version.State.PLANNED:
            with refusals_on(form, "model"):
                run = model_walk.prepare(self.study.version, form.cleaned_data["model"])
                runs.start(run, form.limits, actor=self.actor)
                return self.done("The run has started. It goes on if you leave this page.", run)
        return self._confirmation(form)

    def _confirmation(self, form: RunForm) -> HttpResponse:
        version = self.study.version
        facts = run_costs.as_facts(version, model_walk.estimate(version))
        return self.render(self.label, form=form, facts=facts, warnings=model_walk.warnings(version))


class RunAction(StudyAction):
    def run(self) -> Run:
        """Find the run that the form names. The action then ends on that run's page."""
        started = self.study.runs.exclude(job=None).select_related("job")
        self.returns_to = run = get_object_or_404(started, pk=whole_number(self.request.POST.get("run")))
        return run


class CancelRun(RunAction):
    name = "cancel-run"

    def post(self, request: HttpRequest) -> HttpResponse:
        if runs.cancel(self.run(), self.actor):
            return self.done("The run is cancelled. What it finished is kept, and you can resume it.")
        return self.back()


class ResumeRun(RunAction):
    name = "resume-run"

    def post(self, request: HttpRequest) -> HttpResponse:
        run, form = self.run(), LimitsForm(request.POST)
        if form.is_valid():
            runs.resume(run, form.limits, self.actor)
            return self.done("The run is queued. It asks only for what is missing, failed or cut off.")
        for name, errors in form.errors.items():
            messages.error(request, f"{form[name].label}: {errors[0]}")
        return self.back()


def status(run: Run) -> str:
    """Give a run's badge. One with no job of its own is done whenever nothing in it is waiting for a retry."""
    if runs.PURPOSES[run.purpose].replaced(run):
        return markup.badge("Replaced")
    if run.purpose == chat_budget.PURPOSE:
        return markup.badge("Follows the chats")
    if _waiting_until(run):
        return markup.badge("Waiting", "live")
    if run.job and run.state != Job.State.DONE:
        return jobs.badge("stopped" if run.state == Job.State.FAILED else run.state)
    if run.outcomes and not run.outcomes.get("answered"):
        return markup.badge("No answers", "warning")
    if run.failed:
        return markup.badge("Done, with failures", "warning")
    return markup.badge("Done, some unreadable", "warning") if run.outcomes.get("undecided") else jobs.badge("done")


def _waiting_until(run: Run) -> datetime | None:
    is_waiting = run.waiting_until and run.waiting_until > timezone.now() and run.state != Job.State.CANCELLED
    return run.waiting_until if is_waiting else None


@admin.display(description="cost")
def spent(run: Run) -> str:
    return run_costs.spent(run) or f"{run.input_tokens + run.output_tokens:,} tokens"


@admin.register(Run, site=site)
class RunAdmin(RecordAdmin):
    study_path = "study"
    in_sidebar = (60, "Model runs", "smart_toy")
    detail_template = "modelruns/admin/run.html"
    when_empty = 'Choose "Run a model" on the page of a study, and its progress and cost appear here.'
    list_display = ("name", "purpose", "origin", status, "progress", "failed", spent)
    list_filter = (StudyFilter,)
    search_fields = ("model",)
    search_help_text = "Search models"
    list_select_related = ("job", "study", "version")

    name = column("model", "model", markup.text)
    progress = column("progress", "job", jobs.meter, sorts=False)

    def detail(self, request: HttpRequest, row: Run) -> dict[str, Any]:
        outcomes = runs.PURPOSES[row.purpose].outcomes(row) if row.purpose in COUNTED_NOW else Counter(row.outcomes)
        purpose, limits = runs.PURPOSES[row.purpose], {name: getattr(row, name) for name in LimitsForm.base_fields}
        facts = {
            "Purpose": row.purpose,
            "Version": markup.version(row.version, row.study),
            "Served as": ", ".join(runs.distinct(row, "served_model")),
            "Answers": ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common()),
            "Calls": f"{row.calls:,}",
            "Tokens": f"{row.input_tokens:,} in, {row.output_tokens:,} out",
            "Cost": run_costs.spent(row) or "Give the model's prices under [models.prices] in study.toml to see it.",
        }
        settings = {name: str(value) for name, value in row.settings.items() if value not in (None, "", [], {})}
        return {
            "title": row.model,
            "study": row.study,
            "run": _summary(row),
            "settings": {name: markup.text(value) for name, value in settings.items()},
            "facts": facts,
            "notes": runs.notes(row),
            "obstacle": purpose.obstacle(row),
            "advice": purpose.advice(row),
            "replaced": purpose.replaced(row),
            "errors": runs.distinct(row, "error"),
            "form": LimitsForm(initial=limits),
        }


def panel(request: HttpRequest, study: Study) -> str:
    latest = study.runs.select_related("job", "version").order_by("-pk")[:RUNS_IN_PANEL]
    context = {"study": study, "runs": [_summary(run) for run in latest], **jobs.context(study)}
    context["all"] = markup.list_url("run", study)
    return render_to_string("modelruns/admin/study_runs.html", context, request)


def _summary(run: Run) -> dict[str, Any]:
    return {
        "row": run,
        "link": markup.link(run, run.model),
        "status": status(run),
        "meter": jobs.meter(run.job),
        "spent": spent(run),
        "pending": run.state in Job.PENDING,
        "waiting_until": _waiting_until(run),
        "resumable": run.state in (Job.State.FAILED, Job.State.CANCELLED)
        or (run.state == Job.State.DONE and run.failed),
    }


add_section(Section(40, "Models", [RunModel, CancelRun, ResumeRun, jobs.RetryJobs], panel, for_viewers=True))

"""The list of studies, and each study's page, assembled from the features' sections."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html

from annotation.authoring import demo
from annotation.authoring.checklist import Stage, Step, checklist, next_step, stage_of
from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.engine.spec.recruit_settings import Pay
from annotation.models import Job, Recruitment, Study
from annotation.participation import progress
from annotation.participation.admin.cells import coverage_context
from annotation.participation.alerts import alerts
from annotation.participation.progress import Balance
from annotation.recruiting import archiving
from annotation.studies.admin import jobs
from annotation.studies.admin.actions import SECTIONS, all_actions, visible_sections
from annotation.studies.admin.filters import Filter, by_condition
from annotation.studies.admin.records import RecordAdmin, column
from annotation.studies.owners import is_owner
from annotation.studies.version_cache import script_of
from studytext.grouping import group_by
from studytext.wording import counted, money

JOBS_SHOWN = 5
TONES = {Stage.COMPLETE: "good", Stage.RECRUITING: "live", Stage.LIMIT_REACHED: "warning", Stage.UNCERTAIN: "warning"}
KINDS = [("real", "Real studies"), ("rehearsal", "Rehearsals")]
# A job that is due within this time keeps the page refreshing. The exclusion rules run a little after each finisher.
SOON = timedelta(minutes=5)
# What a viewer reads in place of a step's advice, by its action.
WAITS_FOR = {
    "generate": "A model has yet to write what people will see.",
    "launch": "It waits for an owner to open it to participants.",
    "refill": "Exclusions have left it short of people.",
    "pay": "Collecting has ended, and an owner has yet to settle up with the participants.",
    "report": "Collecting has ended, and an owner has yet to build an up-to-date report.",
}


class ArchivedFilter(Filter):
    """With no choice, it leaves out archived studies, unless one needs attention or is searched for."""

    title = parameter_name = "archived"
    options = [("1", "Yes"), ("any", "Either")]

    def choices(self, changelist: Any) -> Any:
        unchosen, *others = super().choices(changelist)
        return [unchosen | {"display": "No"}, *others]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Study]) -> QuerySet[Study]:
        if self.value() or request.GET.get("q"):
            return super().queryset(request, queryset)
        return queryset.filter(Q(archived_at=None) | archiving.needs_attention())

    def condition(self, chosen: str) -> Q:
        return Q(archived_at__isnull=False) if chosen == "1" else Q()


class Button(NamedTuple):
    label: str
    url: str
    heading: str
    posts: bool
    in_list: bool


def buttons_of(study: Any) -> dict[str, Button]:
    """List the buttons that this researcher can use now, by name. It makes no query."""
    return {
        one.name: Button(one.label, one.url(study), section.heading, not hasattr(one, "get"), one.in_list)
        for section in SECTIONS
        for one in section.actions
        if one.label and (study.owned or one.for_viewers) and one.offered(study)
        if one.when_archived or not study.archived_at
    }


def overview(request: HttpRequest, study: Any) -> dict[str, Any]:
    design, cells, buttons = script_of(study.current_id).design, coverage_context(study), buttons_of(study)
    balances, pace, working = progress.balances(study), progress.pace(study), _working(study)
    steps = checklist(study, study.tally, balances)
    following = next_step(steps)
    recruiting = any(found.state in Recruitment.PROMISING for found in study.recruitments.all())
    busy = study.jobs.filter(state__in=Job.PENDING, due_at__lte=timezone.now() + SOON).exists()
    found = alerts(design, study.tally, {name: arm for name, _, arm in cells["arms"]}, pace, balances)
    action = "unarchive" if study.archived_at else following and following.action
    return {
        "steps": steps,
        "next_step": following,
        "advice": following and (following.advice if study.owned else _for_viewer(following, study.tally)),
        "next_button": buttons.pop(action or "", None),
        "actions": group_by(buttons.values(), lambda button: button.heading),
        "alerts": [str(alert) if study.owned else alert.fact for alert in found],
        "median_time": pace and markup.duration(pace.seconds),
        "hourly": pace and pace.hourly is not None and design.pay.format(pace.hourly),
        "minutes": f"{design.minutes:g}",
        "money": _money(design.pay, balances),
        "working": working,
        "live": bool(recruiting or busy or study.tally.under_way),
        "rehearsals": list(study.rehearsals.order_by("pk")),
        "panels": [section.panel(request, study) for section in visible_sections(study.owned) if section.panel],
        **cells,
    }


def _for_viewer(step: Step, tally: progress.Tally) -> str:
    """Say where the study stands, since a viewer can do nothing about it."""
    filled = f"{tally.filled:,} of {counted(tally.places, 'place')} filled."
    return WAITS_FOR.get(step.action, filled)


def _money(pay: Pay, balances: Sequence[Balance]) -> dict[str, str]:
    def total(part: str) -> str:
        amounts = (money(getattr(one, part), one.currency) for one in balances if getattr(one, part))
        return " + ".join(amounts) or pay.format(Decimal(0))

    return {part: total(part) for part in ("owed", "paid", "uncertain")}


def _working(study: Study) -> list[tuple[str, str, str]]:
    """List the jobs that are running or due, except model runs, which have a panel of their own."""
    due = study.jobs.filter(state__in=Job.PENDING, due_at__lte=timezone.now(), run=None).order_by("due_at")
    return [(markup.link(job, jobs.kind_of(job)), jobs.badge(job.state), jobs.meter(job)) for job in due[:JOBS_SHOWN]]


@admin.register(Study, site=site)
class StudyAdmin(RecordAdmin):
    study_path = "pk"
    in_sidebar = (10, "Studies", "science")
    change_list_template = "admin/studies.html"
    detail_template = "admin/study.html"
    pages = property(lambda _: all_actions())  # Features add theirs after this class is made.
    list_display = ("study", "status", "completed", "under_way", "shortcuts")
    list_filter = (by_condition("kind", lambda kind: Q(rehearsal_of__isnull=kind == "real"), KINDS), ArchivedFilter)
    search_fields = ("title", "slug")
    search_help_text = "Search titles and slugs"
    ordering = (Coalesce("rehearsal_of", "pk").desc(), "pk")  # The newest first, each followed by its rehearsals.
    under_way = column("under way", "tally__under_way", "{:,}".format, sorts=False)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        return super().get_queryset(request).prefetch_related("current", "recruitments", "owners")

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        tallies = progress.tallies(list(rows))
        archived = Study.objects.filter(pk__in=[study.pk for study in rows if study.archived_at])
        due = set(archived.filter(archiving.needs_attention()).values_list("pk", flat=True))
        for study in rows:
            study.is_due = study.pk in due
            study.tally, study.owned = tallies[study.pk], is_owner(request.user, study)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        archived = self.studies(request).filter(archived_at__isnull=False).count()
        return super().changelist_view(request, {"archived": archived, "adding": demo.adding_examples()})

    def detail(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        return {"title": row.title, "study": row, "status": self.status(row), **overview(request, row)}

    @admin.display(ordering="title")
    def study(self, study: Study) -> str:
        mark = markup.badge("Rehearsal: simulated data", "rehearsal") if study.is_rehearsal else ""
        return format_html('{}<span class="c-slug">{} {}</span>', markup.text(study.title), study.slug, mark)

    def status(self, study: Any) -> str:
        if study.archived_at:
            return markup.badge("Archived, needs attention", "warning") if study.is_due else markup.badge("Archived")
        stage = stage_of(study, study.tally)
        return markup.badge(stage.value, TONES.get(stage, ""))

    def completed(self, study: Any) -> str:
        return render_to_string("core/admin/meter.html", {"tally": study.tally})

    @admin.display(description="actions")
    def shortcuts(self, study: Study) -> str:
        buttons = [button for button in buttons_of(study).values() if button.in_list]
        return render_to_string("admin/shortcuts.html", {"buttons": buttons})

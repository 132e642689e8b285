"""Attempts at a study, by pseudonym. No page shows a platform id, or the token that opens the attempt."""

from copy import copy
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.flow.page import Page, asked_on
from annotation.engine.flow.script import Script
from annotation.engine.media import Media
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked
from annotation.engine.questions.chat import AUTHORS
from annotation.models import Assignment, Exclusion, Flag, Item, Response, Study, Trial
from annotation.participation.admin.decisions import DECISIONS, decision_forms
from annotation.participation.progress import Standing, standing
from annotation.participation.views.media import address_at
from annotation.results.admin.listing import ExportedList, mask
from annotation.results.export.attempts import PARTICIPANTS
from annotation.studies import times
from annotation.studies.admin.actions import Section, add_section, visible_sections
from annotation.studies.admin.filters import StudyFilter, by, by_condition
from annotation.studies.admin.records import column
from annotation.studies.owners import is_owner
from annotation.studies.version_cache import as_screens, script_of
from annotation.studies.versions import show_current_scores
from studytext.grouping import group_by
from studytext.wording import money

SCREENS_ON_PAGE = 50
TONES = {Standing.COMPLETED: "good", Standing.UNDER_WAY: "live", Standing.DROPPED_OUT: "warning"}


class Answered(NamedTuple):
    question: str  # As it was worded.
    answer: str
    response: Response


class Shown(NamedTuple):
    trial: Trial
    page: Page
    answers: list[Answered]

    @property
    def stimuli(self) -> list[tuple[Stimulus, Media | None]]:
        return [(one, DISPLAYS[one.display].media(one)) for one in self.page.stimuli if not self.trial.skipped]

    @property
    def seconds(self) -> float | None:
        return None if self.trial.response_ms is None else self.trial.response_ms / 1000


def transcript(assignment: Assignment, page_number: str | None) -> dict[str, Any]:
    page = Paginator(assignment.trials.order_by("position", "skipped"), SCREENS_ON_PAGE).get_page(page_number)
    trials, script = list(page), script_of(assignment.version_id)
    items = Item.objects.filter(version=assignment.version_id, key__in=[trial.item for trial in trials])
    rows = dict(items.values_list("key", "columns"))
    responses = Response.objects.filter(trial__in=trials).select_related("trial").order_by("pk")
    given = group_by(show_current_scores(mask(responses)), lambda response: response.trial_id)
    planned = {screen[:2]: screen for screen in as_screens(assignment.screens)}
    screens = [
        _shown(script, trial, planned[trial.block, trial.item], rows.get(trial.item, {}), given.get(trial.pk, []))
        for trial in trials
    ]
    frame = reverse("admin:annotation_study_preview-page", args=[assignment.study_id])
    return {"page": page, "screens": screens, "media_url": address_at(frame, "")}


def _shown(script: Script, trial: Trial, screen: Screen, row: Row, responses: list[Response]) -> Shown:
    design, authors = script.design, dict(zip(AUTHORS, (model for model, _ in trial.replies or ()), strict=False))
    asked = {one.stored_as: one for one in asked_on(design, screen, {**row, **authors})}
    part = next((part for part in design.parts[screen.block] if part.step == (trial.step or 0)), None)
    page = script.page(screen, row, part)
    return Shown(trial, page, [_answered(asked.get(one.question), one) for one in responses])


def _answered(asked: Asked | None, response: Response) -> Answered:
    if asked is None:
        return Answered(response.question, response.answer, response)
    answer = response.answer and asked.question.for_researcher(asked, response.answer)
    if response.side:
        systems = dict(zip(asked.question.compares, asked.question.system_columns, strict=False))
        answer += f" ({asked.context.row.get(systems.get(response.answer, ''), response.answer)})"
    return Answered(f"{asked.field.label} {asked.field.part}".strip(), answer, response)


def flagged(signal: str = "any") -> Q:
    flags = Flag.objects.filter(assignment=OuterRef("pk"))
    return Q(Exists(flags if signal == "any" else flags.filter(signal=signal)))


def panel(request: HttpRequest, study: Study) -> str:
    people = dict(Flag.objects.filter(assignment__study=study).values_list("signal").annotate(Count("pk")))
    rows = [
        (label, people[signal], markup.list_url("assignment", study, flag=signal))
        for signal, label in Flag.Signal.choices
        if signal in people
    ]
    return render_to_string("results/admin/study_flags.html", {"rows": rows}) if rows else ""


def participant_panel(request: HttpRequest, assignment: Assignment) -> str:
    flags = assignment.flags.select_related("other").defer("other__screens").order_by("signal")
    rows = [(flag, flag.other and markup.link(flag.other, "Compare")) for flag in flags]
    return render_to_string("results/admin/participant_flags.html", {"rows": rows}) if rows else ""


add_section(Section(60, "Results", [], panel, participant_panel, for_viewers=True))


@admin.register(Assignment, site=site)
class ParticipantAdmin(ExportedList):
    study_path = "study"
    in_sidebar = (20, "Participants", "groups")
    detail_template = "results/admin/participant.html"
    when_empty = "People appear here, under a pseudonym, once they agree to take part in a study."
    list_display = ("person", "origin", "status", "cell_name", "screens_answered", "started", "time_taken")
    list_filter = (
        StudyFilter,
        by("status", "standing", Standing.choices),
        by("excluded", "is_excluded", [("1", "Yes"), ("0", "No")]),
        by_condition("flag", flagged, [("any", "Any"), *Flag.Signal.choices]),
        by("kind", "kind", Assignment.Kind.choices),
        by("arm", "arm"),
        by("cell", "cell"),
    )
    search_fields = ("pseudonym", "cell")
    search_help_text = "Search pseudonyms, codes and cells"
    pages = DECISIONS
    export_table = PARTICIPANTS
    export_key = {"participant": "pseudonym"}

    person = column("participant", "pseudonym", str)
    cell_name = column("cell", "cell")
    screens_answered = column("screens", "answered", int)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # Researchers say "participant". The table of that name holds identities, and has no page.
        self.opts = copy(Assignment._meta)
        self.opts.verbose_name, self.opts.verbose_name_plural = "participant", "participants"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Assignment]:
        rows = super().get_queryset(request).select_related("study").defer("screens")
        return rows.annotate(
            standing=standing(),
            taken=times.time_taken(),
            is_flagged=flagged(),
            is_excluded=Exists(Exclusion.objects.filter(assignment=OuterRef("pk"))),
        )

    def detail(self, request: HttpRequest, row: Assignment, **refused: Any) -> dict[str, Any]:
        """Give the page's context. `refused` holds a decision's form, by name, when it comes back with errors."""
        owned = is_owner(request.user, row.study)
        events = row.study.events.filter(subject="assignment", subject_id=row.pk).order_by("pk")
        return {
            "title": f"Participant {row.pseudonym}",
            "study": row.study,
            "owned": owned,
            "facts": self._facts(row, owned),
            "payments": [(payment, money(payment.amount, payment.currency)) for payment in row.payments.order_by("pk")],
            "hides_pay": _has_withdrawn(row) and not owned,
            "decisions": decision_forms(row, refused) if owned else [],
            "events": events if owned else [],
            "panels": [one.participant_panel(request, row) for one in visible_sections(owned) if one.participant_panel],
            "responses_url": markup.list_url("response", row.study, participant=row.pseudonym),
            **transcript(row, request.GET.get("page")),
        }

    def _facts(self, row: Assignment, owned: bool) -> dict[str, Any]:
        return {
            "Study": self.origin(row),
            "Version": row.version.number,
            "Status": self.status(row),
            "Cell": markup.text(row.cell),
            "Arm": markup.text(row.arm),
            "Screens answered": row.answered,
            "Started (UTC)": self.started(row),
            "Finished (UTC)": _moment(row, row.finished_at),
            "Time taken": self.time_taken(row),
            "Completion code": row.code if owned and row.state in Assignment.FINISHED else None,
        }

    def get_search_results(self, request: Any, rows: QuerySet[Assignment], term: str) -> tuple[Any, bool]:
        """Also search completion codes, but only for owners, since a code links a pseudonym to a person."""
        found, _ = super().get_search_results(request, rows, term)
        owned = rows if request.user.is_superuser else rows.filter(study__in=request.user.studies.values("pk"))
        return (found | owned.filter(code__icontains=term.strip()) if term.strip() else found), False

    @admin.display(description="study", ordering="study__slug")
    def origin(self, row: Assignment) -> str:
        return markup.origin(row.study, row)

    @admin.display(ordering="standing")
    def status(self, row: Any) -> str:
        state = markup.badge(Standing(row.standing).label, TONES.get(row.standing, ""))
        excluded = markup.badge("Excluded", "warning") if row.is_excluded else ""
        return format_html("<span>{} {} {}</span>", state, excluded, markup.badge("Flagged") if row.is_flagged else "")

    @admin.display(description="started (UTC)", ordering="started_at")
    def started(self, row: Assignment) -> str | None:
        return _moment(row, row.started_at)

    @admin.display(description="time")
    def time_taken(self, row: Any) -> str | None:
        return None if row.taken is None or _has_withdrawn(row) else markup.duration(row.taken.total_seconds())


def _has_withdrawn(row: Assignment) -> bool:
    return row.state == Assignment.State.WITHDRAWN


def _moment(row: Assignment, at: datetime | None) -> str | None:
    return None if at is None or _has_withdrawn(row) else f"{at:%Y-%m-%d %H:%M}"

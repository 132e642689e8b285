"""An attempt's screens and answers, worded as in the version that it took."""

from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.urls import reverse

from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.flow.page import Page, asked_on
from annotation.engine.flow.script import Script
from annotation.engine.media import Media
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked
from annotation.engine.questions.chat import AUTHORS
from annotation.models import Assignment, Item, Response, Trial
from annotation.participation.views.media import address_at
from annotation.results.admin.listing import mask
from annotation.studies.version_cache import as_screens, script_of
from annotation.studies.versions import show_current_scores
from studytext.grouping import group_by

SCREENS_ON_PAGE = 50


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
    return {"page": page, **screens_of(assignment, list(page))}


def screens_of(assignment: Assignment, trials: list[Trial]) -> dict[str, Any]:
    """Give the context in which to show these trials, with what people typed masked."""
    script = script_of(assignment.version_id)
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
    return {"screens": screens, "media_url": address_at(frame, "")}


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

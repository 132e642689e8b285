"""What one participant was shown and what they answered, screen by screen."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from django.core.paginator import Paginator

from annotation.engine.flow.fields import asked_on
from annotation.engine.flow.page import Page
from annotation.engine.flow.script import Script
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Field
from annotation.models import Assignment, Item, Response, Trial
from annotation.results.admin.listing import mask
from annotation.studies.version_cache import script_of
from annotation.studies.versions import show_current_scores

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
    def seconds(self) -> float | None:
        return None if self.trial.response_ms is None else self.trial.response_ms / 1000


def transcript(assignment: Assignment, page_number: str | None) -> dict[str, Any]:
    page = Paginator(assignment.trials.order_by("position"), SCREENS_ON_PAGE).get_page(page_number)
    trials, script, given = list(page), script_of(assignment.version_id), defaultdict(list)
    items = Item.objects.filter(version=assignment.version_id, key__in=[trial.item for trial in trials])
    rows = dict(items.values_list("key", "columns"))
    responses = Response.objects.filter(trial__in=trials).select_related("trial").order_by("pk")
    for response in show_current_scores(mask(responses)):
        given[response.trial_id].append(response)
    return {"page": page, "screens": [_shown(script, t, rows.get(t.item, {}), given[t.pk]) for t in trials]}


def _shown(script: Script, trial: Trial, row: Row, responses: list[Response]) -> Shown:
    compared = script.design.comparison_in(trial.block)
    rotation = compared.compares.index(trial.sides[0]) if compared and trial.sides else 0
    screen = Screen(trial.block, trial.item, rotation)
    fields = {asked.stored_as: asked.field for asked in asked_on(script.design, screen, row)}
    return Shown(trial, script.page(screen, row), [_answered(fields.get(one.question), one) for one in responses])


def _answered(field: Field | None, response: Response) -> Answered:
    if field is None:
        return Answered(response.question, response.answer, response)
    labels = {option.value: option.label for option in field.options}
    values = json.loads(response.answer) if field.many and response.answer else [response.answer]
    chosen = "; ".join(labels.get(value, value) for value in values)
    answer = f"{labels[response.side]} ({response.answer})" if response.side else chosen
    return Answered(f"{field.label} {field.part}".strip(), answer, response)

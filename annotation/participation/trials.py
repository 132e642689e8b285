"""Makes the rows that record a page: its trial, and a response for each of its fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

from annotation.engine.flow import route
from annotation.engine.flow.answers import Answer, unasked
from annotation.engine.flow.page import Page, asked_on, context_of, sides_of
from annotation.engine.flow.script import Script
from annotation.models import Assignment, Response, Trial
from annotation.studies.version_cache import row_of

STORED = tuple(field.name for field in fields(Answer) if field.name != "is_asked")


class Signals(NamedTuple):
    """What a browser reports about a screen. They are only claims, and none decides anything."""

    client_ms: int | None = None
    tab_leaves: int | None = None
    pasted_chars: int | None = None
    plays: Sequence[int | None] = ()  # How often each clip was started.
    clips_heard: int | None = None  # How many were heard to the end.


@dataclass(frozen=True)
class Replied:
    """How a model's reply to one field ended, and the call that it came from."""

    outcome: str
    call_id: int | None = None


def trial_at(assignment: Assignment, script: Script, state: route.State, step: route.Step, **more: Any) -> Trial:
    screen, part = state.screens[step.screen], route.part_of(script, state, step)
    sides = list(sides_of(script.design, screen, part).values())
    return Trial(
        assignment=assignment,
        block=screen.block,
        item=screen.item,
        step=part.step or None,
        turn=step.turn if part.follows_each_turn else None,
        try_number=step.try_number,
        sides=sides if len(sides) > 1 else None,
        **more,
    )


def plays(script: Script, state: route.State, page: Page, signals: Signals) -> Mapping[str, Any]:
    if not page.clips or len(signals.plays) != len(page.clips):
        return {}
    columns = context_of(script.design, state.screen, None, route.part_of(script, state)).shown
    played = {columns[place]: times for place, times in zip(page.clips, signals.plays, strict=True)}
    return {"plays": played, "played_to_end": signals.clips_heard == len(page.clips)}


def response(trial: Trial, answer: Answer, replied: Replied | None = None) -> Response:
    values = {name: getattr(answer, name) for name in STORED}
    if not answer.is_asked:
        return Response(trial=trial, outcome=Response.Outcome.NOT_ASKED, **values)
    if replied:
        return Response(trial=trial, outcome=replied.outcome, call_id=replied.call_id, **values)
    outcome = Response.Outcome.ANSWERED if answer.answer else Response.Outcome.SKIPPED
    return Response(trial=trial, outcome=outcome, **values)


def skipped(
    assignment: Assignment, script: Script, state: route.State, now: datetime
) -> Iterator[tuple[Trial, list[Answer]]]:
    """Give a trial for each page that the move to this state passed over, with its questions as not asked."""
    earlier = assignment.trials.filter(position=state.answered).exclude(skipped=0).count() if state.skipped else 0
    for number, step in enumerate(state.skipped, earlier + 1):
        times = {"shown_at": now, "answered_at": now, "response_ms": 0}
        screen, part = state.screens[step.screen], route.part_of(script, state, step)
        asked = asked_on(script.design, screen, row_of(assignment.version_id, screen.item), part)
        trial = trial_at(assignment, script, state, step, position=state.answered, skipped=number, **times)
        yield trial, [unasked(script.design.blocks[screen.block], one) for one in asked]

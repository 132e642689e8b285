"""`current` and `submit`: the only way through a study, for a person, a model or a simulation.

`engine.flow.route` decides each move. This module reads an assignment's state, and stores the move and its answers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation.core import jobs
from annotation.core.states import lock_study
from annotation.engine.flow import route
from annotation.engine.flow.answers import Answer, InvalidAnswers, read_answers
from annotation.engine.flow.page import Page, context_of, sides_of
from annotation.engine.planning.items import Row
from annotation.engine.questions.base import Sent
from annotation.models import Assignment, Recruitment, Response, Trial, statements
from annotation.money import ledger
from annotation.participation import slots
from annotation.studies.version_cache import as_screens, kept, row_of, script_of

State = Assignment.State
CAN_MOVE = (*Assignment.UNDER_WAY, *Assignment.FINISHED)  # A finisher may still have a reveal page left.
# Of the clips' time. It is below what the page's script asks for, so that whoever passes there does here.
LEAST_HEARD = 0.9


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


class Answered(NamedTuple):
    """A screen whose answers were just stored."""

    assignment: Assignment
    trial: Trial
    row: Row  # The item's columns.
    page: Page
    answers: Sequence[Answer]  # One for each of the page's fields.


Replies = Mapping[str, Replied]
# Each hook is called in the transaction that stores a screen's answers, before the attempt is finished or paid.
AFTER_ANSWER: list[Callable[[Answered], object]] = []


def current(assignment: Assignment) -> Page:
    """The page that this assignment is on. Changes nothing."""
    return _Walk(assignment).page()


def note_reload(assignment: Assignment) -> None:
    """Count a fresh request for the current page. The clock goes on from its first view."""
    if assignment.state in Assignment.UNDER_WAY:
        Assignment.objects.filter(pk=assignment.pk, step=assignment.step).update(reloads=F("reloads") + 1)


def submit(
    assignment: Assignment,
    step: int,
    sent: Sent,
    signals: Signals | None = None,
    *,
    at: datetime | None = None,
    replies: Replies | None = None,
) -> Page:
    """Answer the page numbered `step`, and return the next. Raises InvalidAnswers, and then stores nothing.

    The first answer to a page wins. A repeat changes nothing, and gets the current page with a notice that says so.
    The answers are committed before this returns, and the last ones together with the pay that they earn.
    A model gives `replies` too, and leaves out of `sent` each field whose reply is not an answer.
    An assignment that is not saved yet can pass a page that asks nothing, and stays unsaved.
    """
    walk = _Walk(assignment, at)
    if step == assignment.step and walk.is_open() and walk.move_on(sent, signals or Signals(), replies or {}):
        return walk.page()
    assignment.refresh_from_db()
    walk = _Walk(assignment)
    answered = 0 <= step < min(assignment.step, len(walk.state.steps)) and walk.state.steps[step].kind == "screen"
    return replace(walk.page(), notice=walk.script.words["already_answered"]) if answered else walk.page()


def state_of(assignment: Assignment) -> route.State:
    """Where the assignment has got to, without its answers. Each process reads and plans its screens only once."""
    if assignment.state == State.WITHDRAWN:  # Its screens were erased.
        return route.State((), ())
    if not (cached := _first_state(assignment.token, assignment.started_at)):
        is_person, screens = assignment.kind != Assignment.Kind.MODEL, as_screens(assignment.screens)
        first = route.start(script_of(assignment.version_id), assignment.arm, screens, enforces_checks=is_person)
        cached.append(first._replace(screens=tuple(map(_interned, screens)), steps=tuple(map(_interned, first.steps))))
    screened_out = assignment.state == State.SCREENED_OUT
    return cached[0]._replace(step=assignment.step, answered=assignment.answered, screened_out=screened_out)


@kept(2048)
def _first_state(token: str, started_at: datetime) -> list[route.State]:
    """An attempt's entry in the cache, which is empty until `state_of` fills it."""
    return []


@lru_cache(maxsize=50_000, typed=True)
def _interned(value: Any) -> Any:
    """Return one object for all equal values, so that cached attempts share their screens and steps in memory."""
    return value


class _Walk:
    def __init__(self, assignment: Assignment, at: datetime | None = None) -> None:
        self.assignment, self.at = assignment, at
        self.script, self.state = script_of(assignment.version_id), state_of(assignment)
        self.row_of = partial(row_of, assignment.version_id)
        self.is_model = assignment.kind == Assignment.Kind.MODEL

    def is_open(self) -> bool:
        return not self.state.is_over and self.assignment.state in CAN_MOVE

    def page(self) -> Page:
        state, assignment = self.state, self.assignment
        if not self.is_open() and assignment.state not in Assignment.FINISHED:
            return Page("closed", text=self.script.words["ended"])
        if not state.is_over and state.current.kind == "reveal" and not state.answers:
            latest = Response.objects.filter(trial__assignment=assignment, trial__position=state.answered)
            stored = latest.order_by("pk").values(*(field.name for field in fields(Answer)))
            state = state._replace(answers=[Answer(**values) for values in stored])
        return route.page_of(self.script, state, self.row_of)

    def move_on(self, sent: Sent, signals: Signals, replies: Replies) -> bool:
        """Store the move past the current page. False if another request made it first."""
        assignment, script, now = self.assignment, self.script, self.at or timezone.now()
        if self.state.current.kind != "screen":
            with transaction.atomic(savepoint=False):
                return self._store(route.advance(script, self.state), CAN_MOVE)
        row = self.row_of(self.state.screen.item)
        page = script.page(self.state.screen, row)
        answers = read_answers(script.design, self.state.screen, row, sent, excused=replies)
        trial, following = self._trial(page, signals, now), route.advance(script, self.state, answers)
        self._require_listening(page, trial)
        ends = not following.has_screens_left
        # A model holds no slot and earns no pay, so this is all that its finishing takes.
        ending = {"state": State.COMPLETED, "finished_at": now} if ends and self.is_model else {}
        with transaction.atomic(savepoint=not self.is_model):
            if ends and not self.is_model:
                lock_study(assignment.study_id)
            if not self._store(following, Assignment.UNDER_WAY, **ending):
                return False
            statements.insert(trial)
            given = zip(page.fields, answers, strict=True)
            statements.insert(*(_response(trial, answer, replies.get(field.name)) for field, answer in given))
            for hook in AFTER_ANSWER:
                hook(Answered(assignment, trial, row, page, answers))
            if ends and not self.is_model:
                self._end(now)
        return True

    def _require_listening(self, page: Page, trial: Trial) -> None:
        """Refuse a person's answer that comes before the clips can have ended. It holds without JavaScript too."""
        if not page.play_to_end or self.assignment.kind != Assignment.Kind.HUMAN or trial.response_ms is None:
            return
        if trial.response_ms < 1000 * LEAST_HEARD * sum(clip.seconds for clip in page.clips.values()):
            raise InvalidAnswers({"": self.script.words["audio_listen"]})

    def _trial(self, page: Page, signals: Signals, now: datetime) -> Trial:
        assignment, screen = self.assignment, self.state.screen
        taken = (now - assignment.shown_at) // timedelta(milliseconds=1)
        return Trial(
            assignment=assignment,
            position=assignment.answered + 1,
            block=screen.block,
            item=screen.item,
            try_number=self.state.current.try_number,
            sides=list(sides_of(self.script.design, screen).values()) or None,
            stimulus_hash=page.stimulus_hash,
            shown_at=assignment.shown_at,
            answered_at=now,
            response_ms=taken if taken >= 0 else None,  # Unknown, if the clock was put back meanwhile.
            reloads=assignment.reloads,
            client_ms=signals.client_ms,
            tab_leaves=signals.tab_leaves,
            pasted_chars=signals.pasted_chars,
            **self._plays(page, signals),
        )

    def _plays(self, page: Page, signals: Signals) -> dict[str, Any]:
        if not page.clips or len(signals.plays) != len(page.clips):
            return {}
        columns = context_of(self.script.design, self.state.screen).shown
        plays = {columns[place]: times for place, times in zip(page.clips, signals.plays, strict=True)}
        return {"plays": plays, "played_to_end": signals.clips_heard == len(page.clips)}

    def _store(self, to: route.State, allowed: tuple[str, ...], **changes: Any) -> bool:
        """Move the assignment to a state by one conditional update, so that of several requests only one does.

        Call it in a transaction. The next page's clock starts here, after any wait for the database.
        """
        assignment, shown_at = self.assignment, self.at or timezone.now()
        changes |= {"step": to.step, "answered": to.answered, "shown_at": shown_at, "reloads": 0}
        unmoved = {"pk": assignment.pk, "step": assignment.step, "state": allowed}
        if assignment.pk and not statements.update(Assignment, changes, **unmoved):
            return False
        vars(assignment).update(changes)
        self.state = to
        return True

    def _end(self, now: datetime) -> None:
        """Finish or screen out the person, and record their pay. The study must be locked."""
        assignment, pay = self.assignment, self.script.design.pay
        # The hold may have lapsed, or a new version inherited it, since this request read the row.
        stored = statements.get(Assignment, pk=assignment.pk)
        assignment.state, assignment.slot_id = stored.state, stored.slot_id
        if stored.recruitment_id:
            assignment.recruitment = statements.get(Recruitment, pk=stored.recruitment_id)
        if self.state.screened_out:
            slots.release(assignment, State.SCREENED_OUT, finished_at=now)
            ledger.owe_for_screening(assignment, pay)
        else:
            slots.complete(assignment, now)
            ledger.owe_for_finishing(assignment, pay)
            jobs.enqueue_shared("exclude", assignment.study_id)


def _response(trial: Trial, answer: Answer, replied: Replied | None) -> Response:
    values = {field.name: getattr(answer, field.name) for field in fields(answer)}
    if replied:
        return Response(trial=trial, outcome=replied.outcome, call_id=replied.call_id, **values)
    outcome = Response.Outcome.ANSWERED if answer.answer else Response.Outcome.SKIPPED
    return Response(trial=trial, outcome=outcome, **values)

"""`current` and `submit`: the only way through a study, for a person, a model or a simulation."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation.core.states import lock_study
from annotation.engine.flow.answers import Answer, Sent, read_answers
from annotation.engine.flow.page import Page, Verdict, asked_on, sides_of
from annotation.engine.flow.script import Step
from annotation.models import Assignment, Recruitment, Response, Trial, statements
from annotation.money import ledger
from annotation.participation import slots
from annotation.rationales.loop import critiques
from annotation.results import exclusions
from annotation.studies.version_cache import as_screens, row_of, script_of

State = Assignment.State


@dataclass(frozen=True)
class Signals:
    """What a browser reports about a screen. They are only claims, and none decides anything."""

    client_ms: int | None = None
    tab_leaves: int | None = None
    pasted_chars: int | None = None


@dataclass(frozen=True)
class Replied:
    """How a model's reply to one field ended, and the call that it came from."""

    outcome: str
    call_id: int | None = None


Replies = Mapping[str, Replied]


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
    """
    walk = _Walk(assignment, at)
    if step == assignment.step and walk.is_open() and walk.advance(sent, signals or Signals(), replies or {}):
        return walk.page()
    assignment.refresh_from_db()
    answered = 0 <= step < min(assignment.step, len(walk.steps)) and walk.steps[step].kind == "screen"
    return replace(walk.page(), notice=walk.script.words["already_answered"]) if answered else walk.page()


class _Walk:
    def __init__(self, assignment: Assignment, at: datetime | None = None) -> None:
        self.assignment, self.at = assignment, at
        self.script = script_of(assignment.version_id)
        self.screens = as_screens(assignment.screens)
        self.steps = self.script.steps(assignment.arm, self.screens)
        self.is_model = assignment.kind == Assignment.Kind.MODEL

    @property
    def step(self) -> Step:
        return self.steps[self.assignment.step]

    def is_open(self) -> bool:
        """A finisher can have one step left: the feedback on their last answer."""
        state = self.assignment.state
        return self.assignment.step < len(self.steps) and state in (*Assignment.UNDER_WAY, *Assignment.FINISHED)

    def page(self) -> Page:
        assignment, words = self.assignment, self.script.words
        if not self.is_open():
            if assignment.state not in Assignment.FINISHED:
                return Page("closed", text=words["ended"])
            return Page("done", text=words["screened_out" if assignment.state == State.SCREENED_OUT else "done"])
        step = self.step
        instructions = self.script.filled.get(step.instructions, "")
        page = Page("instructions", text=instructions) if step.kind == "instructions" else self._content()
        return replace(
            page,
            kind="reveal" if step.kind == "reveal" else page.kind,
            step=assignment.step,
            position=assignment.answered + (step.kind != "reveal"),
            progress=step.screen + 1,
            total=len(self.screens),
            last=assignment.step == len(self.steps) - 1,
            instructions="" if step.kind == "instructions" else instructions,
            notice=words["try_again"] if step.try_number > 1 else "",
            fields=() if step.kind == "reveal" else page.fields,
            verdicts=self._verdicts() if step.kind == "reveal" else (),
        )

    def advance(self, sent: Sent, signals: Signals, replies: Replies) -> bool:
        now = self.at or timezone.now()
        if self.step.kind != "screen":
            with transaction.atomic(savepoint=False):
                return self._move_cursor(self.assignment.step + 1, now)
        screen, content = self.screens[self.step.screen], self._content()
        row = row_of(self.assignment.version_id, screen.item)
        answers = read_answers(self.script.design, screen, row, sent, excused=replies)
        trial, following = self._trial(content, signals, now), self._step_after(answers)
        ends = following is None or all(step.kind != "screen" for step in self.steps[following:])
        with transaction.atomic(savepoint=not self.is_model):
            if ends and not self.is_model:
                lock_study(self.assignment.study_id)
            if not self._move_cursor(len(self.steps) if following is None else following, now, trial, ends):
                return False
            statements.insert(trial)
            given = zip(content.fields, answers, strict=True)
            statements.insert(*(_response(trial, answer, replies.get(field.name)) for field, answer in given))
            if parts := [answer for field, answer in zip(content.fields, answers, strict=True) if field.critique]:
                critiques.record(self.assignment, trial, row, parts)
            if ends and not self.is_model:
                self._end(now, screened_out=following is None)
        return True

    def _content(self) -> Page:
        screen = self.screens[self.step.screen]
        return self.script.page(screen, row_of(self.assignment.version_id, screen.item))

    def _verdicts(self) -> tuple[Verdict, ...]:
        trial = {"trial__assignment": self.assignment, "trial__position": self.assignment.answered}
        given = {response.question: response for response in Response.objects.filter(**trial)}
        verdicts = []
        for asked in asked_on(self.script.design, self.screens[self.step.screen]):
            response, labels = given[asked.stored_as], {option.value: option.label for option in asked.field.options}
            answer = labels.get(response.side, response.answer) if response.side else response.answer
            answer = ", ".join(json.loads(answer)) if asked.field.many and answer else answer
            if response.correct is not None:
                verdicts.append(Verdict(f"{asked.field.label} {asked.field.part}".strip(), answer, response.correct))
        return tuple(verdicts)

    def _step_after(self, answers: list[Answer]) -> int | None:
        """Passing a check skips its other tries. None means that a check was failed for good. A model has one try."""
        here, index = self.step, self.assignment.step + 1
        retries = sum(step.kind == "screen" and step.screen == here.screen for step in self.steps[index:])
        check = not self.is_model and self.script.design.blocks[self.screens[here.screen].block].check
        if check in ("screener", "comprehension") and any(answer.correct is False for answer in answers):
            return index if retries else None
        return index + retries

    def _trial(self, content: Page, signals: Signals, now: datetime) -> Trial:
        assignment, screen = self.assignment, self.screens[self.step.screen]
        taken = (now - assignment.shown_at) // timedelta(milliseconds=1)
        return Trial(
            assignment=assignment,
            position=assignment.answered + 1,
            block=screen.block,
            item=screen.item,
            try_number=self.step.try_number,
            sides=list(sides_of(self.script.design, screen).values()) or None,
            stimulus_hash=content.stimulus_hash,
            shown_at=assignment.shown_at,
            answered_at=now,
            response_ms=taken if taken >= 0 else None,  # Unknown, if the clock was put back meanwhile.
            reloads=assignment.reloads,
            **asdict(signals),
        )

    def _move_cursor(self, to: int, now: datetime, trial: Trial | None = None, ends: bool = False) -> bool:
        """One conditional update decides which of several requests answers this page.

        Call it in a transaction. The next page's clock starts here, after any wait for the database.
        """
        assignment, shown_at = self.assignment, self.at or timezone.now()
        allowed = Assignment.UNDER_WAY if trial else (*Assignment.UNDER_WAY, *Assignment.FINISHED)
        changes = {"step": to, "answered": assignment.answered + bool(trial), "shown_at": shown_at, "reloads": 0}
        if ends and self.is_model:  # It holds no slot and earns no pay, so nothing else is left to do.
            changes |= {"state": State.COMPLETED, "finished_at": now}
        if not statements.update(Assignment, changes, pk=assignment.pk, step=assignment.step, state=allowed):
            return False
        vars(assignment).update(changes)
        return True

    def _end(self, now: datetime, screened_out: bool) -> None:
        assignment, pay = self.assignment, self.script.design.pay
        # The hold may have lapsed, or a new version inherited it, since this request read the row.
        stored = statements.get(Assignment, pk=assignment.pk)
        assignment.state, assignment.slot_id = stored.state, stored.slot_id
        if stored.recruitment_id:
            assignment.recruitment = statements.get(Recruitment, pk=stored.recruitment_id)
        if screened_out:
            slots.release(assignment, State.SCREENED_OUT, finished_at=now)
            ledger.owe_for_screening(assignment, pay)
        else:
            slots.complete(assignment, now)
            ledger.owe_for_finishing(assignment, pay)
            exclusions.ask_for(assignment.study_id)


def _response(trial: Trial, answer: Answer, replied: Replied | None) -> Response:
    if replied:
        return Response(trial=trial, outcome=replied.outcome, call_id=replied.call_id, **asdict(answer))
    outcome = Response.Outcome.ANSWERED if answer.answer else Response.Outcome.SKIPPED
    return Response(trial=trial, outcome=outcome, **asdict(answer))

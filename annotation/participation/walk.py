"""`current` and `submit`: the only way through a study, for a person, a model or a simulation.

`engine.flow.route` decides each move. This module reads an assignment's state, and stores the move and its answers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache, partial
from math import ceil
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation.core import jobs
from annotation.core.states import lock_study
from annotation.engine.flow import route
from annotation.engine.flow.answers import Answer, InvalidAnswers, cleaned, read_answers, try_answers
from annotation.engine.flow.conditions import hidden
from annotation.engine.flow.page import Page
from annotation.engine.flow.script import Script
from annotation.engine.flow.talk import favoured
from annotation.engine.planning.items import Row
from annotation.engine.questions.base import Sent, Unusable
from annotation.engine.questions.chat import Chat
from annotation.models import Assignment, Message, Recruitment, Response, Trial, statements
from annotation.money import ledger
from annotation.participation import chats, slots, trials
from annotation.participation.recall import recall
from annotation.participation.trials import Replied, Signals
from annotation.studies.version_cache import as_screens, kept, row_of, script_of

State = Assignment.State
CAN_MOVE = (*Assignment.UNDER_WAY, *Assignment.FINISHED)  # A finisher may still have a reveal page left.
# Of the clips' time. It is below what the page's script asks for, so that whoever passes there does here.
LEAST_HEARD = 0.9
STOPPED = {State.MODEL_FAILED.value: "talk_failed", State.REPORTED.value: "talk_reported"}  # Their last page's phrase.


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
    On a chat's page, `sent` has the next `message`, or `finish`.
    An assignment that is not saved yet can pass a page that asks nothing, and stays unsaved.
    """
    walk = _Walk(assignment, at)
    if step == assignment.step and walk.is_open() and walk.move_on(sent, signals or Signals(), replies or {}):
        return walk.page()
    assignment.refresh_from_db()
    walk = _Walk(assignment)
    answered = 0 <= step < min(assignment.step, len(walk.state.steps)) and walk.state.steps[step].kind == "screen"
    return replace(walk.page(), notice=walk.script.words["already_answered"]) if answered else walk.page()


def is_asked(assignment: Assignment, name: str, sent: Sent) -> bool:
    """Whether the current page asks the field with this name, given what is filled in above it."""
    walk = _Walk(assignment)
    screen, part = walk.state.screen, route.part_of(walk.script, walk.state)
    row = walk.row_of(screen.item)
    answers, _ = try_answers(walk.script.design, screen, row, sent, (), part, walk.state.known_on())
    fields = walk.script.page(screen, row, part).fields
    return next(answer.is_asked for field, answer in zip(fields, answers, strict=True) if field.name == name)


def with_answers_hidden(assignment: Assignment, page: Page) -> Page:
    """The current page, with a fixed phrase wherever it would repeat an earlier answer."""
    walk = _Walk(assignment)
    walk.state = walk.state._replace(known=hidden(walk.state.known, walk.script.words["hidden_answer"]))
    own = walk.page()
    return replace(page, fills=own.fills, fields=own.fields, verdicts=page.verdicts and own.verdicts)


def shows_chat(assignment: Assignment) -> bool:
    walk = _Walk(assignment)
    return walk.is_open() and route.chat_shown(walk.script, walk.state) is not None


def chat_so_far(assignment: Assignment) -> Sequence[Message]:
    """The messages of the chat that the current page shows, if it shows one."""
    return _Walk(assignment).said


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
        if self.script.recalled:
            self.state = self.state._replace(known=recall(assignment))

    def is_open(self) -> bool:
        return not self.state.is_over and self.assignment.state in CAN_MOVE

    @cached_property
    def said(self) -> Sequence[Message]:
        """The messages of the chat that the page shows."""
        return self._messages(route.chat_shown) if self.script.design.chats else ()

    def _messages(self, find: Callable[[Script, route.State], Chat | None]) -> Sequence[Message]:
        chat = find(self.script, self.state)
        return chats.messages_of(self.assignment.pk, self.state.current.screen, chat.name) if chat else ()

    def page(self) -> Page:
        state, assignment = self.state, self.assignment
        if not self.is_open() and assignment.state not in Assignment.FINISHED:
            return Page("closed", text=self.script.words["ended"])
        if not state.is_over and state.current.kind == "reveal":
            state = state._replace(answers=self._answers_on_screen())
        page = route.page_of(self.script, state, self.row_of, self.said)
        if assignment.state in STOPPED:
            return replace(page, text=self.script.words[STOPPED[assignment.state]])
        if state.is_over or state.current.kind not in route.ASKING or not route.part_of(self.script, state).min_seconds:
            return page
        return replace(page, wait_seconds=self._seconds_left(self._times(Signals(), self.at or timezone.now())))

    def _answers_on_screen(self) -> Sequence[Answer]:
        screen = self.state.screen
        if self.state.answers and len(self.script.design.parts[screen.block]) == 1:
            return self.state.answers
        own = self.assignment.trials.filter(block=screen.block, item=screen.item)
        stored = Response.objects.filter(trial__in=own).order_by("pk").values(*trials.STORED)
        return [Answer(**values) for values in stored]

    def move_on(self, sent: Sent, signals: Signals, replies: Replies) -> bool:
        """Store the move past the current page. False if another request made it first."""
        step, now = self.state.current, self.at or timezone.now()
        if step.kind not in route.ASKING:
            return self._move(route.advance(self.script, self.state), now)
        if any(one.outcome == Message.Outcome.WAITING for one in self.said):
            raise InvalidAnswers({"message": self.script.words["talk_wait"]})
        part = route.part_of(self.script, self.state)
        if part.chat and part.is_chat:
            if not ("finish" in sent and step.turn >= part.chat.turns[0]):
                return self._send(part.chat, sent, signals, now)
            sent = {part.chat.name: [str(step.turn)]}
        return self._answer(sent, signals, replies, now)

    def _send(self, chat: Chat, sent: Sent, signals: Signals, now: datetime) -> bool:
        if self.state.current.turn == chat.turns[1]:
            raise InvalidAnswers({"message": self.script.words["talk_over"]})
        try:
            text = chat.message_in(cleaned(sent.get("message", ())), self.script.words)
        except Unusable as fault:
            raise InvalidAnswers({"message": str(fault)}) from None
        return self._move(
            route.advance(self.script, self.state), now, message={"text": text, **self._spent(signals, now)}
        )

    def _answer(self, sent: Sent, signals: Signals, replies: Replies, now: datetime) -> bool:
        assignment, script, state = self.assignment, self.script, self.state
        part, row, times = route.part_of(script, state), self.row_of(state.screen.item), self._times(signals, now)
        answers = read_answers(script.design, state.screen, row, sent, replies, part, state.known_on())
        page, whole = route.content_of(script, state, row, self.said), script.page(state.screen, row, part)
        self._require_time(page, times)
        trial = trials.trial_at(
            assignment, script, state, state.current, **times, **trials.plays(script, state, page, signals)
        )
        trial.position, trial.stimulus_hash, trial.reloads = state.answered + 1, page.stimulus_hash, assignment.reloads
        trial.shown_at, trial.answered_at = self._shown_at(), now
        if state.screen.block in script.design.chats:  # Later answers are about the chat, even if it is not shown.
            trial.replies = chats.authors(self.said or self._messages(route.latest_chat), trial.turn) or None

        def record() -> None:
            statements.insert(trial)
            given = zip(whole.fields, answers, strict=True)
            statements.insert(*(trials.response(trial, answer, replies.get(field.name)) for field, answer in given))
            if part.chat and part.chat.follow and trial.turn is not None:
                self._follow(part.chat, state, answers)
            for hook in AFTER_ANSWER:
                hook(Answered(assignment, trial, row, whole, answers))

        return self._move(route.advance(script, state, answers, row), now, record)

    def _move(
        self, to: route.State, now: datetime, record: Callable[[], None] | None = None, message: Any = None
    ) -> bool:
        """In one transaction: move, store the answers or the message and what was skipped, and perhaps finish."""
        assignment, left = self.assignment, self.state
        ends = not to.has_screens_left and left.has_screens_left
        # A model holds no slot and earns no pay, so this is all that its finishing takes.
        ending = {"state": State.COMPLETED, "finished_at": now} if ends and self.is_model else {}
        with transaction.atomic(savepoint=bool(record) and not self.is_model):
            if ends and not self.is_model:
                lock_study(assignment.study_id)
            if not self._store(to, Assignment.UNDER_WAY if left.has_screens_left else CAN_MOVE, **ending):
                return False
            if record:
                record()
            for trial, answers in trials.skipped(assignment, self.script, to, now):
                statements.insert(trial)
                statements.insert(*(trials.response(trial, answer) for answer in answers))
            self._start_turn(left, now, message)
            if ends and not self.is_model:
                self._end(now)
        return True

    def _start_turn(self, left: route.State, now: datetime, message: Any) -> None:
        """Ask for the replies to a message, or for the opening of a chat that has just been reached."""
        to, script = self.state, self.script
        if to.is_over or to.current.kind not in route.ASKING or not (chat := route.part_of(script, to).chat):
            return
        was_in_it = left.current.kind in route.ASKING and left.current.screen == to.current.screen
        if message or (chat.opening and not (was_in_it and route.part_of(script, left).chat is chat)):
            chats.add_turn(self.assignment, to, chat, now, **(message or {}))

    def _follow(self, chat: Chat, state: route.State, answers: Sequence[Answer]) -> None:
        side = favoured(chat, answers, seed=f"{self.assignment.pseudonym}/{state.step}")
        turn = {"screen": state.current.screen, "question": chat.name, "turn": state.current.turn}
        statements.update(Message, {"is_followed": True}, assignment=self.assignment.pk, side=side, **turn)

    def _shown_at(self) -> datetime:
        """When the page's clock began. It does not run while a reply is awaited."""
        return max(self.assignment.shown_at, chats.ready_at(self.said) or self.assignment.shown_at)

    def _spent(self, signals: Signals, now: datetime) -> dict[str, int | None]:
        taken = (now - self._shown_at()) // timedelta(milliseconds=1)
        reported = {name: getattr(signals, name) for name in ("client_ms", "tab_leaves", "pasted_chars")}
        return {"response_ms": taken if taken >= 0 else None, **reported}  # Unknown, if the clock was put back.

    def _times(self, signals: Signals, now: datetime) -> dict[str, int | None]:
        """The page's times and signals. A chat's are those of all its messages."""
        spent = self._spent(signals, now)
        return chats.totals(self.said, spent) if self.state.current.kind == "chat" else spent

    def _seconds_left(self, times: Mapping[str, int | None]) -> int:
        if self.is_model or (taken := times["response_ms"]) is None:
            return 0
        return max(0, ceil(route.part_of(self.script, self.state).min_seconds - taken / 1000))

    def _require_time(self, page: Page, times: Mapping[str, int | None]) -> None:
        """Refuse a person's answer that comes before the page's least time, or before its clips can have ended."""
        if self._seconds_left(times):
            raise InvalidAnswers({"": self.script.words["too_soon"]})
        if not page.play_to_end or self.assignment.kind != Assignment.Kind.HUMAN or times["response_ms"] is None:
            return
        if times["response_ms"] < 1000 * LEAST_HEARD * sum(clip.seconds for clip in page.clips.values()):
            raise InvalidAnswers({"": self.script.words["audio_listen"]})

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
        vars(self).pop("said", None)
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

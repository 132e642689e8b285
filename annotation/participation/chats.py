"""Stores a live chat's turns, and ends an attempt whose chat cannot go on. A worker fills in the replies.

A reload, a double press or a second tab makes one turn. A call that fails is tried four times in all, and a rate limit
is waited out for up to two minutes. After that, or with a bad key or no reply for ten minutes, the attempt ends as
`model_failed`. Waiting is added to the time limit and counts towards an hourly top-up, but is in no `response_ms`,
speed rule or `min_seconds`.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation.core import jobs
from annotation.core.states import lock_study
from annotation.engine.flow import route
from annotation.engine.questions.base import SIDES
from annotation.engine.questions.chat import Chat
from annotation.llm.scripted import scripted_reply
from annotation.models import Assignment, Message, statements
from annotation.money import chat_budget, ledger
from annotation.participation import slots
from annotation.studies.version_cache import script_of

Outcome, State = Message.Outcome, Assignment.State
LONGEST_WAIT = timedelta(minutes=10)  # For one turn's replies. The chat then ends, even if no worker is running.
RECENT, MOST_RECENT_FAILURES = 10, 3
CHECK_DELAY = timedelta(minutes=1)
ENDED = "The attempt had ended."
OVERDUE = "No reply came for 10 minutes. Check that a worker is running, and that the model's server answers."


def messages_of(assignment_id: int, screen: int, question: str) -> list[Message]:
    """List one chat's messages in order."""
    return statements.every(Message, assignment=assignment_id, screen=screen, question=question)


def add_turn(assignment: Assignment, state: route.State, chat: Chat, now: datetime, **message: Any) -> None:
    """Store the person's message, if any, and a row for each reply. Call it in the transaction that reaches `state`.

    The hold is lengthened by the longest wait, and `end_wait` takes back what was not needed. A simulated person gets
    scripted replies at once.
    """
    screen, turn = state.screen, state.current.turn
    place = {"screen": state.current.screen, "block": screen.block, "item": screen.item, "question": chat.name}
    place |= {"assignment": assignment, "position": state.answered + 1, "turn": turn, "created_at": now}
    rows = [Message(outcome=Outcome.ANSWERED, **place, **message)] if message else []
    is_live = assignment.kind == Assignment.Kind.HUMAN
    for side, model in zip(SIDES, chat.lineup(screen.rotation), strict=False):
        ready = {"outcome": Outcome.ANSWERED, "text": scripted_reply(model, turn), "finished_at": now}
        awaited = {"outcome": Outcome.WAITING, "due_at": now}
        rows.append(Message(side=side, model=model, **place, **(awaited if is_live else ready)))
    statements.insert(*rows)
    if is_live and assignment.expires_at:
        assignment.expires_at += LONGEST_WAIT
        statements.update(Assignment, {"expires_at": assignment.expires_at}, pk=assignment.pk)


def end_wait(reply: Message, now: datetime) -> None:
    """Once a turn's last reply is whole, leave the hold longer by just the time that the person waited."""
    if not statements.count(Message, assignment=reply.assignment_id, outcome=Outcome.WAITING):
        unused = LONGEST_WAIT - max(now - reply.created_at, timedelta(0))
        if (person := statements.first(Assignment, pk=reply.assignment_id)) and (until := person.expires_at):
            statements.update(Assignment, {"expires_at": until - unused}, pk=person.pk, expires_at=until)


def ready_at(said: Sequence[Message]) -> datetime | None:
    """When the latest reply was whole. A page's clock starts no earlier."""
    return max((one.finished_at for one in said if one.finished_at), default=None)


def totals(said: Sequence[Message], last_page: dict[str, int | None]) -> dict[str, int | None]:
    """Add the times and signals of the person's messages to those of the page on which they finish."""
    each = {name: [getattr(one, name) for one in said if not one.side] + [last] for name, last in last_page.items()}
    return {name: None if None in values else sum(values) for name, values in each.items()}


def authors(said: Sequence[Message], turn: int | None) -> list[list[object]]:
    """Give each side's model, and how many characters it wrote in this turn or else in all."""
    replies = [one for one in said if one.side and turn in (None, one.turn)]
    models = {one.side: one.model for one in replies}
    return [[model, sum(len(one.text) for one in replies if one.side == side)] for side, model in models.items()]


def give_up_waiting(assignment: Assignment, said: Sequence[Message]) -> None:
    """End an attempt whose replies are overdue, for when no worker is running to do it."""
    for reply in (one for one in said if one.outcome == Outcome.WAITING):
        give_up(assignment, reply, Outcome.FAILED, reply.error or OVERDUE)


@transaction.atomic
def give_up(assignment: Assignment, reply: Message, outcome: str, error: str) -> bool:
    """End an attempt because of a reply that is still awaited. After several such, new people wait for a check."""
    lock_study(assignment.study_id)
    ending = {"outcome": outcome, "error": error, "due_at": None, "holder": "", "finished_at": timezone.now()}
    if not statements.update(Message, ending, pk=reply.pk, outcome=Outcome.WAITING):
        return False
    _stop(assignment, State.MODEL_FAILED)
    ended = Assignment.objects.filter(study=assignment.study_id, state__in=Assignment.FINISHED, run=None)
    recent = list(ended.order_by("-finished_at").values_list("state", flat=True)[:RECENT])
    if recent.count(State.MODEL_FAILED) >= MOST_RECENT_FAILURES:
        jobs.enqueue(chat_budget.CHECK, assignment.study_id, delay=CHECK_DELAY)
    return True


@transaction.atomic
def report(assignment: Assignment, reply: Message, reason: str) -> None:
    """Record a report of a reply, and end the attempt."""
    lock_study(assignment.study_id)
    if _stop(assignment, State.REPORTED):
        statements.update(Message, {"report": reason}, pk=reply.pk)


def _stop(assignment: Assignment, to: str) -> bool:
    """End an attempt with a finisher's pay, and offer its place again. The study must be locked."""
    assignment.refresh_from_db()
    now, is_under_way = timezone.now(), assignment.state in Assignment.UNDER_WAY
    if is_under_way:
        slots.release(assignment, to, finished_at=now, step=Assignment.PAST_THE_END)
        ledger.owe_for_finishing(assignment, script_of(assignment.version_id).design.pay)
    left = {"outcome": Outcome.CANCELLED, "error": ENDED, "due_at": None, "holder": "", "finished_at": now}
    statements.update(Message, left, assignment=assignment.pk, outcome=Outcome.WAITING)
    return is_under_way

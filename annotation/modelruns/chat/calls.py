"""Takes the replies that people are waiting for, and stores what comes back for each.

A reply's row names the one call that may fill it, until a lease ends. So a killed worker only delays a reply, and a
late call cannot add a second. No call is read from the cache, or left in it.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction

from annotation.core.states import lock_study
from annotation.engine.flow.chat_size import Tokens, most_for
from annotation.engine.flow.conditions import about_item
from annotation.engine.flow.talk import request_for
from annotation.engine.questions.chat import Chat
from annotation.llm.exchange import Reply, Request, storable
from annotation.llm.reasoning import without_thinking
from annotation.modelruns.call_cache import call_of
from annotation.models import Assignment, Message, Run, statements
from annotation.money import chat_budget
from annotation.participation import chats
from annotation.participation.recall import recall
from annotation.studies.version_cache import row_of, script_of

Outcome = Message.Outcome
LEASE = timedelta(seconds=8)
WAITS = (0.5, 1.5, 3)  # Seconds before each further try.
LONGEST_PAUSE = timedelta(minutes=2)  # For which a turn is tried again while a server asks for a wait.
OVER_CAP = "The study's cap on the cost of its chats was reached."
EMPTY = "The reply was empty. If the model reasons before it answers, raise the chat's max_tokens."

# Each is given an attempt and the messages that are about to be sent, and hides what no provider may get.
MASKS: list[Callable[[Assignment, Any], Any]] = []


@dataclass
class Call:
    """One try at a reply."""

    message: Message
    assignment: Assignment
    request: Request
    most: Tokens
    run_id: int = 0
    text: str = ""  # What has come so far.
    stored_text: str = ""


def prepare(message: Message) -> Call | None:
    """Read what a reply needs. None if its person has withdrawn since."""
    assignment = statements.first(Assignment, pk=message.assignment_id)
    if assignment is None or assignment.state == Assignment.State.WITHDRAWN:
        return None
    chat = script_of(assignment.version_id).design.questions[message.question]
    assert isinstance(chat, Chat)
    said, row = chats.messages_of(assignment.pk, message.screen, chat.name), row_of(assignment.version_id, message.item)
    request = request_for(chat, said, message.turn, message.side, about_item(recall(assignment), message.item), row)
    for mask in MASKS:
        request = replace(request, messages=mask(assignment, request.messages))
    return Call(message, assignment, request, most_for(request))


@transaction.atomic
def claim(calls: list[Call], now: datetime) -> list[Call]:
    """Take those of one study's replies that are still due. Each is charged at its most, so no call passes the cap."""
    study_id = calls[0].assignment.study_id
    lock_study(study_id)
    budget, taken = chat_budget.budget_of(study_id), []
    room = budget.cap - budget.spent
    for call in calls:
        message, state = call.message, call.assignment.state
        held = {"holder": secrets.token_hex(16), "due_at": now + LEASE, "text": ""}
        held |= {"input_tokens": message.input_tokens + call.most.input}
        held |= {"output_tokens": message.output_tokens + call.most.output}
        weight = budget.meter.weigh(message.model, call.most)
        if state not in Assignment.UNDER_WAY:
            chats.give_up(call.assignment, message, Outcome.CANCELLED, chats.ENDED)
        elif now - message.created_at > chats.LONGEST_WAIT:
            chats.give_up(call.assignment, message, Outcome.FAILED, message.error or chats.OVERDUE)
        # Nothing is set aside for someone whose time ran out, so they go on only if a new person could start.
        elif weight > room or (state == Assignment.State.EXPIRED and not chat_budget.has_room(study_id, budget)):
            chats.give_up(call.assignment, message, Outcome.FAILED, OVER_CAP)
        elif statements.update(Message, held, pk=message.pk, holder=message.holder, due_at__lte=now):
            vars(message).update(held)
            call.run_id = chat_budget.run_for(study_id, call.assignment.version_id, message.model)
            room -= weight
            taken.append(call)
    for run_id in sorted({call.run_id for call in taken}):
        own = [call.most for call in taken if call.run_id == run_id]
        _charge(run_id, Tokens(*map(sum, zip(*own, strict=True))), calls=len(own))
    return taken


def keep(call: Call, now: datetime) -> None:
    """Store what has come so far, and renew the lease."""
    call.stored_text = call.text
    shown = storable(without_thinking(call.stored_text))
    call.message.due_at = now + LEASE
    statements.update(Message, {"text": shown, "due_at": now + LEASE}, pk=call.message.pk, holder=call.message.holder)


def settle(call: Call, reply: Reply, now: datetime) -> None:
    """Store a call's result: the reply, or when to try again, or the end of the attempt."""
    message, reply = call.message, judged(reply)
    unused = Tokens(reply.input_tokens - call.most.input, reply.output_tokens - call.most.output)
    changes: dict[str, Any] = {
        "input_tokens": message.input_tokens + unused.input,
        "output_tokens": message.output_tokens + unused.output,
    }
    wait = None
    if is_usable := reply.outcome in ("replied", "truncated"):
        outcome = Outcome.ANSWERED if reply.outcome == "replied" else Outcome.TRUNCATED
        changes |= {"text": reply.text, "outcome": outcome, "error": "", "due_at": None, "finished_at": now}
    else:
        wait = _wait(message, reply, now)
        changes |= {"text": "", "error": reply.error, "due_at": now + (LEASE if wait is None else wait)}
        changes["failures"] = message.failures + (reply.remedy != "adapt")
    with transaction.atomic(savepoint=False):
        is_held = statements.update(Message, changes | {"holder": ""}, pk=message.pk, holder=message.holder)
        _charge(call.run_id, unused)
        # A call that came too late was paid for too, and is kept unless its person has withdrawn.
        if is_held or statements.first(Message, lock=True, pk=message.pk):
            statements.insert(record := call_of(message.model, call.request, reply, message_id=message.pk))
            statements.insert(Run.model_calls.through(run_id=call.run_id, modelcall_id=record.pk))
    if is_held and is_usable:
        chats.end_wait(message, now)
    elif is_held and wait is None:
        chats.give_up(call.assignment, message, reply.outcome, reply.error)


def judged(reply: Reply) -> Reply:
    """Leave out any reasoning. A reply with nothing else in it is a failure."""
    if reply.outcome not in ("replied", "truncated"):
        return reply
    if text := without_thinking(reply.text).strip():
        return replace(reply, text=text)
    return replace(reply, outcome="failed", error=EMPTY, remedy="retry")


def _wait(message: Message, reply: Reply, now: datetime) -> timedelta | None:
    """How long until the next try, or None if there is to be none."""
    if reply.remedy == "adapt":
        return timedelta(0)
    if reply.remedy == "stop" or reply.is_over_limit:
        return None
    usual = WAITS[min(message.failures, len(WAITS) - 1)]
    wait = timedelta(seconds=max(usual, min(reply.retry_after_seconds or 0, 3600)))
    if reply.remedy == "slow_down":
        return wait if now + wait - message.created_at <= LONGEST_PAUSE else None
    return wait if message.failures < len(WAITS) and wait <= LONGEST_PAUSE else None


def _charge(run_id: int, tokens: Tokens, calls: int = 0) -> None:
    statements.add(Run, {"calls": calls, "input_tokens": tokens.input, "output_tokens": tokens.output}, pk=run_id)

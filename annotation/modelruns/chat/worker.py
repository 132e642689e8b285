"""The loop that answers live chats. One thread does all its database work, and each call has a thread of its own.

It is not a job: hundreds of calls are open at once, and none may wait for a sweep or behind a model run.
"""

import logging
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from django import db
from django.utils import timezone

from annotation.core.db import guard
from annotation.core.db.faults import explain
from annotation.llm.backends import ChatBackend, make_chat_backend
from annotation.llm.exchange import Reply, Unavailable
from annotation.modelruns.chat import calls
from annotation.modelruns.chat.calls import LEASE, LONGEST_PAUSE, Call
from annotation.models import Message, Recruitment, Run, statements
from annotation.money.chat_budget import PURPOSE
from studytext.grouping import group_by

POLL_SECONDS, IDLE_POLL_SECONDS = 0.03, 0.1
SHOW_SECONDS = 0.25  # How often the text so far is stored.
IDLE_AFTER_SECONDS, LOOK_SECONDS = 600, 2
MOST_AT_ONCE, MOST_IN_BATCH = 1_000, 25
GRACE_SECONDS = 10  # How long a worker that is stopping waits for replies that it has already paid for.

logger = logging.getLogger(__name__)


class ChatWorker:
    def __init__(self) -> None:
        self.open: dict[str, Call] = {}  # By holder.
        self._backends: dict[str, ChatBackend] = {}
        self._arrived: SimpleQueue[tuple[Call, Reply]] = SimpleQueue()
        self._unstored: list[tuple[Call, Reply]] = []
        self._shown_at = self._busy_at = self._looked_at = 0.0

    def run(self, stop: threading.Event) -> None:
        is_failing, deadline = False, None
        while deadline is None or (self.open and time.monotonic() < deadline):
            deadline = deadline or (time.monotonic() + GRACE_SECONDS if stop.is_set() else None)
            try:
                self.turn(takes_more=deadline is None)
                is_failing = False
            except Exception as error:  # Replies that arrived are kept, and are stored once the database is back.
                if not is_failing:
                    logger.warning("Chats are waiting. %s", explain(error), exc_info=not isinstance(error, db.Error))
                is_failing = True
                db.connection.close()
                time.sleep(1)
        db.connection.close()

    def turn(self, takes_more: bool = True) -> None:
        """Store the replies that have come, start the calls that are due, and wait a moment for more."""
        guard.current().begin_work()
        self._store()
        is_behind = takes_more and self._start_due()
        if time.monotonic() > self._shown_at + SHOW_SECONDS:
            self._keep()
        if time.monotonic() > self._looked_at + LOOK_SECONDS:
            self._look_around()
        if self.open:
            self._busy_at = time.monotonic()
        is_idle = not self._busy_at or time.monotonic() > self._busy_at + IDLE_AFTER_SECONDS
        self._receive(0 if is_behind or self._unstored else IDLE_POLL_SECONDS if is_idle else POLL_SECONDS)

    def _receive(self, seconds: float) -> None:
        with suppress(Empty):
            while True:
                self._unstored.append(self._arrived.get(timeout=seconds))
                seconds = 0

    def _store(self) -> None:
        """A reply is dropped only once it is committed, so a failure here loses none."""
        for _ in range(min(len(self._unstored), 1 if _shares_commits() else MOST_IN_BATCH)):
            batch = self._unstored[: MOST_IN_BATCH if _shares_commits() else 1]
            with _together():
                for call, reply in batch:
                    calls.settle(call, reply, timezone.now())
            del self._unstored[: len(batch)]
            for call, _ in batch:
                del self.open[call.message.holder]

    def _start_due(self) -> bool:
        """Return whether more may be due."""
        now, room = timezone.now(), min(MOST_IN_BATCH, MOST_AT_ONCE - len(self.open))
        due = statements.every(Message, order_by="due_at", most=MOST_IN_BATCH, due_at__lte=now)[:room]
        # After the database was away, a lease of our own may have lapsed while its call goes on.
        prepared = filter(None, (calls.prepare(one) for one in due if one.holder not in self.open))
        for own in group_by(prepared, lambda call: call.assignment.study_id).values():
            for call in calls.claim(own, now):
                self.open[call.message.holder] = call
                threading.Thread(target=self._call, args=[call], daemon=True).start()
        return len(due) == MOST_IN_BATCH

    def _keep(self) -> None:
        now, self._shown_at = timezone.now(), time.monotonic()
        changed = [call for call in self.open.values() if call.text != call.stored_text or _is_lapsing(call)]
        if changed:
            with _together():
                for call in changed:
                    calls.keep(call, now)

    def _look_around(self) -> None:
        """Load the client for the models of open studies, which takes a second. Follow a clock that went back."""
        now, self._looked_at = timezone.now(), time.monotonic()
        launched = Run.objects.filter(purpose=PURPOSE, study__recruitments__state__in=Recruitment.PROMISING)
        for model in set(launched.values_list("model", flat=True)).difference(self._backends):
            with suppress(Unavailable):
                self._backend(model).prepare()
        if (late := Message.objects.filter(due_at__gt=now + LONGEST_PAUSE + LEASE)).exists():
            late.update(due_at=now + LEASE)

    def _backend(self, model: str) -> ChatBackend:
        return self._backends.get(model) or self._backends.setdefault(model, make_chat_backend(model))

    def _call(self, call: Call) -> None:
        try:
            request = replace(call.request, on_text=partial(setattr, call, "text"))
            [reply] = self._backend(call.message.model).complete([request])
        except Unavailable as error:
            reply = Reply("failed", error=str(error), remedy="stop")
        except Exception as error:
            logger.exception("A chat's call failed")
            reply = Reply("failed", error=f"An unexpected {type(error).__name__}. The log has details.", remedy="retry")
        self._arrived.put((call, reply))


def _is_lapsing(call: Call) -> bool:
    left = (call.message.due_at or timezone.now()) - timezone.now()
    return not LEASE * 3 / 4 < left <= LEASE


def _shares_commits() -> bool:
    """SQLite has one writer at a time. On PostgreSQL, holding many people's rows at once could deadlock."""
    return db.connection.vendor == "sqlite"


def _together() -> AbstractContextManager[object]:
    return db.transaction.atomic() if _shares_commits() else nullcontext()

"""The one way to a model. It stores every call, answers from the cache where it can, and keeps to a run's caps.

A conversation is a generator: it yields a `Request`, is sent the `ModelCall` that answers it, and writes its own rows.
All of them run in the caller's thread, inside transactions that hold the job's lease.
"""

import random
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from datetime import timedelta
from itertools import islice
from math import inf

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.core.leases import Interrupted, Work
from annotation.llm.backends import make_backend
from annotation.llm.dispatch import Dispatcher
from annotation.llm.exchange import Backend, Request, Unavailable
from annotation.llm.reply_limits import ReplyLimits
from annotation.modelruns import runs
from annotation.modelruns.call_cache import CallCache
from annotation.models import ModelCall, Run

Conversation = Generator[Request, ModelCall, None]
Witness = Callable[[Sequence[Conversation], ModelCall], object]
Turn = tuple[Conversation, ModelCall | None]

CHUNK = 8  # Conversations that move on in one transaction. More would keep new requests and participants waiting.
POLL_SECONDS = 0.05
PROBES = 8
NOTABLE_WAIT_SECONDS = 1
GRACE_SECONDS = 10  # How long a stopped run waits for replies that it has already paid for.


def backend_for(model: str) -> Backend:
    try:
        return make_backend(model)
    except Unavailable as error:
        raise Refusal(str(error)) from None


def converse(
    run: Run,
    work: Work,
    conversations: Iterable[Conversation],
    total: int,
    done: int = 0,
    witness: Witness = lambda conversations, call: None,
) -> None:
    """Take each conversation to its end. `total` and `done` count conversations, for the progress shown.

    Raises Refusal if the run has to stop, and Interrupted if it is told to. Replies that arrived are kept either way,
    so a conversation that starts again gets them from the cache. A call's outcome may be failed or truncated.
    `witness` is told of each call that is made or reused, and for which conversations, as it is stored. Tries count.
    However it ends, the run's outcomes are counted again, over all its starts.
    """
    Run.objects.filter(pk=run.pk).update(failed=0)
    try:
        _Driver(run, work, conversations, witness).drive(done, total)
    finally:
        runs.count(run)


class _Driver:
    def __init__(self, run: Run, work: Work, conversations: Iterable[Conversation], witness: Witness) -> None:
        run.refresh_from_db()
        self.run, self.work, self.source, self.backend = run, work, iter(conversations), backend_for(run.model)
        calls = inf if run.max_calls is None else run.max_calls - run.calls
        tokens = inf if run.max_total_tokens is None else run.max_total_tokens - run.input_tokens - run.output_tokens
        earlier = run.model_calls.values_list("limit_setting", "outcome").distinct()
        self.dispatcher = Dispatcher(self.backend, run.concurrency, calls, tokens, ReplyLimits(earlier))
        self.cache = CallCache(run.model, self.backend)
        self.paused_until = self.stored_at = 0.0
        self.probes: set[Conversation] = set()  # Those under way.
        self.has_probed = False
        self.most_open = max(32, 4 * self.dispatcher.width * self.backend.batch_size)
        self.ready: deque[Turn] = deque()
        self.waiting: dict[str, list[Conversation]] = {}
        self.open, self.witness = 0, witness

    def drive(self, done: int, total: int) -> None:
        self.work.progress(done, total)
        try:
            self._take_turns()
        finally:
            self._collect_the_rest()
            if self.paused_until:
                Run.objects.filter(pk=self.run.pk).update(waiting_until=None)

    def _take_turns(self) -> None:
        dispatcher = self.dispatcher
        while self._admit() and not self.work.stop.is_set():
            if dispatcher.stopped and not self.ready:
                self._collect_the_rest()
                if not self.ready:
                    raise Refusal(dispatcher.stopped)
            if self.ready:
                self._move_on()
            dispatcher.keep_busy(0 if self.ready else POLL_SECONDS)
            if self._is_time_to_store():
                self._store()
            self._show_wait()
            self._stop_if_all_are_cut_off()
        if self.open:
            raise Interrupted
        if dispatcher.stopped and dispatcher.expects_more:
            raise Refusal(dispatcher.stopped)

    def _is_time_to_store(self) -> bool:
        """Whether to store the replies now. To share a transaction, they wait a moment while no call is held up."""
        dispatcher = self.dispatcher
        is_full = len(dispatcher.arrivals) >= min(CHUNK, dispatcher.width)
        return is_full or not dispatcher.backlog or time.monotonic() > self.stored_at + POLL_SECONDS

    def _stop_if_all_are_cut_off(self) -> None:
        """Stop a run whose replies are all cut off. First try a random few, in case the first items are hardest."""
        if not (error := self.dispatcher.reply_limits.only_cut_offs) or self.probes:
            return
        if self.has_probed:
            self.dispatcher.stopped = self.dispatcher.stopped or f"The replies so far were all cut off. {error}"
        elif rest := list(self.source):
            drawn = random.Random(0).sample(rest, min(PROBES, len(rest)))
            self.source, self.probes = iter([one for one in rest if one not in drawn]), set(drawn)
            self.ready.extendleft((conversation, None) for conversation in drawn)
            self.open, self.has_probed = self.open + len(drawn), True

    def _show_wait(self) -> None:
        until = self.dispatcher.paused_until
        if until > max(self.paused_until, time.monotonic()) + NOTABLE_WAIT_SECONDS:
            self.paused_until, when = until, timezone.now() + timedelta(seconds=until - time.monotonic())
            Run.objects.filter(pk=self.run.pk).update(waiting_until=when)
            self.work.on_wait(when)

    def _collect_the_rest(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        self._store()
        while self.dispatcher.in_flight and time.monotonic() < deadline:
            self.dispatcher.receive(POLL_SECONDS)
            self._store()
        self.dispatcher.in_flight = 0

    def _admit(self) -> bool:
        """Start more conversations if there is room. False once none is left."""
        if self.open <= self.most_open - CHUNK and self.dispatcher.expects_more and not self.dispatcher.stopped:
            new = list(islice(self.source, CHUNK))
            self.ready.extend((conversation, None) for conversation in new)
            self.open += len(new)
            self.dispatcher.expects_more = len(new) == CHUNK
        return bool(self.open)

    def _move_on(self) -> None:
        turns, asked = [self.ready.popleft() for _ in range(min(CHUNK, len(self.ready)))], []
        with transaction.atomic():
            if not self.work.renew():
                raise Interrupted
            for conversation, call in turns:
                self.dispatcher.keep_busy()
                try:
                    request = conversation.send(call) if call else next(conversation)
                    asked.append((conversation, self.cache.key_of(request), request))
                except StopIteration:
                    self.open -= 1
                    self.probes.discard(conversation)
            self._look_up(asked)
        self.work.progress(self.work.done + len(turns) - len(asked), self.work.total)

    def _look_up(self, asked: Sequence[tuple[Conversation, str, Request]]) -> None:
        cached = self.cache.reusable({key: request for _, key, request in asked})
        self.run.model_calls.add(*(call.pk for call in cached.values()))
        for conversation, key, request in asked:
            if key in cached:
                self.witness([conversation], cached[key])
                self.ready.append((conversation, cached[key]))
                continue
            if key not in self.waiting:
                self.dispatcher.add(key, request, is_urgent=conversation in self.probes)
            self.waiting.setdefault(key, []).append(conversation)

    def _store(self) -> None:
        """Store replies in a transaction of their own, so that no fault in a conversation can lose one."""
        arrivals, self.dispatcher.arrivals = self.dispatcher.arrivals, []
        if not arrivals:
            return
        with transaction.atomic():
            made = [self.cache.as_call(arrival) for arrival in arrivals]
            calls = self.cache.save(made)
            self.run.model_calls.add(*(call.pk for call in (*made, *calls)))
            for arrival, own, call in zip(arrivals, made, calls, strict=True):
                for one in {own, call}:
                    self.witness(self.waiting[arrival.key], one)
            Run.objects.filter(pk=self.run.pk).update(
                calls=F("calls") + len(arrivals),
                input_tokens=F("input_tokens") + sum(arrival.reply.input_tokens for arrival in arrivals),
                output_tokens=F("output_tokens") + sum(arrival.reply.output_tokens for arrival in arrivals),
                failed=F("failed") + sum(a.final and a.reply.outcome not in ModelCall.CACHED for a in arrivals),
            )
        self.stored_at = time.monotonic()
        for arrival, call in zip(arrivals, calls, strict=True):
            if arrival.final:
                self.ready.extend((conversation, call) for conversation in self.waiting.pop(arrival.key))

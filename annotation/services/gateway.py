"""The one way to a model. It stores every call, answers from the cache where it can, and keeps to a run's caps.

A conversation is a generator: it yields a `Request`, is sent the `ModelCall` that answers it, and writes its own rows.
All of them run in the caller's thread, inside transactions that hold the job's lease.
"""

import json
import random
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice, product

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation.design.digests import digest
from annotation.llm.backends import make_backend
from annotation.llm.dispatch import Allowance, Arrival, Dispatcher
from annotation.llm.exchange import Backend, Request, Unavailable
from annotation.llm.room import Room
from annotation.models import ModelCall, Run
from annotation.services.errors import Refusal
from annotation.services.leases import Interrupted, Work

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
    """
    driver = _Driver(run, work, conversations, total, done, witness)
    try:
        driver.drive()
    except Unavailable as error:
        raise Refusal(str(error)) from None
    finally:
        driver.collect_the_rest()
        if driver.paused_until:
            Run.objects.filter(pk=run.pk).update(waiting_until=None)


def key_of(model: str, backend: Backend, request: Request) -> str:
    options = list(request.options) if backend.ranks else []
    asked = [list(request.messages), request.max_tokens, options, request.sample, dict(request.parameters)]
    temperature = None if request.temperature is None else float(request.temperature)
    whole = [model, backend.identity, *asked, temperature, sorted(request.insists_on)]
    whole += [request.schema] if request.schema and not backend.ranks else []
    return digest(whole, sort_keys=True)


class _Driver:
    def __init__(
        self, run: Run, work: Work, conversations: Iterable[Conversation], total: int, done: int, witness: Witness
    ) -> None:
        run.refresh_from_db()
        self.run, self.work, self.source, self.backend = run, work, iter(conversations), backend_for(run.model)
        calls = None if run.max_calls is None else run.max_calls - run.calls
        tokens = None if run.max_total_tokens is None else run.max_total_tokens - run.input_tokens - run.output_tokens
        earlier = run.model_calls.values_list("limit_setting", "outcome").distinct()
        self.dispatcher = Dispatcher(self.backend, run.concurrency, Allowance(calls, tokens), Room(earlier))
        self.limits = set(ModelCall.objects.filter(model=run.model).values_list("max_tokens", flat=True).distinct())
        self.paused_until = self.stored_at = 0.0
        self.probes: set[Conversation] = set()  # Those under way.
        self.has_probed = False
        self.most_open = max(32, 4 * self.dispatcher.width * self.backend.batch_size)
        self.ready: deque[Turn] = deque()
        self.waiting: dict[str, list[Conversation]] = {}
        self.open, self.witness = 0, witness
        work.progress(done, total)

    def drive(self) -> None:
        dispatcher = self.dispatcher
        while self._admit() and not self.work.stop.is_set():
            if dispatcher.stopped and not self.ready:
                self.collect_the_rest()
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
        """A transaction costs more than a row, so replies wait a moment for others while no call is held up."""
        dispatcher = self.dispatcher
        is_full = len(dispatcher.arrivals) >= min(CHUNK, dispatcher.width)
        return is_full or not dispatcher.has_backlog or time.monotonic() > self.stored_at + POLL_SECONDS

    def _stop_if_all_are_cut_off(self) -> None:
        """The first items may just be the hardest, so a few are drawn from the rest before the run gives up."""
        if not (error := self.dispatcher.room.only_cut_offs) or self.probes:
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

    def collect_the_rest(self) -> None:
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
                    asked.append((conversation, key_of(self.run.model, self.backend, request), request))
                except StopIteration:
                    self.open -= 1
                    self.probes.discard(conversation)
            self._look_up(asked)
        self.work.progress(self.work.done + len(turns) - len(asked), self.work.total)

    def _look_up(self, asked: Sequence[tuple[Conversation, str, Request]]) -> None:
        cached = self._reusable({key: request for _, key, request in asked})
        self._link(cached.values())
        for conversation, key, request in asked:
            if key in cached:
                self.witness([conversation], cached[key])
                self.ready.append((conversation, cached[key]))
                continue
            if key not in self.waiting:
                self.dispatcher.add(key, request, is_urgent=conversation in self.probes)
            self.waiting.setdefault(key, []).append(conversation)

    def _reusable(self, requests: dict[str, Request]) -> dict[str, ModelCall]:
        """A reply that ended by itself answers the same request under any limit that it fits. The oldest stands."""
        keys = {key: self._keys_under_any_limit(request) for key, request in requests.items()}
        stored, found = _cached([one for alike in keys.values() for one in alike]), {}
        for key, request in requests.items():
            calls = [stored[one] for one in keys[key] if one in stored]
            if calls := [call for call in calls if min(call.max_tokens, call.output_tokens) <= request.highest_limit]:
                found[key] = min(calls, key=lambda call: call.pk)
        return found

    def _keys_under_any_limit(self, request: Request) -> list[str]:
        others = [name for name in request.insists_on if name != "max_tokens"]
        limits = {request.max_tokens, *self.limits} - {0}
        alike = product(map(request.limited_to, limits), (others, [*others, "max_tokens"]))
        return [key_of(self.run.model, self.backend, replace(one, insists_on=insisted)) for one, insisted in alike]

    def _store(self) -> None:
        """In a transaction of its own, so that no fault in a conversation can lose a reply."""
        arrivals, self.dispatcher.arrivals = self.dispatcher.arrivals, []
        if not arrivals:
            return
        with transaction.atomic():
            made = [_as_call(self.run.model, self.backend, arrival) for arrival in arrivals]
            calls = _save(made)
            self.limits |= {call.max_tokens for call in made}
            self._link([*made, *calls])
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

    def _link(self, calls: Iterable[ModelCall]) -> None:
        link = Run.model_calls.through
        links = [link(run_id=self.run.pk, modelcall_id=pk) for pk in dict.fromkeys(call.pk for call in calls)]
        link.objects.bulk_create(links, ignore_conflicts=True)


def _cached(keys: Sequence[str | None]) -> dict[str | None, ModelCall]:
    return {call.key: call for call in ModelCall.objects.filter(key__in=keys).defer("request", "reply")} if keys else {}


def _save(calls: list[ModelCall]) -> list[ModelCall]:
    """Stores each, and returns the one to answer with.

    If another run has just stored a reply to the same request, that one stands, so that all runs agree. Ours was paid
    for too, so it is kept without a key.
    """
    kept = sorted((call for call in calls if call.key), key=lambda call: call.key or "")  # One order, so no deadlock.
    ModelCall.objects.bulk_create(kept, ignore_conflicts=True)
    stored = _cached([call.key for call in kept])
    standing = [stored.get(call.key, call) for call in calls]
    for call, first in zip(calls, standing, strict=True):
        call.pk, call.key = (first.pk, call.key) if first.created_at == call.created_at else (None, None)
    ModelCall.objects.bulk_create(call for call in calls if not call.key)
    return standing


def _as_call(model: str, backend: Backend, arrival: Arrival) -> ModelCall:
    request, reply = arrival.request, arrival.reply
    return ModelCall(
        key=key_of(model, backend, request) if reply.outcome in ModelCall.CACHED else None,
        max_tokens=0 if backend.ranks and request.options else request.max_tokens,
        limit_setting=request.limit_setting,
        probabilities=json.dumps(reply.probabilities, ensure_ascii=False) if reply.probabilities else "",
        model=model,
        sample=request.sample,
        request=reply.sent,
        reply=reply.raw,
        text=reply.text,
        outcome=reply.outcome,
        error=reply.error,
        note=reply.note,
        served_model=reply.served_model,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
    )

"""Stores a model's calls, and finds the stored reply that answers a request. Every study shares them.

The key covers the server, model, messages, parameters, schema and sample number. A stored reply is used under any limit
that it fits.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from annotation.llm.dispatch import Arrival
from annotation.llm.exchange import Backend, Reply, Request
from annotation.models import ModelCall
from studytext.digests import digest


def call_of(model: str, request: Request, reply: Reply, **more: Any) -> ModelCall:
    return ModelCall(
        max_tokens=request.max_tokens,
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
        **more,
    )


class CallCache:
    def __init__(self, model: str, backend: Backend) -> None:
        self.model, self.backend = model, backend
        self._limits = set(ModelCall.objects.filter(model=model).values_list("max_tokens", flat=True).distinct())

    def key_of(self, request: Request) -> str:
        backend = self.backend
        options = list(request.options) if backend.ranks else []
        asked = [list(request.messages), request.max_tokens, options, request.sample, dict(request.parameters)]
        whole = [self.model, backend.identity, *asked, float(request.temperature), sorted(request.insists_on)]
        whole += [request.schema] if request.schema and not backend.ranks else []
        return digest(whole, sort_keys=True)

    def reusable(self, requests: dict[str, Request]) -> dict[str, ModelCall]:
        """Find the oldest stored reply to each request. One that ended by itself serves under any limit it fits."""
        keys = {key: self._keys_under_any_limit(request) for key, request in requests.items()}
        stored, found = _cached([one for alike in keys.values() for one in alike]), {}
        for key, request in requests.items():
            calls = [stored[one] for one in keys[key] if one in stored]
            if calls := [call for call in calls if min(call.max_tokens, call.output_tokens) <= request.highest_limit]:
                found[key] = min(calls, key=lambda call: call.pk)
        return found

    def as_call(self, arrival: Arrival) -> ModelCall:
        request, reply = arrival.request, arrival.reply
        call = call_of(
            self.model, request, reply, key=self.key_of(request) if reply.outcome in ModelCall.CACHED else None
        )
        call.max_tokens = 0 if self.backend.ranks and request.options else request.max_tokens
        return call

    def save(self, calls: list[ModelCall]) -> list[ModelCall]:
        """Stores each, and returns the one to answer with.

        If another run has just stored a reply to the same request, that one stands, so that all runs agree. Ours was
        paid for too, so it is kept without a key.
        """
        # One order, so no deadlock.
        kept = sorted((call for call in calls if call.key), key=lambda call: call.key or "")
        ModelCall.objects.bulk_create(kept, ignore_conflicts=True)
        stored = _cached([call.key for call in kept])
        standing = [stored.get(call.key, call) for call in calls]
        for call, first in zip(calls, standing, strict=True):
            call.pk, call.key = (first.pk, call.key) if first.created_at == call.created_at else (None, None)
        ModelCall.objects.bulk_create(call for call in calls if not call.key)
        self._limits |= {call.max_tokens for call in calls}
        return standing

    def _keys_under_any_limit(self, request: Request) -> list[str]:
        others = [name for name in request.insists_on if name != "max_tokens"]
        limits = {request.max_tokens, *self._limits} - {0}
        alike = product(map(request.limited_to, limits), (others, [*others, "max_tokens"]))
        return [self.key_of(replace(one, insists_on=insisted)) for one, insisted in alike]


def _cached(keys: Sequence[str | None]) -> dict[str | None, ModelCall]:
    return {call.key: call for call in ModelCall.objects.filter(key__in=keys).defer("request", "reply")} if keys else {}

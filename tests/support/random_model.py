"""Replies for the fake OpenAI server, from a model that answers any question at random."""

import json
from random import Random


def at_random(body):
    """A usable answer in the form that the request asks for. It depends on nothing but the request."""
    if "response_format" not in body:
        return "Some words."
    return json.dumps(_fitting(body["response_format"]["json_schema"]["schema"], Random(json.dumps(body))))


def _fitting(schema, rng):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if schema["type"] != "object":
        return {"array": [], "string": "Some words."}.get(schema["type"], rng.randint(50, 100))
    fields = schema["properties"]
    if len(fields) > 1:  # Ranks, or the best and the worst, which must differ.
        return dict(zip(fields, rng.sample(next(iter(fields.values()))["enum"], len(fields)), strict=True))
    return {name: _fitting(field, rng) for name, field in fields.items()}

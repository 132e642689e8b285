"""The hash behind every stored fingerprint. Changing it would orphan cached replies and make new versions."""

import hashlib
import json
from collections.abc import Iterable


def digest(content: object, sort_keys: bool = False) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=sort_keys).encode()).hexdigest()


def digest_ending_in(start: list[object], entries: Iterable[object]) -> str:
    """The digest of `[*start, list(entries)]`, with only one entry's JSON in memory at a time."""
    hashed = hashlib.sha256(json.dumps([*start, []]).removesuffix("]]").encode())
    for number, entry in enumerate(entries):
        hashed.update(b", " * bool(number) + json.dumps(entry).encode())
    hashed.update(b"]]")
    return hashed.hexdigest()

"""Makes what a model or its server says fit for a database."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

# PostgreSQL refuses NUL, and half of a surrogate pair cannot be encoded at all.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
DEEPEST = 30


def storable(value: Any, edit: Callable[[str], str] = str, depth: int = 0) -> Any:
    """A copy of JSON-like data that every database takes, with `edit` applied to each text."""
    if isinstance(value, str):
        return edit(UNSTORABLE.sub("\ufffd", value))
    if depth > DEEPEST:
        return "(nested too deeply to keep)"
    if isinstance(value, Mapping):
        return {storable(key, edit): storable(inner, edit, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [storable(inner, edit, depth + 1) for inner in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value

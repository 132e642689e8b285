"""Reads and writes the few settings of a study file that a form offers: its question, people and pay."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

# Each setting that a form offers, and its section of the study file.
BASICS = {
    **dict.fromkeys(["title", "minutes"], ""),
    "label": "question",
    **dict.fromkeys(["people", "items_per_person"], "assign"),
    **dict.fromkeys(["currency", "base", "per_correct"], "pay"),
}


def read_basics(text: str) -> dict[str, Any] | None:
    """Read the settings, or return None if the study file is too broken for them to be found."""
    try:
        document = tomlkit.parse(text).unwrap()
        sections = {name: _section(document, section) for name, section in BASICS.items()}
        return {name: section[name] for name, section in sections.items() if section.get(name) is not None}
    except (TOMLKitError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def write_basics(text: str, values: Mapping[str, Any]) -> str:
    """Change the settings, keeping comments and layout. A blank value takes its setting out."""
    document = tomlkit.parse(text)
    for name, value in ((name, values[name]) for name in BASICS if name in values):
        if value:
            _section(document, BASICS[name])[name] = _written(value)
        elif name in (read_basics(text) or {}):
            del _section(document, BASICS[name])[name]
    return tomlkit.dumps(document)


def _section(document: Any, name: str) -> Any:
    if name == "question":
        return document[name][0]
    if name and name not in document:
        document[name] = {}
    return document[name] if name else document


def _written(value: Any) -> Any:
    if isinstance(value, Decimal):
        return f"{value:.2f}"
    return int(value) if isinstance(value, float) and value.is_integer() else value

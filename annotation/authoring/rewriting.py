"""Edits a study file, keeping its comments and layout: the columns that it names, and the settings a form offers."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

# Settings whose text, list entries or table keys are columns of the main items.
NAMING_COLUMNS = {
    *("on", "fill", "cells", "where", "column", "columns", "show", "disclose", "captions", "display", "start"),
    *("match", "prefer", "same", "differ", "unseen", "balance", "by", "paired_on", "within", "of", "text", "systems"),
}
# Each setting that a form offers, and its section of the study file.
BASICS = {
    **dict.fromkeys(["title", "minutes"], ""),
    "label": "question",
    **dict.fromkeys(["people", "items_per_person"], "assign"),
    **dict.fromkeys(["currency", "base", "per_correct"], "pay"),
}


def mentions(section: Any) -> Iterator[tuple[Any, str]]:
    """Yield each setting that names columns, with its section. A block with its own file is passed over."""
    if isinstance(section, list):
        for entry in section:
            yield from mentions(entry)
    elif isinstance(section, dict) and "file" not in section.get("draw", {}):
        for setting in list(section):
            if setting in NAMING_COLUMNS:
                yield section, setting
            elif setting != "map":
                yield from mentions(section[setting])


def named_in(value: Any) -> list[str]:
    return [str(name) for name in ([value] if isinstance(value, str) else value)]


def rename_columns(document: Any, names: Mapping[str, str]) -> None:
    """Rename columns everywhere. One whose new name is blank is taken out, as is a setting that this leaves empty."""
    for section, setting in list(mentions(document)):
        value = section[setting]
        renamed = {old: new for old in named_in(value) if (new := names.get(old, old))}
        if value and not renamed:
            del section[setting]
        elif isinstance(value, str):
            section[setting] = renamed[value]
        elif isinstance(value, dict):
            entries = {old: value.pop(old) for old in list(value) if renamed.get(old) != old}
            value.update({renamed[old]: entry for old, entry in entries.items() if old in renamed})
        elif list(renamed.values()) != value:
            section[setting] = list(renamed.values())


def inline(entries: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(entries)
    return table


def read_basics(text: str) -> dict[str, Any] | None:
    """Read the `BASICS`, or return None if the study file is too broken for them to be found."""
    try:
        document = tomlkit.parse(text).unwrap()
        sections = {name: _section(document, section) for name, section in BASICS.items()}
        return {name: section[name] for name, section in sections.items() if section.get(name) is not None}
    except (TOMLKitError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def write_basics(text: str, values: Mapping[str, Any]) -> str:
    """Change the `BASICS`. A blank value takes its setting out."""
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

"""Renames the columns that a study file names, keeping its comments and layout."""

from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit

# Settings whose text, list entries or table keys are columns of the main items.
NAMING_COLUMNS = {
    *("on", "fill", "cells", "where", "column", "columns", "show", "disclose", "captions", "display", "start"),
    *("match", "prefer", "same", "differ", "unseen", "balance", "by", "paired_on", "within", "of", "text", "systems"),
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

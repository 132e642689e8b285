"""Reads a study file as plain data, and writes changed data back with the file's comments and layout."""

import json
import re
import tomllib
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable

from annotation.engine.spec.studyfile import NAME, parse_toml
from annotation.engine.tables.decoding import without_fence
from annotation.engine.tables.table import refusal

Settings = dict[str, Any]
HEADER = re.compile(r"\s*\[.*\]\s*(#.*)?")
MOVED = "#\ue000"  # Starts a line that stood above a section's header.


class Entry(dict[str, Any]):
    """A table in a list, which remembers its place in the file. So its comments move with it."""

    def __init__(self, settings: Settings, origin: int | None) -> None:
        super().__init__(settings)
        self.origin = origin


class Rows(dict[str, Any]):
    """A table whose order matters, as that of a grid's rows does."""


def origin_of(value: Any) -> int | None:
    return getattr(value, "origin", None)


def read(text: str) -> Settings:
    """Raises DesignError unless the text is TOML."""
    parse_toml(text)
    return _with_origins(tomllib.loads(without_fence(text)))


def write(text: str, settings: Settings) -> str:
    """Change the text where `settings` differ from it. Raises DesignError rather than write anything else."""
    before = read(text) if text else {}
    if same(before, settings, in_order=True):
        return text
    try:
        document = tomlkit.parse("\n".join(_below_headers(without_fence(text).rstrip().split("\n"))) + "\n")
        _update_table(document, before, settings, depth=0)
        written = "\n".join(_above_headers(tomlkit.dumps(document).split("\n"))).strip() + "\n"
        if same(tomllib.loads(written), settings):
            return written
    except (TOMLKitError, ValueError, LookupError):
        pass
    raise refusal(NAME, "the forms cannot make this change in a file that is laid out so", "Make it under Files.")


def same(one: Any, other: Any, *, in_order: bool = False) -> bool:
    """Compare as TOML does, in which 1 is neither 1.0 nor true."""
    return len({json.dumps(value, sort_keys=not in_order, default=repr) for value in (one, other)}) == 1


def as_toml(value: Any) -> str:
    return str(_inline(value).as_string())


def _with_origins(value: Any, origin: int | None = None) -> Any:
    if isinstance(value, list):
        return [_with_origins(entry, place) for place, entry in enumerate(value)]
    if isinstance(value, dict):
        return Entry({name: _with_origins(inner) for name, inner in value.items()}, origin)
    return value


def _below_headers(lines: list[str]) -> Iterator[str]:
    """Put the comments above each header, and the gap above those, inside its section.

    tomlkit would give them to the section before, and move or delete them with that.
    """
    held: list[str] = []
    for line in lines:
        if HEADER.fullmatch(line):
            yield from [line, *(MOVED + one for one in held)]
            held = []
        elif line.strip().startswith("#") or (not line.strip() and not any(map(str.strip, held))):
            held.append(line)
        elif not line.strip():
            yield from held
            held = [line]
        else:
            yield from [*held, line]
            held = []
    yield from held


def _above_headers(lines: list[str]) -> list[str]:
    done: list[str] = []
    header = 0
    for line in lines:
        if not line.startswith(MOVED):
            header = len(done) if HEADER.fullmatch(line) else header
            done.append(line)
        elif (own := line.removeprefix(MOVED)).strip() or done[header - 1].strip():
            done.insert(header, own)
            header += 1
    return done


def _update_table(table: Any, before: Settings, after: Settings, depth: int | None) -> None:
    """`depth` counts the sections above it, and is None inside a table that is written on one line."""
    kept = [name for name in before if name in after]
    if isinstance(after, Rows) and kept != list(after)[: len(kept)]:
        kept = []
    for name in (name for name in before if name not in kept):
        del table[name]
    for name, value in after.items():
        if name not in kept:
            table[name] = _new(value, depth)
        elif not same(before[name], value, in_order=True) and not _update(table[name], before[name], value, depth):
            table[name] = _inline(value)


def _update(item: Any, before: Any, after: Any, depth: int | None) -> bool:
    """Change a table or a list in place, if it stays one."""
    if isinstance(item, InlineTable) and "\n" not in item.as_string():
        return False  # It can hold no comment, and written afresh it is spaced evenly.
    if isinstance(before, dict) and isinstance(after, dict) and after:
        _update_table(item, before, after, None if depth is None or isinstance(item, InlineTable) else depth + 1)
    elif isinstance(item, AoT) and _are_tables(after):
        _update_sections(item, before, after, (depth or 0) + 1)
    elif isinstance(item, Array) and isinstance(after, list) and "\n" in item.as_string():
        _update_lines(item, before, after)
    else:
        return False
    return True


def _update_sections(sections: AoT, before: list[Settings], after: list[Settings], depth: int) -> None:
    tables = list(sections)
    del sections[:]
    for entry in after:
        if (origin := origin_of(entry)) is None:
            sections.append(_section(entry, depth))
        else:
            _update_table(tables[origin], before[origin], entry, depth)
            sections.append(tables[origin])


def _update_lines(array: Array, before: list[Any], after: list[Any]) -> None:
    """Change only the entries that differ, so that the comments beside the others stay."""
    old, new = ([as_toml(value) for value in values] for values in (before, after))
    for change, start, end, first, last in reversed(SequenceMatcher(None, old, new, autojunk=False).get_opcodes()):
        if change != "equal":
            del array[start:end]
            for value in reversed(after[first:last]):
                array.insert(start, _inline(value))


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(entry, dict) for entry in value)


def _new(value: Any, depth: int | None) -> Any:
    """Write the file's main parts as sections, as the examples do, and all else on one line."""
    if depth == 0 and isinstance(value, dict):
        return _section(value, 1)
    if depth is not None and depth < 2 and _are_tables(value):
        return AoT([_section(entry, depth + 1) for entry in value])
    return _inline(value)


def _section(settings: Settings, depth: int) -> Any:
    table = tomlkit.table(is_super_table=False)
    table.add(tomlkit.comment(""))
    table.value.body[0][1].trivia.comment = MOVED  # A blank line above it.
    _update_table(table, {}, settings, depth)
    return table


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        pairs = ", ".join(f"{tomlkit.key(name).as_string()} = {as_toml(inner)}" for name, inner in value.items())
        return tomlkit.value(f"{{ {pairs} }}" if pairs else "{}")
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return tomlkit.item(value)

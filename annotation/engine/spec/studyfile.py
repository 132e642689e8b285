"""Turns the text of `study.toml` or of an import's mapping into its settings, and each mistake in it into a Problem."""

import re
import tomllib
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from annotation.engine.problems import DesignError, Findings, Problem, nearest, quoted, suggest
from annotation.engine.questions import Question, every_setting
from annotation.engine.tables.decoding import without_fence
from studytext.matching import fold

NAME = "study.toml"
LONGEST_FILE = 1_000_000
Location = tuple[str | int, ...]
Grammar = type[BaseModel]
S = TypeVar("S", bound=BaseModel)

# Stand-ins for settings that are missing or wrong, so that the checks after them can still run.
STAND_INS: dict[str | int, Any] = {"format": 1, "title": "?", "minutes": 1, "label": "?", "take": 1}

AMOUNT = 'Write an amount such as "0.50": a full stop, at most two decimals, and no currency sign.'
REMEDIES: dict[str | int, str] = {
    "format": "Write format = 1, with no quotes. A higher number needs a newer studyapp.",
    "title": 'Write a title of up to 200 characters, such as title = "Reading study".',
    "minutes": "Give the time that one person needs, such as minutes = 5.",
    "base": AMOUNT,
    "per_correct": AMOUNT,
    "screen_out": AMOUNT,
    "currency": 'Use a three-letter code, such as "USD".',
    "name": "Write a name of up to 60 characters that does not start with an underscore or a space.",
    "label": "Write the text that people will read.",
    "slug": "Use lower-case letters, digits and hyphens.",
    "language": 'Use a language tag, such as "fr" or "pt-BR".',
    "items": 'Write a section [items] with file = "your table".',
    "item": 'Write a section [item] with a line such as text = "Input.text".',
    "question": "Start each question with [[question]], in double brackets.",
    "block": "Start each block with [[block]], in double brackets.",
    "when": 'Write when = { question = ["Answer"] }.',
    "turns": "Write the fewest and the most messages, from 1 to 50, as turns = [2, 5].",
    "arm": "Start each arm with [[arm]], in double brackets.",
    "faster_than": 'Write "mean - sd" or a number of seconds.',
    "reveal": "Write true, false or a list of arms.",
}


def parse_toml(text: str) -> dict[str, Any]:
    if not text.strip():
        raise DesignError(Problem(NAME, "the file is empty", "Start from an example, with studyapp new."))
    if len(text) > LONGEST_FILE:
        raise DesignError(Problem(NAME, f"is over {LONGEST_FILE:,} characters long", "Keep the items in a table."))
    try:
        return tomllib.loads(without_fence(text), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        found = re.search(r"^(.*) \(at line (\d+), column \d+\)", str(error))
        what, number = (found[1], int(found[2])) if found else (str(error), 0)
        line = text.split("\n")[number - 1].strip(" \t") if number else ""
        place = f"{NAME}, line {number}" if number else NAME
        raise DesignError(Problem(place, f"not valid TOML ({what}): {line[:80]}", _syntax_remedy(line))) from None


def _syntax_remedy(line: str) -> str:
    if re.search(r"[=\[,]\s*[“”‘’„«]", line):
        return 'Replace the curly quotes around the value with straight ones (").'
    if re.search(r"[^\S \t]|[\u200b\ufeff]", re.sub(r'".*"|#.*', "", line)):
        return "The line holds a non-breaking or invisible space. Retype it with ordinary spaces."
    if "\\" in line:
        return "Write a backslash twice, and use / in file names."
    if re.search(r"=\s*(True|False|TRUE|FALSE)\b", line):
        return "Write true and false in lower case."
    if re.search(r"=\s*\d+,\d", line):
        return "Write decimals with a full stop."
    return 'Write each setting once, as name = value, with text in straight quotes (").'


def read_settings(grammar: type[S], raw: dict[str, Any], columns: list[str] | None, findings: Findings) -> S:
    """Report every mistake. Each is patched in `raw` where it can be, so that one run also finds those behind it."""
    context = {"columns": None if columns is None else {fold(column): column for column in reversed(columns)}}
    reported: set[Location] = set()
    while True:
        try:
            return grammar.model_validate(raw, context=context)
        except ValidationError as invalid:
            errors = _first_causes(grammar, raw, invalid.errors())
        fresh = {at: error for at, error in errors.items() if at not in reported}
        if not fresh:
            raise DesignError(*dict.fromkeys(findings.errors))
        reported |= set(fresh)
        findings.errors += [_describe(grammar, raw, at, error, columns or []) for at, error in fresh.items()]
        for at, error in reversed(fresh.items()):
            _patch(grammar, raw, at, error, columns or [])


def check_known(names: Iterable[str], known: Iterable[str], noun: str, place: str, findings: Findings) -> None:
    known = list(known)
    for name in (name for name in names if name not in known):
        findings.error(f"{NAME}, {place}", f'"{name}" is not the name of any {noun}', suggest(name, known))


def _first_causes(grammar: Grammar, raw: dict[str, Any], errors: list[ErrorDetails]) -> dict[Location, ErrorDetails]:
    """One error for each place, less those that only follow from another: a misspelt setting is also missing."""
    located = {_locate(raw, error): error for error in reversed(errors)}
    misspelt = {(*at[:-1], _meant(grammar, at)) for at, error in located.items() if error["type"] == "extra_forbidden"}
    parents = {at[:depth] for at in located for depth in range(len(at))}
    return {at: error for at, error in reversed(located.items()) if at not in misspelt and at not in parents}


def _locate(raw: Any, error: ErrorDetails) -> Location:
    """The error's path, as far as it exists in the file."""
    path: list[str | int] = []
    for step in error["loc"]:
        if (isinstance(raw, dict) and step in raw) or (isinstance(raw, list) and isinstance(step, int)):
            raw = raw[step]  # type: ignore[index]
        elif error["type"] != "missing" or not isinstance(raw, dict):
            break
        path.append(step)
    return tuple(path)


def _settings_at(grammar: Grammar, at: Location) -> list[str]:
    section = grammar
    for step in at:
        if isinstance(step, str) and step in section.model_fields:
            section = next(iter(sections_in(section.model_fields[step].annotation)), section)
    return every_setting() if section is Question else list(section.model_fields)


def sections_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for part in get_args(annotation) for section in sections_in(part)]


def _meant(grammar: Grammar, at: Location) -> str | None:
    return nearest(str(at[-1]), _settings_at(grammar, at[:-1]))


def _place(raw: Any, at: Location) -> str:
    parts = [NAME]
    for step in at:
        raw = raw.get(step) if isinstance(raw, dict) else raw[step]
        if isinstance(step, str):
            parts.append(step)
        elif isinstance(raw, dict):
            parts[-1] += f' "{raw["name"]}"' if "name" in raw else f" {step + 1}"
    return ", ".join(parts)


def _describe(grammar: Grammar, raw: dict[str, Any], at: Location, error: ErrorDetails, columns: list[str]) -> Problem:
    place, value = _place(raw, at), error["input"]
    setting = next(step for step in reversed(at) if isinstance(step, str))
    match error["type"]:
        case "column":
            return Problem(place, f'there is no column "{value}"', suggest(str(value), columns), "no_column")
        case "extra_forbidden":
            return Problem(place, f'there is no setting "{setting}" here', _misplaced(grammar, at))
        case "missing":
            return Problem(place, "this setting is missing", REMEDIES.get(setting, f"Add {setting} = ..."))
    shown = quoted([value]) if isinstance(value, str) else "this" if isinstance(value, dict | list) else str(value)
    return Problem(place, f"{shown} cannot be used here", REMEDIES.get(setting) or _expected(error))


def _misplaced(grammar: Grammar, at: Location) -> str:
    if len(at) > 1 and at[-1] in grammar.model_fields:
        return "Move it to the top of the file, above the first [section]."
    return suggest(str(at[-1]), _settings_at(grammar, at[:-1]))


def _expected(error: ErrorDetails) -> str:
    plain = {
        "tuple_type": 'Write a list, such as ["a", "b"].',
        "dict_type": "Write a table, such as { name = value }.",
        "model_type": "Write a table, such as { name = value }.",
        "string_type": "Write text in quotes.",
        "string_pattern_mismatch": "Write text that is not blank and has no control characters.",
    }
    return plain.get(error["type"]) or re.sub(r"^\w+ should", "It should", error["msg"]) + "."


def _patch(grammar: Grammar, raw: Any, at: Location, error: ErrorDetails, columns: list[str]) -> None:
    for step in at[:-1]:
        raw = raw[step]
    last = at[-1]
    column = nearest(str(error["input"]), columns) if error["type"] == "column" else None
    if column and error["loc"][-1] == "[key]":
        raw[column] = raw.pop(last)
    elif column:
        raw[last] = column
    elif error["type"] == "extra_forbidden":
        value = raw.pop(last)
        if meant := _meant(grammar, at):
            raw.setdefault(meant, value)
    elif last in STAND_INS and (len(at) == 1 or last in ("label", "take")):
        raw[last] = STAND_INS[last]
    elif at[0] in ("pay", "analysis", "minutes", "slug", "language", "direction", "seed") and isinstance(raw, dict):
        raw.pop(last, None)

"""Turns the text of `study.toml` or of an import's mapping into its settings, and each mistake in it into a Problem."""

import re
import tomllib
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from annotation.engine.problems import DesignError, Findings, Problem, did_you_mean, nearest, quoted, suggest
from annotation.engine.spec.unknown_settings import Grammar, diagnose
from annotation.engine.tables import SUFFIXES
from annotation.engine.tables.decoding import without_fence
from studytext.matching import fold

NAME = "study.toml"
EVERYWHERE = ""  # The start of every place.
LONGEST_FILE = 1_000_000
Location = tuple[str | int, ...]
S = TypeVar("S", bound=BaseModel)

# Stand-ins for settings that are missing or wrong, so that the checks after them can still run.
STAND_INS: dict[str | int, Any] = {"format": 1, "title": "?", "minutes": 1, "label": "?", "take": 1}
# Settings and sections that the checks of the others can do without.
DISPENSABLE = ("pay", "analysis", "slug", "language", "direction", "seed")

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
    """Report every mistake once. Each is patched in `raw` where it can be, so that one run finds those behind it."""
    context = {"columns": None if columns is None else {fold(column): column for column in reversed(columns)}}
    reported: set[Location] = set()
    while True:
        try:
            return grammar.model_validate(raw, context=context)
        except ValidationError as invalid:
            errors = _first_causes(raw, invalid.errors())
        fresh = {at: error for at, error in errors.items() if at not in reported}
        if not fresh:
            findings.raise_errors()
        reported |= set(fresh)
        _report(grammar, raw, fresh, columns or [], findings)
        for at, error in reversed(fresh.items()):
            _patch(grammar, raw, at, error, columns or [])


def check_known(names: Iterable[str], known: Iterable[str], noun: str, place: str, findings: Findings) -> bool:
    """Report each name that is not known. Returns whether all are."""
    known = list(known)
    unknown = [name for name in names if name not in known]
    for name in unknown:
        findings.error(f"{NAME}, {place}", f'"{name}" is not the name of any {noun}', suggest(name, known))
    return not unknown


def _first_causes(raw: dict[str, Any], errors: list[ErrorDetails]) -> dict[Location, ErrorDetails]:
    """One error for each place, less those that only follow from one further in."""
    located = {_locate(raw, error): error for error in reversed(errors)}
    parents = {at[:depth] for at in located for depth in range(len(at))}
    return {at: error for at, error in reversed(located.items()) if at not in parents}


def _report(
    grammar: Grammar, raw: dict[str, Any], errors: dict[Location, ErrorDetails], columns: list[str], findings: Findings
) -> None:
    """Report first what is wrong in itself, and withhold what may only follow from that.

    A setting that is misspelt or misplaced is also missing. If it names a table, so are that table's columns.
    """
    unknown = (error["input"] for error in errors.values() if error["type"] == "extra_forbidden")
    if any(isinstance(value, dict) or str(value).lower().endswith(SUFFIXES) for value in unknown):
        errors = {at: error for at, error in errors.items() if error["type"] != "column"}
    written = {at: error for at, error in errors.items() if error["type"] != "missing"}
    findings.errors += [_describe(grammar, raw, at, error, columns) for at, error in written.items()]
    for at, error in written.items():
        for place in _affected(grammar, raw, at, error):
            findings.withhold(place)
    findings.errors += [_describe(grammar, raw, at, one, columns) for at, one in errors.items() if at not in written]


def _affected(grammar: Grammar, raw: dict[str, Any], at: Location, error: ErrorDetails) -> list[str]:
    """List the starts of the places where further errors could come from this mistake, or from its patch."""
    section = [_place(raw, at[:1])] if at[0] in DISPENSABLE else []
    if error["type"] != "extra_forbidden":
        return [] if error["type"] == "column" else section
    unknown = diagnose(grammar, raw, at)
    if unknown.meant:  # That is a guess, so its value is not judged, whether as that setting or as a file's name.
        return [f"{_place(raw, at[:-1])}, {unknown.meant}", str(error["input"])]
    return [EVERYWHERE] if unknown.is_misplaced else section or [NAME]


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
            return Problem(place, f'there is no setting "{setting}" here', diagnose(grammar, raw, at).remedy)
        case "missing":
            return Problem(place, "this setting is missing", REMEDIES.get(setting, f"Add {setting} = ..."))
    shown = quoted([value]) if isinstance(value, str) else "this" if isinstance(value, dict | list) else str(value)
    return Problem(place, f"{shown} cannot be used here", REMEDIES.get(setting) or _expected(error))


def _expected(error: ErrorDetails) -> str:
    plain = {
        "tuple_type": 'Write a list, such as ["a", "b"].',
        "dict_type": "Write a table, such as { name = value }.",
        "model_type": "Write a table, such as { name = value }.",
        "string_type": "Write text in quotes.",
        "string_pattern_mismatch": "Write text that is not blank and has no control characters.",
    }
    if error["type"] in ("literal_error", "kind") and isinstance(error["input"], str):
        near = nearest(error["input"], re.findall(r"'([^']+)'", error["msg"]))
        plain[error["type"]] = did_you_mean([near]) if near else ""
    return plain.get(error["type"]) or re.sub(r"^\w+ should", "It should", error["msg"]) + "."


def _patch(grammar: Grammar, raw: Any, at: Location, error: ErrorDetails, columns: list[str]) -> None:
    meant = diagnose(grammar, raw, at).meant if error["type"] == "extra_forbidden" else ""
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
        raw |= {meant: value} if meant else {}
    elif last in STAND_INS and (len(at) == 1 or last in ("label", "take")):
        if error["type"] != "missing" or last not in raw:  # Unless a misspelling of it has just been corrected.
            raw[last] = STAND_INS[last]
    elif at[0] in DISPENSABLE and isinstance(raw, dict) and error["type"] != "missing":
        raw.pop(last, None)

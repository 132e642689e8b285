"""Answer keys, and how several answers are written in one cell."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from annotation.engine.tables.nested import structure_in
from studytext.values import Column, Section, Texts


class UnknownAnswer(ValueError):
    """A key names an answer that its question does not offer."""


class Key(Section):
    """Which answers count as right: the same on every screen, or read from a column."""

    answers: Texts = ()
    """The right answers on every screen. `gold = "Yes"` is short for this."""
    column: Column | None = None
    """The column that holds the right answers. A blank cell is not scored."""
    map: dict[str, Texts] = {}
    """The answers that each value of the column stands for. Other values stand for themselves."""


def literal_key(value: Any) -> Any:
    return value if isinstance(value, dict | Key) else {"answers": value}


AnyKey = Annotated[Key, BeforeValidator(literal_key)]


def alternatives(cell: str) -> tuple[str, ...]:
    """The right answers in a cell: a list as JSON or Python writes one, or else parts between | or else between ;."""
    parts = _as_list(cell.strip())
    if parts is None:
        parts = cell.split("|" if "|" in cell else ";")
        parts = parts if any(part.strip() for part in parts) else [cell]
    return tuple(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _as_list(text: str) -> list[str] | None:
    """None unless it is a list of texts, bare or as SQuAD has them. A list of numbers is itself the answer."""
    found = structure_in(text)
    found = found.get("text") if isinstance(found, dict) else found
    if not isinstance(found, list):
        return None
    texts: list[Any] = [entry.get("text") if isinstance(entry, dict) else entry for entry in found]
    return texts if all(type(part) is str for part in texts) else None


def as_cell(answers: Sequence[str], many: bool = False) -> str:
    """One answer as itself, and a set of them as a JSON array."""
    if not answers:
        return ""
    return json.dumps(list(answers), ensure_ascii=False) if many or len(answers) > 1 else answers[0]

"""Answer keys, and how several answers are written in one cell."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator

from studytext.matching import fold, fold_value, same_value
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
    """None unless it is a list of texts. A list of numbers, such as [1, 2], is itself the answer."""
    for read in (json.loads, ast.literal_eval) if text.startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(found := read(text), list) and all(isinstance(part, str) for part in found):
                return found
    return None


def as_cell(answers: Sequence[str], many: bool = False) -> str:
    """One answer as itself, and a set of them as a JSON array."""
    if not answers:
        return ""
    return json.dumps(list(answers), ensure_ascii=False) if many or len(answers) > 1 else answers[0]


# TRANSITION
def right_answers(question: Any, key: Any | None, row: Any) -> tuple[str, ...]:
    """The key's answers, spelt as the question spells them. None at all means that this screen is not scored."""
    if key is None:
        return ()
    values = key.answers if key.column is None else _mapped(question, key, row.get(key.column, ""))
    return tuple(dict.fromkeys(answer for value in values if value.strip() for answer in _spelt(question, value)))


def is_right(question: Any, right: Sequence[str], given: Sequence[str]) -> bool:
    """Choosing many needs exactly the key's set. Otherwise any one of the key's answers will do."""
    form = fold_value if question.kind == "text" else fold
    expected, chosen = set(map(form, right)), set(map(form, given))
    if question.kind == "text" and len(expected) > 1 and chosen.isdisjoint(expected):
        # A key such as "x = 1; y = 2" may have been meant whole.
        return {form(part) for text in given for part in alternatives(text)} == expected
    return chosen == expected if question.many else bool(chosen & expected)


def _mapped(question: Any, key: Any, cell: str) -> tuple[str, ...]:
    if cell in key.map:
        return key.map[cell]
    value = same_value(cell, key.map)
    # An option that is spelt like the cell stands for itself, even if the map has the same number in another spelling.
    if value is not None and (fold(value) == fold(cell) or fold(cell) not in map(fold, question.answers)):
        return key.map[value]
    return alternatives(cell) if question.kind == "text" else (cell,)


def _spelt(question: Any, value: str) -> list[str]:
    if question.kind == "text":
        return [value]
    known = {str(number): option for option, number in question.scale.items()}
    known |= {fold(answer): answer for answer in question.answers}
    if fold(value) in known:
        return [known[fold(value)]]
    if found := same_value(value, known):
        return [known[found]]
    # Several answers come apart by ; or |, or as a list in JSON's quotes or in Python's, as pandas writes one.
    parts = re.split(r"""[;|]|["'],""", value.strip().strip("[]"))
    spelt = [same_value(part, known) or same_value(fold(part).strip(" \"'"), known) for part in parts]
    if all(spelt):
        return [known[part] for part in spelt if part]
    raise UnknownAnswer(value)

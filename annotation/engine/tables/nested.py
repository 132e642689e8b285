"""Cells that hold a list or an object: the fields inside them, and the questions inside SQuAD's articles.

A path works in a CSV file too, whether the cell is JSON or was written by pandas. A file in SQuAD's layout gets a row
for each question if the study shows `context` or `question`. Its other columns are `id`, `title` and `answers`.
"""

import ast
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from annotation.engine.tables.decoding import check_storable, with_lf
from annotation.engine.tables.records import DECODER, RepeatedKey, as_text
from annotation.engine.tables.table import Table, check_limit, refusal
from studytext.matching import fold

SAMPLED_ROWS, DEEPEST, MOST_ENTRIES, MOST_OFFERED = 20, 8, 26, 40  # For listing paths. Any path can be named.
QUESTION_COLUMNS = ("id", "context", "question", "answers", "title")
NESTING = "Each article needs paragraphs, each with a context and qas, and each of those a question and answers."


def structure_in(cell: str) -> Any:
    """Read a list or an object, as JSON or as pandas writes one. None for any other cell."""
    for read in (DECODER.decode, ast.literal_eval) if cell.lstrip().startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, RepeatedKey):
            if isinstance(found := read(cell.strip()), list | dict):
                return found
    return None


def paths_of(table: Table) -> list[str]:
    """List the paths, such as `data.text` and `choices.0`, of the fields in the first rows."""
    cells = ((column, row[column]) for row in table.rows[:SAMPLED_ROWS] for column in table.columns)
    return list(dict.fromkeys(path for column, cell in cells for path in _paths(column, structure_in(cell), DEEPEST)))


def _paths(path: str, value: Any, depth: int) -> Iterator[str]:
    entries: Iterable[Any] = enumerate(value[:MOST_ENTRIES]) if isinstance(value, list) else ()
    for key, inner in value.items() if isinstance(value, dict) else entries:
        yield f"{path}.{key}"
        yield from _paths(f"{path}.{key}", inner, depth - 1) if depth else ()


def with_fields(table: Table, paths: Iterable[str]) -> Table:
    """Add a column for each of these paths that some row has. A study gets only the fields that it names."""
    present, added, nested = {fold(column): column for column in table.columns}, {}, set(table.nested)
    for path, name in {fold(name): name for name in paths if fold(name) not in present}.items():
        if outer := max((column for column in present if path.startswith(f"{column}.")), key=len, default=""):
            keys = path.removeprefix(f"{outer}.")
            values = [_field(structure_in(row[present[outer]]), keys) for row in table.rows]
            if any(value is not None for value in values):
                added[name] = list(map(as_text, values))
                check_storable(table.name, "".join(added[name]))
                check_limit(table.name, len(values) * (len(present) + len(added)), "cells")
                nested |= {name for value in values if isinstance(value, list | dict)}
    if not added:
        return table
    rows = [row | {name: cells[index] for name, cells in added.items()} for index, row in enumerate(table.rows)]
    return replace(table, columns=(*table.columns, *added), rows=rows, nested=frozenset(nested))


def _field(value: Any, path: str) -> Any:
    """Follow a folded path. A key can itself hold a dot."""
    entries: Iterable[Any] = enumerate(value) if isinstance(value, list) else ()
    for key, inner in value.items() if isinstance(value, dict) else entries:
        if (name := fold(str(key))) == path:
            return inner
        if path.startswith(f"{name}.") and (found := _field(inner, path[len(name) + 1 :])) is not None:
            return found
    return None


def as_shown(table: Table, shown: Collection[str]) -> Table:
    """Give a table of articles a row for each question, if the study shows a column that only a question has."""
    inner = set(QUESTION_COLUMNS).difference(map(fold, table.columns))
    if inner.isdisjoint(map(fold, shown)) or not has_articles(table):
        return table
    table = with_question_rows(table)
    for index, row in enumerate(table.rows):
        check_storable(table.place(index), "".join(row.values()))
    return table


def with_every_field(table: Table) -> Table:
    """Give a table all the columns that a study could name in it, for a researcher to choose among."""
    table = as_shown(table, QUESTION_COLUMNS)
    return with_fields(table, paths_of(table)[:MOST_OFFERED]) if table.nested else table


def has_articles(table: Table) -> bool:
    return '"qas"' in table.rows[0].get("paragraphs", "")


def with_question_rows(table: Table) -> Table:
    """Make one row for each question of Quoref's and SQuAD's nested articles."""
    rows: list[dict[str, str]] = []
    for index, article in enumerate(table.rows):
        try:
            rows += _questions(article)
        except (KeyError, TypeError, AttributeError):
            raise refusal(table.place(index), "this article is not in SQuAD's layout", NESTING) from None
    if not rows:
        raise refusal(table.name, "the file has no questions", NESTING)
    check_limit(table.name, len(rows), "rows")
    return Table(table.name, QUESTION_COLUMNS, rows, unit="question", nested=frozenset(["answers"]))


def _questions(article: dict[str, str]) -> Iterator[dict[str, str]]:
    for paragraph in structure_in(article["paragraphs"]):
        for asked in paragraph["qas"]:
            answers = [] if asked.get("is_impossible") is True else asked["answers"]
            row = {"id": asked.get("id", ""), "context": paragraph["context"], "question": asked["question"]}
            if not all(isinstance(value, str) for value in row.values()):
                raise TypeError
            row = {name: with_lf(str(value)) for name, value in row.items()}
            yield row | {"answers": json.dumps(answers), "title": article.get("title", "")}

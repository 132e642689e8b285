"""Reads a study file together with its tables, whose columns it names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from annotation.engine.folder import Folder
from annotation.engine.planning.sources import SOURCES, NoItems
from annotation.engine.problems import DesignError, Findings, nearest
from annotation.engine.questions.chat import AUTHORS, REPLIES, Chat
from annotation.engine.spec import studyfile
from annotation.engine.spec.schema import Design
from annotation.engine.tables import USUAL, Saved, Table, nested
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER

Tables = dict[str, Table]
BY_COLUMN = ("display", "alt", "code_language", "captions", "where")  # The settings whose keys are columns.


@contextmanager
def collecting(findings: Findings) -> Iterator[None]:
    try:
        yield
    except DesignError as error:
        if isinstance(error, NoItems) and not findings.errors:
            raise
        findings.errors += error.problems


def read_study(folder: Folder, findings: Findings) -> tuple[Design, Tables, Sequence[Any]]:
    """Give the settings, the tables, and any rows that a source of items read."""
    raw = _with_whole_paths(studyfile.parse_toml(folder.text(studyfile.NAME)))
    tables, rows = read_tables(folder, raw, findings)
    tables = _with_named_fields(tables, raw)
    known = [column for table in tables.values() for column in (*table.columns, *nested.paths_of(table))]
    design = studyfile.read_settings(Design, raw, known or None, findings)
    # A misspelt path has now been corrected in `raw`, so that the checks after this one can run.
    design = _with_default_blocks(_with_compared_replies(design))
    return design, _with_named_fields(tables, raw) if findings.errors else tables, rows


def _with_compared_replies(design: Design) -> Design:
    """Have each question that compares texts, and names none, compare the replies of a chat before it."""
    sizes: dict[str, int] = {}
    for asked in (design.asked[block.name] for block in design.block):
        size = 0
        for question in asked:
            size = question.at_once if isinstance(question, Chat) else size
            if size and question.compares_texts and not question.compares:
                sizes[question.name] = size
    questions = (
        one.changed(columns=REPLIES[:count], systems=AUTHORS[:count]) if (count := sizes.get(one.name)) else one
        for one in design.question
    )
    return design.changed(question=tuple(questions))


def _with_default_blocks(design: Design) -> Design:
    """Name the blocks that are analysed, and taken by models, where those are not just the ones that show items.

    A study that shows no item has all but its checks. A chat is analysed even with no item, and no model takes it.
    """
    is_survey = not (design.items.file or any(block.shown for block in design.block))
    if not (is_survey or design.chats):
        return design
    blocks = tuple(b.name for b in design.block if not b.check and (is_survey or b.shown or b.name in design.chats))
    analysis = design.analysis.changed(blocks=design.analysis.blocks or blocks)
    models = design.models.changed(blocks=design.models.blocks or tuple(b for b in blocks if b not in design.chats))
    return design.changed(analysis=analysis.changed(resample="participants") if is_survey else analysis, models=models)


def read_tables(folder: Folder, raw: dict[str, Any], findings: Findings) -> tuple[Tables, Sequence[Any]]:
    """All of the tables or none, and the rows that a source read. A shared column takes its first spelling."""
    tables, spellings, failures = {}, dict[str, str](), len(findings.errors)
    source = next((source for name, source in SOURCES.items() if name in raw), None)
    steps = [step for block in _blocks(raw) if isinstance(block, dict) for step in _entries(block.get("step"))]
    shown = [name for one in (*_blocks(raw), *steps) for name in _texts_in(_setting(one, "show"))]
    inputs: Sequence[Any] = ()
    for index, (name, saved) in enumerate(_table_files(raw).items()):
        with collecting(findings):
            if index == 0 and source:
                table, inputs = source.read_rows(folder, name, saved, raw)
            else:
                table = nested.as_shown(folder.table(name, saved), shown)
            columns = {column: spellings.setdefault(fold(column), column) for column in table.columns}
            if tuple(columns.values()) != table.columns:
                rows = [{spelt: row[column] for column, spelt in columns.items()} for row in table.rows]
                table = replace(table, columns=tuple(columns.values()), rows=rows)
                table = replace(table, nested=frozenset(map(columns.__getitem__, table.nested)))
            tables[name] = table
    return (tables, inputs) if len(findings.errors) == failures else ({}, ())


def _with_whole_paths(value: Any, setting: str = "") -> Any:
    """TOML reads the key `data.text` as a table inside a table. Where keys are columns, join them up again."""
    if isinstance(value, list):
        return [_with_whole_paths(entry) for entry in value] if setting == "block" else value
    if not isinstance(value, dict) or setting not in ("", "items", "assign", "draw", *BY_COLUMN):
        return value
    if setting not in BY_COLUMN:
        return {key: _with_whole_paths(inner, key) for key, inner in value.items()}
    joined = dict[str, Any]()
    for key, inner in value.items():
        paths = _with_whole_paths(inner, setting) if inner and isinstance(inner, dict) else None
        joined |= {f"{key}.{path}": entry for path, entry in paths.items()} if paths else {key: inner}
    return joined


def _with_named_fields(tables: Mapping[str, Table], raw: dict[str, Any]) -> Tables:
    """Add the nested fields that the study file names, or that a template column does."""
    templates = set(map(fold, _texts_in(_setting(_setting(raw, "items"), "fill"))))
    columns = ((table, column) for table in tables.values() for column in table.columns if fold(column) in templates)
    cells = dict.fromkeys(row[column] for table, column in columns for row in table.rows)
    named = [*_texts_in(raw), *(name for cell in cells for name in PLACEHOLDER.findall(cell))]
    paths = sorted({name for name in named if "." in name})
    return {name: nested.with_fields(table, paths) for name, table in tables.items()}


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(inner)


def _setting(section: Any, name: str) -> Any:
    """Read a setting of the unchecked file, even if it is misspelt."""
    if not isinstance(section, dict):
        return None
    return section.get(name if name in section else nearest(name, section) or name)


def _blocks(raw: dict[str, Any]) -> list[Any]:
    return _entries(_setting(raw, "block"))


def _entries(setting: Any) -> list[Any]:
    return setting if isinstance(setting, list) else []


def _table_files(raw: dict[str, Any]) -> dict[str, Saved]:
    """Find each table and how it was saved, in the unchecked file: checking it needs the tables' columns."""
    items = _setting(raw, "items")
    others = (_setting(items, "join"), *(_setting(block, "draw") for block in _blocks(raw)))
    named = [(_setting(items, "file"), items), *((one.get("file"), one) for one in others if isinstance(one, dict))]
    files: dict[str, Saved] = {}
    for name, section in named if named[0][0] or items is None else ():
        if name and not isinstance(name, dict | list):
            known, header = files.get(str(name), USUAL), section.get("header") or []
            names = tuple(map(str, header if isinstance(header, list) else [header]))
            files[str(name)] = Saved(known.encoding or str(section.get("encoding", "")), known.header or names)
    return files

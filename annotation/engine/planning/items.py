"""A study's items: its tables keyed, joined and filled in."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from annotation.engine.problems import DesignError, Findings, Problem, misspellings, quoted, suggest
from annotation.engine.spec.schema import Design, Join
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import Table
from annotation.engine.tables.limits import LIMITS, exceeds
from annotation.engine.tables.table import refusal
from studytext.grouping import group_by
from studytext.matching import fold, fold_value
from studytext.placeholders import PLACEHOLDER, fill
from studytext.wording import counted

MAX_ITEMS = 1_000_000
LONGEST_ID = 200

Row = Mapping[str, str]
Groups = dict[tuple[str, ...], list["Item"]]
Form = Callable[[str], str]  # The form in which two cells are compared.


@dataclass(frozen=True, slots=True)
class Item:
    key: str
    columns: Row
    place: str = ""
    source: str = ""  # The file that a block draws it from, or blank for the study's main items.
    filled_from: Mapping[str, frozenset[str]] = field(default_factory=dict)


def select(items: Iterable[Item], where: Mapping[str, Sequence[str]]) -> list[Item]:
    wanted = {column: set(map(fold_value, values)) for column, values in where.items()}
    return [item for item in items if all(fold_value(item.columns[name]) in wanted[name] for name in wanted)]


def size_of(row: Row) -> int:
    return sum(map(len, row.values()))


def build_items(design: Design, tables: Mapping[str, Table], findings: Findings, main: Iterable[Item]) -> list[Item]:
    """Put the items of each drawn table after the `main` ones."""
    items = list(main)
    for columns in {question.system_columns for question in design.question if not design.items.sets} - {()}:
        items = with_one_spelling(items, columns)
    own_files = {block.draw.file: block.draw.id for block in design.block if block.draw and block.draw.file}
    for name, id_column in own_files.items():
        drawn = _keyed(tables[name], id_column, "draw", findings)
        items += [Item(f"{name}#{item.key}", item.columns, item.place, name) for item in drawn]
    report_repeated_keys(items, findings)
    return items


def main_rows(design: Design, tables: Mapping[str, Table], findings: Findings, made: Iterable[Item] = ()) -> list[Item]:
    """Key, join and fill the rows of `[items]`. Any that a source `made` replace the table's."""
    source = design.items
    items = list(made) or (_keyed(tables[source.file], source.id, "items", findings) if source.file else [])
    if source.join and not design.source:
        items = _joined(items, tables[source.file], tables[source.join.file], source.join, findings)
    if source.fill:
        items = _filled(items, [column for column in source.fill if column in items[0].columns], findings)
    return items


def with_one_spelling(items: Sequence[Item], columns: Sequence[str]) -> list[Item]:
    """Spell each name in these columns as it first comes, whatever its letter case and spaces."""
    first: dict[str, str] = {}

    def respelt(item: Item) -> Item:
        cells = {name: item.columns[name] for name in columns if name in item.columns}
        spelt = {name: first.setdefault(fold_value(cell), cell.strip()) for name, cell in cells.items()}
        return item if spelt == cells else replace(item, columns={**item.columns, **spelt})

    return list(map(respelt, items))


def _keyed(table: Table, id_column: str | None, section: str, findings: Findings) -> list[Item]:
    if id_column and id_column not in table.columns:
        what = f'{table.name} has no column "{id_column}"'
        raise refusal(f"{NAME}, {section}, id", what, suggest(id_column, table.columns), kind="no_column")
    items = [
        Item(row[id_column].strip() if id_column else str(index + 1), row, table.place(index))
        for index, row in enumerate(table.rows)
    ]
    if bad := [item for item in items if not 0 < len(item.key) <= LONGEST_ID]:
        what = f'"{id_column}" is blank or over {LONGEST_ID} characters long in {counted(len(bad), "row")}'
        findings.error(bad[0].place, what, "Give each row a short id, or remove id from study.toml to number the rows.")
    return items


def report_repeated_keys(items: Sequence[Item], findings: Findings) -> None:
    first: dict[str, Item] = {}
    repeats = [item for item in items if item.key and first.setdefault(item.key, item) is not item]
    for item in repeats[:5]:
        more = f" ({len(repeats):,} rows repeat an id)" if len(repeats) > 5 else ""
        what = f'the id "{item.key}" is also on {first[item.key].place}{more}'
        findings.error(item.place, what, "Give each row its own id, or remove id from study.toml to number the rows.")


def _joined(items: list[Item], left: Table, right: Table, join: Join, findings: Findings) -> list[Item]:
    _check_join_columns(left, right, join)
    others = _keyed(right, join.id, "items, join", findings)
    partners, by_number = grouped(others, join.on, fold), grouped(others, join.on)
    pairs = [
        (item, partners.get(values_of(item, join.on, fold)) or by_number.get(values_of(item, join.on), []))
        for item in items
    ]
    if (size := sum(len(found) for _, found in pairs)) > MAX_ITEMS:
        what = f"this makes {size:,} items, and the limit is {MAX_ITEMS:,}"
        raise refusal(f"{NAME}, items, join", what, "Use fewer rows, or join with on.")
    for item in [item for item, found in pairs if not found][:10]:
        what = f"no row of {right.name} has {describe(item.columns, join.on)}"
        findings.error(item.place, what, f"Add one to {right.name}, or remove this row.")
    if not size:
        findings.raise_errors()
    used = {other.key for _, found in pairs for other in found}
    if unused := [found[0] for found in partners.values() if found[0].key not in used]:
        what = f"no row of {left.name} has {describe(unused[0].columns, join.on)}, so this row is never shown"
        findings.warn(unused[0].place, what, "Check its spelling.")
    check_size("join", size * len({*left.columns, *right.columns}), "cells")
    joined = [
        Item(f"{item.key}/{other.key}", {**item.columns, **other.columns}, f"{item.place} with {other.place}")
        for item, found in pairs
        for other in found
    ]
    check_size("join", sum(size_of(item.columns) for item in joined), "characters")
    return joined


def grouped(items: Iterable[Item], columns: Sequence[str], form: Form = fold_value) -> Groups:
    return group_by(items, lambda item: values_of(item, columns, form))


def values_of(item: Item, columns: Sequence[str], form: Form = fold_value) -> tuple[str, ...]:
    return tuple(form(item.columns[column]) for column in columns)


def check_size(setting: str, size: int, unit: str) -> None:
    if exceeds(size, unit):
        what = f"this makes items of {size:,} {unit} in all, and the limit is {LIMITS[unit]:,}"
        raise refusal(f"{NAME}, items, {setting}", what, "Use fewer or shorter rows, or split the study.")


def _check_join_columns(left: Table, right: Table, join: Join) -> None:
    place, problems = f"{NAME}, items, join", []
    for table in (left, right):
        for name in (name for name in join.on if name not in table.columns):
            problems.append(Problem(place, f'{table.name} has no column "{name}"', "Both tables need it.", "no_column"))
    if clashes := [column for column in left.columns if column in right.columns and column not in join.on]:
        what = f"{left.name} and {right.name} both have {quoted(clashes)}"
        problems.append(Problem(place, what, "Rename one of them, or list it in on."))
    if problems:
        raise DesignError(*problems)


def _filled(items: list[Item], templates: list[str], findings: Findings) -> list[Item]:
    names = {fold(column): column for column in items[0].columns}
    check_size("fill", _size_when_filled(items, templates, names), "characters")
    uses: dict[str, frozenset[str]] = {}
    filled = []
    for item in items:
        for template in (item.columns[column] for column in templates if item.columns[column] not in uses):
            uses[template] = _columns_used(template, names, item.place, findings)
        values = {folded: item.columns[column] for folded, column in names.items()}
        columns = {**item.columns, **{column: fill(item.columns[column], values) for column in templates}}
        filled.append(Item(item.key, columns, item.place, "", {name: uses[item.columns[name]] for name in templates}))
    return filled


def _size_when_filled(items: list[Item], templates: list[str], names: Mapping[str, str]) -> int:
    """Count the characters of the filled items, from lengths alone, before any text is built."""

    @cache
    def blanks(template: str) -> Counter[tuple[str, int]]:
        found = (name for name in PLACEHOLDER.findall(template) if fold(name) in names)
        return Counter((names[fold(name)], len(name) + 2) for name in found)

    def growth(row: Row, template: str) -> int:
        return sum(times * (len(row[column]) - width) for (column, width), times in blanks(row[template]).items())

    return sum(size_of(item.columns) + sum(growth(item.columns, name) for name in set(templates)) for item in items)


def _columns_used(template: str, names: Mapping[str, str], place: str, findings: Findings) -> frozenset[str]:
    found = PLACEHOLDER.findall(template)
    for name in (name for name in found if fold(name) not in names and name.isidentifier()):
        report = findings.error if misspellings(name, names.values()) else findings.warn
        report(place, f"{{{name}}} names no column, and would be shown as it is", suggest(name, names.values()))
    return frozenset(names[fold(name)] for name in found if fold(name) in names)


def describe(row: Row, columns: Iterable[str]) -> str:
    return " and ".join(f"{column} {quoted([row.get(column, '')])}" for column in columns)

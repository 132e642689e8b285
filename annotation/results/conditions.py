"""Reads the planned and the actual conditions from the database, for `analysis.data.conditions`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import Any

from django.db.models import QuerySet

from analysis.data.conditions import candidates, column_name, find_conditions, is_constant, value_of
from annotation.engine.planning.items import Row
from annotation.engine.spec.schema import Design
from annotation.models import Assignment, Item, Response, Study, Trial, Version
from annotation.studies.version_cache import design_of
from annotation.studies.versions import readings_of, rescored

Entry = dict[str, Any]
MOST_ANSWERS = 100  # Combinations of answers to spread a cell's people over.


def inferred_within(study: Study) -> tuple[str, ...]:
    """Find the columns within whose values a speed cutoff is taken, unless its rule names them."""
    design = design_of(study.version)
    entries = [(entry["values"], entry["people"]) for entry in planned(study.version)]
    return find_conditions(design.analysis, design.assign.cells, entries, has_arms=_has_arms(study)).within


def planned(version: Version, *others: Design) -> list[Entry]:
    """Count each cell's planned people by their values of the columns that could be between-person conditions.

    The columns are those of the version's own analysis, and of `others`. Refills are not part of the plan.
    """
    design = design_of(version)
    names = [*dict.fromkeys(n for d in (design, *others) for n in candidates(d.analysis, design.assign.cells))]
    shown = [name for name in names if _is_shown(version.study, name)]
    counts = _count_slots(version, design, shown) if names else {}
    answers = _possible_answers(version, design, [name for name in names if name not in shown])
    return [
        {"cell": cell, "people": count / len(answers), "values": _listed(own) | given}
        for (cell, own), count in counts.items()
        for given in answers
    ]


def values_within(study: Study, names: Sequence[str]) -> dict[int, tuple[str, ...]]:
    """Give each completer's values of these columns, by assignment id."""
    columns: list[dict[int, set[str]]] = [defaultdict(set) for _ in names]
    for name, column in zip(names, columns, strict=True):
        for pk, value in _seen(study, name):
            column[pk].add(str(value))
    people = study.assignments.completers().values_list("pk", flat=True) if names else []
    return {pk: tuple(value_of(column[pk]) for column in columns) for pk in people}


def _count_slots(
    version: Version, design: Design, shown: list[str]
) -> Counter[tuple[str, tuple[tuple[str, str], ...]]]:
    """Count the slots by cell and values. A column that varies within anyone's screens is left out."""
    cells = {name: _cells(Item.objects.filter(version=version), name) for name in shown}
    blocks, slots = _analysed_blocks(design), []
    rows = version.slots.filter(replicate__lte=design.assign.people).order_by("rank")
    for cell, arm, screens in rows.values_list("cell", "arm", "screens").iterator():
        keys = [(version.number, item) for block, item, *_ in screens if item and block in blocks]
        met = {name: {column[key] for key in keys} for name, column in cells.items()}
        cells = {name: column for name, column in cells.items() if is_constant(met[name])}
        slots.append((cell, {"arm": arm, "cell": cell} | {name: value_of(met[name]) for name in cells}))
    kept = ["arm", "cell", *cells]
    return Counter((cell, tuple((name, values[name]) for name in kept)) for cell, values in slots)


def _possible_answers(version: Version, design: Design, names: list[str]) -> list[dict[str, list[str]]]:
    """List the combinations of answers to questions asked once. No plan fixes those, so each gets an equal share."""
    repeated = {q.name for name in _analysed_blocks(design) for q in design.asked[name] if design.blocks[name].shown}
    options = {column_name(q.name): q.answers for q in design.question if q.name not in repeated and not q.takes_many}
    options["version"] = tuple(map(str, range(1, version.number + 1)))
    kept: dict[str, Sequence[str]] = {}
    for name in (name for name in names if options.get(name)):
        if prod(map(len, kept.values())) * len(options[name]) <= MOST_ANSWERS:
            kept[name] = options[name]
    return [_listed(zip(kept, given, strict=True)) for given in product(*kept.values())]


def _listed(values: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    return {name: [value] for name, value in values}


def _seen(study: Study, name: str) -> Iterable[tuple[int, object]]:
    """List the values that each completer met or gave, as `analysis.data.membership` reads them from an export."""
    people, design = study.assignments.completers(), design_of(study.version)
    if _is_shown(study, name):
        cells = _corrected_cells(study, name)
        trials = Trial.objects.filter(assignment__in=people, skipped=0).exclude(item="")
        rows = trials.values_list("assignment", "assignment__version__number", "item", "block").iterator()
        return ((pk, cells[version, item]) for pk, version, item, block in rows if _is_analysed(design, block))
    if name in ("arm", "cell", "version"):
        return people.values_list("pk", "version__number" if name == "version" else name)
    return _answers(study, name)


def _answers(study: Study, name: str) -> Iterable[tuple[int, str]]:
    """Give each completer's last answer to a question, as it is now spelt."""
    given = Response.objects.filter(trial__assignment__in=study.assignments.completers())
    given = given.exclude(outcome=Response.Outcome.NOT_ASKED)
    stored = [
        question for question in given.values_list("question", flat=True).distinct() if column_name(question) == name
    ]
    answers = rescored(study.pk, given.filter(question__in=stored).order_by("trial__position"))
    return {one.assignment: one.answer for one in answers if column_name(one.reading.name) == name}.items()


def _cells(items: QuerySet[Item], name: str) -> dict[tuple[int, str], str]:
    """Read one column of these items, by version number and key."""
    rows = items.values_list("version__number", "key", "columns").iterator()
    return {(number, key): _cell(row, name) for number, key, row in rows}


def _corrected_cells(study: Study, name: str) -> dict[tuple[int, str], str]:
    """Read one column of every version's items, each with the value that it was last given."""
    edited = readings_of(study.pk).history.edited
    cells = _cells(Item.objects.filter(version__study=study), name)
    return cells | {
        place: _cell(same.versions[same.last].columns, name, cells[place]) for place, same in edited.items()
    }


def _cell(row: Row, name: str, otherwise: str = "") -> str:
    return next((cell for column, cell in row.items() if column_name(column) == name), otherwise)


def _is_shown(study: Study, name: str) -> bool:
    """Tell whether a name means an item's column. That meaning wins, except for `arm` in a study with arms."""
    known = (column for columns in study.versions.values_list("columns", flat=True) for column in columns)
    return name in map(column_name, known) and not (name == "arm" and _has_arms(study))


def _has_arms(study: Study) -> bool:
    people = study.assignments.exclude(kind=Assignment.Kind.MODEL).exclude(state=Assignment.State.WITHDRAWN)
    return people.values("arm").distinct().count() > 1


def _analysed_blocks(design: Design) -> set[str]:
    return {name for name in design.blocks if _is_analysed(design, name)}


def _is_analysed(design: Design, block: str) -> bool:
    if design.analysis.blocks:
        return block in design.analysis.blocks
    return not (block in design.blocks and design.blocks[block].check)

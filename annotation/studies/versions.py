"""A study's versions taken together: the history of its items and questions, and its answers read by the latest."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotation.engine.planning import items as design_items
from annotation.engine.planning.items import Row
from annotation.models import Item, Response, Version
from annotation.studies.edits.comparing import Edition
from annotation.studies.edits.history import History
from annotation.studies.edits.rescoring import Reading, Readings
from annotation.studies.version_cache import kept, script_of

BATCH = 500
STUDY = "trial__assignment__study"
STAMP = ("pk", "number", "is_minor_edit", "design_hash")
Stamp = tuple[Any, ...]
FIELDS = (
    *("trial__assignment__version__number", "trial__block", "question"),  # These find an answer's `Reading`,
    *("trial__assignment__version", "trial__item"),  # and these its item.
    *("pk", "trial__assignment", "trial__position", "trial__try_number", "answer", "gold", "correct", "earns_bonus"),
)


class Rescored(NamedTuple):
    """A stored answer, as the current version of its question reads it."""

    pk: int
    assignment: int
    position: int
    try_number: int
    reading: Reading
    answer: str
    value: float | None
    gold: str
    correct: bool | None
    earns_bonus: bool


def editions_of(versions: QuerySet[Version]) -> list[tuple[Edition, Iterator[design_items.Item]]]:
    """List the planned versions with their items, for a `History`. Items are fetched only if they are read."""
    return _editions(_planned(versions).values_list(*STAMP))


def readings_of(study_id: int) -> Readings:
    return readings_of_each([study_id])[study_id]


def rescored(study_id: int, responses: QuerySet[Response]) -> Iterator[Rescored]:
    """Score one study's responses by its current version, in the order given."""
    return _rescored(readings_of_each([study_id]), responses)


def show_current_scores(rows: Iterable[Response]) -> list[Response]:
    """Give these rows, of any studies, the value, key and score that an export would. It saves nothing."""
    shown = {row.pk: row for row in rows}
    stored = Response.objects.filter(pk__in=shown)
    for answer in _rescored(readings_of_each(set(stored.values_list(STUDY, flat=True))), stored):
        row = shown[answer.pk]
        row.value, row.gold, row.correct = answer.value, answer.gold, answer.correct
    return list(shown.values())


def show_systems(rows: Iterable[Response]) -> None:
    """Write each compared text's system in place of its column, in these rows' questions, answers and keys."""
    shown = {row.pk: row for row in rows}
    stored: Any = list(Response.objects.filter(pk__in=shown).values_list(*FIELDS[:6], "trial__replies", STUDY))
    readings = readings_of_each({one[-1] for one in stored})
    named = [(one, reading) for one in stored if (reading := readings[one[-1]][one[:3]]).now.systems or one[6]]
    items = _rows({one[3:5] for one, _ in named})
    for one, reading in named:
        row, systems = shown[one[5]], reading.systems(one[4], items.get(one[3:5], {}), one[6])
        if (about := reading.now.about) in systems:
            row.question = f"{row.question.removesuffix(f'.{about}')} ({systems[about]})"
        elif reading.then.question.compares_texts:
            row.answer, row.gold = (_with_systems(cell, systems) for cell in (row.answer, row.gold))


def _with_systems(cell: str, systems: Mapping[str, str]) -> str:
    columns = "|".join(map(re.escape, sorted(systems, key=len, reverse=True)))
    return re.sub(rf'(?<![^"])({columns})(?![^"])', lambda found: systems[found[0]], cell) if systems else cell


def _rescored(readings: Mapping[int, Readings], responses: QuerySet[Response]) -> Iterator[Rescored]:
    pending: Iterator[Any] = responses.values_list(*FIELDS, STUDY, named=True).iterator()
    while batch := [(one, readings[one[-1]][one[:3]]) for one in islice(pending, BATCH)]:
        rows = _rows({one[3:5] for one, reading in batch if not reading.is_as_stored(one.trial__item)})
        for one, reading in batch:
            scores = (one.gold, one.correct, one.earns_bonus)
            if not reading.is_as_stored(one.trial__item):
                given = (one.answer, one.trial__item, rows.get(one[3:5], {}))
                scores = (*reading.score(*given), reading.earns_bonus(*given))
            whose = (one.pk, one.trial__assignment, one.trial__position, one.trial__try_number)
            yield Rescored(*whose, reading, reading.answer(one.answer), reading.value(one.answer), *scores)


def readings_of_each(study_ids: Collection[int]) -> dict[int, Readings]:
    stamps: dict[int, list[Stamp]] = {pk: [] for pk in study_ids}
    for row in _planned(Version.objects.filter(study__in=study_ids)).values_list("study", *STAMP):
        stamps[row[0]].append(row[1:])
    return {pk: _readings(tuple(own)) for pk, own in stamps.items()}


@kept(8)
def _readings(stamps: tuple[Stamp, ...]) -> Readings:
    return Readings(History(_editions(stamps)))


def _planned(versions: QuerySet[Version]) -> QuerySet[Version]:
    return versions.filter(state=Version.State.PLANNED).order_by("number")


def _editions(stamps: Iterable[Stamp]) -> list[tuple[Edition, Iterator[design_items.Item]]]:
    versions = ((pk, number, is_minor, script_of(pk)) for pk, number, is_minor, _ in stamps)
    return [(Edition(n, script.design, is_minor, script.texts), items_of(pk)) for pk, n, is_minor, script in versions]


def items_of(version_id: int) -> Iterator[design_items.Item]:
    stored = Item.objects.filter(version=version_id).order_by("pk").values_list("key", "columns", "source")
    for key, columns, source in stored.iterator():
        yield design_items.Item(key, columns, source=source)


def _rows(wanted: set[tuple[int, str]]) -> dict[tuple[int, str], Row]:
    items = Item.objects.filter(version__in={version for version, _ in wanted}, key__in={key for _, key in wanted})
    return {(version, key): row for version, key, row in items.values_list("version", "key", "columns")}

"""Reads stored answers for an export, and works out what each says in the terms of the study's current version."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, JSONArray

from annotation.engine.displays import DISPLAYS
from annotation.engine.questions.keys import as_cell
from annotation.models import Item
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import AsBit, Column, Fields, Value, batched
from annotation.results.masking import is_free_text
from annotation.studies.edits.rescoring import Reading
from annotation.studies.version_cache import row_of

Cells = dict[str, Value]
Parts = Sequence[tuple[str, ...]]  # For each of an answer's rows, its runs of neighbouring columns as CSV.
BATCH, ROWS_AT_ONCE = 500, 1_000
MANY_ITEMS = 3_000  # Past these, it is a whole export and no page of one.
MOST_REMEMBERED, REMEMBERED_BYTES = 10_000, 150_000_000


class Attempt(NamedTuple):
    version_id: int
    pseudonym: str
    kind: str
    cell: str
    arm: str
    state: str
    platform_id: str | None
    model: str | None
    run: int | None
    sample: int | None


class Stored(NamedTuple):
    """What many answers have in common. The database packs it as one text, which is then read once for them all."""

    block: str
    question: str
    answer: str
    outcome: str
    gold: str
    correct: int | None
    try_number: int
    side: str
    earns_bonus: int
    reloads: int
    tab_leaves: int | None
    pasted_chars: int | None
    sides: str | None
    data: str | None
    plays: str | None
    played_to_end: int | None
    step: int | None
    turn: int | None
    replies: str | None
    call: int | None = None
    served_model: str | None = None
    reply: str | None = None
    probabilities: str | None = None


def packed(snapshot: Snapshot) -> Cast:
    """The expression for an answer's `Stored`. A study that no model took is spared the join to their calls."""
    scored = ("trial__block", "question", "answer", "outcome", "gold", AsBit("correct"), "trial__try_number", "side")
    signals = (AsBit("earns_bonus"), "trial__reloads", "trial__tab_leaves", "trial__pasted_chars")
    nested = (Cast(field, TextField()) for field in ("trial__sides", "data", "trial__plays"))
    call = ("call", "call__served_model", "call__text", "call__probabilities") * snapshot.study.runs.exists()
    place = ("trial__step", "trial__turn", Cast("trial__replies", TextField()))
    return Cast(JSONArray(*scored, *signals, *nested, AsBit("trial__played_to_end"), *place, *call), TextField())


def by_attempt(snapshot: Snapshot, answers: QuerySet[Any], *fields: Any) -> Iterator[list[tuple[int, Attempt, list]]]:
    """Yield batches of attempts, each with its id and some of its answers. No query sorts the whole study.

    An answer is its attempt's id, its item, and then `fields`.
    """
    columns = ("pk", "version", "pseudonym", "kind", "cell", "arm", "state", "participant__platform_id")
    everyone = snapshot.attempts().values_list(*columns, "run__model", "run", "sample")
    askings = [(number, block) for number, block, _ in snapshot.readings]
    is_shared = any(design.has_conditions for design in snapshot.designs.values())  # A position, with skipped pages.
    order = ["trial__assignment_id", "trial__position", *["pk"] * (is_shared or len(set(askings)) < len(askings))]
    for batch in batched(everyone.iterator(), BATCH):
        attempts = {pk: Attempt(*rest) for pk, *rest in batch}
        theirs = answers.filter(trial__assignment__in=list(attempts))
        rows = theirs.order_by(*order)
        for part in batched(rows.values_list("trial__assignment", "trial__item", *fields).iterator(), ROWS_AT_ONCE):
            yield [(pk, attempts[pk], list(own)) for pk, own in groupby(part, itemgetter(0))]


class KnownItem(NamedTuple):
    key: str  # These three are CSV.
    same_item: str
    cells: str  # With a comma before each.
    row: Mapping[str, str]
    is_edited: bool


class Items:
    """The items that a batch of answers is about. A plan cycles through its items, so the earliest are kept."""

    def __init__(self, snapshot: Snapshot, fields: Fields) -> None:
        self.snapshot, self.fields, self.size = snapshot, fields, 0
        self.of: dict[int, dict[str, KnownItem]] = {pk: {} for pk in snapshot.versions}
        self._passing: list[tuple[int, str]] = []
        self._is_whole: dict[int, bool] = {}  # For each version that was read in order, whether all of it fitted.

    def fetch(self, batch: Iterable[tuple[int, Attempt, list]]) -> None:
        """Load a batch's items, at least until the next call."""
        while self._passing:
            version_id, key = self._passing.pop()
            del self.of[version_id][key]
        wanted: dict[int, set[str]] = {}
        for _, attempt, rows in batch:
            if not self._is_whole.get(attempt.version_id):
                wanted.setdefault(attempt.version_id, set()).update(map(itemgetter(1), rows))
        for version_id, keys in wanted.items():
            items = Item.objects.filter(version_id=version_id).values_list("key", "columns")
            if len(self.of[version_id]) > MANY_ITEMS and version_id not in self._is_whole:
                self._is_whole[version_id] = self._keep_all(
                    version_id, items.order_by("pk").iterator(ROWS_AT_ONCE // 10)
                )
            missing = keys.difference(self.of[version_id])
            for key, columns in [*items.filter(key__in=missing), *[("", dict[str, str]())] * ("" in missing)]:
                self._keep(version_id, key, columns)

    def _keep_all(self, version_id: int, items: Iterable[tuple[str, Mapping[str, str]]]) -> bool:
        """Read a version's items in order, which is much faster than looking them up. False if they do not fit."""
        for key, columns in chain([("", {})], items):
            if self._passing:
                return False
            if key not in self.of[version_id]:
                self._keep(version_id, key, columns)
        return not self._passing

    def _keep(self, version_id: int, key: str, columns: Mapping[str, str]) -> None:
        same = self.snapshot.readings.history.edited.get((self.snapshot.versions[version_id].number, key))
        write, names = self.fields.text, self.snapshot.item_columns
        cells, own = ",".join(["", *[write(columns.get(name, "")) for name in names]]), write(key)
        self.of[version_id][key] = KnownItem(own, write(same.name) if same else own, cells, columns, bool(same))
        self.size += 400 + 120 * len(names) + 2 * len(cells)
        if self.size > REMEMBERED_BYTES:
            self._passing.append((version_id, key))


class Answers:
    """Writes the columns of a table that follow from an answer itself, and remembers those that many answers share."""

    def __init__(self, snapshot: Snapshot, fields: Fields, header: Sequence[Column]) -> None:
        self.snapshot, self.fields = snapshot, fields
        runs = groupby((column.name for column in header), lambda name: name in OWN or name.startswith(KEYED))
        self._runs = [list(names) for is_own, names in runs if is_own]
        # By version, and then by what is packed and the stored value. It holds for any item that was never edited.
        self.shared: dict[int, dict[tuple[str, float | None], Parts]] = {pk: {} for pk in snapshot.versions}
        self._unpack = lru_cache(maxsize=1024)(lambda packed: Stored(*json.loads(packed)))

    def parts(self, attempt: Attempt, key: str, item: KnownItem, packed: str, value: float | None = None) -> Parts:
        snapshot, stored = self.snapshot, self._unpack(packed)
        reading = snapshot.readings[snapshot.versions[attempt.version_id].number, stored.block, stored.question]
        is_rescored = item.is_edited or bool(snapshot.key_names) or not reading.keeps_scores
        reads_item, is_typed = is_rescored or reading.reads_columns, is_free_text(reading)
        row = item.row
        cells = self._cells(stored, reading, value)
        if is_rescored:
            cells |= self._rescored(stored, reading, key, row)
        answer = str(cells["answer"])
        if masked := is_typed and not attempt.run and self._masked(attempt, reading, key, stored, str(cells["gold"])):
            cells |= {"answer": masked, "original_answer": cells["original_answer"] and masked}
        is_plain = not (reading.reads_columns or stored.replies)
        rows = [cells] if is_plain else self._by_its_kind(cells, answer, reading, key, row, stored)
        parts = [tuple([self.fields.joined(map(one.get, names)) for names in self._runs]) for one in rows]
        if not (reads_item or is_typed or stored.call or stored.replies):
            if len(shared := self.shared[attempt.version_id]) > MOST_REMEMBERED:
                shared.clear()
            shared[packed, value] = parts
        return parts

    def _cells(self, stored: Stored, reading: Reading, value: float | None) -> Cells:
        return dict(zip(Stored._fields, stored, strict=True)) | {
            "value": reading.now.question.value_of(stored.answer),
            "sides": as_cell(_as_list(stored.sides), many=True),
            "gold_key": reading.now.block.score if stored.gold else None,
            "same_question": reading.name,
            "original_answer": None,
            "original_correct": stored.correct,
            "original_value": value,
            "system": reading.then.about,
            "plays": stored.plays and _in_order(stored.plays),
        }

    def _rescored(self, stored: Stored, reading: Reading, key: str, row: Mapping[str, str]) -> Cells:
        """Give the answer as now spelt, with its value, and its score by each key."""
        answer, (gold, correct) = reading.answer(stored.answer), reading.score(stored.answer, key, row)
        cells: Cells = {"answer": answer, "gold": gold, "correct": correct, "value": reading.value(stored.answer)}
        cells["gold_key"] = reading.now.block.score if gold else None
        cells["original_answer"] = None if answer == stored.answer else stored.answer
        for name in self.snapshot.key_names:
            cells[f"gold.{name}"], cells[f"correct.{name}"] = reading.score(stored.answer, key, row, name)
        return cells

    def _masked(self, attempt: Attempt, reading: Reading, key: str, stored: Stored, gold: str) -> str:
        """Mask a person's free text. Blank if there is nothing to hide."""
        about, data = partial(row_of, attempt.version_id, key), stored.data and json.loads(stored.data)
        masked, _ = self.snapshot.masker.answer(stored.answer, data, reading, attempt.platform_id, about, gold)
        return "" if masked == stored.answer else masked

    def _by_its_kind(
        self, usual: Cells, answer: str, reading: Reading, key: str, row: Mapping[str, str], stored: Stored
    ) -> list[Cells]:
        """Make the rows that the answer's kind makes of the usual one, with systems in place of compared columns."""
        question, sides = reading.then.question, _as_list(stored.sides)
        own = question.exported(answer, str(usual["gold"]), row, sides) if question.compares or question.reads else [{}]
        rows, replies = [{**usual, **changes} for changes in own], json.loads(stored.replies or "null")
        if not (systems := reading.systems(key, row, replies)):
            return rows
        if not sides:  # After a chat with one model at a time.
            return [one | {"system": replies[0][0]} for one in rows] if replies and len(replies) == 1 else rows
        shared: Cells = {"sides": as_cell([systems.get(column, column) for column in sides], many=True)}
        display = self.snapshot.readings.history.editions[reading.number].design.items.display.get(sides[0], "text")
        if replies or not DISPLAYS[display].files(row[sides[0]]):
            shared["lengths"] = str([size for _, size in replies or ()] or [len(row[text].strip()) for text in sides])
        names = ["system", *(name for name in usual if name in NAMING or name.startswith("gold."))]
        named = names if question.compares_texts else names[:1]
        return [one | shared | {name: _named(one[name], systems) for name in named} for one in rows]


NAMING = ("answer", "gold", "original_answer")  # Where texts are compared, these name their columns.
KEYED = ("gold.", "correct.")
OWN = {
    *Stored._fields,
    *("value", "gold_key", "same_question", "original_answer", "original_correct", "original_value"),
    *("system", "option_column", "edit_distance", "lengths"),
}


def _named(cell: Value, systems: Mapping[str, str]) -> Value:
    """Put the system in place of a compared column, or of each in a key's list of them."""
    if isinstance(cell, str) and cell not in systems and cell.startswith('["') and any(map(cell.count, systems)):
        return as_cell([systems.get(column, column) for column in json.loads(cell)])
    return systems.get(cell, cell) if isinstance(cell, str) else cell


@lru_cache(maxsize=256)
def _as_list(stored: str | None) -> list[str]:
    return json.loads(stored or "[]") or []


@lru_cache(maxsize=256)
def _in_order(stored: str) -> str:
    """Write a stored JSON object in one spelling and order, since each database has its own."""
    return json.dumps(found, ensure_ascii=False, sort_keys=True) if (found := json.loads(stored)) else ""

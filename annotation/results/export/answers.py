"""The tables with a row for each answer."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from annotation.engine.questions.keys import as_cell
from annotation.models import Item, Rating, Response
from annotation.results.export import attempts as who
from annotation.results.export import sources
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import AsBit, AsTime, Column, Table, Value, batched
from annotation.results.masking import is_free_text
from annotation.studies.edits.rescoring import Reading
from annotation.studies.version_cache import row_of

Rows = list[tuple[Any, ...]]
Cells = tuple[str, ...]
BATCH = 500
REMEMBERED_BYTES = 60_000_000

BLOCK = Column("block", "string", "The block that the screen belongs to.")
POSITION = Column("position", "integer", "The screen's place in the attempt, from 1. Each try has its own.")
ITEM = Column("item", "string", "The item's id, as text. Blank on a screen with no item.")
QUESTION = Column("question", "string", "The question's name, then its grid row and the column rated, after dots.")
VALUE = Column("value", "number", "A rating's number, a rank, or the summed weights of spans. Blank off the scale.")
SYSTEM = Column("system", "string", "The column of the compared text that a rank or a rating is about.")
SAME_ITEM = Column(
    "same_item",
    "string",
    "Equal for answers to the same shown content, across versions. It is the item's latest id, with its last version "
    "in brackets if that id has gone to other content.",
)
SAME_QUESTION = Column(
    "same_question",
    "string",
    "Equal for answers to the same question, across versions. It is the question's name, with its last version in "
    "brackets if that name has gone to another wording.",
)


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


class ItemCells(dict[tuple[int, str], Cells]):
    """Each item's cells in the order of `columns`, by version id and key."""

    def __init__(self, columns: list[str]) -> None:
        self.columns, self.size = columns, 0
        self._passing: list[tuple[int, str]] = []

    def fetch(self, wanted: Iterable[tuple[int, str]]) -> None:
        """Load these items, at least until the next call. A plan cycles through its items, so the earliest are kept."""
        while self._passing:
            del self[self._passing.pop()]
        missing = defaultdict(list)
        for version_id, key in {item for item in wanted if item not in self}:
            missing[version_id].append(key)
        for version_id, keys in missing.items():
            found = dict(Item.objects.filter(version_id=version_id, key__in=keys).values_list("key", "columns"))
            for key in keys:
                row = found[key] if key else {}
                cells = self[version_id, key] = tuple([row.get(column, "") for column in self.columns])
                self.size += 200 + 60 * len(cells) + sum(map(len, cells))
                if self.size > REMEMBERED_BYTES:
                    self._passing.append((version_id, key))


def _answers(snapshot: Snapshot, answers: QuerySet[Any], *fields: Any) -> Iterator[tuple[dict[int, Attempt], Rows]]:
    """Yield batches of answers, each led by its attempt's id, with those attempts. No query sorts the whole study."""
    columns = ("pk", "version", "pseudonym", "kind", "cell", "arm", "state", "participant__platform_id")
    everyone = snapshot.attempts().values_list(*columns, "run__model", "run", "sample")
    for batch in batched(everyone.iterator(), BATCH):
        attempts = {pk: Attempt(*rest) for pk, *rest in batch}
        theirs = answers.filter(trial__assignment__in=list(attempts))
        rows = theirs.order_by("trial__assignment_id", "trial__position", "pk")
        for part in batched(rows.values_list("trial__assignment", *fields).iterator(), BATCH):
            yield attempts, part


class _Responses:
    # The order of these is the order in which `_rows` unpacks them.
    FIELDS = (
        *("trial__item", "trial__block", "trial__position", "question", "answer", "outcome", "gold", AsBit("correct")),
        *("trial__response_ms", "trial__stimulus_hash", "trial__try_number", "value", "side"),
        *(Cast("trial__sides", TextField()), AsBit("earns_bonus"), "trial__client_ms", "trial__reloads"),
        *("trial__tab_leaves", "trial__pasted_chars", AsTime("trial__shown_at"), AsTime("trial__answered_at")),
        *("call", "call__served_model", "call__text", "call__probabilities", Cast("data", TextField())),
        *(Cast("trial__plays", TextField()), AsBit("trial__played_to_end")),
    )

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.items = snapshot, ItemCells(snapshot.item_columns)
        self.rescore = lru_cache(maxsize=4096)(self._rescore)

    def __iter__(self) -> Iterator[tuple[Value, ...]]:
        for attempts, rows in _answers(self.snapshot, Response.objects.all(), *self.FIELDS):
            self.items.fetch([(attempts[row[0]].version_id, row[1]) for row in rows])
            for pk, theirs in groupby(rows, itemgetter(0)):
                yield from self._rows(attempts[pk], self.snapshot.reasons.get(pk), theirs)

    def _rows(self, attempt: Attempt, reason: str | None, rows: Iterable[Any]) -> Iterator[tuple[Value, ...]]:
        """Yield one attempt's rows. The loop runs a million times, so all that can be is looked up before it."""
        version_id, pseudonym, kind, cell, arm, state, _, model, run, sample = attempt
        snapshot, readings, items, excluded = self.snapshot, self.snapshot.readings, self.items, bool(reason)
        slug, number, has_keys = snapshot.study.slug, snapshot.versions[version_id].number, bool(snapshot.key_names)
        edited = readings.history.edited
        for (
            _, item, block, position, name, given, outcome, gold, was_correct, ms, digest, tries, was_value, side,
            sides, earns_bonus, client_ms, reloads, tab_leaves, pasted_chars, shown_at, answered_at, call, served,
            reply, probabilities, data, plays, played_to_end,
        ) in rows:  # fmt: skip
            reading, same = readings[number, block, name], edited.get((number, item))
            answer, correct, keys = given, was_correct, ()
            if has_keys or same or not reading.keeps_scores:
                answer, gold, correct, keys = self.rescore(reading, version_id, item, given)
            question = reading.now.question
            masked = is_free_text(reading) and _masked(snapshot, attempt, reading, item, given, data, gold)
            shown, original = masked or answer, None if answer == given else masked or given
            row = (
                slug, number, pseudonym, kind, model, block, position, item, name, shown, outcome, gold, correct,
                None if run else ms, digest, excluded, reason, cell, arm, state, tries, question.value_of(answer),
                side, sides and _as_array(sides), reading.now.block.score if gold else None, earns_bonus, client_ms,
                reloads, tab_leaves, pasted_chars, shown_at, answered_at, run, sample, call, served, reply,
                same.name if same else item, reading.name, original, was_correct, was_value,
                probabilities, reading.then.about, None, None, plays and _in_order(plays), played_to_end,
            )  # fmt: skip
            if reading.reads_columns:
                yield from self._by_its_kind(row, keys + items[version_id, item], reading, answer, sides)
            else:
                yield row + keys + items[version_id, item]

    def _by_its_kind(
        self, row: tuple[Value, ...], rest: tuple[Any, ...], reading: Reading, answer: str, sides: str | None
    ) -> Iterator[tuple[Value, ...]]:
        """Yield the rows that the answer's kind makes of the usual one. `rest` ends with the item's cells."""
        question, columns = reading.then.question, self.items.columns
        item = dict(zip(columns, rest[-len(columns) :], strict=True)) if question.reads else {}
        for changes in question.exported(answer, str(row[PLACES["gold"]]), item, _as_list(sides)):
            cells = list(row)
            for name, cell in changes.items():
                cells[PLACES[name]] = cell
            yield (*cells, *rest)

    def _rescore(self, reading: Reading, version_id: int, item: str, given: str) -> tuple[Any, ...]:
        """Give the answer as now spelt, its gold and correct, and the cells of the further keys."""
        row = dict(zip(self.items.columns, self.items[version_id, item], strict=True))
        keys = tuple(cell for name in self.snapshot.key_names for cell in reading.score(given, item, row, name))
        return reading.answer(given), *reading.score(given, item, row), keys


def _masked(snapshot: Snapshot, attempt: Attempt, reading: Reading, item: str, cell: str, data: str, gold: str) -> str:
    """Mask a person's free text, given its cell and its stored JSON. Blank if there is nothing to hide."""
    if attempt.run:
        return ""
    about = partial(row_of, attempt.version_id, item)
    masked, _ = snapshot.masker.answer(cell, data and json.loads(data), reading, attempt.platform_id, about, gold)
    return "" if masked == cell else masked


@lru_cache(maxsize=256)
def _as_array(stored: str) -> str:
    """Write a stored JSON array in one spelling, since each database has its own."""
    return as_cell(_as_list(stored), many=True)


@lru_cache(maxsize=256)
def _as_list(stored: str | None) -> list[str]:
    return json.loads(stored or "[]") or []


@lru_cache(maxsize=256)
def _in_order(stored: str) -> str:
    """Write a stored JSON object in one spelling and order."""
    return json.dumps(found, ensure_ascii=False, sort_keys=True) if (found := json.loads(stored)) else ""


def _design_columns(snapshot: Snapshot) -> Iterator[Column]:
    for name in snapshot.key_names:
        yield Column(f"gold.{name}", "string", f'The right answer by the question\'s key "{name}", if it has one.')
        yield Column(f"correct.{name}", "integer", f"1 if the answer matches gold.{name}, 0 if not, or blank.")
    for name in snapshot.item_columns:
        yield Column(f"item.{name}", "string", f'The item\'s "{name}" in the version taken, as written.')


RESPONSES = Table(
    "responses.csv",
    "One row for each question on each answered screen, by attempt and then by position. "
    "A ranking has one for each text.",
    [
        *(who.STUDY, who.VERSION, who.PARTICIPANT, who.KIND, who.MODEL, BLOCK, POSITION, ITEM, QUESTION),
        Column("answer", "string", "The option, text, number, rank or column, or a JSON array of options or spans."),
        Column("outcome", "string", f"One of: {', '.join(Response.Outcome.values)}. Only the first has an answer."),
        Column(
            "gold", "string", "The right answer by the block's current key, or a JSON array of several. Blank if none."
        ),
        Column("correct", "integer", "1 if the answer matches gold, 0 if not, and blank if either is blank."),
        Column(
            "response_ms",
            "integer",
            f"The whole screen's time, from its first view, by the server. Blank for a model. {who.UNTIMED}",
        ),
        Column("stimulus_hash", "string", "Equal for two screens exactly when they showed and asked the same."),
        *(who.EXCLUDED, who.REASON, who.CELL, who.ARM, who.STATE),
        Column("try_number", "integer", "1, or more for another try at a comprehension check."),
        VALUE,
        Column("side", "string", "Where the chosen or ranked text, or an item's own option, stood: A, B and so on."),
        Column("sides", "string", "On a screen with compared texts, a JSON array of the columns in the order shown."),
        Column("gold_key", "string", "The name of the key that gold comes from."),
        Column("earns_bonus", "integer", "1 if the answer counts towards pay.per_correct, and otherwise 0."),
        Column("client_ms", "integer", "The screen's time as the browser reported it. Blank without JavaScript."),
        Column("reloads", "integer", "How often the screen was requested again before it was answered."),
        Column("tab_leaves", "integer", "How often the person left the tab. Blank without JavaScript."),
        Column("pasted_chars", "integer", "How many characters were pasted. Blank without JavaScript."),
        Column("shown_at", "datetime", "When the screen was first sent, in UTC."),
        Column("answered_at", "datetime", "When the answer arrived, in UTC."),
        *(who.RUN, who.SAMPLE),
        Column("call", "integer", "The call that a model's answer comes from, in model_calls.jsonl."),
        Column("served_model", "string", "The name that the server gave for the model."),
        Column("reply", "string", "The model's own words, whatever the outcome."),
        *(SAME_ITEM, SAME_QUESTION),
        Column(
            "original_answer", "string", "The option as it was spelt then, if it has been respelt. Otherwise blank."
        ),
        Column("original_correct", "integer", "correct as it was scored then, before any correction to the key."),
        Column("original_value", "number", "value as it was numbered then, before any correction to the scale."),
        Column(
            "probabilities", "string", "A model's probability for each option as shown, as a JSON object, where known."
        ),
        SYSTEM,
        Column("option_column", "string", "Where options differ by item, the column of the chosen one."),
        Column("edit_distance", "integer", "For an edited text, the characters inserted, deleted or replaced."),
        Column("plays", "string", "How often each clip was started, as a JSON object. Blank without JavaScript."),
        Column(
            "played_to_end", "integer", "1 if every clip was heard in full, and 0 if not. Blank without JavaScript."
        ),
    ],
    _Responses,
    _design_columns,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)
PLACES = {column.name: place for place, column in enumerate(RESPONSES.columns)}


CONTEXT = (
    *(BLOCK, POSITION, who.STUDY, who.VERSION, who.KIND, who.MODEL, who.CELL, who.ARM, who.EXCLUDED, who.REASON),
    *(who.RUN, who.SAMPLE, SAME_ITEM, SAME_QUESTION),
)


def given_answers(
    snapshot: Snapshot, answers: QuerySet[Any], *fields: Any
) -> Iterator[tuple[Attempt, Reading, list[Any], tuple[Value, ...]]]:
    """Yield each answer that was given: its attempt, its reading, its item, question and `fields`,
    and its cells under `CONTEXT`.
    """
    given, readings = answers.filter(outcome=Response.Outcome.ANSWERED), snapshot.readings
    place = ("trial__item", "question", "trial__block", "trial__position")
    for attempts, rows in _answers(snapshot, given, *place, *fields):
        for pk, item, name, block, position, *own in rows:
            attempt, reason = attempts[pk], snapshot.reasons.get(pk)
            number = snapshot.versions[attempt.version_id].number
            reading = readings[number, block, name]
            whose = (attempt.kind, attempt.model, attempt.cell, attempt.arm, bool(reason), reason)
            same = (readings.history.item_name(number, item), reading.name)
            context = (block, position, snapshot.study.slug, number, *whose, attempt.run, attempt.sample, *same)
            yield attempt, reading, [item, name, *own], context


def _ratings(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    if not any(question.is_rating for design in snapshot.designs.values() for question in design.question):
        return
    given = given_answers(snapshot, Rating.objects.all(), "answer", Cast("data", TextField()), "gold")
    for attempt, reading, (item, name, answer, data, gold), context in given:
        masked = is_free_text(reading) and _masked(snapshot, attempt, reading, item, answer, data, gold)
        rating = (item, name, masked or reading.answer(answer), reading.value(answer))
        yield attempt.pseudonym, *rating, *context, reading.then.about


RATINGS = Table(
    "ratings.csv",
    "One row for each rating that was given. Each is in responses.csv too.",
    [
        *(who.PARTICIPANT, ITEM, QUESTION, Column("answer", "string", "The chosen option's label."), VALUE),
        *CONTEXT,
        SYSTEM,
    ],
    _ratings,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)

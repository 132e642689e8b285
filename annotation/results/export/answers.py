"""The tables with a row for each answer."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from annotation.models import Rating, Response
from annotation.results.export import attempts as who
from annotation.results.export import sources
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.stored import Answers, Attempt, Items, by_attempt, packed
from annotation.results.export.table import AsTime, Column, Fields, Table, Value
from annotation.studies.edits.rescoring import Reading

BLOCK = Column("block", "string", "The block that the screen belongs to.")
POSITION = Column(
    "position",
    "integer",
    "The page's place in the attempt, from 1. Each try and step has its own. A skipped one has the one before.",
)
ITEM = Column("item", "string", "The item's id, as text. Blank on a screen with no item.")
QUESTION = Column("question", "string", "The question's name, then its grid row and the column rated, after dots.")
VALUE = Column("value", "number", "A rating's number, a rank, or the summed weights of spans. Blank off the scale.")
SYSTEM = Column(
    "system",
    "string",
    "The system that a rank or a rating is about, or if none is named, the text's column. After a chat, its model.",
)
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


def _responses(snapshot: Snapshot, fields: Fields) -> Iterator[str]:
    """The inner loop runs a million times, so it only joins fields that are already written."""
    answers, items = Answers(snapshot, fields, RESPONSES.header(snapshot)), Items(snapshot, fields)
    stored = ("trial__position", packed(snapshot), "value", "trial__stimulus_hash", "trial__response_ms")
    times = ("trial__client_ms", AsTime("trial__shown_at"), AsTime("trial__answered_at"))
    for batch in by_attempt(snapshot, Response.objects.all(), *stored, *times):
        items.fetch(batch)
        for pk, attempt, rows in batch:
            reason, number = snapshot.reasons.get(pk), snapshot.versions[attempt.version_id].number
            whose = fields.joined((snapshot.study.slug, number, attempt.pseudonym, attempt.kind, attempt.model))
            standing = fields.joined((bool(reason), reason, attempt.cell, attempt.arm, attempt.state))
            run, is_model = fields.joined((attempt.run, attempt.sample)), bool(attempt.run)
            known, shared = items.of[attempt.version_id], answers.shared[attempt.version_id]
            for _, key, position, text, value, digest, ms, client_ms, shown_at, answered_at in rows:
                item_id, same_item, cells, _, is_edited = item = known[key]
                parts = (not is_edited and shared.get((text, value))) or answers.parts(attempt, key, item, text, value)
                for block, answer, scored, signals, call, rest in parts:
                    yield (
                        f"{whose},{block},{position},{item_id},{answer},{'' if ms is None or is_model else ms},"
                        f"{digest},{standing},{scored},{'' if client_ms is None else client_ms},{signals},"
                        f"{shown_at},{answered_at},{run},{call},{same_item},{rest}{cells}\r\n"
                    )


def _design_columns(snapshot: Snapshot) -> Iterator[Column]:
    for name in snapshot.key_names:
        yield Column(f"gold.{name}", "string", f'The right answer by the question\'s key "{name}", if it has one.')
        yield Column(f"correct.{name}", "integer", f"1 if the answer matches gold.{name}, 0 if not, or blank.")
    for name in snapshot.item_columns:
        yield Column(f"item.{name}", "string", f'The item\'s "{name}" in the version taken, as written.')


RESPONSES = Table(
    "responses.csv",
    "One row for each question on each page that was answered or skipped, by attempt and then by position. "
    "A ranking has one for each text.",
    [
        *(who.STUDY, who.VERSION, who.PARTICIPANT, who.KIND, who.MODEL, BLOCK, POSITION, ITEM, QUESTION),
        Column(
            "answer", "string", "The option, text, number, rank, system or column, or a JSON array of options or spans."
        ),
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
        Column(
            "sides", "string", "On a screen with compared texts, a JSON array of their systems or columns, as shown."
        ),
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
        Column("lengths", "string", "Where systems are compared, a JSON array of each text's characters, as in sides."),
        Column("step", "integer", "The page's step within its block, from 1. Blank in a block with no steps."),
        Column("turn", "integer", "For a question that follows each turn of a chat, that turn."),
    ],
    design_columns=_design_columns,
    lines=_responses,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)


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
    for batch in by_attempt(snapshot, given, "question", "trial__block", "trial__position", *fields):
        for pk, attempt, rows in batch:
            number, whose = snapshot.versions[attempt.version_id].number, _context_of(snapshot, pk, attempt)
            for _, item, name, block, position, *own in rows:
                reading = readings[number, block, name]
                same = (readings.history.item_name(number, item), reading.name)
                yield attempt, reading, [item, name, *own], (block, position, *whose, *same)


def _context_of(snapshot: Snapshot, pk: int, attempt: Attempt) -> tuple[Value, ...]:
    """Give an attempt's cells under `CONTEXT`, from the study to the sample."""
    reason, number = snapshot.reasons.get(pk), snapshot.versions[attempt.version_id].number
    whose = (attempt.kind, attempt.model, attempt.cell, attempt.arm, bool(reason), reason)
    return snapshot.study.slug, number, *whose, attempt.run, attempt.sample


def _ratings(snapshot: Snapshot, fields: Fields) -> Iterator[str]:
    if not any(question.is_rating for design in snapshot.designs.values() for question in design.question):
        return
    answers, items = Answers(snapshot, fields, RATINGS.columns), Items(snapshot, fields)
    given = Rating.objects.filter(outcome=Response.Outcome.ANSWERED)
    for batch in by_attempt(snapshot, given, "trial__position", packed(snapshot)):
        items.fetch(batch)
        for pk, attempt, rows in batch:
            whose, context = fields[attempt.pseudonym], fields.joined(_context_of(snapshot, pk, attempt))
            known, shared = items.of[attempt.version_id], answers.shared[attempt.version_id]
            for _, key, position, text in rows:
                item = known[key]
                parts = (not item.is_edited and shared.get((text, None))) or answers.parts(attempt, key, item, text)
                for rating, rest in parts:
                    yield f"{whose},{item.key},{rating},{position},{context},{item.same_item},{rest}\r\n"


RATINGS = Table(
    "ratings.csv",
    "One row for each rating that was given. Each is in responses.csv too.",
    [
        *(who.PARTICIPANT, ITEM, QUESTION, Column("answer", "string", "The chosen option's label."), VALUE),
        *CONTEXT,
        SYSTEM,
    ],
    lines=_ratings,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)

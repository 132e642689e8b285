"""The table with a row for each marked span."""

import json
from collections.abc import Iterator

from annotation.engine.questions.spans import Spans
from annotation.models import Response
from annotation.results.export import attempts as who
from annotation.results.export import sources
from annotation.results.export.answers import BLOCK, ITEM, POSITION, QUESTION, SAME_ITEM, SAME_QUESTION, answers_of
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value


def _spans(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    designs = snapshot.designs.values()
    if not (
        names := {question.name for design in designs for question in design.question if question.level == "spans"}
    ):
        return
    given, readings = Response.objects.filter(outcome=Response.Outcome.ANSWERED, question__in=names), snapshot.readings
    fields = ("trial__item", "question", "answer", "trial__block", "trial__position")
    for attempts, rows in answers_of(snapshot, given, *fields):
        for pk, item, name, answer, block, position in rows:
            attempt, reason = attempts[pk], snapshot.reasons.get(pk)
            number = snapshot.versions[attempt.version_id].number
            reading = readings[number, block, name]
            if not isinstance(question := reading.now.question, Spans):  # Its name meant another kind in that version.
                continue
            whose = (attempt.kind, attempt.model, attempt.cell, attempt.arm, bool(reason), reason)
            same = (readings.history.item_name(number, item), reading.name)
            rest = (block, position, snapshot.study.slug, number, *whose, attempt.run, attempt.sample, *same)
            for mark in json.loads(reading.answer(answer)):
                labels = mark["option"], mark["category"]
                span = (mark["start"], mark["end"], mark["text"], *labels, question.weight_of(*labels))
                yield attempt.pseudonym, item, name, *span, *rest


SPANS = Table(
    "spans.csv",
    "One row for each mark. An answer with no marks is only in responses.csv.",
    [
        *(who.PARTICIPANT, ITEM, QUESTION),
        Column("start", "integer", "How many Unicode code points come before the marked words. Blank for an omission."),
        Column("end", "integer", "How many come up to their end. Blank for an omission."),
        Column("text", "string", "The marked words. Blank for an omission."),
        Column("option", "string", "The mark's severity or label."),
        Column("category", "string", "Its category, if the question has any."),
        Column("value", "number", "Its weight, by the current version."),
        *(BLOCK, POSITION, who.STUDY, who.VERSION, who.KIND, who.MODEL, who.CELL, who.ARM, who.EXCLUDED, who.REASON),
        *(who.RUN, who.SAMPLE, SAME_ITEM, SAME_QUESTION),
    ],
    _spans,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)

"""The table with a row for each marked span."""

import json
from collections.abc import Iterator

from annotation.engine.questions.spans import Spans
from annotation.models import Response
from annotation.results.export import attempts as who
from annotation.results.export import sources
from annotation.results.export.answers import CONTEXT, ITEM, QUESTION, given_answers
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value


def _spans(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    questions = (question for design in snapshot.designs.values() for question in design.question)
    if not (names := {question.name for question in questions if question.level == "spans"}):
        return
    given = given_answers(snapshot, Response.objects.filter(question__in=names), "answer")
    for attempt, reading, (item, name, answer), context in given:
        if not isinstance(question := reading.now.question, Spans):  # Its name meant another kind in that version.
            continue
        for mark in json.loads(reading.answer(answer)):
            labels = mark["option"], mark["category"]
            span = (mark["start"], mark["end"], mark["text"], *labels, question.weight_of(*labels))
            yield attempt.pseudonym, item, name, *span, *context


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
        *CONTEXT,
    ],
    _spans,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)

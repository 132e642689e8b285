"""The table with a row for each message of a live chat."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Count

from annotation.models import Message, Study
from annotation.results.chat_masking import BATCH, masks_for
from annotation.results.export import attempts as who
from annotation.results.export import sources
from annotation.results.export.answers import BLOCK, ITEM
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value, as_time, batched
from studytext.grouping import group_by


def _messages(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    if not any(design.chats for design in snapshot.designs.values()):
        return
    everyone = snapshot.attempts().values_list("pk", "pseudonym", "version", "kind", "arm", "state")
    for batch in batched(everyone.iterator(), BATCH):
        ids = [pk for pk, *_ in batch]
        theirs = group_by(Message.objects.filter(assignment__in=ids).order_by("pk"), lambda one: one.assignment_id)
        masks = masks_for(theirs, snapshot.masker)
        for pk, pseudonym, version, *standing in batch:
            reason, number = snapshot.reasons.get(pk), snapshot.versions[version].number
            for one in theirs.get(pk, ()):
                text, error, report = masks[pk]([one.text, one.error, one.report])
                yield (
                    *(pseudonym, one.position, one.question, one.turn, "assistant" if one.side else "user"),
                    *(one.model, one.side, "" if one.outcome == Message.Outcome.WAITING else text, one.outcome),
                    *(error, one.is_followed, one.report is not None, report, one.block, one.item),
                    *(one.response_ms, _waited_ms(one), one.pasted_chars, *_usage(one), as_time(one.created_at)),
                    *(snapshot.study.slug, number, *standing, bool(reason), reason),
                )


def _waited_ms(message: Message) -> int | None:
    if not message.finished_at or message.finished_at < message.created_at:
        return None
    return (message.finished_at - message.created_at) // timedelta(milliseconds=1)


def _usage(message: Message) -> tuple[int | None, ...]:
    return (message.failures, message.input_tokens, message.output_tokens) if message.side else (None, None, None)


def _summary(study: Study) -> list[Any]:
    return sources.summary(Message.objects.filter(assignment__study=study), "outcome", reports=Count("report"))


MESSAGES = Table(
    "messages.csv",
    "One row for each message of a live chat, from a person or a model, in order. Unfinished chats are included.",
    [
        who.PARTICIPANT,
        Column("position", "integer", "That of the turn's questions in responses.csv, or with none, of the chat."),
        Column("question", "string", "The chat's name."),
        Column("turn", "integer", "From 1. A model that speaks first has the turn 0."),
        Column("role", "string", "user for the person, and assistant for a model."),
        Column("model", "string", "The model that was asked. For a simulated person, its reply is scripted."),
        Column("side", "string", "Where a reply stood: A, B and so on."),
        Column("text", "string", "The message, without a model's reasoning."),
        Column(
            "outcome",
            "string",
            f"One of: {', '.join(Message.Outcome.values)}. A truncated reply was shown. A cancelled one was still "
            "awaited when the attempt ended.",
        ),
        Column("error", "string", "Why a reply was refused or failed."),
        Column("followed", "integer", "1 if the chat went on from this reply, and not from those beside it."),
        Column("reported", "integer", "1 if the person reported this reply, and stopped."),
        Column("report", "string", "What they said was wrong with it."),
        *(BLOCK, ITEM),
        Column("response_ms", "integer", f"How long the person took over their message. {who.UNTIMED}"),
        Column("wait_ms", "integer", "From the person's message until this reply was whole."),
        Column("pasted_chars", "integer", "How many characters were pasted into it. Blank without JavaScript."),
        Column("failures", "integer", "How many calls for this reply failed, or were refused."),
        Column(
            "input_tokens", "integer", "What all its calls used. One that a worker never finished counts at its most."
        ),
        Column("output_tokens", "integer", "The same for their replies, hidden reasoning included."),
        Column("sent_at", "datetime", "When the person's message arrived, in UTC."),
        *(who.STUDY, who.VERSION, who.KIND, who.ARM, who.STATE, who.EXCLUDED, who.REASON),
    ],
    _messages,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions, _summary),
)

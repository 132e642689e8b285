"""The tables about recruiting and paying people."""

from collections.abc import Iterator

from annotation.models import Payment
from annotation.services.export.attempts import PARTICIPANT
from annotation.services.export.snapshot import Snapshot
from annotation.services.export.table import Column, Table, Value, as_time


def _payments(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    payments = Payment.objects.filter(assignment__study=snapshot.study).order_by("assignment_id", "pk")
    whose = ("assignment__pseudonym", "assignment__participant__platform_id")
    rows = payments.values_list(*whose, "kind", "amount", "currency", "state", "number", "created_at")
    for pseudonym, platform_id, kind, amount, currency, state, number, created_at in rows.iterator():
        shown_id = platform_id if snapshot.identifiers else None
        yield pseudonym, shown_id, kind, f"{amount:.2f}", currency, state, number, as_time(created_at)


PAYMENTS = Table(
    "payments.csv",
    "One row for each amount owed or paid. An exclusion never changes pay.",
    [
        PARTICIPANT,
        Column("platform_id", "string", "The person's id on their platform. Blank unless identifiers were exported."),
        Column("kind", "string", f"What it is for: {', '.join(Payment.Kind.values)}."),
        Column("amount", "number", "To two decimal places, without the platform's fees."),
        Column("currency", "string", "An ISO 4217 code."),
        Column("state", "string", f"One of: {', '.join(Payment.State.values)}."),
        Column("number", "integer", "Counts an attempt's payments of one kind, from 1."),
        Column("created_at", "datetime", "When it became owed, in UTC."),
    ],
    _payments,
    identifying=True,
)


def _identifiers(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    people = snapshot.study.assignments.exclude(participant=None).order_by("pk")
    return people.values_list("pseudonym", "participant__platform", "participant__platform_id", "code").iterator()


IDENTIFIERS = Table(
    "identifiers.csv",
    "One row for each person, which links their pseudonym to their identity. Do not publish it.",
    [
        PARTICIPANT,
        Column("platform", "string", "link, prolific or mturk."),
        Column("platform_id", "string", "The person's id on that platform."),
        Column("completion_code", "string", "The code that the person is shown on finishing."),
    ],
    _identifiers,
    identifying=True,
)

TABLES = [PAYMENTS]

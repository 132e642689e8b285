"""The tables about recruiting and paying people."""

import json
from collections.abc import Iterator

from django.db.models import Q

from annotation.engine.platforms import PLATFORMS
from annotation.models import Assignment, Payment, Submission
from annotation.results.export import sources
from annotation.results.export.attempts import PARTICIPANT
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import AsTime, Column, Table, Value
from studytext.wording import listed

WITHDRAWN = Assignment.State.WITHDRAWN.value
EXPORTER = " or ".join(platform.label for platform in PLATFORMS.values() if platform.has_demographics)
DEMOGRAPHICS = (
    *("age", "sex", "ethnicity_simplified", "country_of_birth", "country_of_residence", "nationality", "language"),
    *("student_status", "employment_status", "total_approvals"),
)
ABOUT_THE_SUBMISSION = (
    *("submission_id", "participant_id", "status", "custom_study_tncs_accepted_at", "started_at", "completed_at"),
    *("reviewed_at", "archived_at", "time_taken", "completion_code"),
)


def _payments(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    payments = Payment.objects.filter(assignment__in=snapshot.attempts())
    if not snapshot.identifiers:  # A bonus gives away a score, a top-up a time, and a screen-out an answer.
        payments = payments.filter(~Q(assignment__state=WITHDRAWN) | Q(kind=Payment.Kind.BASE))
    whose = ("assignment__pseudonym", "assignment__participant__platform_id", "assignment__state")
    rows = payments.order_by("assignment_id", "pk").values_list(
        *whose, "kind", "amount", "currency", "state", "number", AsTime("created_at"), AsTime("paid_at")
    )
    for pseudonym, platform_id, standing, kind, amount, currency, state, number, *times in rows.iterator():
        shown_id = platform_id if snapshot.identifiers else None
        shown_times = (None if standing == WITHDRAWN else time for time in times)
        yield pseudonym, shown_id, kind, f"{amount:.2f}", currency, state, number, *shown_times


PAYMENTS = Table(
    "payments.csv",
    "One row for each amount owed or paid. An exclusion never changes pay. Someone who withdrew has no times, and "
    "only their base pay unless identifiers were exported.",
    [
        PARTICIPANT,
        Column("platform_id", "string", "The person's id on their platform. Blank unless identifiers were exported."),
        Column("kind", "string", f"What it is for: {', '.join(Payment.Kind.values)}."),
        Column("amount", "number", "To two decimal places, without the platform's fees."),
        Column("currency", "string", "An ISO 4217 code."),
        Column("state", "string", f"One of: {', '.join(Payment.State.values)}."),
        Column("number", "integer", "Counts an attempt's payments of one kind, from 1."),
        Column("created_at", "datetime", "When it became owed, in UTC."),
        Column("paid_at", "datetime", "When it was known to be paid, in UTC."),
    ],
    _payments,
    sources=(sources.payments,),
    grouped_by="participant",
)


def _identifiers(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    people = snapshot.study.assignments.exclude(participant=None).order_by("pk")
    who = ("pseudonym", "participant__platform", "participant__platform_id", "code")
    there = ("submission__remote_id", "submission__status")
    for *row, answers in people.values_list(*who, *there, "demographics__answers").iterator():
        said = answers or {}
        rest = {
            name: value for name, value in sorted(said.items()) if name not in (*DEMOGRAPHICS, *ABOUT_THE_SUBMISSION)
        }
        yield *row, *map(said.get, DEMOGRAPHICS), json.dumps(rest, ensure_ascii=False) if rest else None


IDENTIFIERS = Table(
    "identifiers.csv",
    "One row for each person, which links their pseudonym to their identity. Do not publish it.",
    [
        PARTICIPANT,
        Column("recruiter", "string", f"{listed(PLATFORMS, 'or')}."),
        Column("platform_id", "string", "The person's id on that platform."),
        Column("completion_code", "string", "The code that the person is shown on finishing."),
        Column("submission_id", "string", "The platform's id of their work. Blank until a sync has seen it."),
        Column("submission_status", "string", f"As of the last sync: {', '.join(Submission.Status.values)}."),
        *(Column(name, "string", f"As written in {EXPORTER}'s demographic export.") for name in DEMOGRAPHICS),
        Column("other_demographics", "string", "That export's other columns, such as screeners, as a JSON object."),
    ],
    _identifiers,
)

"""Signs of careless or copied work. They are shown and exported, and no other code reads them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from statistics import median
from typing import Any

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.db.models.functions import Coalesce, Least

from annotation.design.page import asked_on
from annotation.design.plan import Screen
from annotation.design.wording import counted
from annotation.models import Assignment, Flag, Response, Study, Trial
from annotation.services import jobs
from annotation.services.frozen import script_of
from annotation.services.states import lock_study

Signal = Flag.Signal
JOB = "flag"
DELAY = timedelta(seconds=20)  # Each run reads the whole study, so finishers share one.
BATCH = 500

LONG_PASTE = 50  # Characters on one screen.
MANY_LEAVES, SHARE_LEFT = 3, 0.25
TOO_FAST_MS = 1_000
TIMES_FASTER, ENOUGH_PEOPLE = 5, 10
LINE_OF_RATINGS, LINE_OF_CHOICES = 6, 8


def ask_for(study_id: int) -> None:
    jobs.enqueue(JOB, study_id, delay=DELAY)


def find(study: Study) -> list[Flag]:
    """From the answers as they are now, by attempt. It writes nothing."""
    found = [*_attention(study), *_speed(study), *_lines(study), *_duplicates(study)]
    return sorted(found, key=lambda flag: (flag.assignment_id, Signal.values.index(flag.signal)))


def refresh(study: Study) -> None:
    """Record them for the admin."""
    found = {_identity(flag): flag for flag in find(study)}
    held = {_identity(flag): flag.pk for flag in Flag.objects.filter(assignment__study=study)}
    stale = [pk for identity, pk in held.items() if identity not in found]
    with transaction.atomic():
        people = lock_study(study.pk).assignments
        gone = set(people.filter(state=Assignment.State.WITHDRAWN).values_list("pk", flat=True))  # Perhaps meanwhile.
        for start in range(0, len(stale), BATCH):
            Flag.objects.filter(pk__in=stale[start : start + BATCH]).delete()
        new = (flag for identity, flag in found.items() if identity not in held and gone.isdisjoint(identity[:2]))
        Flag.objects.bulk_create(new, BATCH, ignore_conflicts=True)


def _identity(flag: Flag) -> tuple[object, ...]:
    return flag.assignment_id, flag.other_id, str(flag.signal), flag.reason


def _trials(study: Study) -> QuerySet[Trial]:
    return Trial.objects.filter(assignment__study=study, assignment__kind=Assignment.Kind.HUMAN)


def _attention(study: Study) -> Iterator[Flag]:
    people = _trials(study).values("assignment")
    pastes = {"pasted": Sum("pasted_chars"), "longest": Max("pasted_chars", default=0)}
    leaves = {"leaves": Sum("tab_leaves", default=0), "left": Count("pk", filter=Q(tab_leaves__gt=0))}
    for row in people.annotate(screens=Count("pk"), **pastes, **leaves).iterator():
        if row["longest"] >= LONG_PASTE:
            reason = f"Pasted {row['pasted']:,} characters in all, and {row['longest']:,} on one screen."
            yield Flag(assignment_id=row["assignment"], signal=Signal.PASTED, reason=reason)
        if row["leaves"] >= MANY_LEAVES or row["left"] >= SHARE_LEFT * row["screens"]:
            where = f"{row['left']:,} of {counted(row['screens'], 'screen')}"
            reason = f"Left the tab {counted(row['leaves'], 'time')}, on {where}."
            yield Flag(assignment_id=row["assignment"], signal=Signal.LEFT_TAB, reason=reason)


def _speed(study: Study) -> Iterator[Flag]:
    """The server's time includes the network's, so the browser's is used where it is shorter."""
    timed = _trials(study).exclude(item="").annotate(ms=Least("response_ms", Coalesce("client_ms", "response_ms")))
    rows = timed.order_by("assignment_id").values_list("assignment", "ms").iterator()
    medians = {pk: median(ms for _, ms in theirs) for pk, theirs in groupby(rows, itemgetter(0))}
    usual = median(medians.values()) if len(medians) >= ENOUGH_PEOPLE else 0
    for pk, ms in medians.items():
        if ms < max(TOO_FAST_MS, usual / TIMES_FASTER):
            others = f", where the typical person took {usual / 1000:,.1f} s" if usual else ""
            reason = f"Took a median of {ms / 1000:,.2f} s for an item{others}."
            yield Flag(assignment_id=pk, signal=Signal.FAST, reason=reason)


def _answers(study: Study, texts: bool, *fields: str) -> Iterator[tuple[Any, ...]]:
    """Free texts or closed answers, by attempt. Checks are left out, since they dictate their answers."""
    wanted = {
        (version, block.name, asked.stored_as)
        for version in study.versions.values_list("pk", flat=True)
        for block in script_of(version).design.block
        for asked in asked_on(script_of(version).design, Screen(block.name))
        if not block.check and (asked.field.kind == "text") == texts
    }
    given = Response.objects.filter(trial__in=_trials(study), question__in={name for *_, name in wanted})
    rows = given.filter(outcome=Response.Outcome.ANSWERED).order_by("trial__assignment_id", "trial__position", "pk")
    where = ("trial__assignment__version", "trial__block", "question")
    return (row[3:] for row in rows.values_list(*where, "trial__assignment", *fields).iterator() if row[:3] in wanted)


def _lines(study: Study) -> Iterator[Flag]:
    rows = _answers(study, False, "question", "is_rating", "value", "side", "answer", "correct")
    for pk, theirs in groupby(rows, itemgetter(0)):
        lines = defaultdict(list)
        for _, question, is_rating, value, side, answer, correct in theirs:
            lines[None if is_rating else question].append((value if is_rating else side or answer, correct))
        if reasons := [reason for question, line in lines.items() if (reason := _line(question, line))]:
            yield Flag(assignment_id=pk, signal=Signal.STRAIGHT_LINE, reason=" ".join(reasons))


def _line(question: str | None, line: Sequence[tuple[object, bool | None]]) -> str:
    """All ratings make one line, and each other question its own. The same answer can also be the right one."""
    long = len(line) >= (LINE_OF_CHOICES if question else LINE_OF_RATINGS)
    if not long or len({given for given, _ in line}) > 1 or all(correct for _, correct in line):
        return ""
    if question:
        return f'Chose the same option for "{question}" all {len(line):,} times.'
    return f"Gave the same value in all {len(line):,} ratings."


def _duplicates(study: Study) -> Iterator[Flag]:
    if not (rows := list(_answers(study, True, "trial__position", "answer"))):
        return
    from analysis.duplicates import near_duplicates

    whose, positions, texts = zip(*rows, strict=True)
    matches = near_duplicates(texts, whose)
    names = dict(study.assignments.values_list("pk", "pseudonym")) if matches else {}
    for pk, theirs in groupby(matches, lambda match: whose[match.text]):
        closest, *rest = sorted(theirs, key=lambda match: -match.similarity)
        other, more = whose[closest.other], f" Other texts that match someone's: {len(rest):,}." if rest else ""
        alike = f"{closest.similarity:.0%} the same as {names[other]}'s on their screen {positions[closest.other]}"
        reason = f"The text on screen {positions[closest.text]} is {alike}.{more}"
        yield Flag(assignment_id=pk, signal=Signal.DUPLICATE, reason=reason, other_id=other)

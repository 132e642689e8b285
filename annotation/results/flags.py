"""Signs of careless, copied or doubtful work. They are shown and exported, and no other code reads them.

- `pasted`: 50 characters or more were pasted on one screen.
- `left_tab`: the person left the tab 3 times, or on a quarter of their screens.
- `fast`: their median time for an item is under 1 s or, among 10 people or more, under a fifth of the typical person's.
- `straight_line`: 6 or more ratings are all the same, or 8 or more answers to one question are, unless all are right.
- `duplicate`: a text of 40 characters or more shares 70% of its five-character runs with another person's. Edits of a
  given text are left out.
- `unverified`: they began a follow-up with only a guessable id.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from statistics import median

from django.db.models import Case, Count, F, Field, Max, Min, Q, QuerySet, Sum, TextField, Value, When
from django.db.models.functions import Cast, Coalesce

from annotation.core import batches
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.chat import Chat
from annotation.models import Assignment, Flag, Response, Study, Trial
from annotation.results.exclusions import store_findings
from annotation.studies.version_cache import script_of
from studytext.wording import counted

Signal = Flag.Signal

LONG_PASTE = 50  # Characters on one screen.
MANY_LEAVES, SHARE_LEFT = 3, 0.25
TOO_FAST_MS = 1_000
TIMES_FASTER, ENOUGH_PEOPLE = 5, 10
LINE_OF_RATINGS, LINE_OF_CHOICES = 6, 8


def find(study: Study) -> list[Flag]:
    """Find the flags that the answers raise now, by attempt. It writes nothing."""
    found = [*_attention(study), *_speed(study), *_lines(study), *_duplicates(study), *_unverified(study)]
    return sorted(found, key=lambda flag: (flag.assignment_id, Signal.values.index(flag.signal)))


def refresh(study: Study) -> None:
    """Store the current flags, for the admin's pages."""
    found = {_identity(flag): flag for flag in find(study)}
    held = {_identity(flag): flag.pk for flag in Flag.objects.filter(assignment__study=study)}
    for ids in batches.split(pk for identity, pk in held.items() if identity not in found):
        Flag.objects.filter(pk__in=ids).delete()
    new = (flag for identity, flag in found.items() if identity not in held)
    store_findings(study, new, about=lambda flag: [flag.assignment_id, flag.other_id])


def _identity(flag: Flag) -> tuple[object, ...]:
    return flag.assignment_id, flag.other_id, str(flag.signal), flag.reason


def _trials(study: Study) -> QuerySet[Trial]:
    return Trial.objects.filter(assignment__study=study, assignment__kind=Assignment.Kind.HUMAN, skipped=0)


def _attention(study: Study) -> Iterator[Flag]:
    reporting = _trials(study).filter(Q(pasted_chars__gte=LONG_PASTE) | Q(tab_leaves__gt=0)).values("assignment")
    people = Trial.objects.filter(assignment__in=reporting, skipped=0).values("assignment")
    pastes = people.annotate(screens=Count("pk"), pasted=Sum("pasted_chars"), longest=Max("pasted_chars", default=0))
    for row in pastes.annotate(leaves=Sum("tab_leaves", default=0), left=Count("pk", filter=Q(tab_leaves__gt=0))):
        if row["longest"] >= LONG_PASTE:
            reason = f"Pasted {row['pasted']:,} characters in all, and {row['longest']:,} on one screen."
            yield Flag(assignment_id=row["assignment"], signal=Signal.PASTED, reason=reason)
        if row["leaves"] >= MANY_LEAVES or row["left"] >= SHARE_LEFT * row["screens"]:
            where = f"{row['left']:,} of {counted(row['screens'], 'screen')}"
            reason = f"Left the tab {counted(row['leaves'], 'time')}, on {where}."
            yield Flag(assignment_id=row["assignment"], signal=Signal.LEFT_TAB, reason=reason)


def _speed(study: Study) -> Iterator[Flag]:
    """Flag fast people. The server's time includes the network's, so the browser's is used where it is shorter."""
    shorter = Case(When(client_ms__lt=F("response_ms"), then="client_ms"), default="response_ms", output_field=Field())
    timed = _trials(study).exclude(item="").exclude(response_ms=None).annotate(ms=shorter)
    rows = timed.order_by("assignment_id").values_list("assignment", "ms").iterator()
    medians = {pk: median(map(itemgetter(1), theirs)) for pk, theirs in groupby(rows, itemgetter(0))}
    usual = median(medians.values()) if len(medians) >= ENOUGH_PEOPLE else 0
    for pk, ms in medians.items():
        if ms < max(TOO_FAST_MS, usual / TIMES_FASTER):
            others = f", where the typical person took {usual / 1000:,.1f} s" if usual else ""
            reason = f"Took a median of {ms / 1000:,.2f} s for an item{others}."
            yield Flag(assignment_id=pk, signal=Signal.FAST, reason=reason)


def _answers(study: Study, texts: bool) -> QuerySet[Response]:
    """Select either free texts or closed answers. Checks dictate their answers, and edits start alike."""
    wanted = Q(pk__in=[])
    for version in study.versions.values_list("pk", flat=True):
        design = script_of(version).design
        for block in (block for block in design.block if not block.check):
            fields = (one for one in asked_on(design, Screen(block.name)) if one.question.holds_free_text == texts)
            fields = (one for one in fields if not isinstance(one.question, Chat))
            asked = [one.stored_as for one in fields if not (texts and one.question.works_on)]
            wanted |= Q(trial__assignment__version=version, trial__block=block.name, question__in=asked)
    theirs = {"trial__assignment__study": study, "trial__assignment__kind": Assignment.Kind.HUMAN}
    return Response.objects.filter(wanted, outcome=Response.Outcome.ANSWERED, **theirs)


def _lines(study: Study) -> Iterator[Flag]:
    """Flag one answer given throughout, to all ratings or to one other question, unless it was always right."""
    rated, text = Q(is_rating=True), TextField()
    line = Case(When(rated, then=Value("")), default="question", output_field=text)
    given = Case(
        When(rated, then=Coalesce(Cast("value", text), "answer")),
        When(side="", then="answer"),
        default="side",
        output_field=text,
    )
    lines = _answers(study, texts=False).values_list("trial__assignment", line)
    lines = lines.annotate(length=Count("pk")).alias(first=Min(given), last=Max(given))
    straight = lines.filter(first=F("last"), length__gt=Count("pk", filter=Q(correct=True)))
    for pk, theirs in groupby(sorted(straight), itemgetter(0)):
        if reasons := [reason for _, question, length in theirs if (reason := _line(question, length))]:
            yield Flag(assignment_id=pk, signal=Signal.STRAIGHT_LINE, reason=" ".join(reasons))


def _line(question: str, length: int) -> str:
    if question:
        return f'Chose the same option for "{question}" all {length:,} times.' * (length >= LINE_OF_CHOICES)
    return f"Gave the same value in all {length:,} ratings." * (length >= LINE_OF_RATINGS)


def _duplicates(study: Study) -> Iterator[Flag]:
    typed = _answers(study, texts=True).order_by("trial__assignment_id", "trial__position", "pk")
    if not (rows := list(typed.values_list("trial__assignment", "trial__position", "answer"))):
        return
    from analysis.stats.duplicates import near_duplicates

    whose, positions, texts = zip(*rows, strict=True)
    matches = near_duplicates(texts, whose)
    names = dict(study.assignments.values_list("pk", "pseudonym")) if matches else {}
    for pk, theirs in groupby(matches, lambda match: whose[match.text]):
        closest, *rest = sorted(theirs, key=lambda match: -match.similarity)
        other, more = whose[closest.other], f" Other texts that match someone's: {len(rest):,}." if rest else ""
        alike = f"{closest.similarity:.0%} the same as {names[other]}'s on their screen {positions[closest.other]}"
        reason = f"The text on screen {positions[closest.text]} is {alike}.{more}"
        yield Flag(assignment_id=pk, signal=Signal.DUPLICATE, reason=reason, other_id=other)


def _unverified(study: Study) -> Iterator[Flag]:
    doubtful = study.assignments.filter(is_unverified=True).exclude(state=Assignment.State.WITHDRAWN)
    reason = "Began this follow-up with only an id that someone else could have guessed."
    for pk in doubtful.values_list("pk", flat=True):
        yield Flag(assignment_id=pk, signal=Signal.UNVERIFIED, reason=reason)

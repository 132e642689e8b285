"""A version's original rationales and answers: carried to another version, and summed up."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Avg, Count, Q, QuerySet

from annotation.design.pools import Output, describe_range, wrong_counts
from annotation.models import Generation, Version
from annotation.rationales.examples import BASELINE
from annotation.services.frozen import script_of

Step, Outcome = Generation.Step, Generation.Outcome
BATCH = 500


@dataclass(frozen=True)
class Score:
    """One format's. `accuracy` and `f1` are over the answers given, so a failed call lowers neither."""

    format: str
    examples: int
    answered: int
    accuracy: float | None
    f1: float | None
    rationales: int
    parsed: int

    @property
    def unanswered(self) -> int:
        return self.examples - self.answered


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def originals_of(version: Version) -> QuerySet[Generation]:
    return version.generations.filter(feedback=None)


def outputs_of(version: Version) -> list[Output]:
    answers = originals_of(version).filter(step=Step.ANSWER).exclude(format=BASELINE).order_by("pk")
    return list(map(Output._make, answers.values_list("example", "format", "parent__text", "answer", "correct")))


def copy_originals(source: Version, target: Version) -> None:
    copies: dict[int | None, int] = {}
    for step in (Step.RATIONALE, Step.ANSWER):
        rows = list(originals_of(source).filter(step=step).order_by("pk"))
        ids = [row.pk for row in rows]
        for row in rows:
            row.pk, row.version, row.parent_id = None, target, copies.get(row.parent_id)
        copies |= {old: row.pk for old, row in zip(ids, Generation.objects.bulk_create(rows, BATCH), strict=True)}


def formats_of(version: Version) -> list[str]:
    script, found = script_of(version.pk), set(originals_of(version).values_list("format", flat=True).distinct())
    chosen = script.design.rationales.formats if script.design.rationales else ()
    return list(chosen) or [name for name in script.kit.formats if name in found]


def scores(version: Version) -> list[Score]:
    """The baseline first."""
    totals = originals_of(version).values_list("format").order_by("format")
    written = Q(parsed__isnull=False)
    rows = totals.annotate(
        n=Count("example", distinct=True),
        answered=Count("correct"),
        right=Count("pk", filter=Q(correct=True)),
        mean_f1=Avg("f1"),
        written=Count("pk", filter=written),
        read=Count("pk", filter=Q(parsed=True)),
    )
    found = {
        name: Score(name, n, answered, right / answered if answered else None, f1, written, read)
        for name, n, answered, right, f1, written, read in rows
    }
    return [found[name] for name in (BASELINE, *formats_of(version)) if name in found]


def pool_sizes(version: Version) -> dict[str, int]:
    """How many examples are wrong in each number of formats, and how many cannot be placed."""
    formats = formats_of(version)
    counts = wrong_counts(outputs_of(version), formats)
    sizes, examples = Counter(counts.values()), originals_of(version).values("example").distinct().count()
    pools = {describe_range(range(k, k + 1), len(formats)): sizes[k] for k in range(len(formats), -1, -1)}
    return pools | {"without an answer in every format": examples - len(counts)}

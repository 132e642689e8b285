"""Copies a version's original rationales and answers to another version, and scores them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet, Sum

from annotation.core import batches
from annotation.llm.exchange import ROOM_TO_THINK
from annotation.models import ModelCall, Version
from annotation.rationales.design.material import material_in
from annotation.rationales.design.pools import Output, describe_range, wrong_counts
from annotation.rationales.design.settings import USUAL_LIMITS, Rationales, rationales_of
from annotation.rationales.examples import BASELINE
from annotation.rationales.models import Generation
from annotation.rationales.templates import templates_of
from annotation.studies import loading, version_cache
from annotation.studies.version_cache import script_of
from studytext.grouping import group_by

Step, Outcome = Generation.Step, Generation.Outcome


@dataclass(frozen=True)
class Score:
    """One format's scores, over the examples that have a reply in every format. A reply with no answer scores 0."""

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
    return version.generations.filter(feedback=None, step__in=(Step.RATIONALE, Step.ANSWER))


def outputs_of(version: Version) -> list[Output]:
    answers = originals_of(version).filter(step=Step.ANSWER).exclude(format=BASELINE).order_by("pk")
    return list(map(Output._make, answers.values_list("example", "format", "parent__text", "answer", "correct")))


def fit_within(version: Version, settings: Rationales) -> bool:
    """Tell whether these limits would have let every finished original end as it did."""
    for name, step in {"rationale_tokens": Step.RATIONALE, "answer_tokens": Step.ANSWER}.items():
        calls = ModelCall.objects.filter(generations__in=originals_of(version).filter(step=step))
        if calls.longer_than(getattr(settings, name) or USUAL_LIMITS[name] + ROOM_TO_THINK).exists():
            return False
    return True


def copy_originals(source: Version, target: Version) -> None:
    originals = list(originals_of(source).order_by("pk"))  # At one moment, since a model may still be writing them.
    copies: dict[int | None, int] = {}
    for step in (Step.RATIONALE, Step.ANSWER):
        rows = {row.pk: row for row in originals if row.step == step}
        for row in rows.values():
            row.pk, row.version, row.parent_id = None, target, copies.get(row.parent_id)
        store_generations(rows.values())
        copies |= {old: row.pk for old, row in rows.items()}


def store_generations(rows: Iterable[Generation]) -> None:
    batches.insert(rows, lambda row: len(row.text))


def formats_of(version: Version) -> list[str]:
    script, found = script_of(version.pk), set(originals_of(version).values_list("format", flat=True).distinct())
    chosen = settings.formats if (settings := rationales_of(script.design)) else ()
    return list(chosen) or [name for name in templates_of(script.texts).formats if name in found]


@version_cache.kept(16)
def datasets_of(version_id: int) -> dict[str, str]:
    """Give each example's data set, if the study compares some. It reads the folder, to include those not shown."""
    settings = rationales_of(script_of(version_id).design)
    if not (settings and settings.has_datasets):
        return {}
    return material_in(loading.recompile(Version.objects.get(pk=version_id))).datasets


def scores_by_dataset(version: Version) -> dict[str, list[Score]]:
    """Score the formats in each data set that has any answers. In a study with no data sets, the name is blank."""
    sets = group_by(names := datasets_of(version.pk), names.__getitem__)
    found = {name: _scores(version, Q(example__in=ids)) for name, ids in sets.items()} or {"": _scores(version, Q())}
    return {name: own for name, own in found.items() if own}


def _scores(version: Version, among: Q) -> list[Score]:
    """Score each format, the baseline first."""
    rows = originals_of(version).filter(among).exclude(example__in=incomplete(version))
    totals = rows.values_list("format").order_by("format")
    counts = totals.annotate(
        n=Count("example", distinct=True),
        answered=Count("correct"),
        right=Count("pk", filter=Q(correct=True)),
        overlap=Sum("f1"),
        written=Count("pk", filter=Q(parsed__isnull=False)),
        read=Count("pk", filter=Q(parsed=True)),
    )
    found = {
        name: Score(name, n, answered, right / n, None if f1 is None else f1 / n, written, read)
        for name, n, answered, right, f1, written, read in counts
    }
    names = (BASELINE, *formats_of(version))
    present = set(originals_of(version).filter(among).values_list("format", flat=True).distinct())
    return [found.get(name) or Score(name, 0, 0, None, None, 0, 0) for name in names if name in present]


def incomplete(version: Version) -> list[str]:
    """List the examples for which a call failed or was never made, which is no fault of the model's."""
    rows = originals_of(version).filter(source=Generation.Source.GENERATED)
    dead_end = Q(step=Step.RATIONALE) & ~Q(outcome=Outcome.ANSWERED)
    ended = Count("format", distinct=True, filter=Q(step=Step.ANSWER) | dead_end)
    counts = rows.values("example").annotate(ended=ended, failed=Count("pk", filter=Q(outcome=Outcome.FAILED)))
    lacking = counts.filter(Q(failed__gt=0) | Q(ended__lt=rows.values("format").distinct().count()))
    return list(lacking.values_list("example", flat=True))


def pool_sizes(version: Version) -> dict[str, int]:
    """Count the examples that are wrong in each number of formats, and those that cannot be placed."""
    formats = formats_of(version)
    counts = wrong_counts(outputs_of(version), formats)
    sizes, examples = Counter(counts.values()), originals_of(version).values("example").distinct().count()
    pools = {describe_range(range(k, k + 1), len(formats)): sizes[k] for k in range(len(formats), -1, -1)}
    return pools | {"without an answer in every format": examples - len(counts)}

"""Applies a rule about speed to the people in the database."""

from typing import Any

from analysis.data.conditions import column_name
from analysis.data.exclusions import apply_cutoffs, cutoff_warnings
from analysis.data.plan import Rule
from annotation.models import Study, Trial
from annotation.results import conditions
from annotation.studies.times import total_ms


def apply(study: Study, name: str, rule: Rule) -> tuple[set[int], dict[str, Any], list[str]]:
    """Apply a speed rule. Return who was too fast, what `ExclusionSummary.cutoffs` stores for it, and its warnings."""
    times, within = _times(study, rule.blocks), _within(study, rule)
    cuts = apply_cutoffs(times, rule.faster_than or 0, conditions.values_within(study, within))
    seconds = {cut.condition: cut.seconds for cut in cuts if cut.is_defined}
    stored = {"within": within, "seconds": seconds} if within else seconds.get("")
    too_fast = {pk for cut in cuts for pk in cut.too_fast}
    return too_fast, {name: stored} if seconds else {}, cutoff_warnings(name, cuts, len(times))


def stored_cutoffs(stored: Any) -> tuple[tuple[str, ...], dict[str, float]]:
    """Read the columns and each condition's cutoff from what `apply` stored. A single cutoff's condition is blank."""
    return (tuple(stored["within"]), stored["seconds"]) if isinstance(stored, dict) else ((), {"": stored})


def _within(study: Study, rule: Rule) -> tuple[str, ...]:
    if not isinstance(rule.faster_than, str):
        return ()
    return conditions.inferred_within(study) if rule.within is None else tuple(map(column_name, rule.within))


def _times(study: Study, blocks: tuple[str, ...]) -> dict[int, int]:
    """Total each completer's time, leaving out anyone whose time is unknown."""
    trials = Trial.objects.filter(assignment__in=study.assignments.completers())
    timed = trials.filter(block__in=blocks) if blocks else trials.exclude(item="")
    totals = timed.values_list("assignment").annotate(ms=total_ms())
    return {pk: ms for pk, ms in totals.iterator() if ms is not None}

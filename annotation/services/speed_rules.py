"""Applies a rule about speed to the people in the database."""

import math
from typing import Any

from django.db.models import Sum

from analysis.exclusions import cutoff_warning, speeder_cutoff, too_fast
from annotation.design.analysis_plan import Rule
from annotation.models import Study, Trial


def apply(study: Study, name: str, rule: Rule) -> tuple[set[int], dict[str, Any], list[str]]:
    """The ids of those who were too fast, what `Screening.cutoffs` stores for the rule, and its warnings."""
    times = _times(study, rule.blocks)
    relative = isinstance(rule.faster_than, str)
    cutoff = speeder_cutoff(ms / 1000 for ms in times.values()) if relative else float(rule.faster_than or 0)
    warnings = list(filter(None, [cutoff_warning(name, cutoff, len(times))]))
    return too_fast(times, cutoff), {} if math.isnan(cutoff) else {name: cutoff}, warnings


def _times(study: Study, blocks: tuple[str, ...]) -> dict[int, int]:
    trials = Trial.objects.filter(assignment__in=study.assignments.completers())
    timed = trials.filter(block__in=blocks) if blocks else trials.exclude(item="")
    return dict(timed.values_list("assignment").annotate(Sum("response_ms")).iterator())

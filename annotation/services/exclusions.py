"""Who is outside the analysis, and why. It is worked out from the answers, and changes no row and no pay."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from django.db.models import Sum

from analysis.exclusions import count_correct, too_fast, too_few_correct
from annotation.design.analysis_plan import Rule
from annotation.models import Assignment, Response, Study, Trial
from annotation.services.frozen import design_of

COMPLETED = Assignment.State.COMPLETED


def exclusion_reasons(study: Study) -> dict[int, str]:
    """By assignment id, for the excluded only: a non-completer's state, or else the rules broken, joined by ";"."""
    reasons = dict(study.assignments.exclude(state=COMPLETED).values_list("pk", "state"))
    for name, rule in design_of(study.version).analysis.exclude.items():
        for pk in _breakers(study, rule):
            reasons[pk] = f"{reasons[pk]};{name}" if pk in reasons else name
    return reasons


def _breakers(study: Study, rule: Rule) -> set[int]:
    if rule.faster_than is not None:
        return too_fast(_times(study, rule.blocks), rule.faster_than)
    return too_few_correct(dict(_scores(study, rule.blocks)), rule.min_correct or 0)


def _times(study: Study, blocks: tuple[str, ...]) -> dict[int, int]:
    trials = Trial.objects.filter(assignment__study=study, assignment__state=COMPLETED)
    trials = trials.exclude(assignment__kind=Assignment.Kind.MODEL)
    timed = trials.filter(block__in=blocks) if blocks else trials.exclude(item="")
    return dict(timed.values_list("assignment").annotate(Sum("response_ms")).iterator())


def _scores(study: Study, blocks: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """Someone who was never given these blocks has no score, and so cannot fall short."""
    responses = Response.objects.filter(
        trial__assignment__study=study, trial__assignment__state=COMPLETED, trial__block__in=blocks
    )
    answers = responses.values_list("trial__assignment", "trial__position", "trial__attempt", "correct")
    for _, theirs in groupby(answers.order_by("trial__assignment").iterator(), itemgetter(0)):
        yield from count_correct(theirs).items()

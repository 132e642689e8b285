"""Who is outside the analysis, and why. It is worked out from the answers, and changes no answer and no pay."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from analysis.data.conditions import column_name
from analysis.data.exclusions import (
    answered_otherwise,
    apply_cutoffs,
    could_meet,
    count_correct,
    cutoff_warnings,
    too_few_correct,
)
from analysis.data.plan import Rule
from annotation.core import batches
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import Assignment, Exclusion, ExclusionSummary, Flag, Response, Slot, Study, Trial
from annotation.results import conditions
from annotation.studies import places
from annotation.studies.times import total_ms
from annotation.studies.version_cache import design_of
from annotation.studies.versions import Rescored, rescored

M = TypeVar("M", Exclusion, Flag)
COMPLETED = Assignment.State.COMPLETED
LONGEST_REASON = 300


@dataclass
class Verdicts:
    breakers: dict[str, set[int]] = field(default_factory=dict)  # Assignment ids, by the rule's name.
    cutoffs: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def judge(study: Study) -> Verdicts:
    """Apply the rules to everyone who has completed the study, and write nothing."""
    found = Verdicts()
    for name, rule in design_of(study.version).analysis.exclude.items():
        if rule.faster_than is None:
            found.breakers[name] = _falling_short(study, rule)
            continue
        times, within = _times(study, rule.blocks), _within(study, rule)
        cuts = apply_cutoffs(times, rule.faster_than, conditions.values_within(study, within))
        found.breakers[name] = {pk for cut in cuts for pk in cut.too_fast}
        found.warnings += cutoff_warnings(name, cuts, len(times))
        if seconds := {cut.condition: cut.seconds for cut in cuts if cut.is_defined}:
            found.cutoffs[name] = {"within": within, "seconds": seconds} if within else seconds.get("")
    return found


def stored_cutoffs(stored: Any) -> tuple[tuple[str, ...], dict[str, float]]:
    """Read the columns and each condition's cutoff from what `judge` found. A single cutoff's condition is blank."""
    return (tuple(stored["within"]), stored["seconds"]) if isinstance(stored, dict) else ((), {"": stored})


def _within(study: Study, rule: Rule) -> tuple[str, ...]:
    if not isinstance(rule.faster_than, str):
        return ()
    return conditions.inferred_within(study) if rule.within is None else tuple(map(column_name, rule.within))


def _times(study: Study, blocks: tuple[str, ...]) -> dict[int, int]:
    """Total each completer's time, leaving out anyone whose time is unknown."""
    trials = Trial.objects.filter(assignment__in=study.assignments.completers(), skipped=0)
    # As in an export, where a page that asks nothing has no row.
    asking = Exists(Response.objects.filter(trial=OuterRef("pk")))
    timed = trials.filter(asking, block__in=blocks) if blocks else trials.exclude(item="")
    totals = timed.values_list("assignment").annotate(ms=total_ms())
    return {pk: ms for pk, ms in totals.iterator() if ms is not None}


def exclusion_reasons(study: Study) -> dict[int, str]:
    """Give each excluded assignment's reason, by id: a non-completer's state, or else every reason, joined by ";"."""
    reasons = dict(study.assignments.exclude(state=COMPLETED).values_list("pk", "state"))
    by_rule = [(pk, name) for name, breakers in judge(study).breakers.items() for pk in breakers]
    decided = _recorded(study).filter(rule=Exclusion.BY_RESEARCHER, assignment__state=COMPLETED)
    for pk, reason in [*by_rule, *((row.assignment_id, str(row)) for row in decided)]:
        reasons[pk] = f"{reasons[pk]};{reason}" if pk in reasons else reason
    return reasons


def refresh(study: Study) -> list[str]:
    """Record what the rules find now, and return their warnings. A cutoff moves as people finish, so a row can go."""
    verdicts = judge(study)
    wanted = {(pk, name) for name, breakers in verdicts.breakers.items() for pk in breakers}
    ruled = _recorded(study).exclude(rule=Exclusion.BY_RESEARCHER)
    held = {(who, rule): pk for pk, who, rule in ruled.values_list("pk", "assignment", "rule")}
    stale = [pk for entry, pk in held.items() if entry not in wanted]
    new = [Exclusion(assignment_id=pk, rule=name) for pk, name in sorted(wanted - set(held))]
    findings = {"cutoffs": verdicts.cutoffs, "warnings": verdicts.warnings, "at": timezone.now()}
    store_findings(study, new, about=lambda exclusion: [exclusion.assignment_id])
    for ids in batches.split(stale):  # Last, so that no cell seems for a moment to have more usable people than it has.
        Exclusion.objects.filter(pk__in=ids).delete()
    ExclusionSummary.objects.update_or_create(study=study, defaults=findings)
    version = Study.objects.values_list("current", flat=True).get(pk=study.pk)
    seated = sum(_settle(study.pk, version, cells) for cells in batches.split(places.unsettled_cells(version)))
    return refresh(study) if seated else verdicts.warnings  # The rules have yet to see whoever was just counted.


@transaction.atomic
def exclude(assignment: Assignment, reason: str, actor: str = "") -> None:
    """Exclude a person by a researcher's decision. A new reason replaces the first, and both stay in the log."""
    reason = " ".join(reason.replace("\0", "").split())
    if not reason or len(reason) > LONGEST_REASON:
        raise Refusal(f"Give a reason of up to {LONGEST_REASON} characters. It is exported, and shown in the report.")
    if assignment.kind == Assignment.Kind.MODEL or assignment.state != COMPLETED:
        raise Refusal("Only a person who completed the study can be excluded. This attempt is not one.")
    lock_study(assignment.study_id)
    decision = {"reason": reason, "actor": actor, "at": timezone.now()}
    Exclusion.objects.update_or_create(assignment=assignment, rule=Exclusion.BY_RESEARCHER, defaults=decision)
    log(assignment, "", "excluded", actor=actor, reason=reason)
    _settle_cell_of(assignment)


@transaction.atomic
def include(assignment: Assignment, actor: str = "") -> None:
    """Take back a researcher's decision. The rules still apply."""
    lock_study(assignment.study_id)
    if assignment.exclusions.filter(rule=Exclusion.BY_RESEARCHER).delete()[0]:
        log(assignment, "excluded", "included", actor=actor)
        _settle_cell_of(assignment)


def find_participant(study: Study, pseudonym: str) -> Assignment:
    if found := study.assignments.filter(pseudonym=pseudonym.replace("\0", "").strip().lower()).first():
        return found
    raise Refusal(f'{study.slug} has no participant "{pseudonym}". Give a pseudonym, as in participants.csv.')


def store_findings(study: Study, found: Iterable[M], about: Callable[[M], Collection[int | None]]) -> None:
    """Store exclusions or flags, except those `about` an assignment that has been withdrawn since they were found."""
    for batch in batches.split(found):
        with transaction.atomic():
            lock_study(study.pk)
            people = Assignment.objects.filter(pk__in={pk for row in batch for pk in about(row)})
            gone = set(people.filter(state=Assignment.State.WITHDRAWN).values_list("pk", flat=True))
            kept = (row for row in batch if gone.isdisjoint(about(row)))
            type(batch[0])._default_manager.bulk_create(kept, ignore_conflicts=True)


def _recorded(study: Study) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(assignment__study=study)


def _falling_short(study: Study, rule: Rule) -> set[int]:
    """Find who breaks a rule about answers. Someone who was never given the blocks or the question does not."""
    responses = Response.objects.filter(trial__assignment__in=study.assignments.completers())
    responses = responses.exclude(outcome=Response.Outcome.NOT_ASKED)
    if rule.question:
        asked = rescored(study.pk, responses.filter(question=rule.question).order_by("trial__position"))
        fair = (one for one in asked if could_meet(rule.answers, one.reading.now.question.answers))
        return answered_otherwise(((one.assignment, one.answer) for one in fair), rule.answers)
    answers = rescored(study.pk, responses.filter(trial__block__in=rule.blocks).order_by("trial__assignment"))
    return too_few_correct(dict(_scores(answers)), rule.min_correct or 0)


def _scores(answers: Iterator[Rescored]) -> Iterator[tuple[int, int]]:
    for _, theirs in groupby(answers, attrgetter("assignment")):
        yield from count_correct((one.assignment, one.position, one.try_number, one.correct) for one in theirs).items()


@transaction.atomic
def _settle(study_id: int, version_id: int, cells: list[str]) -> int:
    """Update these cells' places after exclusions changed. If a new version was loaded meanwhile, its load does it."""
    return places.settle(version_id, *cells) if lock_study(study_id).current_id == version_id else 0


def _settle_cell_of(assignment: Assignment) -> None:
    """Update the places in an assignment's cell. The study must be locked."""
    if slot := Slot.objects.filter(assignments=assignment, version=F("version__study__current")).first():
        places.settle(slot.version_id, slot.cell)

"""Erases a person's answers, and all that was made of them. Their id, their consent and their pay stay on record."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Demographics, Event, Feedback, Flag, Generation, ModelCall, Report, Study
from annotation.services import jobs, scrubbing, slots
from annotation.services.errors import Refusal
from annotation.services.states import lock_study, log, move

State = Assignment.State
ABOUT_THE_ANSWERS = ("excluded", State.VOIDED)  # A researcher's reason for these may quote them.


@transaction.atomic
def withdraw(assignment: Assignment, actor: str = "", reason: str = "") -> bool:
    """False if it was withdrawn already. An answer sent at the same moment is either erased too or never stored."""
    if assignment.kind == Assignment.Kind.MODEL:
        raise Refusal("Only a person can be withdrawn. This attempt is a model's.")
    lock_study(assignment.study_id)
    assignment.refresh_from_db()
    before, others = assignment.state, set(State.values) - {State.WITHDRAWN}
    changes = {"withdrawn_from": before, "withdrawal_asked_at": None, "answered": 0, "reloads": 0}
    # First, because it waits for an answer that is being stored, and shuts out any later one.
    if not move(assignment, others, State.WITHDRAWN, actor=actor, reason=reason, **changes):
        return False
    if before in Assignment.HOLDING:
        slots.reopen(assignment)
    _erase_answers(assignment)
    _erase_findings(assignment)
    jobs.enqueue("exclude", assignment.study_id)
    scrubbing.ask_for(assignment.study_id)
    return True


@transaction.atomic
def ask(study_id: int, platform_id: str) -> None:
    """For someone who has only their id. It erases nothing, stores no unknown id, and tells the caller nothing."""
    theirs = Assignment.objects.filter(study=study_id, participant__platform_id__iexact=platform_id.strip())
    lock_study(study_id)
    for assignment in theirs.filter(withdrawal_asked_at=None).exclude(state=State.WITHDRAWN):
        Assignment.objects.filter(pk=assignment.pk).update(withdrawal_asked_at=timezone.now())
        log(assignment, "", "asked to withdraw")


@transaction.atomic
def dismiss(assignment: Assignment, actor: str = "") -> None:
    """For a request that did not come from the person."""
    if requests(assignment.study_id).filter(pk=assignment.pk).update(withdrawal_asked_at=None):
        log(assignment, "asked to withdraw", "request dismissed", actor=actor)


def requests(study: Study | int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(study=study, withdrawal_asked_at__isnull=False).order_by("withdrawal_asked_at")


def count(study: Study) -> int:
    """It only grows. Whatever is built from answers reads it before, and again under the study's lock to be stored."""
    return study.assignments.filter(state=State.WITHDRAWN).count()


def _erase_answers(assignment: Assignment) -> None:
    theirs = Feedback.objects.filter(trial__assignment=assignment)
    # With these locked, a worker that has just had a reply about one can no longer commit it.
    critiques = list(theirs.select_for_update(of=["self"]).order_by("pk").values_list("pk", flat=True))
    calls = list(ModelCall.objects.filter(critiques__in=critiques).values_list("pk", flat=True))
    assignment.trials.all().delete()
    forget_calls(calls)


def forget_calls(ids: list[int]) -> None:
    """One that another critique or a study's own rationale also led to, word for word, holds nothing of theirs."""
    in_use = Exists(Generation.objects.filter(call=OuterRef("pk")))
    ModelCall.objects.filter(~in_use, pk__in=ids, critiques=None).delete()


def _erase_findings(assignment: Assignment) -> None:
    assignment.exclusions.all().delete()
    Flag.objects.filter(Q(assignment=assignment) | Q(other=assignment)).delete()
    Demographics.objects.filter(assignment=assignment).delete()
    Report.objects.filter(study=assignment.study_id).delete()
    events = Event.objects.filter(study=assignment.study_id, subject="assignment", subject_id=assignment.pk)
    events.filter(after__in=ABOUT_THE_ANSWERS).update(reason="")

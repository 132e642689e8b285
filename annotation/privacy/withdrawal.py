"""Erases a person's answers, and all that was made of them. Their id, their consent and their pay stay on record."""

import re
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log, move
from annotation.models import Assignment, Demographics, Event, Flag, Recruitment, Report, Study
from annotation.money import ledger
from annotation.participation import slots
from annotation.privacy import scrubbing
from annotation.results.erasure import ON_ERASURE
from annotation.studies import waves
from annotation.studies.version_cache import script_of

State = Assignment.State
ABOUT_THE_ANSWERS = ("excluded", State.VOIDED)  # A researcher's reason for these may quote them.
ELSEWHERE = "they withdrew from another wave"
PRIVATE_LINK = re.compile(r"/p/([0-9a-f]{32})")


@transaction.atomic
def withdraw(assignment: Assignment, actor: str = "", reason: str = "", is_verified: bool = True) -> bool:
    """Erase a person's answers in every wave, with any that is being sent. False if they had withdrawn already.

    Unless it `is_verified` that the other waves are the asker's, they get a request for a researcher to confirm.
    """
    if assignment.kind == Assignment.Kind.MODEL:
        raise Refusal("Only a person can be withdrawn. This attempt is a model's.")
    studies = waves.lock_waves(Study.objects.get(pk=assignment.study_id))
    assignment.refresh_from_db()
    # The latest first, so that what is owed for a wave under way is worked out before its earlier answers go.
    attempts = [assignment if one == assignment else one for one in reversed(waves.attempts_of_person(assignment))]
    if not is_verified and assignment.state != State.WITHDRAWN:
        _record_request(attempts[-1])
    covered = attempts if is_verified else [assignment]
    erased = [_erase(one, actor, reason if one is assignment else ELSEWHERE) for one in covered]
    if any(erased):  # A follow-up's report holds the earlier answers even of someone who never came back.
        Report.objects.filter(study__in=studies).delete()
    return any(erased)


def _erase(assignment: Assignment, actor: str, reason: str) -> bool:
    before, others = assignment.state, set(State.values) - {State.WITHDRAWN}
    changes = {"withdrawn_from": before, "withdrawal_asked_at": None, "answered": 0, "reloads": 0}
    # First, because it waits for an answer that is being stored, and shuts out any later one.
    if not move(assignment, others, State.WITHDRAWN, actor=actor, reason=reason, **changes):
        return False
    if before in Assignment.HOLDING:
        slots.reopen(assignment)
    if before in Assignment.UNDER_WAY:
        ledger.owe_for_withdrawing(assignment, script_of(assignment.version_id).design.pay)
    for eraser in ON_ERASURE:
        eraser.on_withdrawal(assignment)
    assignment.trials.all().delete()
    _erase_findings(assignment)
    _erase_condition(assignment)
    jobs.enqueue("exclude", assignment.study_id)
    scrubbing.ask_for(assignment.study_id)
    return True


def ask(study_id: int, given: str) -> None:
    """Record a request from someone with no private link. It stores no unknown id, and tells the caller nothing.

    If this study does not know them, it goes to a wave that does.
    """
    for assignment in named_in_any_wave(Study.objects.get(pk=study_id), given):
        with transaction.atomic():
            lock_study(assignment.study_id)
            _record_request(assignment)


def _record_request(assignment: Assignment) -> None:
    unasked = Assignment.objects.filter(pk=assignment.pk, withdrawal_asked_at=None)
    if unasked.exclude(state=State.WITHDRAWN).update(withdrawal_asked_at=timezone.now()):
        log(assignment, "", "asked to withdraw")


def named(study: Study | int, given: str) -> QuerySet[Assignment]:
    """Find the people with this id, submission id, completion code, private link or pseudonym, however typed."""
    given, link = given.strip(), PRIVATE_LINK.search(given)
    names = Q(participant__platform_id__iexact=given) | Q(submission_id__iexact=given) | Q(pseudonym=given.lower())
    names |= Q(code=_as_code(given) or "-") | Q(token=link[1] if link else "")
    found = Assignment.objects.filter(names, study=study).exclude(kind=Assignment.Kind.MODEL).order_by("pk")
    return found if given else found.none()


def named_in_any_wave(study: Study, given: str) -> list[Assignment]:
    found = (list(named(wave, given)) for wave in dict.fromkeys([study, *waves.all_waves(study)]))
    return next(filter(None, found), [])


def is_shared_code(study: Study, given: str) -> bool:
    """Tell whether this is a platform's completion code, which is the same for everyone."""
    listings = Recruitment.objects.filter(study__in=waves.all_waves(study))
    return any(_as_code(given) in codes.values() for codes in listings.values_list("codes", flat=True))


def _as_code(given: str) -> str:
    return "".join(filter(str.isalnum, given)).upper()


@transaction.atomic
def dismiss(assignment: Assignment, actor: str = "") -> None:
    """Drop a request to withdraw that did not come from the person."""
    if requests(assignment.study_id).filter(pk=assignment.pk).update(withdrawal_asked_at=None):
        log(assignment, "asked to withdraw", "request dismissed", actor=actor)


def requests(study: Study | int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(study=study, withdrawal_asked_at__isnull=False).order_by("withdrawal_asked_at")


def _erase_condition(assignment: Assignment) -> None:
    nothing: dict[str, Any] = {"cell": "", "arm": "", "screens": [], "slot": None, "spare_for": None}
    Assignment.objects.filter(pk=assignment.pk).update(**nothing)
    assignment.refresh_from_db(fields=nothing)


def _erase_findings(assignment: Assignment) -> None:
    assignment.exclusions.all().delete()
    Flag.objects.filter(Q(assignment=assignment) | Q(other=assignment)).delete()
    Demographics.objects.filter(assignment=assignment).delete()
    events = Event.objects.filter(study=assignment.study_id, subject="assignment", subject_id=assignment.pk)
    events.filter(after__in=ABOUT_THE_ANSWERS).update(reason="")

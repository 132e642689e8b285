"""Who holds which slot. Every change here is made under the study's lock."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Assignment, Participant, Recruitment, Slot, Study
from annotation.services.frozen import script_of
from annotation.services.states import lock_study, move

State = Assignment.State


class TurnedAway(Exception):
    """Nothing was stored about this person."""


class Full(TurnedAway):
    pass


class Closed(TurnedAway):
    pass


class AlreadyTookPart(TurnedAway):
    """They came before, through another recruitment of this study."""


class VersionChanged(Exception):
    """The consent text that they agreed to is no longer the study's."""


def find(recruitment: Recruitment, platform_id: str) -> Assignment | None:
    """This person's attempt at the study, in whichever version."""
    person = {"participant__platform": recruitment.recruiter, "participant__platform_id": platform_id}
    found = next(iter(Assignment.objects.filter(study_id=recruitment.study_id, **person)), None)
    if found and found.recruitment_id != recruitment.pk:
        raise AlreadyTookPart
    return found


def check_room(recruitment: Recruitment) -> None:
    """Raises what `claim` would, so that nobody reads a consent form in vain. Changes nothing."""
    if recruitment.state != Recruitment.State.OPEN:
        raise Closed
    study, now = recruitment.study, timezone.now()
    lapsed = _overdue(study.pk, now).filter(slot__version_id=study.current_id or 0)
    if _places_taken(recruitment, now) or not (_open_slots(study).exists() or lapsed.exists()):
        raise Full


def claim(recruitment: Recruitment, platform_id: str, *, consent_hash: str | None = None) -> Assignment:
    """Give this person the next open slot, or the attempt that they already have. Safe to repeat."""
    with transaction.atomic():
        study, now = lock_study(recruitment.study_id), timezone.now()
        if assignment := find(recruitment, platform_id):
            return assignment
        recruitment.refresh_from_db(fields=["state", "places"])
        if recruitment.state != Recruitment.State.OPEN:
            raise Closed
        if consent_hash not in (None, script_of(study.current_id).consent_hash):
            raise VersionChanged
        if _places_taken(recruitment, now):
            raise Full
        participant, _ = Participant.objects.get_or_create(platform=recruitment.recruiter, platform_id=platform_id)
        return take_slot(study, now, recruitment=recruitment, participant=participant)


def take_slot(study: Study, now: datetime, **fields: Any) -> Assignment:
    """Start an assignment on the open slot of lowest rank. `study` must come from `lock_study`."""
    _expire(study.pk, now)
    slot = _open_slots(study).order_by("rank").first()
    if slot is None:
        raise Full
    Slot.objects.filter(pk=slot.pk).update(is_open=False)
    hold = timedelta(minutes=script_of(slot.version_id).design.hold_minutes)
    place = {"version_id": slot.version_id, "slot": slot, "cell": slot.cell, "arm": slot.arm, "screens": slot.screens}
    return Assignment.objects.create(
        study=study, started_at=now, shown_at=now, expires_at=now + hold, **place, **fields
    )


def expire_overdue(study: Study, at: datetime | None = None) -> None:
    """Free the slots of people who ran out of time. Each claim does this too, so nothing depends on a call."""
    now = at or timezone.now()
    if _overdue(study.pk, now).exists():
        with transaction.atomic():
            _expire(lock_study(study.pk).pk, now)


def release(assignment: Assignment, to: str, **details: Any) -> None:
    """End an attempt that is under way, and reopen its slot if it has it. Read the row under the study's lock."""
    held = assignment.state == State.ACTIVE
    if move(assignment, Assignment.UNDER_WAY, to, **details) and held:
        Slot.objects.filter(pk=assignment.slot_id or 0).update(is_open=True)


def complete(assignment: Assignment, now: datetime) -> None:
    """Count a finisher, unless their hold lapsed and someone else has the slot. Read the row under the study's lock."""
    counts = assignment.state == State.ACTIVE
    if not counts:
        _expire(assignment.study_id, now)
        counts = bool(Slot.objects.filter(pk=assignment.slot_id or 0, is_open=True).update(is_open=False))
    move(assignment, Assignment.UNDER_WAY, State.COMPLETED if counts else State.SURPLUS, finished_at=now)


def _expire(study_id: int, now: datetime) -> None:
    for assignment in _overdue(study_id, now).only("study_id", "slot_id", "state"):
        release(assignment, State.EXPIRED)


def _overdue(study_id: int, now: datetime) -> QuerySet[Assignment]:
    return Assignment.objects.filter(study_id=study_id, state=State.ACTIVE, expires_at__lte=now)


def _open_slots(study: Study) -> QuerySet[Slot]:
    return Slot.objects.filter(version_id=study.current_id or 0, is_open=True)


def _places_taken(recruitment: Recruitment, now: datetime) -> bool:
    if recruitment.places is None:
        return False
    holders = recruitment.assignments.filter(state__in=Assignment.HOLDING)
    return holders.exclude(state=State.ACTIVE, expires_at__lte=now).count() >= recruitment.places

"""Deletes a rehearsal. No real study can be deleted, and nor can a rehearsal that real people may have taken."""

import time

from django.db import transaction
from django.db.models import QuerySet

from annotation.core import batches, jobs
from annotation.core.errors import Refusal
from annotation.core.leases import BEAT_SECONDS
from annotation.core.states import lock_study, log
from annotation.models import Assignment, Job, Message, Participant, Payment, Recruitment, Study, Submission, Trial
from annotation.recruiting import archiving, connections
from annotation.results.erasure import ON_ERASURE
from annotation.studies import staging
from annotation.studies.owners import names_for_owners
from studytext.wording import counted

DELETED = "rehearsal deleted"  # In the log of its study.
STOP_SECONDS = BEAT_SECONDS + 1  # A worker learns at its next beat that its job was cancelled.


def obstacles(copy: Study) -> list[str]:
    """List what keeps this from being deleted, each with its remedy."""
    if not copy.is_rehearsal:
        return ["This is a real study, and only a rehearsal can be deleted. Archive it instead."]
    real = _people(copy).exclude(recruitment__venue__in=[Recruitment.Venue.SANDBOX, Recruitment.Venue.MARKETPLACE])
    visitors = real.count()
    listed = [one.get_recruiter_display() for one in archiving.offers(copy) if connections.in_reach(one)]
    later = names_for_owners(copy, set(copy.follow_ups.values_list("pk", flat=True)))
    found = [
        visitors
        and (
            f"{counted(visitors, 'person', 'people')} took part through its link, and may have given real answers. "
            "Archive it instead."
        ),
        listed and f"It is still listed on {listed[0]}. Close that on the rehearsal's page first.",
        later and f"The rehearsal of a follow-up needs its people: {later}. Delete that first.",
    ]
    return [one for one in found if isinstance(one, str) and one]


def delete(copy: Study, actor: str = "") -> None:
    """Delete a rehearsal, and log that in its study. Call it outside any transaction.

    It takes many short transactions. If it is interrupted, running it again does the rest.
    """
    with connections.lock_listings(copy), staging.changing(copy.slug):
        if not Study.objects.filter(pk=copy.pk).exists():
            return
        if _shut(copy):
            time.sleep(STOP_SECONDS)
        _delete_attempts(copy)
        batches.delete(copy.events.all())
        with transaction.atomic():
            locked = _lock_if_deletable(copy)
            _delete_attempts(copy)  # Any that a command added meanwhile.
            copy.runs.all().delete()
            copy.versions.update(study=None, staged_for=copy.slug)  # `changing` deletes them as it ends.
            locked.delete()
            log(Study(pk=copy.rehearsal_of_id), "", DELETED, actor=actor, reason=copy.slug)


def _lock_if_deletable(copy: Study) -> Study:
    locked = lock_study(copy.pk)
    if found := obstacles(locked):
        raise Refusal(f"{copy} cannot be deleted. {' '.join(found)}")
    return locked


@transaction.atomic
def _shut(copy: Study) -> bool:
    """Let nobody else in, and cancel its jobs. Returns whether any was running."""
    _lock_if_deletable(copy)
    archiving.offers(copy).update(state=Recruitment.State.CLOSED)
    pending = list(copy.jobs.filter(state__in=Job.PENDING))
    for job in pending:
        jobs.cancel(job)
    return any(job.state == Job.State.RUNNING for job in pending)


def _delete_attempts(copy: Study) -> None:
    submissions = Submission.objects.filter(recruitment__study=copy)
    known = {*_people(copy).values_list("participant", flat=True), *submissions.values_list("participant", flat=True)}
    for person in list(_people(copy).defer(*Assignment.DEFERRED_FIELDS)):
        for eraser in ON_ERASURE:  # What a tester typed can be in model calls, which belong to no study.
            eraser.on_withdrawal(person)
    for model in (Payment, Message, Trial):
        batches.delete(model.objects.filter(assignment__study=copy))
    batches.delete(submissions)
    batches.delete(copy.assignments.all(), "screens")
    batches.delete(Participant.objects.filter(pk__in=known - {None}, assignments=None, submissions=None))


def _people(copy: Study) -> QuerySet[Assignment]:
    return copy.assignments.filter(kind=Assignment.Kind.HUMAN)

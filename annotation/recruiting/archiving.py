"""Puts a finished study away, and brings it back. Archiving deletes nothing, and never hides what people are due."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import Assignment, Job, Payment, Recruitment, Study, Submission
from annotation.money import ledger
from annotation.recruiting import connections
from annotation.studies import places
from studytext.wording import counted

UNDECIDED = (Submission.Status.WORKING, Submission.Status.SUBMITTED)


def offers(study: Study) -> QuerySet[Recruitment]:
    """Select the recruitments through which someone may yet come."""
    return study.recruitments.exclude(state__in=[Recruitment.State.CLOSED, Recruitment.State.FAILED])


def unfinished_business(study: Study) -> list[str]:
    """List what the study still has to settle with its participants, each with its remedy."""
    people = study.assignments.exclude(participant=None)
    working = places.under_way(people).count()
    unsettled = ledger.total(Payment.objects.filter(assignment__in=people, state__in=Payment.UNSETTLED))
    undecided = Submission.objects.filter(recruitment__study=study, status__in=UNDECIDED).count()
    asking = study.assignments.exclude(withdrawal_asked_at=None).count()
    found = [
        offers(study).exists() and "The study is still recruiting. Close it first.",
        working and f"{counted(working, 'person is', 'people are')} under way. Wait until their time is up.",
        unsettled and f"{unsettled} is owed, on its way or uncertain. Settle it under Payments.",
        undecided and f"{counted(undecided, 'submission is', 'submissions are')} undecided. Sync, and review them.",
        asking and f"{counted(asking, 'request to withdraw is', 'requests to withdraw are')} waiting. Decide first.",
    ]
    return [one for one in found if isinstance(one, str) and one]


def obstacles(study: Study) -> list[str]:
    runs = Job.objects.filter(study__in=_with_rehearsals(study), state__in=Job.PENDING, run__isnull=False)
    running = ["A model is still at work. Wait for it, or cancel it under Model runs."] if runs.exists() else []
    return [*unfinished_business(study), *running]


def archive(study: Study, actor: str = "") -> None:
    """Archive a study with its rehearsals, or one rehearsal. Safe to repeat. Call it outside any transaction."""
    with connections.lock_listings(study), transaction.atomic():
        if lock_study(study.pk).archived_at:
            return
        if found := obstacles(study):
            raise Refusal(f"{study} cannot be archived yet. {' '.join(found)}")
        _with_rehearsals(study).filter(archived_at=None).update(archived_at=timezone.now())
        log(study, "", "archived", actor=actor)


@transaction.atomic
def bring_back(study: Study, actor: str = "") -> None:
    """Undo `archive`, also for the rehearsals that went with the study. It opens no recruitment."""
    if archived_at := lock_study(study.pk).archived_at:
        _with_rehearsals(study).filter(archived_at=archived_at).update(archived_at=None)
        log(study, "archived", "brought back", actor=actor)


def needs_attention() -> Q:
    """Match the studies in which someone is due money, or asks to withdraw. Either can happen after archiving."""
    people = Assignment.objects.filter(study=OuterRef("pk")).exclude(participant=None)
    return Q(Exists(people.filter(Q(payments__state__in=Payment.UNSETTLED) | Q(withdrawal_asked_at__isnull=False))))


def _with_rehearsals(study: Study) -> QuerySet[Study]:
    return Study.objects.filter(Q(pk=study.pk) | Q(rehearsal_of=study))

"""Erases the ids of a finished study's participants for good, and keeps their answers."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.core import batches
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import (
    Assignment,
    Demographics,
    Exclusion,
    Invitation,
    Participant,
    Payment,
    Recruitment,
    Response,
    Study,
    Submission,
)
from annotation.privacy import scrubbing
from annotation.recruiting import archiving
from annotation.results.erasure import ON_ERASURE, StoredTexts
from annotation.results.masking import Masked, Masker, masked_answers, masker_of
from annotation.studies import waves
from annotation.studies.owners import names_for_owners
from studytext.wording import counted

BATCH = 500


def count(study: Study) -> int:
    """Count the people whose ids the study still holds."""
    invited = Invitation.objects.filter(recruitment__study=study)
    return len({*_people(study).values_list("platform_id", flat=True), *invited.values_list("platform_id", flat=True)})


def obstacles(study: Study) -> list[str]:
    """List whatever still needs the ids, each with its remedy."""
    found = archiving.unfinished_business(study)
    if later := [wave.pk for wave in waves.later_waves(study) if archiving.offers(wave).exists() or count(wave)]:
        found.append(
            f"A follow-up still needs these ids, or links its own to these answers: {names_for_owners(study, later)}. "
            "Close it, and erase its identities first."
        )
    return found


def unlaunched_follow_ups(study: Study) -> str:
    """Name the follow-ups that have not begun, and would have nobody to admit. Blank if there are none."""
    waiting = study.follow_ups.exclude(assignments__recruitment__isnull=False)
    return names_for_owners(study, set(waiting.values_list("pk", flat=True)))


def erase(study: Study, actor: str = "", gives_up_follow_ups: bool = False) -> int:
    """Erase a study's ids, and return the number of people. Anyone who is in another study stays known to that one.

    It takes many short transactions. If it is interrupted, running it again does the rest.
    """
    with transaction.atomic():
        waves.lock_waves(study)
        if found := obstacles(study):
            raise Refusal(f"The identities cannot be erased yet. {' '.join(found)}")
        if not gives_up_follow_ups and (names := unlaunched_follow_ups(study)):
            raise Refusal(f"Nothing was erased, because nobody could then take {names}. Run that first, or give it up.")
        # A late finisher would be owed money that could reach nobody.
        unfinished = study.assignments.filter(state__in=Assignment.UNDER_WAY).exclude(participant=None)
        unfinished.update(step=Assignment.PAST_THE_END)
        closed = study.recruitments.filter(state=Recruitment.State.CLOSED)
        closed.update(erased_at=timezone.now(), problem="", sent={})  # From here on, no sync brings an id back.
        people = list(_people(study).values_list("pk", flat=True))
    erased = count(study)
    _mask_texts(study)
    batches.delete(Demographics.objects.filter(assignment__study=study))
    batches.delete(Invitation.objects.filter(recruitment__study=study))
    for batch in batches.split(people):
        _unlink(study, batch)
    with transaction.atomic():
        log(study, "", "identities erased", actor=actor, reason=counted(erased, "person", "people"))
        scrubbing.ask_for(study.pk)
    return erased


def _people(study: Study) -> QuerySet[Participant]:
    took_part = Q(pk__in=study.assignments.values("participant"))
    return Participant.objects.filter(took_part | Q(pk__in=_submissions(study).values("participant")))


def _submissions(study: Study) -> QuerySet[Submission]:
    return Submission.objects.filter(recruitment__study=study)


@transaction.atomic
def _unlink(study: Study, people: list[int]) -> None:
    """Delete these people's ids, and their completion codes, which a platform keeps beside each id."""
    lock_study(study.pk)
    _submissions(study).filter(participant__in=people).delete()
    study.assignments.filter(participant__in=people).update(participant=None, submission_id="", code="")
    Participant.objects.filter(pk__in=people, assignments=None, submissions=None).delete()


def _stored_texts(study: Study) -> Iterator[StoredTexts]:
    yield StoredTexts(Exclusion.objects.filter(assignment__study=study), ["reason"], "assignment")
    yield StoredTexts(Payment.objects.filter(assignment__study=study), ["reason", "problem"], "assignment")
    yield StoredTexts(study.events.exclude(reason=""), ["reason"])
    yield StoredTexts(study.jobs.exclude(error=""), ["error"])
    for eraser in ON_ERASURE:
        yield from eraser.stored_texts(study)


def _mask_texts(study: Study) -> None:
    """Mask pasted ids for good. An export masks an id by knowing it, which it no longer will."""
    masker, answers = masker_of(study.pk), Response.objects.filter(trial__assignment__study=study, call=None)
    _save(Response, masked_answers(answers, {study.pk}, keeps_contacts=True))
    for texts in _stored_texts(study):
        _save(texts.rows.model, _masked(masker, *texts))


def _masked(masker: Masker, rows: QuerySet[Any], fields: Sequence[str], whose: str) -> Masked:
    own_id = [f"{whose}__participant__platform_id"] if whose else []
    for pk, *values in rows.values_list("pk", *fields, *own_id).iterator(BATCH):
        own = values.pop() if whose else None
        if (masked := masker.mask_all(values, own)) != values:
            yield pk, dict(zip(fields, masked, strict=True))


def _save(model: Any, masked: Masked) -> None:
    for pk, fields in list(masked):  # SQLite cannot write under an open cursor.
        model.objects.filter(pk=pk).update(**fields)

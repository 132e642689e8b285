"""Studies that follow one another, and the people who may come back for a follow-up."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotation.core.states import lock_study
from annotation.models import Assignment, Study


def earlier_waves(study: Study) -> list[Study]:
    """List the study that this one follows, the one that that follows, and so on."""
    found: list[Study] = []
    while study.follows_id:
        found.append(study := Study.objects.get(pk=study.follows_id))
    return found


def later_waves(study: Study) -> list[Study]:
    """List the studies that follow this one, directly or not."""
    return [later for one in study.follow_ups.order_by("pk") for later in (one, *later_waves(one))]


def all_waves(study: Study) -> list[Study]:
    """List the first wave and every study that follows it. A study with no waves is alone in the list."""
    first = [study, *earlier_waves(study)][-1]
    return [first, *later_waves(first)]


def lock_waves(study: Study) -> list[Study]:
    """Lock all of a study's waves, in order of id so that two callers cannot deadlock. Hold no study's lock before."""
    return [lock_study(pk) for pk in sorted(wave.pk for wave in all_waves(study))]


def visible_waves(study: Study, readers: Sequence[Any]) -> list[Study]:
    """List the earlier waves, as far back as every one of these researchers may see."""

    def is_visible(wave: Study) -> bool:
        return all(Study.objects.visible_to(reader).filter(pk=wave.pk).exists() for reader in readers)

    return list(takewhile(is_visible, earlier_waves(study)))


def members_of(study: Study) -> list[Any]:
    return [*study.owners.filter(is_active=True), *study.viewers.filter(is_active=True)]


def finishers(study_id: int | None) -> QuerySet[Assignment]:
    """Select those whom a follow-up of this study admits. An exclusion is about the analysis, and keeps nobody out."""
    done = Assignment.objects.filter(study=study_id or 0, state__in=Assignment.COUNTABLE)
    return done.exclude(kind=Assignment.Kind.MODEL)


def opens_at(study: Study, finished_at: datetime | None) -> datetime:
    """When a follow-up opens for someone who finished the earlier study at this time."""
    assert finished_at is not None
    return finished_at + timedelta(days=study.after_days)


def not_yet_due(study: Study) -> QuerySet[Assignment]:
    """Select the earlier study's finishers for whom this follow-up has still to open."""
    return finishers(study.follows_id).filter(finished_at__gt=timezone.now() - timedelta(days=study.after_days))


def is_by_invitation(study: Study) -> bool:
    """Whether someone with a guessable id needs an invitation, or their earlier browser, to start this follow-up."""
    return study.recruitments.filter(by_invitation=True).exists()


def in_words(moment: datetime) -> str:
    """Write a time from which something is open. It is rounded up, so that nobody who keeps to it is early."""
    return f"{moment.astimezone(UTC) + timedelta(minutes=1, microseconds=-1):%Y-%m-%d %H:%M} UTC"


def back_from(attempt: Assignment) -> Iterator[Assignment]:
    """List a person's attempts, from this one back to the first wave's."""
    yield attempt
    if attempt.earlier_id:
        yield from back_from(Assignment.objects.defer(*Assignment.DEFERRED_FIELDS).get(pk=attempt.earlier_id))


def attempts_of_person(attempt: Assignment) -> list[Assignment]:
    """List a person's attempts at every wave, the first wave's first."""
    found = [list(back_from(attempt))[-1]]
    for known in found:
        found += Assignment.objects.filter(earlier=known.pk).order_by("pk")
    return found


def in_each_wave(study: Study, field: str) -> list[str]:
    """Give the lookups of a field of an attempt at this study, and of the person's attempt at each earlier wave."""
    return ["earlier__" * back + field for back in range(len(earlier_waves(study)) + 1)]

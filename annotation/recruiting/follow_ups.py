"""Who is still to come back for a follow-up: for its launch, its invitations, its allowlist and its page."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, F, Q
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.engine.platforms import Platform
from annotation.models import Assignment, Recruitment, Study
from annotation.models.people import is_guessable
from annotation.money.cost_estimates import open_slots
from annotation.studies import wave_checks, waves
from annotation.studies.blocking import excluded_studies
from annotation.studies.places import planned_slots
from annotation.studies.version_cache import design_of, script_of
from studytext.wording import counted, listed

# Their platform's submissions were read after they finished, and it did not list them.
IS_UNKNOWN_THERE = Q(submission=None, recruitment__synced_at__gt=F("finished_at"))


class Finisher(NamedTuple):
    """Someone who finished the earlier study."""

    platform: str  # With their id, blank for a simulated person and after the ids are erased.
    platform_id: str
    is_unknown_there: bool
    arm: str
    opens_at: datetime
    state: str  # Of their attempt at the follow-up. Blank until they begin it.
    came_back_on: str

    @property
    def is_due(self) -> bool:
        return not self.state and self.opens_at <= timezone.now()

    def is_on(self, platform: Platform) -> bool:
        """Whether this route can reach them. A link may have been given a platform's id."""
        if platform.is_link:
            return bool(self.platform_id)
        if self.platform == platform.name:
            return not self.is_unknown_there
        return any(re.fullmatch(pattern, self.platform_id) for pattern in platform.listed_ids)


@dataclass
class Cohort:
    """The finishers of `earlier`, as a follow-up sees them. With `afresh`, as a new rehearsal copy of it would."""

    study: Study
    earlier: Study
    afresh: bool = False

    @classmethod
    def of(cls, study: Study) -> "Cohort | None":
        study = Study.objects.get(pk=study.pk)
        return cls(study, study.follows) if study.follows else None

    @cached_property
    def people(self) -> list[Finisher]:
        study = Study(follows=self.earlier) if self.afresh else self.study
        attempts = Assignment.objects.filter(study=study.pk or 0).values_list(
            "earlier", "state", "recruitment__recruiter"
        )
        back = {earlier: (state, recruiter or "") for earlier, state, recruiter in attempts}
        finishers = waves.finishers(self.earlier.pk).order_by("finished_at", "pk")
        unknown = set(finishers.filter(IS_UNKNOWN_THERE).values_list("pk", flat=True))
        who = ("pk", "participant__platform", "participant__platform_id", "finished_at")
        rows = finishers.values_list(*who, *waves.in_each_wave(self.earlier, "arm"))
        return [
            Finisher(
                platform or "",
                name or "",
                pk in unknown,
                next(filter(None, arms), ""),
                waves.opens_at(study, at),
                *back.get(pk, ("", "")),
            )
            for pk, platform, name, at, *arms in rows
        ]

    def awaited(self, platform: Platform) -> list[Finisher]:
        """List those on this route who have not begun, whether or not they are due, the soonest first."""
        return [one for one in self.people if not one.state and one.is_on(platform)]

    def allowed(self, platform: Platform) -> list[str]:
        """List the ids for a platform's allowlist. Those who have begun there stay on it."""
        return [
            one.platform_id
            for one in self.people
            if one.is_on(platform) and (one.is_due or one.came_back_on == platform.name)
        ]

    def places(self, platform: Platform) -> int:
        """Count the open slots that the people awaited on this route could fill."""
        people = self.awaited(platform)
        return len(people) - self.shortages(people).total()

    def shortages(self, people: list[Finisher]) -> Counter[str]:
        """Count, for each arm, those of `people` for whom no slot is open. Blank stands for a study that keeps none."""
        keeps_arms = bool(script_of(self.study.current_id).design.arm) and any(one.arm for one in people)
        slots = planned_slots(self.study.version.pk) if self.afresh else open_slots(self.study)
        free = Counter(dict(slots.values_list("arm").annotate(Count("pk")).order_by()))
        return Counter(one.arm for one in people) - free if keeps_arms else +Counter({"": len(people) - free.total()})

    def shortage_warnings(self, people: list[Finisher]) -> Iterator[str]:
        for arm, short in sorted(self.shortages(people).items()):
            where = f'The arm "{arm}"' if arm else "The study"
            yield (
                f"{where} has no place for {short:,} of those who can still come back, so the last to come may be "
                "turned away. Raise people under [assign], and load the study again."
            )

    @property
    def condition(self) -> str:
        """Reads on from "People must"."""
        days = 0 if self.afresh else self.study.after_days
        delay = f" at least {days:g} day{'s' * (days != 1)} before" if days else ""
        return f"have finished {self.earlier}{delay}"

    def due_in_words(self, platform: Platform) -> str:
        people = self.awaited(platform)
        later = [one for one in people if not one.is_due]
        said = f"{len(people) - len(later):,} now"
        span = " to ".join(dict.fromkeys(waves.in_words(one.opens_at) for one in (*later[:1], *later[-1:])))
        return f"{said}, and {len(later):,} more from {span}" if later else said

    def warnings(self, platform: Platform) -> Iterator[str]:
        people = self.awaited(platform)
        yield from self.shortage_warnings(people)
        if platform.is_link:
            yield from self.guessing_warnings(people)
            return
        if elsewhere := sum(not one.state for one in self.people) - len(people):
            who = f"{counted(elsewhere, 'finisher')} of {self.earlier}"
            yield f"{platform.label} does not know {who}. To reach them, launch with a link too."
        if any(not one.is_due for one in people):
            yield "Each sync adds those who have become due. Keep studyapp serve or a worker running, or run sync."
        if self.earlier.recruitments.filter(state=Recruitment.State.OPEN).exists():
            yield f"{self.earlier} is still open. Those who finish it later are let in too: launch again to add places."

    def guessing_warnings(self, people: list[Finisher]) -> Iterator[str]:
        guessable = sum(is_guessable(one.platform, one.platform_id) for one in people)
        if guessable and not waves.is_by_invitation(self.study):
            yield (
                f"{counted(guessable, 'person has', 'people have')} an id that could be guessed. Without invitations, "
                "whoever gives such an id first takes that person's place. So anyone who comes by such an id in "
                "another browser than before sees a placeholder for each earlier answer that this study repeats."
            )

    def require_someone_due(self, platform: Platform) -> None:
        """Refuse to make a listing with an empty allowlist, since a platform may read that as no condition."""
        if not (people := self.awaited(platform)):
            cause = f"{platform.label} has no finisher of {self.earlier} who is still to come back"
            raise Refusal(f"{cause}. Wait for one, or use a link for people who came another way.")
        if not people[0].is_due:
            when = waves.in_words(people[0].opens_at)
            raise Refusal(f"Nobody is due for {self.study} yet. Launch it from {when}, when the first person is.")
        if not self.places(platform):
            raise Refusal(" ".join(self.shortage_warnings(people)))

    @property
    def group_name(self) -> str:
        """Name the platform's list of who is due. It is the same at each try, and differs on another server."""
        digest = hashlib.sha256(f"{self.study.slug} {self.study.created_at.isoformat()}".encode()).hexdigest()
        return f"Due for {self.study.slug} ({digest[:12]})"


def check(study: Study, platform: Platform, actor: str = "") -> None:
    """Refuse to launch a follow-up that no longer fits its earlier waves. No `actor` means a command."""
    study = Study.objects.get(pk=study.pk)
    if not (before := waves.earlier_waves(study)):
        return
    require_ownership(study, actor)
    if not (platform.is_link or platform.has_allowlists):
        raise Refusal(
            f"A follow-up cannot be launched on {platform.label}, where studyapp cannot show it only to those who are "
            "due. Launch it with a link, and send each person their invitation."
        )
    script = replace(script_of(study.current_id), design=design_of(study.version))
    if found := wave_checks.problems(script, before):
        raise Refusal("\n".join([f"{study} no longer fits {before[0]}. Edit it, and load it again.", *map(str, found)]))
    if clash := set(excluded_studies(study, ())) & {wave.pk for wave in before}:
        names = listed(wave.slug for wave in before if wave.pk in clash)
        raise Refusal(f"{study} shares its items with {names}, whose people it turns away. Give it other items.")
    finishers = waves.finishers(before[0].pk)
    if before[0].recruitments.exclude(erased_at=None).exists() and not finishers.exclude(participant=None).exists():
        raise Refusal(f"The ids of {before[0]} were erased, so nobody can be recognised. Follow another study.")


def require_ownership(study: Study, actor: str) -> None:
    if actor and study.follows_id:
        wave_checks.require_ownership(waves.earlier_waves(study), User.objects.get(username=actor))

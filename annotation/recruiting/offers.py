"""What a launch on a platform would ask for: in which copy of the study, how many places, and on what terms.

Added places go into a new listing if the pay, time limit, eligibility or content warning has changed, or if the
platform cannot enlarge the old one.
"""

import hashlib
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.engine.planning.plan import MAX_SLOTS
from annotation.engine.platforms import ENDINGS, PLATFORMS, Platform
from annotation.engine.spec.schema import Design
from annotation.models import Approval, Assignment, Recruitment, Study, Submission
from annotation.money import budgets
from annotation.money.cost_estimates import open_slots, quote
from annotation.money.ledger import listings_of
from annotation.recruiting import connections
from annotation.recruiting.follow_ups import Cohort
from annotation.recruiting.platforms.addresses import is_loopback, marketplace_url
from annotation.recruiting.platforms.interface import Estimate, Offer, PlatformClient, Sent
from annotation.recruiting.recruitments import UNSURE, entry_url, public_address
from annotation.studies.blocking import check_slugs, excluded_studies
from annotation.studies.places import later_slots, planned_slots
from annotation.studies.stages import require_not_stopped
from annotation.studies.version_cache import design_of, require_not_archived, require_plan
from studytext.wording import counted

State, Status, Venue = Recruitment.State, Submission.Status, Recruitment.Venue
LISTED = (State.SCHEDULED, State.OPEN, State.PAUSED, State.ENDED)
PENDING = (State.LAUNCHING, State.UNKNOWN, State.FAILED, State.DRAFT)


@dataclass
class LaunchRequest:
    """A launch, as it was asked for. `places` is the total wanted there, which makes a repeat harmless."""

    asked_of: Study
    platform: Platform
    places: int | None
    live: bool
    local_address: str = ""

    @cached_property
    def venue(self) -> str:
        if marketplace_url():
            return Venue.MARKETPLACE
        return Venue.SANDBOX if self.platform.trial == "sandbox" and not self.live else Venue.LIVE

    @cached_property
    def client(self) -> PlatformClient:
        return connections.connect(self.platform.name, sandbox=self.venue == Venue.SANDBOX)

    @property
    def publishes(self) -> bool:
        return self.live or self.platform.trial == "sandbox"

    @property
    def spends(self) -> bool:
        return self.live and self.venue == Venue.LIVE

    @cached_property
    def source(self) -> Study:
        """The study that has the design."""
        return self.study or self.asked_of.rehearsal_of or self.asked_of

    @cached_property
    def design(self) -> Design:
        return design_of(self.source.version)

    @cached_property
    def study(self) -> Study | None:
        """The study that people will enter. None if that is a rehearsal copy which is yet to be made."""
        if self.venue == Venue.LIVE:
            return self.asked_of
        original = self.asked_of.rehearsal_of or self.asked_of
        copies = self._copies_of(original)
        current = copies.filter(
            current__design_hash=original.version.design_hash, current__design=original.version.design
        )
        current = current.filter(follows=self.earlier_copy)
        return copies.filter(pk=self.asked_of.pk).first() or current.order_by("pk").last()

    @cached_property
    def earlier_copy(self) -> Study | None:
        """What a follow-up's rehearsal copy follows: the earlier study's latest copy that was launched here."""
        if not (earlier := (self.asked_of.rehearsal_of or self.asked_of).follows):
            return None
        if copy := self._copies_of(earlier).order_by("pk").last():
            return copy
        raise Refusal(f"A rehearsal admits only rehearsed people. Launch {earlier} here first, and take part in it.")

    def _copies_of(self, original: Study) -> QuerySet[Study]:
        copies = original.rehearsals.filter(archived_at=None)
        return copies.filter(recruitments__recruiter=self.platform.name, recruitments__venue=self.venue)

    @property
    def cohort(self) -> Cohort | None:
        """For a follow-up, who can come back."""
        if self.study:
            return Cohort.of(self.study) if self.study.follows_id else None
        return Cohort(self.source, self.earlier_copy, afresh=True) if self.earlier_copy else None

    def recruitments(self, states: tuple[str, ...]) -> list[Recruitment]:
        """The recruitments on this route that are in these states, as first read. `refresh` reads them again."""
        return [found for found in self._on_route if found.state in states]

    def refresh(self) -> None:
        vars(self).pop("_on_route", None)

    @cached_property
    def _on_route(self) -> list[Recruitment]:
        here = {"recruiter": self.platform.name, "venue": self.venue}
        return list(self.study.recruitments.filter(**here).order_by("pk")) if self.study else []

    def count(self) -> tuple[int, int]:
        """How many places the platform has, and how many it would be given."""
        listed = sum(recruitment.places or 0 for recruitment in self.recruitments(LISTED))
        free = self._unpromised()
        wanted = min(free, self.fillable()) if self.places is None else max(0, self.places - listed)
        if wanted > (most := free + self._later()) or not (min(wanted, free) or listed):
            left = counted(most if wanted > most else free, "open place")
            have = f"{self.source.slug} has {left} that no listing has promised"
            fewer = f"Ask for {listed + most:,} at most, or raise" if listed + free else "Raise"
            raise Refusal(f"{have}. {fewer} people under [assign] and load the study again.")
        return listed, min(wanted, free)

    def later(self) -> int:
        """How many more of the places that were asked for would be bought only if a look calls for them."""
        most = self._later()
        return most if self.places is None or not most else min(most, max(0, self.places - sum(self.count())))

    def is_approved(self) -> bool:
        """Whether a launch on these terms has already agreed to all the places that were asked for."""
        approved = Approval.objects.filter(study=self.study and self.study.pk, recruiter=self.platform.name)
        return approved.filter(terms=self.approved_terms, places__gte=sum(self.count()) + self.later()).exists()

    @property
    def approved_terms(self) -> str:
        """All that decides what one more place can cost."""
        most = quote(self.source, afresh=True).each[1]
        return f"{terms_hash(self._terms(1))} {most:.2f} {self.design.pay.model_dump_json()}"

    def fillable(self) -> int:
        """How many more places there are people for. Only a follow-up has a limit."""
        if not (cohort := self.cohort):
            return MAX_SLOTS
        return max(0, cohort.places(self.platform) - sum(map(unfilled, self.recruitments(LISTED))))

    def extendable(self, added: int) -> Recruitment | None:
        """The listing that takes more places. Without one, they go into a new listing."""
        if self.recruitments(UNSURE):
            return None
        for found in reversed(self.recruitments(LISTED)):
            size = found.places or 0
            is_same = (found.terms_hash, found.reward) == (terms_hash(self._terms(added)), self.design.pay.base)
            if is_same and self.client.can_extend(size, size + added):
                return found
        return None

    def screen_outs(self, added: int) -> int:
        """How many screen-outs the listing that gets these places would pay in all. By default, one for each place."""
        chosen = self.design.recruit.screen_outs
        if found := self.extendable(added):
            wanted = (found.places or 0) + added if chosen is None else chosen
            return found.screen_outs and max(found.screen_outs, wanted)
        is_paid = self.platform.pays_screen_outs and self.design.pay.screen_out
        return (added if chosen is None else chosen) if is_paid else 0

    def screen_out_cost(self, added: int) -> Decimal:
        """The most that the screen-outs which come with these places can cost."""
        if found := self.extendable(added):
            return budgets.screen_out_cost_on(found, self.screen_outs(added) - found.screen_outs)
        return budgets.screen_out_cost(self.design, self.design.pay.screen_out, self.screen_outs(added))

    def eligibility(self, estimate: Estimate) -> str:
        """Whom a new listing would admit. It reads on from "People must"."""
        return ", and ".join(filter(None, [cohort.condition if (cohort := self.cohort) else "", estimate.eligibility]))

    def check(self) -> None:
        require_not_archived(self.asked_of)
        require_plan(self.source)
        if self.study:
            require_not_stopped(self.study)
        check_slugs(self.design.recruit.exclude_studies)
        if self.asked_of.is_rehearsal and self.venue == Venue.LIVE:
            raise Refusal(f"{self.asked_of.slug} is a rehearsal. Launch {self.asked_of.rehearsal_of} itself.")
        if not self.design.pay.base:
            raise Refusal("A platform needs a reward. Set base under [pay] in study.toml, and load the study again.")
        if (cohort := self.cohort) and not self.recruitments((*LISTED, *UNSURE)):
            cohort.require_someone_due(self.platform)
        if self.spends and is_loopback(self.address) and not is_loopback(self.client.endpoint):
            raise Refusal(
                f"Participants cannot open {self.address}, which is on this computer. "
                "Serve studyapp at a public https address, and set STUDYAPP_PUBLIC_URL to it."
            )

    def check_budget(self, added: int) -> None:
        """Refuse a launch that the budget cannot cover. One that is in doubt is in the budget already."""
        if self.study and self.publishes:
            cost = self.design.pay.base * added + self.screen_out_cost(added)
            for found in self.recruitments(UNSURE):
                cost -= (found.reward or 0) * (found.places or 0) + budgets.screen_out_cost_on(found, found.screen_outs)
            budgets.require(self.study, max(cost, Decimal(0)))

    @property
    def address(self) -> str:
        return public_address(self.local_address)

    def offer(self, places: int) -> Offer:
        """Build the offer for added places, a new listing, or the draft that an earlier launch left."""
        offer = replace(self._terms(places), screen_outs=self.screen_outs(places), blocked=self._blocked())
        if self.extendable(places):
            return offer
        listed, pending = self.recruitments(LISTED), self.recruitments(PENDING)
        previous = Sent(listed[-1].remote_id, listed[-1].sent) if listed and listed[-1].sent else None
        offer = replace(offer, previous=previous, listed=sum(found.places or 0 for found in listed))
        if not pending:
            return offer
        row = pending[0]
        draft, url = Sent(row.remote_id, row.sent) if row.remote_id else None, entry_url(row, self.local_address)
        return replace(offer, token=row.token, url=url, codes=row.codes, draft=draft, group=row.group_id)

    def _terms(self, places: int) -> Offer:
        """As much of an offer as the study file decides."""
        design, recruit, pay = self.design, self.design.recruit, self.design.pay
        return Offer(
            token="",
            slug=self.source.slug,
            title=design.title,
            description=design.description or f"{design.title}\n\nA research study of about {design.minutes:g} min.",
            url="",
            places=places,
            minutes=design.minutes,
            limit_minutes=design.hold_minutes,
            reward=pay.base,
            currency=pay.currency,
            codes=dict.fromkeys(ENDINGS, ""),
            screen_out=pay.screen_out,
            eligibility=recruit.eligibility,
            content_warning=recruit.content_warning or "",
            content_warning_details=recruit.content_warning_details or "",
            is_follow_up=bool(self.source.follows_id),
            devices=recruit.devices,
            keywords=recruit.keywords,
            days=recruit.days,
        )

    def _blocked(self) -> tuple[str, ...]:
        """The listings of excluded studies, and this study's own earlier ones."""
        if not self.study:
            return ()
        studies = [self.study.pk, *excluded_studies(self.study, self.design.recruit.exclude_studies)]
        earlier = Recruitment.objects.filter(study__in=studies, recruiter=self.platform.name, venue=self.venue)
        used = earlier.filter(Q(state__in=LISTED) | Q(state=State.CLOSED, assignments__isnull=False))
        return tuple(used.exclude(remote_id="").order_by("pk").values_list("remote_id", flat=True).distinct())

    def _later(self) -> int:
        if not self.design.analysis.looks:
            return 0
        first = planned_slots(self.source.version.pk).filter(replicate__gt=self.design.stages[0])
        return (later_slots(self.study.version.pk) if self.study else first).count()

    def _unpromised(self) -> int:
        if not self.study:
            return planned_slots(self.source.version.pk).count() - self._later()
        own = [found.pk for found in self.recruitments(PENDING)]
        others = listings_of(self.study).filter(state__in=Recruitment.PROMISING).exclude(pk__in=own)
        return max(0, open_slots(self.study).count() - sum(map(unfilled, others)))


def unfilled(recruitment: Recruitment) -> int:
    """How many more people its platform will send."""
    rejected = [Status.REJECTED] if PLATFORMS[recruitment.recruiter].rejection_keeps_place else []
    there = recruitment.submissions.filter(status__in=[*budgets.TAKING_A_PLACE, *rejected]).count()
    unheard = Q(submission=None) | Q(submission__status=Status.WORKING)
    working = Q(state=Assignment.State.ACTIVE, expires_at__gt=timezone.now())
    finished = Q(state__in=[Assignment.State.COMPLETED, Assignment.State.SURPLUS])
    here = recruitment.assignments.filter(unheard, working | finished).count()
    return max(0, (recruitment.places or 0) - there - here)


def terms_hash(offer: Offer) -> str:
    """Hash the terms that a platform freezes. If they change, more places go into a new listing."""
    terms = (f"{offer.reward:.2f}", offer.currency, f"{offer.screen_out:.2f}", offer.limit_minutes, offer.eligibility)
    later = (offer.eligibility.targeting, offer.content_warning, offer.content_warning_details)
    # These count only when they are set, so that a listing launched before they existed keeps its hash.
    used = later if offer.eligibility.targeting.phrases or any(later[1:]) else ()
    return hashlib.sha256(repr((*terms, offer.devices, *used)).encode()).hexdigest()[:16]

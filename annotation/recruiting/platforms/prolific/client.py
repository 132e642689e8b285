"""Calls Prolific. No write has an idempotency key, and paying a batch of bonuses twice pays it twice."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

from annotation.engine.spec.recruit_settings import Eligibility
from annotation.recruiting.platforms.addresses import origin
from annotation.recruiting.platforms.interface import (
    Bonus,
    Busy,
    Estimate,
    Gone,
    Listing,
    NoPaidScreenOuts,
    Offer,
    Phase,
    PlatformClient,
    Refused,
    Submitted,
    Uncertain,
    patiently,
)
from annotation.recruiting.platforms.prolific import groups, replies
from annotation.recruiting.platforms.prolific.api import Api, NotFound, parsed
from annotation.recruiting.platforms.prolific.drafts import Merged, merge
from annotation.recruiting.platforms.prolific.filters import Catalogue, Filter, prescreeners
from annotation.recruiting.platforms.prolific.platform import Prolific
from annotation.recruiting.platforms.prolific.studies import check_pay, in_cents, study_for, unusable_change
from annotation.recruiting.platforms.prolific.variables import PROJECT, WORKSPACE
from studytext.wording import listed

MOST_EXPORTED_FILTERS = 15
# Prolific does not document how it refuses that action to a workspace that lacks it.
ABOUT_SCREEN_OUTS = re.compile(r"screen.?out|completion.?code", re.IGNORECASE)
# What a new listing takes over from the one before it, where that was changed on Prolific.
CARRIED = ("name", "description", "device_compatibility", "filters", "content_warnings", "content_warning_details")
CARRIED_AS_THEY_ARE = ("peripheral_requirements", "study_labels")
START_AGAIN = "or delete the draft on Prolific to start again from study.toml"


class ProlificClient(PlatformClient):
    bonuses_at_once = 200

    def __init__(self, sandbox: bool) -> None:
        self.api = Api()
        self.endpoint = origin(self.api.url)
        self._last_read: dict[str, dict[str, Any]] = {}

    def estimate(self, offer: Offer) -> Estimate:
        check_pay(offer)
        balance, (study, kept) = self._balance(offer.currency), self._as_it_would_be(offer)
        asked = {"reward": in_cents(offer.reward), "total_available_places": offer.places}
        total = replies.as_amount(self._post("/study-cost-calculator/", asked)["total_cost"])
        filters, words, warnings = study["filters"], offer.eligibility.words, []
        filters = [found for found in filters if not (offer.is_follow_up and groups.allowlists([found]))]
        base = offer.reward * offer.places
        audience = self._audience(filters) if filters and not offer.is_follow_up else None
        if audience is not None and audience < offer.places:
            warnings.append(f"Prolific has {audience or 'fewer than 25'} eligible people, so the study may not fill.")
        if kept or offer.eligibility.targeting.phrases:
            words = self._catalogue.words(filters, offer.eligibility)
        return Estimate(words, total - base, total / base - 1, balance, audience, tuple(warnings), kept)

    def terms(self, offer: Offer) -> dict[str, Any]:
        filters = self._catalogue.filters_for(offer.eligibility, offer.blocked)
        if offer.is_follow_up and groups.allowlists(filters):
            what = "a follow-up has an allowlist of its own, and a second one could let other people in"
            raise Refused(f"study.toml, recruit: {what}. Remove groups, allowlist, or the filter set that has one.")
        return study_for(offer, [*filters, groups.only(offer.group)] if offer.group else filters)

    def eligibility(self, listing: str, asked: Eligibility) -> str:
        return self._catalogue.words(self._filters_of(listing), asked)

    def create(self, offer: Offer) -> Listing:
        study = self._new_study(offer)[0] | {"project": self._project}
        body = {name: value for name, value in study.items() if value or name == "filters"}
        tried = False

        def attempt() -> Listing:
            nonlocal tried
            if tried and (found := self.find(offer.token)):
                return found
            tried = True
            return replies.as_listing(parsed(self.api.once("POST", "/studies/", body)))

        with _noticing_no_screen_outs(offer):
            return patiently(attempt)

    def find(self, token: str) -> Listing | None:
        studies = self.api.results("/studies/")
        ours = [replies.as_listing(study) for study in studies if token in str(study.get("internal_name"))]
        return min(ours, key=lambda listing: listing.phase == "draft", default=None)

    def read(self, listing: str) -> Listing:
        return replies.as_listing(self._study(listing))

    def revise(self, listing: str, offer: Offer) -> None:
        if changes := self._revised(self._study(listing), offer).changes:
            with _noticing_no_screen_outs(offer):
                self.api.call("PATCH", f"/studies/{listing}/", changes)

    def delete(self, listing: str) -> None:
        with suppress(NotFound):
            self.api.call("DELETE", f"/studies/{listing}/")

    def publish(self, listing: str) -> None:
        self._transition(listing, {"draft": "PUBLISH"})

    def group_named(self, name: str) -> str:
        return groups.find_or_make(self.api, self._in_workspace, name)

    def allow(self, group: str, people: Collection[str]) -> int:
        return groups.set_members(self.api, group, people)

    def pause(self, listing: str) -> None:
        self._transition(listing, {"open": "PAUSE", "scheduled": "CANCEL_PUBLISH"})

    def resume(self, listing: str, days: int) -> None:
        self._transition(listing, {"paused": "START"})

    def close(self, listing: str) -> None:
        self._transition(listing, {"open": "STOP", "paused": "STOP", "scheduled": "CANCEL_PUBLISH"})

    def extend(self, listing: str, total: int, days: int, screen_outs: int = 0) -> None:
        study, changes = self._study(listing), dict[str, Any]()
        if study["total_available_places"] < total:
            changes["total_available_places"] = total
        if (action := replies.screen_out_action(study)) and action["slots"] < screen_outs:
            action["slots"] = screen_outs
            changes["completion_codes"] = study["completion_codes"]
        if changes:
            self.api.call("PATCH", f"/studies/{listing}/", changes)

    def submissions(self, listing: str) -> list[Submitted]:
        rows = self.api.results("/submissions/", study=listing, page=1, page_size=100, ordering="started_at")
        return [replies.as_submitted(row) for row in rows]

    def approve(self, submission: str) -> None:
        self.api.call("POST", f"/submissions/{submission}/transition/", {"action": "APPROVE"})

    def reject(self, submission: str, reason: str, category: str) -> None:
        if len(reason) < (least := Prolific.shortest_rejection):
            raise Refused(f"Prolific needs a reason of {least} characters or more, not {len(reason)}.")
        body = {"action": "REJECT", "message": reason, "rejection_category": category}
        self.api.call("POST", f"/submissions/{submission}/transition/", body)

    def request_return(self, submission: str, reason: str) -> None:
        self.api.call("POST", f"/submissions/{submission}/request-return/", {"request_return_reasons": [reason]})

    def bonuses(self, submission: str) -> list[Decimal]:
        paid = self.api.get(f"/submissions/{submission}/").get("bonus_payments") or []
        return [replies.as_amount(cents) for cents in (paid if isinstance(paid, list) else [paid])]

    def prepare(self, listing: str, bonuses: Sequence[Bonus]) -> Callable[[], None]:
        # Unlike every other amount in this API, these are whole units and not cents.
        rows = "\n".join(f"{bonus.worker},{bonus.amount:.2f}" for bonus in bonuses)
        batch = self._post("/submissions/bonus-payments/", {"study_id": listing, "csv_bonuses": rows})
        ours, theirs = sum(bonus.amount for bonus in bonuses), replies.as_amount(batch.get("amount") or 0)
        if ours != theirs or not batch.get("id"):
            raise Refused(f"Prolific read bonuses of {ours:.2f} as {theirs:.2f}, so they were not paid.")

        def pay() -> None:
            try:
                self.api.once("POST", f"/bulk-bonus-payments/{batch['id']}/pay/")
            except Busy:  # Prolific does not promise that a request which it limits has had no effect.
                raise Uncertain("Prolific answered with HTTP 429.") from None

        return pay

    def demographics(self, listing: str, with_screeners: bool = True) -> dict[str, dict[str, str]]:
        # Prolific allows a study two different selections of filters, so this one must never vary.
        filters = prescreeners(self._filters_of(listing))[:MOST_EXPORTED_FILTERS] if with_screeners else []
        reply = self.api.call("POST", f"/studies/{listing}/demographic-export/", {"filters": filters})
        return replies.as_demographics(reply.content)

    def _post(self, path: str, body: Any) -> dict[str, Any]:
        return parsed(self.api.call("POST", path, body))

    def _study(self, listing: str) -> dict[str, Any]:
        try:
            self._last_read[listing] = self.api.get(f"/studies/{listing}/")
        except NotFound:
            remedy = "Check that PROLIFIC_API_TOKEN is of the account that launched it, or close this listing."
            raise Gone(f"Prolific has no study {listing}. {remedy}") from None
        return self._last_read[listing]

    def _filters_of(self, listing: str) -> list[Filter]:
        """Read a study's filters. Those of a published study never change, so an earlier read will do."""
        return self._catalogue.filters_of(self._last_read.get(listing) or self._study(listing))

    def _transition(self, listing: str, actions: Mapping[Phase, str]) -> None:
        def attempt() -> None:
            if action := actions.get(self.read(listing).phase):
                self.api.once("POST", f"/studies/{listing}/transition/", {"action": action})

        patiently(attempt)

    def _as_it_would_be(self, offer: Offer) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The study that this offer would publish, and which of its parts were changed on Prolific."""
        with suppress(Gone):
            if offer.draft and replies.as_listing(there := self._study(offer.draft.listing)).phase == "draft":
                merged = self._revised(there, offer)
                return merged.study, merged.kept
        return self._new_study(offer)

    def _new_study(self, offer: Offer) -> tuple[dict[str, Any], tuple[str, ...]]:
        wanted = self.terms(offer)
        if not offer.previous:
            return wanted, ()
        there = self._study(offer.previous.listing)
        sides = (offer.previous.terms, wanted, there | {"filters": self._catalogue.filters_of(there)})
        sent, ours, theirs = ({name: side.get(name) for name in CARRIED} for side in sides)
        merged = merge(sent, ours, theirs, self._catalogue.plain, ours_wins=True)
        carried = {name: merged.study[name] for name in CARRIED}
        carried |= {name: there.get(name) for name in CARRIED_AS_THEY_ARE}
        if offer.group:  # Whatever became of the allowlist in the listing before.
            others = (found for found in carried["filters"] if not groups.allowlists([found]))
            carried["filters"] = [*others, groups.only(offer.group)]
        return wanted | carried, merged.kept

    def _revised(self, there: dict[str, Any], offer: Offer) -> Merged:
        """Merge the offer into the draft. Refuse if anything would be lost."""
        sent, wanted = offer.draft.terms if offer.draft else {}, self.terms(offer)
        merged = merge(sent, wanted, there | {"filters": self._catalogue.filters_of(there)}, self._catalogue.plain)
        if fault := unusable_change(merged.study, wanted, offer):
            what, remedy = fault
            raise Refused(f"The draft was changed on Prolific, and {what}. {remedy}, {START_AGAIN}.")
        conflicts = ["filters"] if there.get("filter_set_id") and "filters" in merged.changes else merged.conflicts
        if conflicts:
            what = f"The draft's {listed(conflicts)} changed both on Prolific and in study.toml"
            raise Refused(f"{what}, and studyapp overwrites neither. Undo one of the changes, {START_AGAIN}.")
        return merged

    def _audience(self, filters: list[Filter]) -> int | None:
        with suppress(Refused, Uncertain):
            return self._post("/eligibility-count/", {"filters": filters, **self._in_workspace}).get("count")
        return None

    def _balance(self, currency: str) -> Decimal | None:
        if not self._workspace:
            return None
        balance = self.api.get(f"/workspaces/{self._workspace}/balance/")
        if (theirs := balance.get("currency_code", currency)) != currency:
            remedy = f'Set currency = "{theirs}" under [pay], check the amounts, and load the study again.'
            raise Refused(f"The study pays in {currency}, and this Prolific workspace in {theirs}. {remedy}")
        return replies.as_amount(balance["available_balance"])

    @property
    def _in_workspace(self) -> dict[str, str]:
        return {"workspace_id": self._workspace} if self._workspace else {}

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.api, lambda: self._in_workspace)

    @cached_property
    def _workspace(self) -> str:
        return WORKSPACE.read() or self._only("/workspaces/", WORKSPACE.name, "workspaces")

    @cached_property
    def _project(self) -> str:
        path = f"/workspaces/{self._workspace}/projects/"
        return PROJECT.read() or (self._workspace and self._only(path, PROJECT.name, "projects"))

    def _only(self, path: str, variable: str, noun: str) -> str:
        try:
            found = list(self.api.results(path))
        except NotFound:
            return ""
        if len(found) > 1:
            listed = ", ".join(f"{each['id']} ({each.get('title', 'no title')})" for each in found)
            raise Refused(f"This Prolific account has several {noun}. Set {variable} to one of these ids: {listed}.")
        return str(found[0]["id"]) if found else ""


@contextmanager
def _noticing_no_screen_outs(offer: Offer) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if offer.screen_outs and ABOUT_SCREEN_OUTS.search(str(refusal)):
            raise NoPaidScreenOuts(str(refusal)) from None
        raise

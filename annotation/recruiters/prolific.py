"""Prolific. No write has an idempotency key, and paying a batch of bonuses twice pays it twice."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from html import escape
from typing import Any

from analysis.wording import fold, money
from annotation.design.problems import DesignError
from annotation.design.recruiting import CENT, LOWEST_HOURLY
from annotation.design.tables import read_table
from annotation.recruiters.addresses import origin, setting
from annotation.recruiters.interface import (
    Bonus,
    Busy,
    Estimate,
    Listing,
    Offer,
    Phase,
    Recruiter,
    Refused,
    Status,
    Submitted,
    Uncertain,
    patiently,
)
from annotation.recruiters.prolific_api import Api, NotFound, parsed
from annotation.recruiters.prolific_filters import Filter, filters_for

PLACEHOLDERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
LEAST_SCREEN_OUT = {"USD": Decimal("0.14"), "GBP": Decimal("0.10")}
SHORTEST_REJECTION = 100
PHASES: dict[str, Phase] = {
    "UNPUBLISHED": "draft",
    "PAUSED": "paused",
    "AWAITING REVIEW": "ended",
    "COMPLETED": "ended",
}
STATUSES: dict[str, Status] = {
    "AWAITING REVIEW": "submitted",
    "APPROVED": "approved",
    "SCREENED OUT": "screened_out",
    "REJECTED": "rejected",
    "RETURNED": "returned",
    "TIMED OUT": "timed_out",
}


class Prolific(Recruiter):
    bonuses_at_once = 200

    def __init__(self) -> None:
        self.api = Api()
        self.endpoint = origin(self.api.url)

    def estimate(self, offer: Offer) -> Estimate:
        _check_pay(offer)
        balance, filters = self._balance(offer.currency), self._filters(offer)
        asked = {"reward": _cents(offer.reward), "total_available_places": offer.places}
        total = _amount(self._post("/study-cost-calculator/", asked)["total_cost"])
        base, audience = offer.reward * offer.places, self._audience(filters) if filters else None
        warnings = [*_underpayment(offer)]
        if audience is not None and audience < offer.places:
            warnings.append(f"Prolific has {audience or 'fewer than 25'} eligible people, so the study may not fill.")
        return Estimate(offer.eligibility, total - base, total / base - 1, balance, audience, tuple(warnings))

    def create(self, offer: Offer) -> Listing:
        body = self._study(offer) | ({"project": self._project} if self._project else {})
        tried = False

        def attempt() -> Listing:
            nonlocal tried
            if tried and (found := self.find(offer.token)):
                return found
            tried = True
            return _listing(parsed(self.api.once("POST", "/studies/", body)))

        return patiently(attempt)

    def find(self, token: str) -> Listing | None:
        ours = [_listing(study) for study in self.api.results("/studies/") if token in str(study.get("internal_name"))]
        return min(ours, key=lambda listing: listing.phase == "draft", default=None)

    def read(self, listing: str) -> Listing:
        return _listing(self.api.get(f"/studies/{listing}/"))

    def revise(self, listing: str, offer: Offer) -> None:
        stored = self.api.get(f"/studies/{listing}/")
        if changes := {name: value for name, value in self._study(offer).items() if stored.get(name) != value}:
            self.api.call("PATCH", f"/studies/{listing}/", changes)

    def publish(self, listing: str) -> None:
        self._transition(listing, "PUBLISH", when=("draft",))

    def pause(self, listing: str) -> None:
        self._transition(listing, "PAUSE", when=("open",))

    def resume(self, listing: str, days: int) -> None:
        study = self.api.get(f"/studies/{listing}/")
        if _listing(study).phase == "paused":
            self._replenish_screen_outs(study)
            self._transition(listing, "START", when=("paused",))

    def close(self, listing: str) -> None:
        self._transition(listing, "STOP", when=("open", "paused"))

    def extend(self, listing: str, total: int, days: int) -> None:
        if (self.read(listing).places or 0) < total:
            self.api.call("PATCH", f"/studies/{listing}/", {"total_available_places": total})

    def submissions(self, listing: str) -> list[Submitted]:
        rows = self.api.results("/submissions/", study=listing, page=1, page_size=100, ordering="started_at")
        return [_submitted(row) for row in rows]

    def approve(self, submission: str) -> None:
        self.api.call("POST", f"/submissions/{submission}/transition/", {"action": "APPROVE"})

    def reject(self, submission: str, reason: str, category: str) -> None:
        if len(reason) < SHORTEST_REJECTION:
            raise Refused(f"Prolific needs a reason of {SHORTEST_REJECTION} characters or more, not {len(reason)}.")
        body = {"action": "REJECT", "message": reason, "rejection_category": category}
        self.api.call("POST", f"/submissions/{submission}/transition/", body)

    def request_return(self, submission: str, reason: str) -> None:
        self.api.call("POST", f"/submissions/{submission}/request-return/", {"request_return_reasons": [reason]})

    def bonuses(self, submission: str) -> list[Decimal]:
        paid = self.api.get(f"/submissions/{submission}/").get("bonus_payments") or []
        return [_amount(cents) for cents in (paid if isinstance(paid, list) else [paid])]

    def prepare(self, listing: str, bonuses: Sequence[Bonus]) -> Callable[[], None]:
        # Unlike every other amount in this API, these are whole units and not cents.
        rows = "\n".join(f"{bonus.worker},{bonus.amount:.2f}" for bonus in bonuses)
        batch = self._post("/submissions/bonus-payments/", {"study_id": listing, "csv_bonuses": rows})
        ours, theirs = sum(bonus.amount for bonus in bonuses), _amount(batch.get("amount") or 0)
        if ours != theirs or not batch.get("id"):
            raise Refused(f"Prolific read bonuses of {ours:.2f} as {theirs:.2f}, so they were not paid.")

        def pay() -> None:
            try:
                self.api.once("POST", f"/bulk-bonus-payments/{batch['id']}/pay/")
            except Busy:  # Prolific does not promise that a request which it limits has had no effect.
                raise Uncertain("Prolific answered with HTTP 429.") from None

        return pay

    def demographics(self, listing: str) -> dict[str, dict[str, str]]:
        content = self.api.call("POST", f"/studies/{listing}/demographic-export/", {"filters": []}).content
        if len(content.strip().splitlines()) < 2:
            return {}
        try:
            table = read_table("demographics.csv", content)
        except DesignError as error:
            raise Refused(f"Prolific's demographic export could not be read: {error}") from None
        rows = [{fold(name).replace(" ", "_"): value for name, value in row.items()} for row in table.rows]
        if "participant_id" not in rows[0]:
            raise Refused('Prolific\'s demographic export has no column "Participant id".')
        return {row["participant_id"].strip(): row for row in rows}

    def _post(self, path: str, body: Any) -> dict[str, Any]:
        return parsed(self.api.call("POST", path, body))

    def _transition(self, listing: str, action: str, when: Sequence[Phase]) -> None:
        def attempt() -> None:
            if self.read(listing).phase in when:
                self.api.once("POST", f"/studies/{listing}/transition/", {"action": action})

        patiently(attempt)

    def _replenish_screen_outs(self, study: dict[str, Any]) -> None:
        """A study pauses itself when its paid screen-outs run out, and cannot start again without more."""
        codes = study.get("completion_codes") or []
        for action in (action for code in codes for action in code.get("actions", ()) if "slots" in action):
            used = sum(found.status == "screened_out" for found in self.submissions(study["id"]))
            if used >= action["slots"]:
                action["slots"] = used + study["total_available_places"]
                self.api.call("PATCH", f"/studies/{study['id']}/", {"completion_codes": codes})

    def _study(self, offer: Offer) -> dict[str, Any]:
        minutes = math.ceil(offer.minutes)
        return {
            "name": offer.title,
            "internal_name": f"{offer.slug} {offer.token}",
            "description": "".join(f"<p>{escape(part, quote=False)}</p>" for part in offer.description.split("\n\n")),
            "external_study_url": f"{offer.url}?{PLACEHOLDERS}",
            "prolific_id_option": "url_parameters",
            "total_available_places": offer.places,
            "estimated_completion_time": minutes,
            "maximum_allowed_time": math.ceil(max(offer.limit_minutes, 2 + 2 * minutes + 2 * math.sqrt(minutes))),
            "reward": _cents(offer.reward),
            "device_compatibility": list(offer.devices or ("desktop", "tablet", "mobile")),
            "completion_codes": _completion_codes(offer),
            "filters": self._filters(offer),
        }

    def _filters(self, offer: Offer) -> list[Filter]:
        offered = self.api.results("/filters/", **self._in_workspace) if offer.eligibility.words else ()
        blocked = [{"filter_id": "previous_studies_blocklist", "selected_values": list(offer.blocked)}]
        return filters_for(offer.eligibility, offered) + (blocked if offer.blocked else [])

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
        return _amount(balance["available_balance"])

    @property
    def _in_workspace(self) -> dict[str, str]:
        return {"workspace_id": self._workspace} if self._workspace else {}

    @cached_property
    def _workspace(self) -> str:
        return setting("PROLIFIC_WORKSPACE") or self._only("/workspaces/", "PROLIFIC_WORKSPACE", "workspaces")

    @cached_property
    def _project(self) -> str:
        path = f"/workspaces/{self._workspace}/projects/"
        return setting("PROLIFIC_PROJECT") or (self._workspace and self._only(path, "PROLIFIC_PROJECT", "projects"))

    def _only(self, path: str, variable: str, noun: str) -> str:
        try:
            found = list(self.api.results(path))
        except NotFound:
            return ""
        if len(found) > 1:
            listed = ", ".join(f"{each['id']} ({each.get('title', 'no title')})" for each in found)
            raise Refused(f"This Prolific account has several {noun}. Set {variable} to one of these ids: {listed}.")
        return str(found[0]["id"]) if found else ""


def _check_pay(offer: Offer) -> None:
    least = LEAST_SCREEN_OUT.get(offer.currency, CENT)
    if offer.screen_out and not least <= offer.screen_out < offer.reward:
        limits = f"at least {money(least, offer.currency)}, and less than base"
        raise Refused(f"study.toml, pay, screen_out: on Prolific it must be {limits}. Change it, and load again.")


def _underpayment(offer: Offer) -> list[str]:
    least = LOWEST_HOURLY.get(offer.currency, Decimal(0))
    if offer.reward * 60 / math.ceil(offer.minutes) >= least:
        return []
    return [f"Base pay is under Prolific's minimum of {money(least, offer.currency)} an hour. Bonuses do not count."]


def _completion_codes(offer: Offer) -> list[dict[str, Any]]:
    def ask_back(reason: str) -> dict[str, Any]:
        return {"action": "REQUEST_RETURN", "return_reason": reason}

    fixed = {"action": "FIXED_SCREEN_OUT_PAYMENT", "fixed_screen_out_reward": _cents(offer.screen_out)}
    screened = ("SCREENED_OUT", ask_back("The study is not a match for you."))
    endings = {
        "completed": ("COMPLETED", {"action": "MANUALLY_REVIEW"}),
        "declined": ("NO_CONSENT", ask_back("You did not consent to take part.")),
        "screened_out": ("FIXED_SCREENOUT", fixed | {"slots": offer.places}) if offer.screen_out else screened,
        "turned_away": ("OTHER", ask_back("The study had no place for you.")),
    }
    return [{"code": offer.codes[name], "code_type": kind, "actions": [does]} for name, (kind, does) in endings.items()]


def _listing(study: dict[str, Any]) -> Listing:
    if not study.get("id") or not study.get("status"):
        raise Uncertain("Prolific's reply names no study.")
    phase, reward = PHASES.get(_spelt(study["status"]), "open"), study.get("reward")
    return Listing(str(study["id"]), phase, study.get("total_available_places"), _amount(reward) if reward else None)


def _submitted(row: dict[str, Any]) -> Submitted:
    """Takes only what is needed: a row also holds the person's IP address and date of birth."""
    status, code = STATUSES.get(_spelt(row["status"]), "working"), (row.get("study_code") or "").strip()
    return Submitted(row["id"], row["participant_id"], status, code, bool(row.get("return_requested")))


def _spelt(status: str) -> str:
    return status.replace("_", " ").replace("-", " ")


def _cents(amount: Decimal) -> int:
    return int(amount * 100)


def _amount(cents: float) -> Decimal:
    return (Decimal(str(cents)) / 100).quantize(CENT)

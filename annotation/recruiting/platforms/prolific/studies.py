"""Builds the study that an offer becomes on Prolific, and checks that it could run there."""

import math
from decimal import ROUND_UP, Decimal
from html import escape
from typing import Any

from annotation.engine.spec.recruit_settings import CENT
from annotation.recruiting.platforms.interface import Offer, Refused
from annotation.recruiting.platforms.prolific import groups
from annotation.recruiting.platforms.prolific.drafts import DEVICES
from annotation.recruiting.platforms.prolific.filters import Filter
from annotation.recruiting.platforms.prolific.platform import Prolific
from annotation.recruiting.platforms.prolific.replies import SCREEN_OUT, as_amount, paid_screen_outs
from studytext.wording import counted, listed, money

PLACEHOLDERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
LEAST_SCREEN_OUT = {"USD": Decimal("0.14"), "GBP": Decimal("0.10")}


def study_for(offer: Offer, filters: list[Filter]) -> dict[str, Any]:
    least_time = 2 + 2 * offer.minutes + 2 * math.sqrt(offer.minutes)
    return {
        "name": offer.title,
        "internal_name": f"{offer.slug} {offer.token}",
        "description": "".join(f"<p>{escape(part, quote=False)}</p>" for part in offer.description.split("\n\n")),
        "external_study_url": f"{offer.url}?{PLACEHOLDERS}",
        "prolific_id_option": "url_parameters",
        "total_available_places": offer.places,
        "estimated_completion_time": offer.minutes if offer.minutes % 1 else int(offer.minutes),
        "maximum_allowed_time": math.ceil(max(offer.limit_minutes, least_time)),
        "reward": in_cents(offer.reward),
        "device_compatibility": list(offer.devices or DEVICES),
        "content_warnings": [offer.content_warning] if offer.content_warning else [],
        "content_warning_details": offer.content_warning_details,
        "completion_codes": _completion_codes(offer),
        "filters": filters,
    }


def check_pay(offer: Offer) -> None:
    hourly, currency = Prolific.lowest_hourly.get(offer.currency, Decimal(0)), offer.currency
    if offer.reward < (needed := (hourly * Decimal(str(offer.minutes)) / 60).quantize(CENT, ROUND_UP)):
        what = f"{money(offer.reward, currency)} for {offer.minutes:g} minutes is under Prolific's minimum"
        remedy = f'Set base = "{needed}" or more, or lower minutes if the study is shorter, and load again.'
        rate = f"{money(hourly, currency)} an hour, and bonuses do not count"
        raise Refused(f"study.toml, pay, base: {what} of {rate}. {remedy}")
    least = LEAST_SCREEN_OUT.get(currency, CENT)
    if offer.screen_outs and not least <= offer.screen_out < offer.reward:
        limits = f"at least {money(least, currency)}, and less than base"
        raise Refused(f"study.toml, pay, screen_out: on Prolific it must be {limits}. Change it, and load again.")


def unusable_change(study: dict[str, Any], wanted: dict[str, Any], offer: Offer) -> tuple[str, str] | None:
    """A change that the study could not run with, or that would spend what was not confirmed, and its remedy."""
    if (places := int(study["total_available_places"] or 0)) != offer.places:
        return f"now has {counted(places, 'place')}", f"Ask for {offer.listed + places:,} in all"
    if (reward := as_amount(study["reward"] or 0)) != offer.reward:
        return f"now pays {money(reward, offer.currency)}", f'Set base = "{reward}" under [pay] and load again'
    is_ours = str(study["external_study_url"]).startswith(wanted["external_study_url"])
    if not is_ours or study["prolific_id_option"] != wanted["prolific_id_option"]:
        return "would not send people here with their ids", f"Set its address back to {wanted['external_study_url']}"
    if missing := sorted(set(offer.codes.values()) - {entry["code"] for entry in study["completion_codes"]}):
        return f"lacks the completion code {listed(missing)}, which the study gives out", "Put that back"
    allowed = [found.get("selected_values") for found in groups.allowlists(study["filters"])]
    if offer.group and allowed != [[offer.group]]:
        return "is no longer only for those who are due", "Make their participant group its only allowlist again"
    paid, slots = paid_screen_outs(study)
    if (paid, slots) != paid_screen_outs(wanted):
        remedy = f"Set screen_outs = {slots} under [recruit]" + f' and screen_out = "{paid}" under [pay]' * bool(slots)
        each = f" of {money(paid, offer.currency)}" * bool(slots)
        return f"now pays for {counted(slots, 'screen-out')}{each}", f"{remedy} and load again"
    return None


def _completion_codes(offer: Offer) -> list[dict[str, Any]]:
    def ask_back(reason: str) -> dict[str, Any]:
        return {"action": "REQUEST_RETURN", "return_reason": reason}

    fixed = {"action": SCREEN_OUT, "fixed_screen_out_reward": in_cents(offer.screen_out), "slots": offer.screen_outs}
    bonus = f" Once you return it, you will be paid {money(offer.screen_out, offer.currency)} as a bonus."
    screened = ("SCREENED_OUT", ask_back("The study is not a match for you." + bonus * bool(offer.screen_out)))
    endings = {
        "completed": ("COMPLETED", {"action": "MANUALLY_REVIEW"}),
        "declined": ("NO_CONSENT", ask_back("You chose not to take part, or withdrew.")),
        "screened_out": ("FIXED_SCREENOUT", fixed) if offer.screen_outs else screened,
        "turned_away": ("OTHER", ask_back("The study could not take you. This does not count against you.")),
    }
    return [{"code": offer.codes[name], "code_type": kind, "actions": [does]} for name, (kind, does) in endings.items()]


def in_cents(amount: Decimal) -> int:
    return int(amount * 100)

"""Reads Prolific's replies: studies, submissions, amounts and the demographic export."""

from decimal import Decimal
from typing import Any

from annotation.engine.problems import DesignError
from annotation.engine.spec.recruit_settings import CENT
from annotation.engine.tables import read_table
from annotation.recruiting.platforms.interface import Listing, Phase, Refused, Status, Submitted, Uncertain
from studytext.matching import fold

SCREEN_OUT = "FIXED_SCREEN_OUT_PAYMENT"
PHASES: dict[str, Phase] = {
    "UNPUBLISHED": "draft",
    "SCHEDULED": "scheduled",
    "PAUSED": "paused",
    "AWAITING REVIEW": "ended",
    "COMPLETED": "ended",
}
STATUSES: dict[str, Status] = {
    "AWAITING REVIEW": "submitted",
    "APPROVED": "approved",
    "PARTIALLY APPROVED": "partly_paid",
    "SCREENED OUT": "screened_out",
    "REJECTED": "rejected",
    "RETURNED": "returned",
    "TIMED OUT": "timed_out",
}


def screen_out_action(study: dict[str, Any]) -> dict[str, Any] | None:
    actions = (action for code in study.get("completion_codes") or () for action in code.get("actions") or ())
    return next((action for action in actions if action.get("action") == SCREEN_OUT), None)


def paid_screen_outs(study: dict[str, Any]) -> tuple[Decimal, int]:
    """What Prolific pays for one, and for how many."""
    action = screen_out_action(study)
    return (as_amount(action["fixed_screen_out_reward"]), int(action["slots"])) if action else (Decimal(0), 0)


def as_listing(study: dict[str, Any]) -> Listing:
    if not study.get("id") or not study.get("status"):
        raise Uncertain("Prolific's reply names no study.")
    places, reward = study.get("total_available_places"), study.get("reward")
    terms = (int(places) if places else None, as_amount(reward) if reward else None)
    screen_outs = paid_screen_outs(study) if "completion_codes" in study else (None, None)  # A list leaves them out.
    return Listing(str(study["id"]), PHASES.get(_spelt(study["status"]), "open"), *terms, *screen_outs)


def as_demographics(content: bytes) -> dict[str, dict[str, str]]:
    """Read the export's rows by participant. No error quotes it, since it may hold anyone's details."""
    header, _, body = content.strip().partition(b"\n")
    if b"participant id" not in header.lower().replace(b"_", b" ") or header.startswith((b"{", b"[", b"<")):
        raise Refused('Prolific\'s demographic export is not a table with a column "Participant id".')
    try:
        table = read_table("demographics.csv", content).rows if body else ()
    except DesignError:
        raise Refused("Prolific's demographic export is not a table that can be read.") from None
    rows = [{fold(name).replace(" ", "_"): value for name, value in row.items()} for row in table]
    return {row["participant_id"].strip(): row for row in rows if "participant_id" in row}


def as_submitted(row: dict[str, Any]) -> Submitted:
    """Read only what is needed of a submission. Its row also holds the person's IP address and date of birth."""
    status, code = STATUSES.get(_spelt(row["status"]), "working"), (row.get("study_code") or "").strip()
    return Submitted(row["id"], row["participant_id"], status, code, bool(row.get("return_requested")))


def _spelt(status: str) -> str:
    return status.replace("_", " ").replace("-", " ")


def as_amount(cents: float) -> Decimal:
    return (Decimal(str(cents)) / 100).quantize(CENT)

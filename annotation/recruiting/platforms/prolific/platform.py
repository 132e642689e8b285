from collections.abc import Mapping
from decimal import Decimal

from annotation.engine.platforms import Arrival, Ending, Exit, Launched, Platform
from annotation.recruiting.platforms.addresses import marketplace_url
from annotation.recruiting.platforms.entry_ids import read_id

APP = "https://app.prolific.com"


class Prolific(Platform):
    name = "prolific"
    client = f"{__package__}.client.ProlificClient"
    key_variable = "PROLIFIC_API_TOKEN"
    trial = "draft"
    lowest_hourly = {"USD": Decimal(8), "GBP": Decimal(6)}  # The two currencies that it pays in.
    pays_screen_outs = has_completion_codes = shows_content_warning = has_demographics = True
    can_request_return = has_rejection_grounds = has_allowlists = True
    shortest_rejection = 100
    listed_ids = {"[0-9a-f]{24}": "a Prolific id, which has 24 letters and digits"}
    phrases = {
        "exit_prolific": "Return to Prolific",
        "exit_prolific_note": "Please return to Prolific, or enter the code there.",
        "return_prolific_note": (
            "Please return to Prolific, and return your submission. That does not count against you."
        ),
    }
    advice_to_wait = "Wait for them to return it, or request a return. Prolific approves it after 21 days."

    def arrival(self, launched: Launched, query: Mapping[str, str]) -> Arrival | None:
        person, session, study = (read_id(query, name) for name in ("PROLIFIC_PID", "SESSION_ID", "STUDY_ID"))
        return Arrival(person, session, study) if person else None

    def exit(self, launched: Launched, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        site = (launched.venue == "marketplace" and marketplace_url()) or APP
        code, finished = launched.codes.get(ending, ""), ending in ("completed", "screened_out")
        note = "exit_prolific_note" if finished else "return_prolific_note"
        after = launched.recruit.redirect_seconds if finished else None
        return Exit(note, code, f"{site}/submissions/complete?cc={code}", "exit_prolific", after_seconds=after)


PLATFORM = Prolific()

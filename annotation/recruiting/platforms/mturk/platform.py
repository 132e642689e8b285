from collections.abc import Mapping

from annotation.engine.platforms import Arrival, Ending, Exit, Launched, Platform
from annotation.recruiting.platforms.addresses import is_loopback, origin
from annotation.recruiting.platforms.entry_ids import PREVIEW, read_id
from annotation.recruiting.platforms.mturk.variables import ENDPOINT, SUBMIT_URL

LIVE, SANDBOX = "https://www.mturk.com", "https://workersandbox.mturk.com"


class MTurk(Platform):
    name = "mturk"
    client = f"{__package__}.client.MTurkClient"
    trial = "sandbox"
    paid_by_approval = ("base", "screen_out")  # A submitted HIT earns its whole reward.
    lists_only_submitted = reuses_submission_ids = rejection_keeps_place = pauses_by_expiry = True
    phrases = {
        "exit_mturk": "Submit the HIT",
        "exit_mturk_note": (
            "Please submit the HIT to be paid. If that fails, open the HIT again: nothing needs redoing."
        ),
        "return_mturk_note": "Please return this HIT on MTurk. That does not count against your approval rate.",
    }
    remedies = {
        "not_there": "Ask them to open the HIT and submit it. MTurk lists no other work, so the id may also be forged."
    }
    closure = (
        "Amazon closed MTurk on 2026-09-30. Prolific and links are the routes for new studies. "
        "This route works only with a compatible host, named in AWS_ENDPOINT_URL_MTURK."
    )
    closure_note = "Amazon has closed MTurk, so Prolific and links are the routes for new studies."

    def arrival(self, launched: Launched, query: Mapping[str, str]) -> Arrival | None:
        worker, assignment = read_id(query, "workerId"), read_id(query, "assignmentId")
        if not worker or assignment in ("", PREVIEW):
            return None
        return Arrival(worker, assignment, read_id(query, "hitId"), _trusted(launched, read_id(query, "turkSubmitTo")))

    def exit(self, launched: Launched, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        if ending != "completed" and not is_paid:
            return Exit("return_mturk_note")
        # MTurk refuses a form that holds nothing but the assignment's id.
        fields = {"assignmentId": who.submission_id, "code": code}
        host = _trusted(launched, who.submit_to)  # It may have moved since they arrived.
        # Browsers hold a form's redirects to the policy too, and MTurk redirects between its hosts.
        reaches = "https://*.mturk.com" if host in (LIVE, SANDBOX) else host
        return Exit("exit_mturk_note", code, f"{host}/mturk/externalSubmit", "exit_mturk", fields, reaches)


def _trusted(launched: Launched, claimed: str) -> str:
    """The host to submit to. The entry URL may choose among those that we know, and never adds one."""
    own = [SANDBOX] if launched.venue == "sandbox" else [LIVE, SANDBOX]
    may_move = launched.venue == "marketplace" or is_loopback(launched.endpoint)  # A restart can change the port.
    api = ENDPOINT.read() if may_move else launched.endpoint
    hosts = [origin(SUBMIT_URL.read()), "" if api.endswith(".amazonaws.com") else origin(api), *own]
    known = [host for host in hosts if host]
    return origin(claimed) if origin(claimed) in known else known[0]


PLATFORM = MTurk()

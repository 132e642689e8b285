"""How a participant arrives from each platform, and leaves for it. Nothing here calls a platform."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from annotation.engine.spec.recruit_settings import Recruit
from annotation.recruiting.platforms.addresses import is_loopback, marketplace_url, origin, setting
from annotation.recruiting.platforms.link.ids import USUAL_NAMES, read_id
from studytext.placeholders import fill

Ending = Literal["completed", "screened_out", "declined", "turned_away"]
ENDINGS: tuple[Ending, ...] = ("completed", "screened_out", "declined", "turned_away")
PROLIFIC_APP = "https://app.prolific.com"
MTURK_LIVE, MTURK_SANDBOX = "https://www.mturk.com", "https://workersandbox.mturk.com"
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"


@dataclass(frozen=True)
class Arrival:
    """What an entry URL claims."""

    platform_id: str
    submission_id: str = ""
    listing_id: str = ""
    submit_to: str = ""


@dataclass(frozen=True)
class Exit:
    """The way back. `note` and `label` name phrases."""

    note: str = ""
    code: str = ""
    url: str = ""
    label: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)  # With any, `url` takes a form and is no link.
    after_seconds: int | None = None


@dataclass(frozen=True)
class EntryProtocol:
    """A plain link's."""

    rules: Recruit
    venue: str = "live"
    endpoint: str = ""
    codes: Mapping[str, str] = field(default_factory=dict)

    def arrival(self, query: Mapping[str, str]) -> Arrival | None:
        """None for someone who is only looking."""
        if read_id(query, "assignmentId") == PREVIEW:
            return None
        return Arrival(read_id(query, self.rules.id_parameter, *USUAL_NAMES))

    def exit(self, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        """`code` is the attempt's own, and `is_paid` says whether someone who is screened out is owed anything."""
        url = {"completed": self.rules.completion_url, "screened_out": self.rules.screen_out_url}.get(ending)
        if not url:
            return Exit(code=code)
        url = fill(url, {"id": quote(who.platform_id, safe=""), "code": code})
        return Exit("exit_link_note", code, url, "exit_link", after_seconds=self.rules.redirect_seconds)


class ProlificEntry(EntryProtocol):
    def arrival(self, query: Mapping[str, str]) -> Arrival | None:
        person, session, study = (read_id(query, name) for name in ("PROLIFIC_PID", "SESSION_ID", "STUDY_ID"))
        return Arrival(person, session, study) if person else None

    def exit(self, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        site = (self.venue == "marketplace" and marketplace_url()) or PROLIFIC_APP
        code, finished = self.codes.get(ending, ""), ending in ("completed", "screened_out")
        note = "exit_prolific_note" if finished else "return_prolific_note"
        url, after = f"{site}/submissions/complete?cc={code}", self.rules.redirect_seconds if finished else None
        return Exit(note, code, url, "exit_prolific", after_seconds=after)


class MTurkEntry(EntryProtocol):
    def arrival(self, query: Mapping[str, str]) -> Arrival | None:
        worker, assignment = read_id(query, "workerId"), read_id(query, "assignmentId")
        if not worker or assignment in ("", PREVIEW):
            return None
        return Arrival(worker, assignment, read_id(query, "hitId"), self._trusted(read_id(query, "turkSubmitTo")))

    def exit(self, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        if ending != "completed" and not is_paid:
            return Exit("return_mturk_note")
        # MTurk refuses a form that holds nothing but the assignment's id.
        fields = {"assignmentId": who.submission_id, "code": code}
        url = f"{self._trusted(who.submit_to)}/mturk/externalSubmit"  # The host may have moved since they arrived.
        return Exit("exit_mturk_note", code, url, "exit_mturk", fields)

    def _trusted(self, claimed: str) -> str:
        """The URL may choose among the hosts that we know, and never adds one."""
        own = [MTURK_SANDBOX] if self.venue == "sandbox" else [MTURK_LIVE, MTURK_SANDBOX]
        may_move = self.venue == "marketplace" or is_loopback(self.endpoint)  # A restart can change the port.
        api = setting("AWS_ENDPOINT_URL_MTURK") if may_move else self.endpoint
        hosts = [origin(setting("MTURK_SUBMIT_URL")), "" if api.endswith(".amazonaws.com") else origin(api), *own]
        known = [host for host in hosts if host]
        return origin(claimed) if origin(claimed) in known else known[0]


ENTRY_PROTOCOLS: dict[str, type[EntryProtocol]] = {
    "link": EntryProtocol,
    "prolific": ProlificEntry,
    "mturk": MTurkEntry,
}


def form_targets(url: str) -> str:
    """For a page's `form-action`. Browsers hold a form's redirects to it too, and MTurk redirects between its hosts."""
    return "https://*.mturk.com" if origin(url) in (MTURK_LIVE, MTURK_SANDBOX) else origin(url)

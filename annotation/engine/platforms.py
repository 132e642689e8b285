"""What the app knows of a recruiting platform without calling it: its traits, its wording, and its entry and exit."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, Protocol, get_args

from annotation.engine.spec.recruit_settings import Recruit
from studytext.platforms import PLATFORM_NAMES

Ending = Literal["completed", "screened_out", "declined", "turned_away"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)
LONGEST_ID = 200


@dataclass(frozen=True)
class Arrival:
    """What an entry URL claims."""

    platform_id: str
    submission_id: str = ""
    listing_id: str = ""
    submit_to: str = ""


@dataclass(frozen=True)
class Exit:
    """The way back to the platform. `note` and `label` name phrases."""

    note: str = ""
    code: str = ""
    url: str = ""
    label: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)  # With any, `url` takes a form and is no link.
    form_action: str = ""  # The hosts that the page's security policy must let that form reach.
    after_seconds: int | None = None


class Launched(Protocol):
    """The part of a recruitment that entry and exit depend on."""

    venue: str
    endpoint: str
    codes: dict[str, str]

    @property
    def recruit(self) -> Recruit: ...


class Platform(ABC):
    name: str
    client: str  # The dotted path of its `PlatformClient`, which is imported on use and never for a participant.
    key_variable = ""  # The environment variable that `doctor` looks for.

    is_link = False  # Nothing lists the study or confirms the work, so the researcher pays by hand.
    trial: Literal["draft", "sandbox", ""] = ""  # What a launch makes unless it is live.
    paid_by_approval: tuple[str, ...] = ("base",)  # The kinds of payment that approving pays. The rest are bonuses.
    lowest_hourly: Mapping[str, Decimal] = {}  # By currency.
    pays_screen_outs = False  # By itself, up to a number that is set for each listing.
    has_completion_codes = False  # A listing has one for each ending. Otherwise each person has their own.
    lists_only_submitted = False  # It reveals nobody, and can pay nobody, until they submit.
    reuses_submission_ids = False  # The id of a returned submission goes to the next person.
    rejection_keeps_place = False  # A rejected person's place is not offered again.
    pauses_by_expiry = False  # A paused listing reads as ended, and an ended one can be resumed.
    can_request_return = False
    has_rejection_grounds = False
    shortest_rejection = 0  # In characters.
    shows_content_warning = False
    has_demographics = False
    has_allowlists = False  # A listing can be shown to a list of people that grows, as a follow-up needs.
    listed_ids: Mapping[str, str] = {}  # A pattern for the ids in `allowlist` and `blocklist`, and its description.

    phrases: dict[str, str] = {}  # For participants. Their translations are in the platform's folder.
    remedies: Mapping[str, str] = {}  # By kind of mismatch, in place of the general advice.
    advice_to_wait = "Approve it, or the platform will in the end."  # For someone who submitted without finishing.
    closure = ""  # The warning before a launch, if the platform has closed.
    closure_note = ""  # The same news, for the other platforms' launch pages.

    @property
    def label(self) -> str:
        return PLATFORM_NAMES[self.name].label

    @abstractmethod
    def arrival(self, launched: Launched, query: Mapping[str, str]) -> Arrival | None:
        """Read who has come from the entry URL's parameters. None for someone who is only previewing."""

    @abstractmethod
    def exit(self, launched: Launched, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        """Build the way back. `code` is the attempt's own. `is_paid` is true of a screen-out who is owed anything."""


PLATFORMS: dict[str, Platform] = {}  # Filled by `annotation.recruiting.plugins`.


def is_usable_id(text: str) -> bool:
    return len(text) <= LONGEST_ID and not any(unicodedata.category(letter) == "Cc" for letter in text)


def minimum_pay(currency: str) -> tuple[Decimal, str]:
    """The highest hourly minimum that any platform sets in this currency, and that platform's label."""
    return max((platform.lowest_hourly.get(currency, Decimal(0)), platform.label) for platform in PLATFORMS.values())

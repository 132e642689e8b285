"""What studyapp asks of a platform's client. A call returns, or raises `Refused` or `Uncertain`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeVar

from annotation.engine.spec.recruit_settings import Eligibility

TIMEOUT_SECONDS = 20.0
BACKOFF_SECONDS: Sequence[float] = (1, 2, 4, 8)

T = TypeVar("T")
Phase = Literal["draft", "scheduled", "open", "paused", "ended"]
Status = Literal["working", "submitted", "approved", "partly_paid", "screened_out", "rejected", "returned", "timed_out"]


class RecruiterError(Exception):
    pass


class Refused(RecruiterError):
    """The platform certainly did not act."""


class Busy(Refused):
    """The platform asked us to slow down."""


class Gone(Refused):
    """The platform has no such listing."""


class NoPaidScreenOuts(Refused):
    """The platform does not pay screen-outs for this account."""


class Uncertain(RecruiterError):
    """The platform may have acted."""


@dataclass(frozen=True)
class Sent:
    """A listing, and the `terms` that it was last given. Whatever differs from them was changed on the platform."""

    listing: str
    terms: Mapping[str, Any]


@dataclass(frozen=True)
class Offer:
    token: str  # Stored with the listing, which is how an interrupted launch finds it again.
    slug: str
    title: str
    description: str
    url: str
    places: int
    minutes: float
    limit_minutes: float
    reward: Decimal
    currency: str
    codes: Mapping[str, str]
    eligibility: Eligibility
    screen_out: Decimal = Decimal(0)
    screen_outs: int = 0  # How many of those the platform pays by itself.
    listed: int = 0  # The places in earlier listings.
    draft: Sent | None = None  # The draft that this offer would update.
    previous: Sent | None = None  # The listing before this one. What was changed there is carried over.
    content_warning: str = ""
    content_warning_details: str = ""
    blocked: tuple[str, ...] = ()  # Earlier listings, whose participants may not take this one.
    is_follow_up: bool = False
    group: str = ""  # For a follow-up: the allowlist. It is blank in an estimate that comes before it is made.
    devices: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    days: int = 7


@dataclass(frozen=True)
class Estimate:
    """What the platform says of an offer. None is for what it would not say."""

    eligibility: str  # What it would enforce. It reads on from "People must".
    fees: Decimal | None = None  # On the base pay of all places.
    bonus_fee_rate: Decimal = Decimal(0)
    balance: Decimal | None = None
    audience: int | None = None
    warnings: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()  # What was changed on the platform, and stays as it is there.


@dataclass(frozen=True)
class Listing:
    id: str
    phase: Phase
    places: int | None = None
    reward: Decimal | None = None
    screen_out: Decimal | None = None
    screen_outs: int | None = None


@dataclass(frozen=True)
class Submitted:
    id: str
    worker: str
    status: Status
    code: str = ""
    return_requested: bool = False


@dataclass(frozen=True)
class Bonus:
    token: str
    submission: str
    worker: str
    amount: Decimal
    reason: str


class PlatformClient(ABC):
    """A platform's client. `listing` is always the platform's own id for a launched study."""

    endpoint = ""  # The origin of its API.
    bonuses_at_once = 1

    def __init__(self, sandbox: bool) -> None:  # noqa: B027
        """Set up from the environment. A platform that has no sandbox ignores `sandbox`."""

    @abstractmethod
    def estimate(self, offer: Offer) -> Estimate:
        """Price an offer, and change nothing. Refuse one that the platform could not run as it is written."""

    def terms(self, offer: Offer) -> dict[str, Any]:
        """What to store as `Sent.terms`, on a platform where a draft can be edited."""
        return {}

    def eligibility(self, listing: str, asked: Eligibility) -> str:
        """Whom a listing admits as it stands on the platform, in the words of `Estimate.eligibility`."""
        return asked.words

    @abstractmethod
    def create(self, offer: Offer) -> Listing:
        """Make the listing, as a draft if the platform has them. After `Uncertain`, use `find` before calling again."""

    @abstractmethod
    def find(self, token: str) -> Listing | None: ...

    @abstractmethod
    def read(self, listing: str) -> Listing:
        """Read a listing as it stands. Raise `Gone` if it was deleted."""

    def revise(self, listing: str, offer: Offer) -> None:
        """Give a draft other terms, and keep what was changed on the platform. Refuse if the two conflict."""
        raise Refused("This platform has no drafts.")

    def delete(self, listing: str) -> None:
        raise Refused("This platform has no drafts.")

    def publish(self, listing: str) -> None:
        raise Refused("This platform has no drafts.")

    def group_named(self, name: str) -> str:
        """Find or make an allowlist, and return its id. Safe to repeat."""
        raise Refused("This platform has no allowlists.")

    def allow(self, group: str, people: Collection[str]) -> int:
        """Set who is on an allowlist, but never empty it. Return how many of them were refused. Safe to repeat."""
        raise Refused("This platform has no allowlists.")

    @abstractmethod
    def pause(self, listing: str) -> None:
        """Stop offering places. Like `resume`, `close` and `extend`, this is safe to repeat."""

    @abstractmethod
    def resume(self, listing: str, days: int) -> None: ...

    @abstractmethod
    def close(self, listing: str) -> None: ...

    def can_extend(self, places: int, total: int) -> bool:
        return True

    @abstractmethod
    def extend(self, listing: str, total: int, days: int, screen_outs: int = 0) -> None:
        """Raise the number of places to `total`, and that of paid screen-outs to `screen_outs`."""

    @abstractmethod
    def submissions(self, listing: str) -> list[Submitted]:
        """Read every page of submissions, or raise."""

    @abstractmethod
    def approve(self, submission: str) -> None:
        """Pay the listing's reward. Safe to repeat."""

    @abstractmethod
    def reject(self, submission: str, reason: str, category: str) -> None: ...

    def request_return(self, submission: str, reason: str) -> None:
        raise Refused("This platform cannot ask for a return. Approve the submission, or reject it.")

    @abstractmethod
    def bonuses(self, submission: str) -> list[Decimal]:
        """Read the amounts of the bonuses that have settled. One that is missing may yet appear."""

    @abstractmethod
    def prepare(self, listing: str, bonuses: Sequence[Bonus]) -> Callable[[], None]:
        """Return a function that pays these bonuses once at most, and must not be called twice. This pays nothing."""

    def demographics(self, listing: str, with_screeners: bool = True) -> dict[str, dict[str, str]]:
        """Read each worker's demographics. `with_screeners` adds their answers to the listing's filters."""
        return {}


def patiently(call: Callable[[], T], errors: type[RecruiterError] | tuple[type[RecruiterError], ...] = Busy) -> T:
    """Retry a call after these errors, with growing waits. It must do no harm when it is repeated."""
    for seconds in BACKOFF_SECONDS:
        try:
            return call()
        except errors:
            time.sleep(seconds)
    return call()

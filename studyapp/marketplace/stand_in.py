"""What each platform's stand-in gives the marketplace: an API for the researcher, and pages for workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

from studyapp.marketplace.accounts import Account
from studyapp.marketplace.exchange import Refused, Reply, Request

Views = dict[str, Callable[..., Reply]]


class Work(NamedTuple):
    """One attempt, as a worker's earnings list it."""

    worker: str
    at: float
    title: str
    status: str
    feedback: str
    base: int
    bonus: int
    return_at: str = ""


class StandIn(ABC):
    """It is not thread-safe, so the server gives it one request at a time."""

    records_type: ClassVar[type]  # A dataclass of all that `demo` keeps between runs, with an `account`.
    worker_id_format: ClassVar[str]  # Turns a worker's number into an id of the usual shape, which ends in four digits.
    cross_site_pages: ClassVar[tuple[str, ...]] = ()  # Those to which a study's own page may post a form.
    settle_seconds = 120.0  # How long a bonus stays out of sight, on a platform where bonuses settle late.

    def __init__(self, url: str, records: Any) -> None:
        self.url, self.records = url, records
        self.account: Account = records.account

    @abstractmethod
    def environment(self) -> dict[str, str | None]:
        """The variables that point the client here, and hide real credentials from it. None means unset."""

    @abstractmethod
    def is_api_call(self, request: Request) -> bool: ...

    @abstractmethod
    def name_of(self, request: Request) -> str: ...

    @abstractmethod
    def perform(self, operation: str, request: Request) -> Reply: ...

    @abstractmethod
    def error(self, refusal: Refused) -> Reply: ...

    @abstractmethod
    def catch_up(self) -> None:
        """Apply the time-outs and automatic approvals that are due."""

    @abstractmethod
    def pages(self) -> Views:
        """By a pattern for the method and the path. Each view is given the visit, and the pattern's groups."""

    @abstractmethod
    def work(self) -> Iterator[Work]: ...

    def worker(self, number: int) -> str:
        return self.worker_id_format.format(number)

    def answer(self, request: Request) -> Reply:
        self.catch_up()
        try:
            return self.perform(self.name_of(request), request)
        except Refused as refusal:
            return self.error(refusal)

"""What the two platforms have in common: a log of calls, a record of pay, and faults on demand."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from studyapp.marketplace.accounts import Account, in_units
from studyapp.marketplace.exchange import Breach, Refused, Reply, Request


class Failure(StrEnum):
    TIMEOUT = "timeout"
    DROP = "drop"
    THROTTLE = "429"
    ERROR = "500"
    REFUSE = "refuse"


ERRORS = {
    Failure.THROTTLE: ("Rate exceeded", "", 429),
    Failure.ERROR: ("The service failed.", "", 500),
    Failure.REFUSE: ("The platform refused this request.", "", 400),
}


@dataclass
class Fault:
    operation: str
    how: Failure
    after: bool
    times: int
    skip: int
    containing: str


@dataclass(frozen=True)
class Call:
    operation: str
    request: Request


class Platform(ABC):
    """Hold `lock` to read or change a platform while it is being served."""

    operations: Collection[str]

    def __init__(self, url: str, account: Account) -> None:
        self.url, self.account = url, account
        self.lock = threading.RLock()
        self.calls: list[Call] = []
        self.breaches: list[str] = []
        self.faults: list[Fault] = []

    @abstractmethod
    def name_of(self, request: Request) -> str: ...

    @abstractmethod
    def perform(self, operation: str, request: Request) -> Reply: ...

    @abstractmethod
    def error(self, refusal: Refused) -> Reply: ...

    @abstractmethod
    def catch_up(self) -> None:
        """Does what the passing of time does: time-outs and automatic approvals."""

    def fail(
        self, operation: str, how: str, *, after: bool = False, times: int = 1, skip: int = 0, containing: str = ""
    ) -> None:
        """Spoils the next calls of `operation` ("*" for any), before they take effect or `after`."""
        if operation not in ("*", *self.operations):
            raise ValueError(f"There is no operation {operation}. There are: {', '.join(self.operations)}.")
        self.faults.append(Fault(operation, Failure(str(how)), after, times, skip, containing))

    def count(self, operation: str) -> int:
        return sum(call.operation == operation for call in self.calls)

    def paid(self, worker: str, kind: str = "") -> list[Decimal]:
        """Each sum that the worker has been sent, settled or not, in order."""
        theirs = (payout for payout in self.account.payouts if payout.worker == worker)
        return [in_units(payout.cents) for payout in theirs if kind in ("", payout.kind)]

    def answer(self, request: Request) -> Reply | Failure:
        """A `Failure` is for the server to act out, by saying nothing."""
        with self.lock:
            call = Call(self.name_of(request), request)
            self.calls.append(call)
            if not (fault := self._fault_for(call)):
                return self._attempt(call)
            if fault.after:
                self._attempt(call)
            return self.error(Refused(*ERRORS[fault.how])) if fault.how in ERRORS else fault.how

    def _attempt(self, call: Call) -> Reply:
        self.catch_up()
        try:
            return self.perform(call.operation, call.request)
        except Refused as refusal:
            if isinstance(refusal, Breach):
                self.breaches.append(f"{call.operation}: {refusal}")
            return self.error(refusal)

    def _fault_for(self, call: Call) -> Fault | None:
        text = call.request.path + call.request.body.decode(errors="replace")
        for fault in self.faults:
            if fault.times and fault.operation in ("*", call.operation) and fault.containing in text:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None

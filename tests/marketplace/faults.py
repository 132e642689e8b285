"""The marketplace as the tests use it: with a log of calls, a record of pay, and faults on demand."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from studyapp.marketplace.accounts import in_units
from studyapp.marketplace.exchange import Breach, Refused, Reply, Request
from studyapp.marketplace.mturk.api import OPERATIONS, MTurk
from studyapp.marketplace.prolific.api import ROUTES, Prolific
from studyapp.marketplace.server import Handler, Marketplace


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


class Faulty:
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.calls, self.breaches, self.faults = [], [], []

    def fail(self, operation, how, *, after=False, times=1, skip=0, containing=""):
        """Spoils the next calls of `operation` ("*" for any), before they take effect or `after`."""
        if operation not in ("*", *self.operations):
            raise ValueError(f"There is no operation {operation}. There are: {', '.join(self.operations)}.")
        self.faults.append(Fault(operation, Failure(str(how)), after, times, skip, containing))

    def count(self, operation):
        return sum(call.operation == operation for call in self.calls)

    def paid(self, worker, kind=""):
        """Each sum that the worker has been sent, settled or not, in order."""
        theirs = (payout for payout in self.account.payouts if payout.worker == worker)
        return [in_units(payout.cents) for payout in theirs if kind in ("", payout.kind)]

    def answer(self, request):
        """A `Failure` is for the server to act out, by saying nothing."""
        with self.lock:
            call = Call(self.name_of(request), request)
            self.calls.append(call)
            if not (fault := self._fault_for(call)):
                return super().answer(request)
            if fault.after:
                super().answer(request)
            return self.error(Refused(*ERRORS[fault.how])) if fault.how in ERRORS else fault.how

    def perform(self, operation, request):
        try:
            return super().perform(operation, request)
        except Breach as breach:
            self.breaches.append(f"{operation}: {breach}")
            raise

    def _fault_for(self, call):
        text = call.request.path + call.request.body.decode(errors="replace")
        for fault in self.faults:
            if fault.times and fault.operation in ("*", call.operation) and fault.containing in text:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None


class FaultyMTurk(Faulty, MTurk):
    operations, bonus_call = OPERATIONS, "SendBonus"
    worker_id, unknown_submission = "A2X9QW4RT7ZKLM", "F" * 30
    submits_to_refuse = 0

    def submit(self, form):
        if self.submits_to_refuse:
            self.submits_to_refuse -= 1
            raise Refused("There was a problem submitting your results for this HIT.")
        return super().submit(form)

    def hand_in(self, accepted, code):
        return self.submit({"assignmentId": accepted.id, "code": code})


class FaultyProlific(Faulty, Prolific):
    operations, bonus_call = ROUTES, "pay_bonuses"
    worker_id, unknown_submission = "5f3c9a1b2d4e6f7081a2b3c4", "f" * 24

    def hand_in(self, accepted, code):
        return self.submit(accepted.id, code)


class FaultyMarketplace(Marketplace):
    hang_seconds = 120.0  # The longest that a time-out keeps a client waiting.

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = SilentHandler

    def open(self, records):
        self.records = records
        self.mturk, self.prolific = FaultyMTurk(self.url, records.mturk), FaultyProlific(self.url, records.prolific)
        self.mturk.lock = self.prolific.lock = self.lock


class SilentHandler(Handler):
    def send(self, reply):
        if isinstance(reply, Reply):
            super().send(reply)
            return
        self.close_connection = True
        if reply == Failure.TIMEOUT:
            self.connection.settimeout(self.server.hang_seconds)
            with suppress(OSError):
                self.connection.recv(1)  # Returns when the client gives up.

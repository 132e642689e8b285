"""The marketplace as the tests use it: with a log of calls, a record of pay, and faults on demand."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from botocore import xform_name

from studyapp.marketplace.accounts import in_units
from studyapp.marketplace.exchange import Breach, Refused, Reply, Request
from studyapp.marketplace.mturk.pages import MTurk
from studyapp.marketplace.mturk.rules import service_model
from studyapp.marketplace.prolific.api import ROUTES
from studyapp.marketplace.prolific.market import fee_on
from studyapp.marketplace.prolific.pages import Prolific
from studyapp.marketplace.server import STAND_INS, Handler, Marketplace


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
    """A test plays the workers from its own thread, so their moves take the server's lock, as a request does.

    A subclass gives the tests all that `FaultyMTurk` does, so that no test of every platform needs to name one.
    """

    def __init__(self, url, records, lock):
        super().__init__(url, records)
        self.lock, self.calls, self.breaches, self.faults = lock, [], [], []

    def accept(self, *arguments):
        with self.lock:
            self.catch_up()
            return super().accept(*arguments)

    def submit(self, *arguments, **options):
        with self.lock:
            self.catch_up()
            return super().submit(*arguments, **options)

    def give_back(self, *arguments, **options):
        with self.lock:
            super().give_back(*arguments, **options)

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
    create_call, find_call, extend_call = "CreateHIT", "ListHITs", "CreateAdditionalAssignmentsForHIT"
    list_call, approve_call = "ListAssignmentsForHIT", "ApproveAssignment"
    bonus_list_call, bonus_naming_call, bonus_call = "ListBonusPayments", "SendBonus", "SendBonus"
    worker_id, unknown_submission = "A2X9QW4RT7ZKLM", "F" * 30
    submits_to_refuse = 0

    @property
    def operations(self):
        return [name for name in service_model().operation_names if hasattr(self, f"do_{xform_name(name)}")]

    def submit(self, form):
        if self.submits_to_refuse:
            self.submits_to_refuse -= 1
            raise Refused("There was a problem submitting your results for this HIT.")
        return super().submit(form)

    @property
    def listings(self):
        return self.records.hits

    def is_published(self, hit):
        return True

    def hand_in(self, accepted, code):
        return self.submit({"assignmentId": accepted.id, "code": code})

    def follow(self, accepted, last_page):
        return self.submit(last_page.hidden)


class FaultyProlific(Faulty, Prolific):
    operations = ROUTES
    create_call, find_call, extend_call = "create_study", "list_studies", "update_study"
    list_call, approve_call = "list_submissions", "transition_submission"
    bonus_list_call, bonus_naming_call, bonus_call = "get_submission", "prepare_bonuses", "pay_bonuses"
    worker_id, unknown_submission = "5f3c9a1b2d4e6f7081a2b3c4", "f" * 24
    pays_screen_outs = True  # Only some of Prolific's workspaces do.

    def check(self, study):
        draft = super().check(study)
        if study.screen_out and not self.pays_screen_outs:
            raise Refused("Fixed screen out rewards are not enabled for this workspace.")
        return draft

    def approve_partly(self, submission, cents):
        """Pay part of the reward, as a researcher can on Prolific's own site."""
        study = self.study(submission.study)
        price = study.reward + fee_on(study.reward)
        self.account.record(submission.worker, submission.id, "base", cents, fee_on(cents))
        self.account.debit(cents + fee_on(cents) - price)
        study.held -= price
        submission.status = "PARTIALLY APPROVED"

    @property
    def listings(self):
        return self.records.studies

    def is_published(self, study):
        return study.state != "UNPUBLISHED"

    def hand_in(self, accepted, code):
        return self.submit(accepted.id, code)

    def follow(self, accepted, last_page):
        return self.submit(accepted.id, last_page.html.split("complete?cc=")[1].split('"')[0])


FAULTY = {"mturk": FaultyMTurk, "prolific": FaultyProlific}


class FaultyMarketplace(Marketplace):
    hang_seconds = 120.0  # The longest that a time-out keeps a client waiting.

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = SilentHandler
        self.open(self.records)

    def open(self, records):
        """Start afresh from these records. Each stand-in is an attribute too."""
        self.records = records
        self.stand_ins = {name: FAULTY[name](self.url, getattr(records, name), self.lock) for name in STAND_INS}
        vars(self).update(self.stand_ins)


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

"""One study's life on a platform, with a researcher who tries again, and the promises that must hold throughout."""

from collections import Counter
from contextlib import suppress

from django.db import transaction

from annotation.models import Payment
from annotation.recruiters.doors import Arrival
from annotation.services import jobs, launching, progress, releasing, slots, syncing
from annotation.services.errors import Refusal
from annotation.services.leases import perform
from annotation.tasks.registry import function_for
from studyapp.marketplace.server import Records
from tests.money.faults import Crash
from tests.routes import BASE, BONUS
from tests.studies import answer

PLACES = 2
PUBLISHED = {"mturk": lambda hit: True, "prolific": lambda study: study.state != "UNPUBLISHED"}


class History:
    def __init__(self, route, marketplace, network, clock):
        self.route, self.marketplace, self.network, self.clock = route, marketplace, network, clock
        self.study, self.workers = route.load(people=PLACES), []

    def run(self, choose, moves, settle_seconds=0):
        """Leaves the database as it was. Returns how many calls the network could have spoilt."""
        self.marketplace.open(Records())
        self.route.fake = fake = getattr(self.marketplace, self.route.name)
        fake.settle_seconds, self.workers = settle_seconds, []
        self.network.connect(fake, choose)
        with transaction.atomic():
            for move in moves:
                self.attempt(move)
            calls = self.network.calls
            self.network.mend()
            self.conclude()
            transaction.set_rollback(True)
        assert fake.breaches == []
        return calls

    def attempt(self, move):
        with suppress(Crash, Refusal):
            getattr(self, move)()
        assert len(self.published) <= 1, "launched twice"
        assert all(listing.places <= PLACES for listing in self.published), "places were added twice"
        for worker in self.workers:
            assert not Counter(self.route.fake.paid(worker)) - Counter([BASE, BONUS]), "paid twice"

    def conclude(self):
        """The network has mended, and days pass. What is not paid must be in view, and one go-ahead must pay it."""
        for move in ("launch", "take_part", "wait_days", "pay"):
            self.attempt(move)
        assert len(self.workers) == PLACES
        payments = Payment.objects.select_related("assignment__participant")
        for payment in payments:
            has_arrived = payment.amount in self.route.fake.paid(payment.assignment.participant.platform_id)
            assert payment.state == ("paid" if has_arrived else "unknown")
        if unknown := list(payments.filter(state="unknown")):
            assert [balance.uncertain for balance in progress.balances(self.study)] == [BONUS * len(unknown)]
            for payment in unknown:
                releasing.send_again(payment, "Not on the platform after two days")
            self.attempt("work")
        assert [sorted(self.route.fake.paid(worker)) for worker in self.workers] == [[BONUS, BASE]] * PLACES
        assert [payment.state for payment in payments.all()] == ["paid"] * 2 * PLACES

    @property
    def published(self):
        return list(filter(PUBLISHED[self.route.name], self.route.listings))

    def pilot(self):
        launching.launch(self.study, self.route.name, 1, live=True)

    def launch(self):
        launching.launch(self.study, self.route.name, PLACES, live=True)

    def take_part(self):
        """Everyone whom the platform has a place for, if the study lets them in."""
        fake, recruitment = self.route.fake, self.study.recruitments.first()
        for listing in self.published if recruitment and recruitment.admits else ():
            for name in (f"AW{number}" for number in range(len(self.workers), listing.places)):
                there = fake.accept(listing.id, name)
                answer(person := slots.claim(recruitment, name, arrival=Arrival(name, there.id, listing.id)))
                if self.route.name == "mturk":
                    fake.submit({"assignmentId": there.id, "code": person.code})
                else:
                    fake.submit(there.id, recruitment.codes["completed"])
                self.workers.append(name)

    def pay(self):
        syncing.sync(self.study)
        releasing.release(self.study)
        self.work()

    def work(self):
        for job_id in jobs.sweep(jobs.QUICK):
            perform(job_id, lambda kind: function_for(kind) if kind in ("pay", "sync") else lambda work: None)

    def wait_minutes(self):
        self.clock.advance(minutes=4)
        self.work()

    def wait_days(self):
        """Past the life of MTurk's tokens."""
        self.clock.advance(days=2)
        self.work()

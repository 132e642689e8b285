"""One study's life on a platform, with a researcher who tries again, and the promises that must hold throughout."""

from collections import Counter
from contextlib import suppress
from copy import deepcopy

from django.db import transaction

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.job_registry import function_for
from annotation.core.leases import perform
from annotation.engine.platforms import Arrival
from annotation.models import Payment
from annotation.money import payment_approval
from annotation.participation import progress, slots
from annotation.participation.views.walking import exit_of
from annotation.recruiting import launching, recruitments, syncing
from studyapp.marketplace.accounts import in_units
from studyapp.marketplace.server import Records
from tests.recruiting.faults import Crash
from tests.support.routes import BONUS
from tests.support.studies import answer

PLACES = 2
EDITS = {"description": "<p>Written there.</p>", "filters": [{"filter_id": "age", "selected_range": {"lower": 30}}]}


class History:
    def __init__(self, route, marketplace, network, clock):
        self.route, self.marketplace, self.network, self.clock = route, marketplace, network, clock
        self.original = route.load(people=PLACES)

    def run(self, choose, moves, settle_seconds=0):
        """Leaves the database as it was. Returns how many calls the network could have spoilt."""
        self.marketplace.open(Records())
        self.route.fake = getattr(self.marketplace, self.route.name)
        self.route.fake.settle_seconds, self.under_way, self.submitted = settle_seconds, [], []
        self.network.connect(self.route.fake, choose)
        with transaction.atomic():
            for move in moves:
                self.attempt(move)
            calls = self.network.calls
            self.network.mend()
            self.conclude()
            transaction.set_rollback(True)
        assert self.route.fake.breaches == []
        return calls

    def attempt(self, move):
        with suppress(Crash, Refusal):
            getattr(self, move)()
        self.check()

    def check(self):
        assert len(self.published) <= 1, "launched twice"
        assert all(listing.places <= PLACES for listing in self.published), "places were added twice"
        for there in self.submitted:
            assert not Counter(self.route.fake.paid(there.worker)) - Counter([self.reward, BONUS]), "paid twice"

    def conclude(self):
        """The network has mended, and days pass. What is not paid must be in view, and one go-ahead must pay it."""
        for move in ("launch", "take_part", "wait_days", "pay"):
            self.attempt(move)
        assert len(self.submitted) == PLACES
        accepted = [there.worker for there in self.submitted if there.status.upper() != "REJECTED"]
        payments = Payment.objects.select_related("assignment__participant")
        for payment in payments:
            worker = payment.assignment.participant.platform_id
            unpaid = ("unknown",) if worker in accepted else ("unknown", "cancelled")
            assert payment.state in (("paid",) if payment.amount in self.route.fake.paid(worker) else unpaid)
        if unknown := list(payments.filter(state="unknown")):
            uncertain = sum(payment.amount for payment in unknown)
            assert [balance.uncertain for balance in progress.balances(self.study)] == [uncertain]
            for payment in unknown:
                if payment.assignment.participant.platform_id in accepted:
                    assert payment.amount == BONUS
                    payment_approval.send_again(payment, "Not on the platform after two days")
            self.attempt("work")
        assert [sorted(self.route.fake.paid(worker)) for worker in accepted] == [[BONUS, self.reward]] * len(accepted)
        states = payments.filter(assignment__participant__platform_id__in=accepted).values_list("state", flat=True)
        assert list(states) == ["paid"] * 2 * len(accepted)

    @property
    def study(self):
        return self.original

    @property
    def published(self):
        return list(filter(self.route.fake.is_published, self.route.listings))

    @property
    def reward(self):
        return in_units(self.published[0].reward)

    def pilot(self):
        launching.launch(self.original, self.route.name, 1, live=True)

    def launch(self):
        launching.launch(self.original, self.route.name, PLACES, live=True)

    def take_part(self):
        self.arrive()
        while self.under_way:
            there, person = self.under_way.pop(0)
            answer(person)
            self.submitted.append(self.submit(there, person))

    def arrive(self):
        """Everyone whom the platform has a place for, if the study lets them in."""
        fake, recruitment = self.route.fake, self.study.recruitments.first()
        for listing in self.published if recruitment and recruitment.admits else ():
            for name in (f"AW{number}" for number in range(len(self.under_way + self.submitted), listing.places)):
                if not fake.obstacle(listing, name):
                    arrival = Arrival(name, (there := fake.accept(listing.id, name)).id, listing.id, fake.url)
                    self.under_way.append((there, slots.claim(recruitment, name, arrival=arrival)))

    def submit(self, there, person):
        return self.route.fake.hand_in(there, person.recruitment.codes.get("completed", person.code))

    def pay(self):
        syncing.sync(self.study)
        payment_approval.release(self.study)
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


class EditedHistory(History):
    """A colleague works on the platform's own site meanwhile. A move that does not apply does nothing."""

    def run(self, *arguments):
        self.edited = []
        return super().run(*arguments)

    def check(self):
        super().check()
        for study, changes in self.edited:
            assert {name: study.request[name] for name in changes} == changes, "overwritten"

    def conclude(self):
        """The researcher does what the refusals ask: deletes a draft that cannot be launched, and resumes."""
        try:
            self.launch()
        except Refusal as refusal:
            assert "changed on Prolific" in str(refusal) or "Resume it" in str(refusal)
            self.delete_draft()
        with suppress(Refusal):
            recruitments.resume(self.study.recruitments.get())
        super().conclude()

    @property
    def drafts(self):
        return [listing for listing in self.route.listings if listing not in self.published]

    def edit(self, changes):
        for study in self.drafts:
            study.request |= deepcopy(changes)
            self.edited.append((study, changes))

    def draft(self):
        launching.launch(self.original, "prolific", PLACES)

    def edit_draft(self):
        self.edit(EDITS)

    def raise_reward(self):
        self.edit({"reward": 60})

    def cut_places(self):
        self.edit({"total_available_places": 1})

    def delete_draft(self):
        for study in self.drafts:
            del self.route.fake.records.studies[study.id]

    def publish_there(self):
        for study in self.drafts[:1]:
            self.route.fake.hold(study, study.places)
            study.state = "ACTIVE"

    def add_places(self):
        for listing in self.published:
            if self.route.name == "mturk":
                listing.places = PLACES
            else:
                listing.request["total_available_places"] = PLACES

    def pause_there(self):
        for listing in self.published:
            vars(listing).update({"expires_at": 0} if self.route.name == "mturk" else {"state": "PAUSED"})

    def approve_there(self):
        for there in self.undecided[:1]:
            self.route.fake.approve(there)

    def reject_there(self):
        for there in self.undecided[-1:]:
            there.status = "Rejected" if self.route.name == "mturk" else "REJECTED"

    @property
    def undecided(self):
        return [there for there in self.submitted if there.status in ("Submitted", "AWAITING REVIEW")]


class RestartedHistory(History):
    """In the demo, whose marketplace comes back from its file on another port."""

    def __init__(self, route, marketplace, network, clock, other, monkeypatch):
        super().__init__(route, marketplace, network, clock)
        self.other, self.monkeypatch = other, monkeypatch
        self.point_at(marketplace)

    @property
    def study(self):
        return self.original.rehearsals.first() or self.original

    def point_at(self, marketplace):
        for name, value in marketplace.environment().items():
            if value:
                self.monkeypatch.setenv(name, value)

    def restart(self):
        assert self.route.fake.breaches == []
        self.marketplace, self.other = self.other, self.marketplace
        self.marketplace.open(Records.model_validate_json(self.other.records.model_dump_json()))
        self.other.open(Records())
        self.route.fake = self.network.fake = self.marketplace.mturk
        self.point_at(self.marketplace)

    def submit(self, there, person):
        person.refresh_from_db()
        way = exit_of(person)
        assert way.url == f"{self.marketplace.url}/mturk/externalSubmit", "cannot submit"
        return self.route.fake.submit(dict(way.fields))

"""A researcher and participants on one route, through the real pages and the platforms' stand-ins."""

from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlsplit

import pytest

from annotation.models import Assignment
from annotation.money import payment_approval
from annotation.money.ledger import payments_of
from annotation.recruiting import launching, paying, syncing
from annotation.recruiting.platforms import interface
from studytext.platforms import LISTING_NAMES
from tests.participation.views.visitor import visit
from tests.support.studies import HEAD, load_folder, write_study

# Three items, all Yes, so that choosing each first option earns 3 x 0.10.
ITEMS = [{"id": str(number), "text": f"Sentence {number}.", "label": "Yes"} for number in (1, 2, 3)]
BASE, BONUS = Decimal("0.50"), Decimal("0.30")


def open_url(url):
    parts = urlsplit(url)
    return visit(f"{parts.path}?{parts.query}")


def walk_to_the_end(page, **answers):
    while page.kind not in ("done", "full", "closed"):
        page = page.answer(**answers if page.options else {})
    return page


@dataclass
class Worker:
    route: "Route"
    name: str
    there: object  # The stand-in's assignment or submission.

    def enter(self):
        return open_url(self.route.fake.task_url(self.there))

    def start(self):
        return self.enter().send()

    def finish(self, **answers):
        return walk_to_the_end(self.enter(), **answers)

    def submit(self, page=None):
        """Does what the last page offers."""
        self.route.fake.follow(self.there, page or self.finish())
        return self

    def give_back(self, *how):
        self.route.fake.give_back(self.there.id, *how)

    @property
    def assignment(self):
        return Assignment.objects.get(study=self.route.study, participant__platform_id=self.name)

    @property
    def received(self):
        return self.route.fake.paid(self.name)

    @property
    def ledger(self):
        return {payment.kind: payment.state for payment in self.assignment.payments.all()}


class Route:
    def __init__(self, name, fake, folder):
        self.name, self.fake, self.folder = name, fake, folder

    def load(self, recruit="", slug="study", **options):
        settings = {"items": ITEMS, "people": 3, "head": f"{HEAD}recruit = {{ {recruit} }}\n"} | options
        self.study = load_folder(write_study(self.folder / slug, **settings))
        return self.study

    def launch(self, places=None, live=True):
        self.recruitment = launching.launch(self.study, self.name, places, live)
        return self.recruitment

    def open(self, *arguments, **options):
        self.load(*arguments, **options)
        self.launch()
        return self

    @property
    def listings(self):
        return list(self.fake.listings.values())

    def accept(self, name):
        return Worker(self, name, self.fake.accept(self.recruitment.remote_id, name))

    def sync(self):
        assert syncing.sync(self.study) == []

    def pay(self):
        """What `pay --yes` does."""
        syncing.sync(self.study)
        found = payment_approval.release(self.study)
        paying.send_queued(self.study)
        return found

    def payment(self, worker, kind="bonus"):
        return payments_of(self.study).get(assignment=worker.assignment, kind=kind)


@pytest.fixture
def platforms(marketplace, monkeypatch, settings):
    """The stand-ins, taken for the real platforms, with no waiting between tries."""
    monkeypatch.delenv("STUDYAPP_MARKETPLACE_URL")
    settings.PUBLIC_URL = marketplace.url  # Any loopback address will do: pages are opened by their paths.
    monkeypatch.setattr(interface, "BACKOFF_SECONDS", (0, 0))
    for stand_in in marketplace.stand_ins.values():
        stand_in.settle_seconds = 0
    marketplace.hang_seconds = 0.05
    return marketplace


@pytest.fixture
def on_mturk(db, platforms, tmp_path):
    return Route("mturk", platforms.mturk, tmp_path)


@pytest.fixture
def on_prolific(db, platforms, tmp_path):
    return Route("prolific", platforms.prolific, tmp_path)


@pytest.fixture(params=LISTING_NAMES)
def route(request, db, platforms, tmp_path):
    return Route(request.param, platforms.stand_ins[request.param], tmp_path)

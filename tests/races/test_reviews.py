"""A release and a rejection of the same work at once."""

from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from django.db import connection

from annotation.core.errors import Refusal
from annotation.money import payment_approval
from annotation.recruiting import paying, reviews
from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.races.threads import race
from tests.recruiting.helpers import REASON
from tests.support.routes import BONUS, on_prolific, platforms  # noqa: F401

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]


def submitted(route):
    worker = route.open().accept("AW1").submit()
    route.sync()
    return worker


def pay_during_a_rejection(route, monkeypatch):
    """Another connection releases and sends once Prolific has the rejection. It would hang behind any lock."""
    worker, receive = submitted(route), HTTPConnection.getresponse

    def pay():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '10s'")
        payment_approval.release(route.study)
        paying.send_queued(route.study)
        connection.close()

    def getresponse(call):
        reply = receive(call)
        if worker.there.status == "REJECTED":
            monkeypatch.setattr(HTTPConnection, "getresponse", receive)
            with ThreadPoolExecutor(1) as pool:
                pool.submit(pay).result()
        return reply

    monkeypatch.setattr(HTTPConnection, "getresponse", getresponse)
    reviews.reject(worker.assignment.submission, REASON)
    return worker.received


def test_a_bonus_is_not_sent_while_its_submission_is_being_rejected(on_prolific, monkeypatch):  # noqa: F811
    assert pay_during_a_rejection(on_prolific, monkeypatch) == []


def test_without_the_hold_a_rejected_submission_gets_its_bonus(on_prolific, monkeypatch):  # noqa: F811
    monkeypatch.setattr(payment_approval, "_is_held", lambda *arguments: False)
    assert pay_during_a_rejection(on_prolific, monkeypatch) == [BONUS]


def reject_during_a_release(route):
    submission = submitted(route).assignment.submission
    jobs = (lambda: payment_approval.release(route.study), lambda: reviews.reject(submission, REASON))
    return race(*jobs, before='INSERT INTO "annotation_event"')[1]


def test_a_rejection_waits_for_a_release_and_is_then_refused(on_prolific):  # noqa: F811
    assert isinstance(reject_during_a_release(on_prolific), Refusal)


def test_without_the_lock_a_rejection_goes_through_during_a_release(on_prolific, no_lock):  # noqa: F811
    assert reject_during_a_release(on_prolific) is None

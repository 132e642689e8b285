"""Decisions about a submission, and the pay of someone who withdraws part-way."""

from decimal import Decimal

import pytest

from annotation.core.errors import Refusal
from annotation.money import payment_approval, payouts
from annotation.participation.slots import claim
from annotation.privacy import withdrawal
from annotation.recruiting import reviews
from tests.admin.pages import url, words
from tests.recruiting.helpers import REASON
from tests.support.routes import BASE, BONUS, ITEMS
from tests.support.studies import answer

TWO_RIGHT = Decimal("0.20")


def submitted(route):
    worker = route.open().accept("AW1").submit()
    route.sync()
    return worker


@pytest.mark.parametrize("took_effect", [True, False])
def test_pay_waits_after_a_rejection_with_no_reply_until_a_sync_has_read_it(on_prolific, clock, took_effect):
    worker = submitted(on_prolific)
    on_prolific.fake.fail("transition_submission", "500", after=took_effect)
    with pytest.raises(Refusal, match="safe to try again"):
        reviews.reject(worker.assignment.submission, REASON)
    assert payment_approval.release(on_prolific.study).ready == []

    clock.advance(minutes=4)
    on_prolific.pay()

    assert worker.received == ([] if took_effect else [BASE, BONUS])


def test_a_rejection_that_the_platform_refuses_holds_nothing(on_prolific):
    worker = submitted(on_prolific)
    with pytest.raises(Refusal):
        reviews.reject(worker.assignment.submission, "Too short for Prolific.")

    assert len(payment_approval.release(on_prolific.study).ready) == 2


def test_released_work_cannot_be_asked_back_or_discarded(on_prolific):
    worker = submitted(on_prolific)
    payment_approval.release(on_prolific.study)

    for decide, what in ((reviews.request_return, worker.assignment.submission), (reviews.discard, worker.assignment)):
        with pytest.raises(Refusal, match="too late"):
            decide(what, REASON)
    assert worker.assignment.state == "completed"


def test_a_rejection_on_the_platforms_own_site_stops_a_bonus_that_is_queued(on_prolific):
    worker = submitted(on_prolific)
    payment_approval.release(on_prolific.study)
    worker.there.status = "REJECTED"

    on_prolific.pay()

    assert (worker.ledger, worker.received) == ({"base": "cancelled", "bonus": "cancelled"}, [])


def withdrawer(route):
    worker = route.open().accept("AW1")
    worker.start()
    answer(worker.assignment, screens=2)
    withdrawal.withdraw(worker.assignment)
    return worker


def test_a_withdrawer_on_a_link_is_in_the_payout_file(launch):
    answer(person := claim(launch(items=ITEMS), "ann"), screens=2)
    withdrawal.withdraw(person)

    payouts.prepare(person.study)

    assert b"ann,0.20,USD" in payouts.as_csv(person.study)


def test_a_withdrawer_on_prolific_gets_a_bonus_once_they_have_returned_it(on_prolific):
    worker = withdrawer(on_prolific)
    assert len(on_prolific.pay().waiting) == 1

    worker.give_back()
    for _ in range(2):
        on_prolific.pay()

    assert (worker.ledger, worker.received) == ({"bonus": "paid"}, [TWO_RIGHT])


def test_a_withdrawer_whom_mturk_cannot_pay_is_named_and_marked_by_hand(admin_client, on_mturk):
    worker, study = withdrawer(on_mturk), on_mturk.study
    worker.give_back()
    on_mturk.pay()
    page = f"{url('study', study, 'settle')}?who=AW1"
    assert "MTurk cannot pay $0.20" in words(admin_client.get(url("study", study, "pay")))
    assert "MTurk cannot pay them" in words(admin_client.get(page))

    admin_client.post(page, {"do": "paid", "payment": on_mturk.payment(worker).pk, "reason": "a gift card"})

    assert (worker.ledger, worker.received) == ({"bonus": "paid"}, [])
    assert "MTurk cannot pay" not in words(admin_client.get(url("study", study, "pay")))

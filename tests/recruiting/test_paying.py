import csv
import io
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connection

from annotation.core.errors import Refusal
from annotation.models import Event, Job, Payment
from annotation.money import budgets, ledger, payment_approval, payouts
from annotation.participation.slots import claim
from annotation.recruiting import paying, reviews
from tests.support.jobs import drain
from tests.support.routes import BASE, BONUS, ITEMS, open_url, walk_to_the_end
from tests.support.studies import HEAD, answer

PAID = {"base": "paid", "bonus": "paid"}


def payout_rows(study):
    return list(csv.DictReader(io.StringIO(payouts.as_csv(study).decode("utf-8-sig"))))


def test_a_released_payment_is_sent_by_the_job_and_only_once(route):
    worker = route.open().accept("AW1").submit()
    route.sync()
    assert worker.received == []

    payment_approval.release(route.study, actor="olga")
    drain("pay")
    route.pay()

    assert (worker.received, worker.ledger) == ([BASE, BONUS], PAID)
    assert Event.objects.filter(subject="payment", after="queued", actor="olga").count() == 2


def test_only_what_was_previewed_is_released(route):
    route.open().accept("AW1").submit()
    route.sync()
    seen = [payment.pk for payment in payment_approval.preview(route.study).ready]
    late = route.accept("AW2").submit()
    route.sync()

    payment_approval.release(route.study, seen)

    assert set(late.ledger.values()) == {"owed"}


def test_an_id_that_the_platform_never_sent_is_never_paid(route):
    victim = route.open().accept("AW1")
    walk_to_the_end(open_url(route.fake.task_url(victim.there).replace("AW1", "MADEUP")))

    found = route.pay()

    assert (found.ready, len(found.waiting), route.fake.account.payouts) == ([], 2, [])


@pytest.mark.parametrize("how", ["timeout", "drop", "500", "429"])
def test_a_bonus_that_is_accepted_and_not_answered_is_never_resent(route, clock, how):
    worker = route.open().accept("AW1").submit()
    route.fake.settle_seconds = 48 * 3600
    route.fake.fail(route.fake.bonus_call, how, after=True, times=3 if how == "429" else 1)
    route.pay()
    assert worker.ledger == {"base": "paid", "bonus": "unknown"}
    calls = route.fake.count(route.fake.bonus_call)

    for hours in (0, 25, 25):
        clock.advance(hours=hours)
        route.pay()

    assert (worker.received, worker.ledger, route.fake.count(route.fake.bonus_call)) == ([BASE, BONUS], PAID, calls)


def test_paying_in_parallel_pays_each_person_once(transactional_db, route):
    def pay(_):
        try:
            route.pay()
        finally:
            connection.close()

    route.open()
    workers = [route.accept(f"AW{number}").submit() for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(pay, range(3)))

    assert [(sorted(worker.received), worker.ledger) for worker in workers] == [([BONUS, BASE], PAID)] * 3


def test_a_bonus_that_never_arrived_stays_unknown_until_a_person_sends_it_again(route, clock):
    worker = route.open().accept("AW1").submit()
    route.fake.fail(route.fake.bonus_call, "timeout")
    route.pay()
    clock.advance(days=2)
    route.pay()
    assert worker.ledger["bonus"] == "unknown"

    with pytest.raises(Refusal, match="Give a reason"):
        payment_approval.send_again(route.payment(worker), " ")
    payment_approval.send_again(route.payment(worker), "Not on the platform after two days", "olga")
    drain("pay")

    assert (worker.received, worker.ledger) == ([BASE, BONUS], PAID)
    assert Event.objects.filter(before="unknown", after="queued", actor="olga", reason__startswith="Not on").exists()


def test_sending_again_looks_first_even_when_the_token_has_lapsed(route, clock):
    worker = route.open().accept("AW1").submit()
    route.fake.fail(route.fake.bonus_call, "timeout", after=True)
    route.pay()
    clock.advance(hours=25)

    payment_approval.send_again(route.payment(worker), "I did not look")
    drain("pay")

    assert (worker.received, worker.ledger) == ([BASE, BONUS], PAID)


@pytest.mark.parametrize("ours", [True, False])
def test_another_bonus_of_the_same_amount_is_not_taken_for_the_one_in_doubt(route, ours):
    worker = route.open().accept("AW1").submit()
    route.pay()
    if not ours:
        route.fake.account.record("AW1", worker.there.id, "bonus", 30, 6)
    ledger.add_manual(worker.assignment, BONUS, "For the trouble")
    route.fake.fail(route.fake.bonus_call, "timeout")

    route.pay()
    route.sync()

    assert worker.ledger == PAID | {"manual": "unknown"}


def test_a_crash_while_sending_leaves_the_payment_unknown(route, clock, monkeypatch):
    def crash(*arguments, **options):
        raise KeyboardInterrupt

    worker = route.open().accept("AW1").submit()
    route.sync()
    reviews.approve(worker.assignment.submission)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(paying._Sender, "_call", crash)
        route.pay()
    clock.advance(minutes=4)

    drain()

    assert (worker.received, worker.ledger["bonus"]) == ([BASE], "unknown")


@pytest.mark.parametrize("after", [False, True])
def test_an_approval_in_doubt_is_settled_by_paying_again(route, after):
    worker = route.open().accept("AW1").submit()
    route.fake.fail(route.fake.approve_call, "timeout", after=after)
    route.pay()
    assert worker.ledger["base"] == "unknown"

    route.pay()

    assert (sorted(worker.received), worker.ledger) == ([BONUS, BASE], PAID)


def test_the_second_worker_gets_the_bonus_and_a_refusal_stops_nobody_else(route):
    leaver = route.open().accept("AW1")
    leaver.start().answer()
    leaver.give_back()
    follower = route.accept("AW2")
    assert follower.start().position == "1"
    unlucky, last = route.accept("AW3").submit(), route.accept("AW4").submit()
    follower.submit()
    call = route.fake.bonus_naming_call
    route.fake.fail(call, "refuse", times=9, containing="AW3")

    route.pay()

    assert (leaver.received, follower.received, last.received) == ([], [BASE, BONUS], [BASE, BONUS])
    assert (unlucky.ledger["bonus"], unlucky.received) == ("failed", [BASE])
    route.fake.faults.clear()
    route.pay()
    assert unlucky.received == [BASE, BONUS]


def test_prolific_bonuses_go_in_one_batch(on_prolific):
    on_prolific.open()
    workers = [on_prolific.accept(f"AW{number}").submit() for number in range(3)]

    on_prolific.pay()

    assert on_prolific.fake.count("pay_bonuses") == 1
    assert all(worker.received == [BASE, BONUS] for worker in workers)


def test_a_batch_that_prolific_refuses_is_paid_person_by_person(on_prolific):
    on_prolific.open()
    workers = [on_prolific.accept(f"AW{number}").submit() for number in range(3)]
    on_prolific.fake.account.balance = 85  # Two bonuses, with their fees.

    on_prolific.pay()

    assert [worker.ledger["bonus"] for worker in workers] == ["paid", "paid", "failed"]
    assert [worker.received for worker in workers] == [[BASE, BONUS], [BASE, BONUS], [BASE]]


def test_an_outage_puts_few_payments_in_doubt(route):
    route.open(people=5)
    for number in range(5):
        route.accept(f"AW{number}").submit()
    route.sync()
    route.fake.fail("*", "500", times=99)

    route.pay()

    assert [Payment.objects.filter(state=state).count() for state in ("unknown", "failed")] == [3, 7]


def test_what_does_not_fit_the_budget_is_held_until_it_is_raised(route):
    route.open('budget = "2.00"')
    workers = [route.accept(f"AW{number}").submit() for number in range(3)]

    assert len(route.pay().over_budget) == 2
    assert sum(sum(worker.received) for worker in workers) == budgets.committed(route.study) == Decimal("1.80")
    with pytest.raises(Refusal, match=r"\$1.80 is committed"):
        budgets.set_budget(route.study, Decimal(1))

    budgets.set_budget(route.study, Decimal("2.40"))
    route.pay()
    assert all(worker.ledger == PAID for worker in workers)


@pytest.mark.parametrize(("minutes", "top_up"), [(1, None), (4, "0.50"), (9, "0.75")])
def test_slow_work_is_topped_up_to_the_hourly_rate_within_the_cap(launch, clock, minutes, top_up):
    person = claim(launch(head=HEAD.replace("screen_out", 'hourly = "15", top_up_cap = "0.75", screen_out')), "ann")
    clock.advance(minutes=minutes)

    answer(person)

    assert [str(payment.amount) for payment in person.payments.filter(kind="top_up")] == [top_up] * bool(top_up)


def test_a_manual_payment_needs_a_reason_and_a_second_click_adds_nothing(launch):
    person = claim(launch(), "ann")
    for amount, reason in (("1", ""), ("0", "Why"), ("1.005", "Why"), ("NaN", "Why"), ("1e9", "Why")):
        with pytest.raises(Refusal):
            ledger.add_manual(person, Decimal(amount), reason)

    for reason in ("The page froze", "The page froze", "And again"):
        ledger.add_manual(person, Decimal("1.25"), reason)

    assert sorted(person.payments.values_list("number", flat=True)) == [1, 2]


def test_a_payout_marks_only_what_it_listed_and_the_next_omits_those_paid(launch):
    link = launch(items=ITEMS, people=3)
    answer(claim(link, "=ann"))
    first = payouts.reference(payouts.prepare(link.study))
    answer(claim(link, "bo"))
    payouts.prepare(link.study)
    assert [(row["platform_id"], row["amount"]) for row in payout_rows(link.study)] == [("'=ann", "0.80")]

    payouts.mark_paid(link.study, first)
    payouts.prepare(link.study)

    assert [row["platform_id"] for row in payout_rows(link.study)] == ["bo"]
    with pytest.raises(Refusal, match="not outstanding"):
        payouts.mark_paid(link.study, first)
    payouts.put_back(link.study)
    assert sorted(Payment.objects.values_list("state", flat=True)) == ["owed", "owed", "paid", "paid"]
    assert not Job.objects.filter(kind__in=["pay", "sync"]).exists()


def test_a_bonus_waits_if_the_earlier_ones_cannot_be_counted_first(route):
    worker = route.open().accept("AW1").submit()
    route.fake.fail(route.fake.bonus_list_call, "timeout")

    route.pay()
    assert (worker.received, worker.ledger["bonus"]) == ([BASE], "failed")
    route.pay()

    assert (worker.received, worker.ledger) == ([BASE, BONUS], PAID)

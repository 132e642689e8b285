"""What is done to money by hand can be undone, and a command that fails has done nothing."""

import errno
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.management import CommandError

from annotation.core.errors import Refusal
from annotation.models import Event, Payment
from annotation.money import ledger, payouts, undoing
from annotation.participation.slots import claim
from annotation.privacy import identities
from annotation.recruiting import reviews
from tests.admin.pages import url, words
from tests.recruiting.helpers import REASON, run
from tests.support.routes import BASE, BONUS, ITEMS
from tests.support.studies import answer


def states():
    return list(Payment.objects.order_by("pk").values_list("state", flat=True))


@pytest.fixture
def link(launch):
    recruitment = launch(items=ITEMS, people=3)
    answer(claim(recruitment, "ann"))
    return recruitment


@pytest.mark.parametrize("action", ["paid", "cancel"])
def test_a_mark_or_a_cancellation_is_undone_with_a_logged_reason_and_paid_once(admin_client, on_prolific, action):
    worker = on_prolific.open().accept("AW1").submit()
    page, bonus = f"{url('study', on_prolific.study, 'settle')}?who=AW1", on_prolific.payment(worker)
    done = admin_client.post(page, {"do": action, "payment": bonus.pk, "reason": "a slip"}, follow=True)
    assert "Undo what was done by hand" in words(done)

    assert "Give a reason" in words(admin_client.post(page, {"do": "undo", "payment": bonus.pk}))
    undone = admin_client.post(page, {"do": "undo", "payment": bonus.pk, "why": "wrong person"}, follow=True)
    on_prolific.pay()

    assert "the payment is now owed" in words(undone)
    assert Event.objects.get(reason="undone: wrong person").actor == "admin"
    assert "Only what was" in words(admin_client.post(page, {"do": "undo", "payment": bonus.pk, "why": "again"}))
    assert worker.received == [BASE, BONUS]


def test_a_bonus_in_doubt_is_in_doubt_again_and_is_not_sent_twice(on_prolific):
    worker = on_prolific.open().accept("AW1").submit()
    on_prolific.fake.settle_seconds = 600
    on_prolific.fake.fail("pay_bonuses", "500", after=True)
    on_prolific.pay()
    ledger.mark_paid(bonus := on_prolific.payment(worker), "I think it came")

    undoing.undo(bonus, "I am not sure")
    on_prolific.pay()

    assert (worker.ledger["bonus"], worker.received) == ("unknown", [BASE, BONUS])


def test_what_the_platform_has_since_paid_or_rejected_stays_as_it_is(on_prolific):
    on_prolific.open()
    approved, rejected = (on_prolific.accept(name).submit() for name in ("AW1", "AW2"))
    on_prolific.sync()
    ledger.mark_paid(base := on_prolific.payment(approved, "base"), "a slip")
    ledger.cancel(bonus := on_prolific.payment(rejected), "a slip")
    with pytest.raises(Refusal, match="would pay them twice"):
        reviews.approve(approved.assignment.submission)
    on_prolific.fake.approve(approved.there)
    reviews.reject(rejected.assignment.submission, REASON)
    on_prolific.sync()

    for payment, refusal in ((base, "has since paid"), (bonus, "is rejected")):
        with pytest.raises(Refusal, match=refusal):
            undoing.undo(payment, "a second thought")


def test_a_manual_payment_is_taken_back_and_never_stands_twice(link):
    person, amount = link.assignments.get(), Decimal(5)
    undoing.undo(first := ledger.add_manual(person, amount, "for the crash"), "wrong person")
    assert first.state == "cancelled"
    ledger.add_manual(person, amount, "for the crash")

    with pytest.raises(Refusal, match="added again"):
        undoing.undo(first, "right person after all")


def timed_out_and_paid_as_a_bonus(route):
    worker = route.open().accept("AW1")
    worker.finish()
    worker.give_back("TIMED-OUT")
    route.sync()
    reviews.pay_as_bonus(worker.assignment.submission)
    return worker


def test_pay_that_was_made_one_bonus_is_owed_as_before_but_never_both_ways(on_prolific):
    worker = timed_out_and_paid_as_a_bonus(on_prolific)
    with pytest.raises(Refusal, match="Only what was"):
        undoing.undo(on_prolific.payment(worker, "base"), "both")

    undoing.undo(on_prolific.payment(worker, "manual"), "they will submit")

    assert worker.ledger == {"base": "owed", "bonus": "owed", "manual": "cancelled"}
    with pytest.raises(Refusal, match="Only what was"):
        undoing.undo(on_prolific.payment(worker, "manual"), "both")


def test_a_late_approval_cancels_the_bonus_that_stood_in_for_it(on_prolific):
    worker = timed_out_and_paid_as_a_bonus(on_prolific)
    worker.there.status = "AWAITING REVIEW"
    on_prolific.fake.approve(worker.there)

    on_prolific.pay()

    assert worker.received == [BASE, BONUS]


def test_an_undone_payout_is_the_same_file_again(admin_client, link, tmp_path):
    run("pay", "study", "--payout", first := tmp_path / "first.csv")
    run("pay", "study", "--mark-paid")
    answer(claim(link, "bo"))
    assert "Last payout: $0.80 to 1 person" in words(admin_client.get(url("study", link.study, "pay")))

    assert run("pay", "study", "--undo-paid", "the bank refused it")[0] == ["No longer marked as paid: $0.80."]
    said = run("pay", "study", "--payout", again := tmp_path / "again.csv")[1]

    assert again.read_bytes() == first.read_bytes() and "Do not pay it twice" in said
    assert Event.objects.filter(reason="undone: the bank refused it").count() == 2


def test_only_the_last_payout_is_undone_and_never_into_another(link, clock):
    payouts.prepare(study := link.study)
    older = payouts.reference(payouts.mark_paid(study))
    answer(claim(link, "bo"))
    payouts.prepare(study)
    with pytest.raises(Refusal, match="A payout is outstanding"):
        payouts.undo_paid(study, "a slip")
    clock.advance(seconds=1)
    payouts.mark_paid(study)
    with pytest.raises(Refusal, match="nothing to undo"):
        payouts.undo_paid(study, "from an old page", older)

    payouts.undo_paid(study, "a slip")

    assert states() == ["paid", "paid", "queued", "queued"]


def test_nothing_is_owed_again_to_someone_whose_identity_is_erased(link):
    payouts.prepare(study := link.study)
    payouts.mark_paid(study)
    study.recruitments.update(state="closed")
    identities.erase(study)

    with pytest.raises(Refusal, match="erased"):
        payouts.undo_paid(study, "a slip")
    with pytest.raises(Refusal, match="erased"):
        undoing.undo(Payment.objects.first(), "a slip")


def disk_full(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("name", "failing"), [("no-such-folder/p.csv", ""), (".", ""), ("old.csv", "write_bytes"), ("old.csv", "replace")]
)
def test_a_payout_that_cannot_be_written_is_not_prepared(link, tmp_path, monkeypatch, name, failing):
    (folder := tmp_path / "out").mkdir()
    (folder / "old.csv").write_text("earlier")
    if failing:
        monkeypatch.setattr(Path, failing, disk_full)

    with pytest.raises(CommandError, match=r"Nothing was changed|is not a file"):
        run("pay", "study", "--payout", folder / name)

    with pytest.raises(CommandError, match="not outstanding"):
        run("pay", "study", "--mark-paid")
    assert states() == ["owed", "owed"]
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old.csv": "earlier"}


def test_pay_releases_nothing_on_a_platform_that_it_cannot_read(route):
    worker = route.open().accept("AW1").submit()
    route.sync()
    route.fake.fail(route.fake.list_call, "500", times=9)

    with pytest.raises(CommandError):
        run("pay", "study", "--yes")

    assert (states(), worker.received) == (["owed", "owed"], [])

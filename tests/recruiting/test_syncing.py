import json
from decimal import Decimal

import pytest

from annotation.core.errors import Refusal
from annotation.models import Job, Recruitment, Submission
from annotation.privacy import withdrawal
from annotation.recruiting import reviews, syncing
from annotation.recruiting.mismatches import mismatches
from annotation.results.export import export_study
from studyapp.marketplace.exchange import Reply
from tests.recruiting.helpers import REASON
from tests.support import exports
from tests.support.jobs import drain
from tests.support.needs import public_data
from tests.support.routes import BASE, BONUS, open_url, walk_to_the_end


def kinds(route):
    route.sync()
    return {found.platform_id: found.kind for found in mismatches(route.study)}


def test_each_mismatch_is_listed_by_participant_id(on_prolific):
    on_prolific.open(people=5).accept("FINE").submit()
    on_prolific.accept("UNSENT").finish()
    no_code, idle = on_prolific.accept("NOCODE"), on_prolific.accept("IDLE")
    no_code.finish()
    on_prolific.fake.submit(no_code.there.id)
    on_prolific.fake.submit(idle.there.id, on_prolific.listings[0].code())
    walk_to_the_end(open_url(f"{on_prolific.recruitment.address}?PROLIFIC_PID=MADEUP&SESSION_ID=1"))

    assert kinds(on_prolific) == {
        "UNSENT": "not_there",
        "NOCODE": "no_code",
        "IDLE": "not_here",
        "MADEUP": "unknown_id",
    }
    on_prolific.pay()
    assert {payout.worker for payout in on_prolific.fake.account.payouts} == {"FINE", "NOCODE"}

    reviews.discard(next(m.assignment for m in mismatches(on_prolific.study) if m.kind == "unknown_id"), "A test")
    reviews.reject(Submission.objects.get(participant__platform_id="IDLE"), REASON, "NO_DATA")
    assert kinds(on_prolific) == {"UNSENT": "not_there"}
    assert on_prolific.study.version.slots.filter(is_open=True).count() == 2


def test_someone_who_submits_half_way_is_listed_and_frees_the_slot(on_mturk):
    worker = on_mturk.open(people=1).accept("AW1")
    worker.start().answer()
    on_mturk.fake.submit({"assignmentId": worker.there.id, "code": "GUESS"})

    assert kinds(on_mturk) == {"AW1": "not_here"}
    assert on_mturk.study.version.slots.get().is_open


@pytest.mark.parametrize(("code_type", "kind"), [("NO_CONSENT", "declined"), ("OTHER", "turned_away")])
def test_nobody_is_to_be_rejected_for_declining_or_being_turned_away(on_prolific, code_type, kind):
    worker = on_prolific.open().accept("AW1")
    on_prolific.fake.submit(worker.there.id, on_prolific.listings[0].code(code_type))

    assert kinds(on_prolific) == {"AW1": kind}
    assert mismatches(on_prolific.study)[0].remedy.startswith("Do not reject them")


@pytest.mark.parametrize("then", ["AWAITING REVIEW", "RETURNED", "REJECTED", "APPROVED"])
def test_a_withdrawer_is_to_be_paid_and_no_sync_cancels_that(on_prolific, then):
    worker = on_prolific.open().accept("AW1")
    worker.start().answer()
    withdrawal.withdraw(worker.assignment)
    on_prolific.fake.submit(worker.there.id, on_prolific.listings[0].code("NO_CONSENT"))
    assert kinds(on_prolific) == {"AW1": "withdrew"}
    assert "Do not reject them: withdrawing is their right. Pay the bonus" in mismatches(on_prolific.study)[0].remedy

    worker.there.status = then
    on_prolific.sync()
    on_prolific.pay()

    assert on_prolific.fake.paid("AW1", "bonus") == [Decimal("0.10")]


def test_a_failed_read_changes_nothing_and_says_so(route):
    worker = route.open().accept("AW1").submit()
    route.fake.fail(route.fake.list_call, "500")

    assert "HTTP 500" in syncing.sync(route.study)[0]
    assert "HTTP 500" in Recruitment.objects.get().problem
    assert (mismatches(route.study), worker.assignment.state) == ([], "completed")
    route.sync()
    assert Recruitment.objects.get().problem == ""


def test_the_schedule_runs_until_everything_is_settled(route, clock):
    worker = route.open(people=1).accept("AW1")
    worker.submit(worker.finish(answer="No"))
    clock.advance(minutes=3)
    drain()
    assert Submission.objects.get().status == "submitted"

    for _ in range(3):
        clock.advance(days=11)
        drain()

    assert (worker.received, worker.ledger) == ([BASE], {"base": "paid"})  # The platform approved it by itself.
    assert Job.objects.get(kind="sync").state == "done"


def test_rejecting_needs_a_reason_cancels_pay_and_keeps_the_answers(route):
    worker = route.open().accept("AW1").submit()
    route.sync()
    with pytest.raises(Refusal, match="reason"):
        reviews.reject(worker.assignment.submission, "" if route.name == "mturk" else "Too short")

    reviews.reject(worker.assignment.submission, REASON, actor="olga")
    route.pay()

    assert (worker.there.feedback, worker.received) == (REASON, [])
    assert (set(worker.ledger.values()), worker.assignment.state) == ({"cancelled"}, "completed")


def test_a_rejection_that_is_overturned_on_the_platform_is_recorded_as_paid(route):
    worker = route.open().accept("AW1").submit()
    route.sync()
    reviews.reject(worker.assignment.submission, REASON)

    route.fake.approve(worker.there)
    route.sync()

    assert worker.ledger["base"] == "paid"


def test_asking_for_a_return_holds_pay_and_returned_work_can_be_paid_as_a_bonus(on_prolific):
    worker = on_prolific.open().accept("AW1").submit()
    on_prolific.sync()
    reviews.request_return(worker.assignment.submission, "Please return it")
    on_prolific.pay()
    assert (worker.received, kinds(on_prolific)) == ([], {"AW1": "asked_back"})
    with pytest.raises(Refusal, match="would pay it twice"):
        reviews.pay_as_bonus(worker.assignment.submission)

    worker.give_back()
    assert kinds(on_prolific) == {"AW1": "not_there"}
    for _ in range(2):
        reviews.pay_as_bonus(worker.assignment.submission)
    on_prolific.pay()

    assert (worker.received, kinds(on_prolific)) == ([BASE + BONUS], {})


def test_work_approved_before_it_is_finished_here_is_not_approved_again(route):
    worker = route.open().accept("AW1")
    worker.start()
    route.fake.hand_in(worker.there, "NOCODE")
    route.sync()
    reviews.approve(worker.assignment.submission)
    assert worker.ledger == {"base": "paid"}

    worker.finish()
    route.pay()

    assert (worker.received, route.fake.count(route.fake.approve_call)) == ([BASE, BONUS], 1)


def test_demographics_are_exported_only_with_identifiers(on_prolific, tmp_path):
    worker = on_prolific.open().accept("5f1a2b3c4d5e6f7a8b9c0d1e").submit()
    on_prolific.pay()

    export_study(on_prolific.study, tmp_path / "plain")
    export_study(on_prolific.study, tmp_path / "named", identifiers=True)

    (row,) = exports.read(tmp_path / "named", "identifiers.csv")
    assert (row["submission_id"], row["submission_status"], row["age"]) == (worker.there.id, "approved", "SIMULATED")
    paid = exports.read(tmp_path / "named", "payments.csv")
    assert sum(Decimal(each["amount"]) for each in paid if each["state"] == "paid") == sum(worker.received)
    for content in exports.contents(tmp_path / "plain").values():
        assert not any(secret.encode() in content for secret in ("SIMULATED", worker.name, worker.there.id))


def test_a_real_demographic_export_is_joined_by_participant_id(on_prolific, monkeypatch, tmp_path):
    path = public_data("crowd/prolific_export_a.csv")
    real = next(row for row in exports.read(path.parent, path.name) if row["Status"] == "APPROVED")
    perform = on_prolific.fake.perform

    def with_real_export(operation, request):
        return Reply(200, path.read_bytes()) if operation == "demographic_export" else perform(operation, request)

    monkeypatch.setattr(on_prolific.fake, "perform", with_real_export)
    on_prolific.open().accept(real["Participant id"]).submit()
    on_prolific.sync()
    export_study(on_prolific.study, tmp_path / "out", identifiers=True)

    (row,) = exports.read(tmp_path / "out", "identifiers.csv")
    assert (row["age"], row["country_of_residence"]) == (real["Age"], real["Country of residence"])
    assert json.loads(row["other_demographics"]) == {"vision": real["Vision"]}

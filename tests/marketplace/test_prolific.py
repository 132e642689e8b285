from decimal import Decimal

import pytest

from studyapp.marketplace.exchange import Refused
from studyapp.marketplace.prolific.rules import WORKSPACE
from tests.marketplace.prolific_calls import DONE, DRAFT, call, finish, publish


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"reward": "2.00"}, "reward"),
        ({"reward": 2.5}, "reward"),
        ({"reward": 20}, "less than the reward"),
        ({"reward": 133}, "under the minimum"),
        ({"eligibility_requirements": []}, "eligibility_requirements"),
        ({"maximum_allowed_time": 28}, "at least 28.3"),
        ({"description": '<a href="x">x</a>'}, "tag"),
        ({"external_study_url": "https://study.example.org/?p=%7B%7B%25PROLIFIC_PID%25%7D%7D"}, "lacks"),
        ({"completion_codes": []}, "completion_codes"),
        ({"completion_codes": [DONE, DONE]}, "must differ"),
        ({"completion_codes": [DONE | {"actions": [{"action": "REQUEST_RETURN"}]}]}, "return_reason"),
        ({"filters": [{"filter_id": "fluent-languages", "selected_values": ["English"]}]}, "ids of its choices"),
        ({"filters": [{"filter_id": "approval-rate", "selected_range": {"lower": 95}}]}, "no filter"),
        ({"filters": [{"filter_id": "age", "selected_values": ["30"]}]}, "selected_range"),
    ],
)
def test_a_draft_that_breaks_the_contract_is_refused(prolific, changes, complaint):
    reply = call("POST", "/studies/", **DRAFT | changes)

    assert (reply.status_code, prolific.studies) == (400, [])
    assert complaint in str(reply.json()["error"]["detail"])
    assert complaint in prolific.breaches.pop()


def test_a_wrong_token_or_a_missing_slash_gets_nothing(prolific, monkeypatch):
    assert call("GET", "/studies").status_code == 404
    assert "slash" in prolific.breaches.pop()
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "other")
    assert call("GET", "/studies/").status_code == 401


def test_publishing_holds_the_price_and_stopping_frees_what_is_unused(prolific):
    study = publish()
    submission = finish(prolific, study)
    held = call("GET", f"/workspaces/{WORKSPACE}/balance/").json()

    call("POST", f"/studies/{study}/transition/", action="STOP")
    for _ in range(2):
        assert call("POST", f"/submissions/{submission}/transition/", action="APPROVE").json()["status"] == "APPROVED"

    assert (held["total_balance"], held["available_balance"]) == (1_000_000, 1_000_000 - 2 * 267)
    assert (prolific.account.balance, prolific.paid("ann")) == (1_000_000 - 267, [Decimal("2.00")])


def test_more_places_reopen_a_stopped_study_and_fewer_are_refused(prolific):
    study = publish()
    call("POST", f"/studies/{study}/transition/", action="STOP")

    assert call("PATCH", f"/studies/{study}/", total_available_places=1).status_code == 400
    assert call("PATCH", f"/studies/{study}/", reward=300).status_code == 400
    assert call("PATCH", f"/studies/{study}/", total_available_places=3).json()["status"] == "ACTIVE"


def test_submissions_come_twenty_to_a_page_and_a_page_past_the_end_is_missing(prolific):
    study = publish(total_available_places=21)
    for number in range(21):
        prolific.accept(study, f"p{number}")

    first, second, third = (call("GET", f"/submissions/?study={study}&page={page}") for page in (1, 2, 3))

    assert (len(first.json()["results"]), first.json()["_links"]["next"]["href"]) == (20, second.url)
    assert (len(second.json()["results"]), second.json()["_links"]["next"]["href"]) == (1, None)
    assert third.status_code == 404


def test_a_bonus_is_in_whole_units_shows_late_and_pays_again_when_repeated(prolific, clock):
    study = publish()
    submission = finish(prolific, study)
    batch = call("POST", "/submissions/bonus-payments/", study_id=study, csv_bonuses="ann,150").json()
    assert (batch["amount"], prolific.paid("ann")) == (15_000, [])

    for _ in range(2):
        assert call("POST", f"/bulk-bonus-payments/{batch['id']}/pay/").status_code == 202

    assert call("GET", f"/submissions/{submission}/").json()["bonus_payments"] == []
    clock.advance(minutes=2)
    assert call("GET", f"/submissions/{submission}/").json()["bonus_payments"] == [15_000, 15_000]


def test_review_waits_for_the_submission_and_a_rejection_needs_grounds(prolific):
    submission = prolific.accept(publish(), "ann")
    path, rejection = f"/submissions/{submission.id}/transition/", {"action": "REJECT", "rejection_category": "OTHER"}

    assert call("POST", path, action="APPROVE").status_code == 400
    prolific.submit(submission.id)
    assert call("POST", path, **rejection, message="x" * 99).status_code == 400
    assert "100 characters" in prolific.breaches.pop()
    assert call("POST", path, **rejection, message="x" * 100).json()["status"] == "REJECTED"


def test_a_screen_out_is_paid_at_once_and_the_last_slot_pauses_the_study(prolific):
    study = publish()

    finish(prolific, study, code="OUT")

    assert (prolific.paid("ann"), prolific.study(study).status) == ([Decimal("0.20")], "PAUSED")


def test_people_from_an_earlier_study_can_be_blocked(prolific):
    earlier = publish()
    finish(prolific, earlier)
    study = publish(filters=[{"filter_id": "previous_studies_blocklist", "selected_values": [earlier]}])

    with pytest.raises(Refused, match="not eligible"):
        prolific.accept(study, "ann")
    submission = prolific.accept(study, "bo")
    assert prolific.task_url(submission) == f"https://study.example.org/?p=bo&s={submission.id}"


def test_a_fault_can_pick_out_one_person(prolific):
    study = publish()
    first, second = finish(prolific, study, "ann"), finish(prolific, study, "bo")
    prolific.fail("transition_submission", "refuse", containing=second)

    replies = [call("POST", f"/submissions/{each}/transition/", action="APPROVE") for each in (first, second, second)]

    assert [reply.status_code for reply in replies] == [200, 400, 200]

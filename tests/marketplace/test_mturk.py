from datetime import UTC, datetime
from decimal import Decimal

import pytest
from botocore import xform_name
from botocore.exceptions import ClientError, ConnectionClosedError, ReadTimeoutError

from studyapp.marketplace.exchange import Refused
from studyapp.marketplace.mturk import rules
from tests.marketplace.mturk_calls import QUESTION, bonus, connect, create, finish

US = {"QualificationTypeId": "00000000000000000071", "Comparator": "EqualTo", "LocaleValues": [{"Country": "US"}]}


@pytest.fixture
def client(mturk):
    return connect(mturk)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"Reward": "$1.00"}, "does not match"),
        ({"Reward": "1.005"}, "does not match"),
        ({"UniqueRequestToken": "x" * 65}, "outside 1 to 64"),
        ({"Title": "x" * 129}, "outside 1 to 128"),
        ({"LifetimeInSeconds": 29}, "outside 30"),
        ({"Question": QUESTION.format("https://study.example.org/?a=1&b=2")}, "parsing"),
        ({"Question": QUESTION.format("http://study.example.org/")}, "HTTPS"),
        ({"Question": "<ExternalQuestion/>"}, "ExternalURL and FrameHeight"),
        ({"QualificationRequirements": [US | {"Comparator": "Equals"}]}, "not one of"),
        ({"QualificationRequirements": [US | {"Comparator": "Exists"}]}, "cannot take"),
        ({"QualificationRequirements": [US | {"LocaleValues": [{"Country": "USA"}]}]}, "outside 2 to 2"),
        ({"QualificationRequirements": [US] * 11}, "outside 0 to 10"),
    ],
)
def test_what_boto3_lets_through_is_refused(mturk, client, changes, complaint):
    with pytest.raises(ClientError, match=complaint):
        create(client, **changes)

    assert mturk.hits == []
    assert complaint in mturk.breaches.pop()


def test_replies_fit_the_service_model_too(mturk, client):
    hit = create(client, QualificationRequirements=[US])
    assignment = finish(mturk, hit)
    client.approve_assignment(AssignmentId=assignment)
    bonus(client, assignment)

    for name in ("GetHIT", "ListHITs", "ListAssignmentsForHIT", "ListBonusPayments", "GetAccountBalance"):
        asked = {"AssignmentId": assignment} if name == "ListBonusPayments" else {"HITId": hit}
        reply = getattr(mturk, f"do_{xform_name(name)}")(asked)
        rules.check(reply, rules.service_model().operation_model(name).output_shape, name)


@pytest.mark.parametrize(("places", "left"), [(9, "9998.44"), (10, "9998.24")])
def test_fees_are_a_fifth_and_double_on_the_reward_from_ten_places(mturk, client, places, left):
    assignment = finish(mturk, create(client, MaxAssignments=places))

    client.approve_assignment(AssignmentId=assignment)
    bonus(client, assignment)

    assert mturk.paid("A1") == [Decimal("1.00"), Decimal("0.30")]
    assert client.get_account_balance()["AvailableBalance"] == left


def test_a_token_stops_a_repeat_for_a_day_and_no_longer(mturk, client, clock):
    hit = create(client, UniqueRequestToken="launch")
    assignment = finish(mturk, hit)
    bonus(client, assignment)

    clock.advance(hours=23)
    with pytest.raises(ClientError, match=hit) as repeat:
        create(client, UniqueRequestToken="launch")
    with pytest.raises(ClientError, match="already been processed"):
        bonus(client, assignment)
    clock.advance(hours=2)
    bonus(client, assignment)

    assert repeat.value.response["TurkErrorCode"] == "AWS.MechanicalTurk.HitAlreadyExists"
    assert mturk.paid("A1", "bonus") == [Decimal("0.30")] * 2


def test_a_returned_assignment_keeps_its_id_and_pays_only_its_new_worker(mturk, client):
    hit = create(client)
    first = mturk.accept(hit, "A1")
    mturk.give_back(first.id)

    assert finish(mturk, hit, "A2") == first.id
    with pytest.raises(ClientError, match="does not exist"):
        bonus(client, first.id, WorkerId="A1")


def test_unfinished_work_is_invisible_and_the_rest_comes_in_pages(mturk, client):
    hit = create(client, MaxAssignments=13)
    finished = [finish(mturk, hit, f"A{number}") for number in range(12)]
    mturk.accept(hit, "ASLOW")

    pages = [page["Assignments"] for page in client.get_paginator("list_assignments_for_hit").paginate(HITId=hit)]

    assert [len(page) for page in pages] == [10, 2, 0]
    assert [each["AssignmentId"] for page in pages for each in page] == finished
    assert "<FreeText>&lt;K7&gt;</FreeText>" in pages[0][0]["Answer"]


def test_a_small_hit_cannot_grow_to_ten_and_an_expired_one_lets_workers_finish(mturk, client):
    hit = create(client)
    working = mturk.accept(hit, "A1")

    with pytest.raises(ClientError, match="10 or more"):
        client.create_additional_assignments_for_hit(HITId=hit, NumberOfAdditionalAssignments=7)
    client.update_expiration_for_hit(HITId=hit, ExpireAt=datetime(2015, 1, 1, tzinfo=UTC))

    with pytest.raises(Refused, match="no places"):
        mturk.accept(hit, "A2")
    with pytest.raises(Refused, match="at least one field"):
        mturk.submit({"assignmentId": working.id, "hitId": hit})
    assert mturk.submit({"assignmentId": working.id, "code": "x"}).status == "Submitted"


def test_a_qualification_keeps_out_those_who_lack_it(mturk, client):
    here, abroad = (
        create(client, QualificationRequirements=[US | {"Comparator": c}]) for c in ("EqualTo", "NotEqualTo")
    )

    with pytest.raises(Refused, match="qualifications"):
        mturk.accept(abroad, "A1")
    assert mturk.accept(here, "A1").status == "Accepted"


def test_time_abandons_slow_work_and_approves_waiting_work(mturk, client, clock):
    hit = create(client, AutoApprovalDelayInSeconds=900)
    slow = mturk.accept(hit, "A2")
    finish(mturk, hit)

    clock.advance(minutes=15)

    assert client.get_hit(HITId=hit)["HIT"]["NumberOfAssignmentsAvailable"] == 2
    assert (slow.status, mturk.paid("A1")) == ("Abandoned", [Decimal("1.00")])


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("how", "error", "text"),
    [
        ("timeout", ReadTimeoutError, "timeout"),
        ("drop", ConnectionClosedError, "closed"),
        ("429", ClientError, "ThrottlingException"),
        ("500", ClientError, "ServiceFault"),
        ("refuse", ClientError, "RequestError"),
    ],
)
def test_a_fault_strikes_once_before_or_after_the_effect(mturk, client, how, error, text, after):
    assignment = finish(mturk, create(client))
    mturk.fail("SendBonus", how, after=after)

    with pytest.raises(error, match=text):
        bonus(connect(mturk, seconds=0.3) if how == "timeout" else client, assignment)
    bonus(client, assignment, UniqueRequestToken="again")

    assert len(mturk.paid("A1")) == 1 + after

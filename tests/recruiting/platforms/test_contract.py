"""What every adapter promises. A link has no platform, so nobody submits there and nothing can be paid through it."""

from dataclasses import replace
from decimal import Decimal

import pytest

from annotation.engine.platforms import ENDINGS
from annotation.engine.spec.recruit_settings import PRESETS, Eligibility
from annotation.recruiting.connections import connect
from annotation.recruiting.platforms.interface import Bonus, Offer, Refused, Uncertain

OFFER = Offer(
    token="a" * 32,
    slug="study",
    title="Tom & Jerry <b>\x0b" + "long " * 30,
    description="First <i>.\n\nSecond & last.",
    url="http://127.0.0.1:8000/s/abc/",
    places=3,
    minutes=2.5,
    limit_minutes=5,
    reward=Decimal("1.50"),
    currency="USD",
    codes={ending: f"C{number}" for number, ending in enumerate(ENDINGS)},
    eligibility=Eligibility(),
)
REASON = "No answers reached the study, and the code that was entered is not one that the study gives to anybody."


class Adapter:
    def __init__(self, name, platforms):
        self.name, self.client, self.fake = name, connect(name), getattr(platforms, name, None)

    def open(self, **changes):
        listing = self.client.create(replace(OFFER, **changes))
        if listing.phase == "draft":
            self.client.publish(listing.id)
        return listing.id

    def submit(self, listing, worker):
        accepted = self.fake.accept(listing, worker)
        if self.name == "mturk":
            return self.fake.submit({"assignmentId": accepted.id, "code": "C0"}).id
        return self.fake.submit(accepted.id, "C0").id


@pytest.fixture(params=["link", "prolific", "mturk"])
def adapter(request, platforms):
    return Adapter(request.param, platforms)


@pytest.fixture(params=["prolific", "mturk"])
def platform(request, platforms):
    return Adapter(request.param, platforms)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_condition_is_enforced_or_warned_of(adapter, preset):
    estimate = adapter.client.estimate(replace(OFFER, eligibility=PRESETS[preset]))

    assert estimate.eligibility == PRESETS[preset].words or any(
        "cannot check" in warning for warning in estimate.warnings
    )
    assert adapter.client.read(adapter.open(eligibility=PRESETS[preset])).phase == "open"


def test_a_listing_is_found_by_its_token(adapter):
    other, listing = adapter.open(token="b" * 32), adapter.open()

    assert adapter.client.find(OFFER.token).id == listing != other


def test_steering_is_safe_to_repeat(adapter):
    listing, client = adapter.open(), adapter.client
    for step in (client.pause, lambda name: client.resume(name, 7), lambda name: client.extend(name, 5, 7)):
        step(listing)
        step(listing)

    assert client.read(listing).phase == "open"
    assert client.read(listing).places == (5 if adapter.fake else None)
    client.close(listing)
    client.close(listing)
    assert client.submissions(listing) == []


def test_work_that_was_never_submitted_cannot_be_paid(adapter):
    listing, nothing = adapter.open(), "F" * 30 if adapter.name == "mturk" else "f" * 24

    with pytest.raises(Refused):
        adapter.client.approve(nothing)
    with pytest.raises(Refused):
        adapter.client.prepare(listing, [Bonus("c" * 32, nothing, "ANOBODY", Decimal(1), "Thanks")])()


def test_the_estimate_is_what_the_platform_charges(platform):
    estimate = platform.client.estimate(OFFER)
    listing = platform.open()
    for worker in ("AW1", "AW2", "AW3"):
        platform.client.approve(platform.submit(listing, worker))

    assert estimate.balance - Decimal(platform.fake.account.balance) / 100 == 3 * OFFER.reward + estimate.fees


def test_a_paused_or_closed_listing_offers_no_place(platform):
    listing = platform.open()
    for stop in (platform.client.pause, platform.client.close):
        platform.client.resume(listing, 7)
        stop(listing)

        with pytest.raises(Exception, match="no places"):
            platform.fake.accept(listing, "AW1")


def test_every_page_of_submissions_is_read(platform):
    listing = platform.open(places=205)
    for number in range(205):
        platform.submit(listing, f"AW{number}")

    found = platform.client.submissions(listing)

    assert len({row.worker for row in found}) == len(found) == 205
    assert {(row.status, row.code) for row in found} == {("submitted", "C0")}


def test_approving_twice_pays_once_and_rejecting_pays_nothing(platform):
    listing = platform.open()
    good, bad = platform.submit(listing, "AW1"), platform.submit(listing, "AW2")

    platform.client.approve(good)
    platform.client.approve(good)
    platform.client.reject(bad, REASON, "NO_DATA")

    assert (platform.fake.paid("AW1"), platform.fake.paid("AW2")) == ([OFFER.reward], [])
    assert [row.status for row in platform.client.submissions(listing)] == ["approved", "rejected"]


def test_a_bonus_is_paid_by_the_second_step_alone_and_to_the_cent(platform):
    listing = platform.open()
    submission = platform.submit(listing, "AW1")

    pay = platform.client.prepare(listing, [Bonus("c" * 32, submission, "AW1", Decimal("1.15"), "Thanks")])
    assert platform.fake.paid("AW1") == []
    pay()

    assert platform.fake.paid("AW1") == platform.client.bonuses(submission) == [Decimal("1.15")]


@pytest.mark.parametrize("how", ["timeout", "drop", "500"])
def test_a_bonus_with_no_clear_answer_is_uncertain_and_went_out_once(platform, how):
    listing, call = platform.open(), {"mturk": "SendBonus", "prolific": "pay_bonuses"}[platform.name]
    pay = platform.client.prepare(
        listing, [Bonus("c" * 32, platform.submit(listing, "AW1"), "AW1", Decimal(1), "Thanks")]
    )
    platform.fake.fail(call, how, after=True)

    with pytest.raises(Uncertain):
        pay()

    assert platform.fake.count(call) == 1


def test_paper_1s_preset_is_us_and_above_98_percent_on_mturk(platforms):
    Adapter("mturk", platforms).open(eligibility=PRESETS["us-high-approval"])

    locale, approval = platforms.mturk.hits[0].requirements
    assert (locale["Comparator"], locale["LocaleValues"]) == ("EqualTo", [{"Country": "US"}])
    assert (approval["Comparator"], approval["IntegerValues"]) == ("GreaterThan", [98])


def test_paper_2s_preset_becomes_prolifics_choice_ids(platforms):
    Adapter("prolific", platforms).open(eligibility=PRESETS["english-graduates"])

    filters = {each["filter_id"]: each for each in platforms.prolific.studies[0].request["filters"]}
    assert filters["fluent-languages"]["selected_values"] == ["19"]
    assert filters["highest-education-level-completed"]["selected_values"] == ["4", "5", "6"]
    assert len(filters["current-country-of-residence"]["selected_values"]) == 6


def test_a_filter_that_prolific_lacks_refuses_the_offer(platforms):
    with pytest.raises(Refused, match='languages: Prolific has no choice "Englsh"'):
        connect("prolific").estimate(replace(OFFER, eligibility=Eligibility(languages=("Englsh",))))


def test_another_currency_is_refused(platform):
    with pytest.raises(Refused, match='Set currency = "USD"'):
        platform.client.estimate(replace(OFFER, currency="GBP"))


def test_a_reply_without_a_documented_field_proves_nothing(platforms, monkeypatch):
    adapter = Adapter("prolific", platforms)
    adapter.submit(listing := adapter.open(), "ann")
    monkeypatch.setattr("studyapp.marketplace.prolific.api.list_item", lambda each: {"id": each.id, "status": "ACTIVE"})

    with pytest.raises(Uncertain, match='no "participant_id"'):
        adapter.client.submissions(listing)

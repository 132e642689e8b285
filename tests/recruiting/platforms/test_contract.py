"""What every platform in the registry promises. A link has traits, an entry and an exit, and no client."""

from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import pytest

from analysis.data.contacts import mask_contacts
from annotation.engine.platforms import ENDINGS, PLATFORMS, Arrival
from annotation.engine.spec.phrases import PHRASES, translated
from annotation.engine.spec.recruit_settings import PRESETS, Eligibility
from annotation.models import Recruitment
from annotation.recruiting.connections import connect
from annotation.recruiting.platforms.interface import Bonus, Offer, Refused, Uncertain
from studyapp.logs import SECRET
from studytext.platforms import LINK, LISTING_NAMES, PLATFORM_NAMES
from tests.recruiting.helpers import REASON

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


class Adapter:
    def __init__(self, name, platforms):
        self.name, self.client, self.fake = name, connect(name), getattr(platforms, name)
        self.traits = PLATFORMS[name]

    def open(self, **changes):
        listing = self.client.create(replace(OFFER, **changes))
        if listing.phase == "draft":
            self.client.publish(listing.id)
        return listing.id

    def submit(self, listing, worker):
        return self.fake.hand_in(self.fake.accept(listing, worker), "C0").id


@pytest.fixture(params=list(PLATFORM_NAMES))
def traits(request):
    return PLATFORMS[request.param]


@pytest.fixture(params=LISTING_NAMES)
def platform(request, platforms):
    return Adapter(request.param, platforms)


def test_only_the_link_has_no_trial_and_pays_nothing_by_approval(traits):
    assert PLATFORMS[traits.name] is traits
    assert traits.is_link == (traits.name == LINK) == (not traits.trial) == ("base" not in traits.paid_by_approval)


def test_a_new_listing_is_a_draft_where_the_trial_is_one(platform):
    assert (platform.client.create(OFFER).phase == "draft") == (platform.traits.trial == "draft")


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_exit_uses_the_platforms_own_phrases_which_are_translated(traits, ending):
    rules = {"completion_url": "https://panel.example.org/done", "screen_out_url": "https://panel.example.org/out"}
    launched = Recruitment(recruiter=traits.name, rules=rules, codes=OFFER.codes)

    way = traits.exit(launched, ending, Arrival("ann", "work"), "COWN")

    assert {way.note, way.label} - {""} <= traits.phrases.keys() <= PHRASES.keys() & translated("fr").keys()
    assert bool(way.form_action) == bool(way.fields)
    if ending == "completed":
        assert way.url and way.code == (OFFER.codes[ending] if traits.has_completion_codes else "COWN")


def test_the_entry_url_says_who_has_come(platform):
    listing, launched = platform.open(), Recruitment(recruiter=platform.name)
    accepted = platform.fake.accept(listing, platform.fake.worker_id)
    query = dict(parse_qsl(urlsplit(platform.fake.task_url(accepted)).query))

    who = platform.traits.arrival(launched, query)

    assert (who.platform_id, who.submission_id, who.listing_id) == (platform.fake.worker_id, accepted.id, listing)
    assert query[PLATFORM_NAMES[platform.name].id_parameter] == who.platform_id
    assert platform.traits.arrival(launched, {}) is None


def test_its_ids_are_masked_in_free_text_and_in_logs(platform):
    text = f"I am {platform.fake.worker_id}."

    assert (mask_contacts(text), SECRET.sub("…", text)) == ("I am [id removed].", "I am ….")


def test_its_traits_describe_how_it_treats_submissions(platform):
    listing, traits, client = platform.open(places=2), platform.traits, platform.client
    first = platform.fake.accept(listing, "AW1")
    assert (client.submissions(listing) == []) == traits.lists_only_submitted

    platform.fake.give_back(first.id)
    second = platform.submit(listing, "AW2")
    assert (second == first.id) == traits.reuses_submission_ids
    assert bool(client.demographics(listing)) == traits.has_demographics
    with nullcontext() if traits.can_request_return else pytest.raises(Refused):
        client.request_return(second, REASON)

    client.pause(listing)
    assert client.read(listing).phase == ("ended" if traits.pauses_by_expiry else "paused")


def test_a_rejection_frees_a_place_unless_its_traits_say_otherwise(platform):
    listing = platform.open(places=1)
    platform.client.reject(platform.submit(listing, "AW1"), REASON, "NO_DATA")

    with pytest.raises(Exception, match="no places") if platform.traits.rejection_keeps_place else nullcontext():
        platform.fake.accept(listing, "AW2")


@pytest.mark.parametrize("preset", PRESETS)
def test_each_condition_is_enforced_or_warned_of(platform, preset):
    estimate = platform.client.estimate(replace(OFFER, eligibility=PRESETS[preset]))

    assert estimate.eligibility == PRESETS[preset].words or any(
        "cannot check" in warning for warning in estimate.warnings
    )
    assert platform.client.read(platform.open(eligibility=PRESETS[preset])).phase == "open"


def test_a_listing_is_found_by_its_token(platform):
    other, listing = platform.open(token="b" * 32), platform.open()

    assert platform.client.find(OFFER.token).id == listing != other


def test_steering_is_safe_to_repeat(platform):
    listing, client = platform.open(), platform.client
    for step in (client.pause, lambda name: client.resume(name, 7), lambda name: client.extend(name, 5, 7)):
        step(listing)
        step(listing)

    assert client.read(listing).phase == "open"
    assert client.read(listing).places == 5
    client.close(listing)
    client.close(listing)
    assert client.submissions(listing) == []


def test_work_that_was_never_submitted_cannot_be_paid(platform):
    listing, nothing = platform.open(), platform.fake.unknown_submission

    with pytest.raises(Refused):
        platform.client.approve(nothing)
    with pytest.raises(Refused):
        platform.client.prepare(listing, [Bonus("c" * 32, nothing, "ANOBODY", Decimal(1), "Thanks")])()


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
    listing, call = platform.open(), platform.fake.bonus_call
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

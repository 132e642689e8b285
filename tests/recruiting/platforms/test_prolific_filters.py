"""What `[recruit]` can ask of Prolific, checked against the account's own catalogue."""

import pytest

from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError
from annotation.recruiting.proposals import propose
from annotation.studies.version_cache import design_of
from tests.support.routes import on_mturk, on_prolific  # noqa: F401
from tests.support.studies import HEAD

ANN, BO, CY, WAVE, BANNED, SET = (letter * 24 for letter in "123def")
OVER_30 = {"filter_id": "age", "selected_range": {"lower": 30}}


@pytest.fixture
def account(on_prolific):  # noqa: F811
    fake = on_prolific.fake
    fake.records.groups = {
        WAVE: {"name": "Wave 1", "members": [ANN, BO, CY]},
        BANNED: {"name": "Banned", "members": [BO]},
    }
    blocked = {"filter_id": "custom_blocklist", "selected_values": ["9" * 24]}
    fake.filter_sets = {SET: {"name": "Adults", "filters": [OVER_30, blocked]}}
    return on_prolific


def test_any_filter_set_list_group_and_warning_reaches_prolific(account):
    account.open(
        'filters = { Handedness = ["left-handed", "902"], joined_between = { max = 2024-05-01 } }, countries = "CA", '
        f'filter_set = "adults", groups = "Wave 1", exclude_groups = "{BANNED}", blocklist = "{CY}", '
        f'allowlist = ["{ANN}", "{BO}", "{CY}"], content_warning = "Sensitive", content_warning_details = "Insults"'
    )

    (study,) = account.listings
    assert {
        one["filter_id"]: one.get("selected_values") or one["selected_range"] for one in study.request["filters"]
    } == {
        "current-country-of-residence": ["45"],
        "handedness": ["901", "902"],
        "joined_between": {"upper": "2024-05-01"},
        "age": {"lower": 30},
        "participant_group_allowlist": [WAVE],
        "participant_group_blocklist": [BANNED],
        "custom_allowlist": [ANN, BO, CY],
        "custom_blocklist": ["9" * 24, CY],
    }
    assert (study.request["content_warnings"], study.request["content_warning_details"]) == (["sensitive"], "Insults")
    assert [bool(account.fake.obstacle(study, person)) for person in (ANN, BO, CY)] == [False, True, True]
    words = account.recruitment.eligibility
    assert words.startswith('live in Canada, have "Handedness" as Left-handed or Ambidextrous, have "Joined between"')
    assert 'have "Age" of at least 30' in words and "be on a list of 3 people" in words and ANN not in words
    assert account.recruitment.recruit.targeting == design_of(account.study.version).recruit.targeting


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('filters = { handednes = "Left-handed" }', 'filters, handednes: .* Did you mean "[Hh]andedness"'),
        ('filters = { handedness = "Left-hand" }', 'no choice "Left-hand". Did you mean "Left-handed"'),
        ("filters = { handedness = { min = 1 } }", "takes a list of choices"),
        ("filters = { age = 30 }", "takes { min"),
        ("filters = { age = { min = 0 } }", "at least 18 and at most 100"),
        ("filters = { age = { min = 40, max = 30 } }", "Swap them"),
        ("filters = { age = { min = 30.5 } }", "takes whole numbers"),
        ("filters = { joined_between = { min = 2020 } }", "takes dates"),
        (f'filters = {{ custom_allowlist = "{ANN}" }}', "write these ids in allowlist"),
        ('filter_set = "Adult"', 'no filter set "Adult". Did you mean "Adults"'),
        ('groups = "Wave 2"', 'groups: this Prolific workspace has no participant group "Wave 2"'),
        ('filter_set = "Adults", min_age = 40', '"age" is set twice'),
    ],
)
def test_what_the_account_does_not_offer_refuses_the_launch(account, setting, complaint):
    account.load(setting)

    with pytest.raises(Refusal, match=complaint):
        account.launch(live=False)
    assert account.listings == []


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('allowlist = ["ann@example.org"]', "allowlist: .*24 letters and digits"),
        ("filters = { age = {} }", "filters, age: .*a min, a max, or both"),
        ("filters = { age = { minimum = 3 } }", 'no setting "minimum"'),
        ("filters = { handedness = [] }", "filters, handedness"),
        ('content_warning = "gore"', "'sensitive' or 'explicit'"),
    ],
)
def test_a_malformed_setting_is_refused_at_load(account, setting, complaint):
    with pytest.raises(DesignError, match=complaint):
        account.load(setting)


@pytest.mark.parametrize("platform", ["link", "mturk"])
def test_other_routes_warn_of_what_they_cannot_apply(on_mturk, platform):  # noqa: F811
    study = on_mturk.load(f'allowlist = "{ANN}", content_warning = "explicit"')

    warnings = " ".join(propose(study, platform).warnings)

    assert "cannot check the requirement to be on a list of 1 person" in warnings and "content_warning" in warnings


def test_a_changed_filter_puts_added_places_in_a_new_listing(account):
    account.load('groups = "Wave 1"')
    account.launch(1)
    account.load('groups = "Banned"')

    account.launch()

    assert [study.request["filters"][0]["selected_values"] for study in account.listings] == [[WAVE], [BANNED]]


def test_pay_under_the_minimum_is_refused_and_fractional_minutes_are_sent(account):
    head = HEAD.replace("minutes = 3\n", "minutes = 3.75\n", 1)
    account.load(head=head.replace("0.50", "0.49"))
    with pytest.raises(Refusal, match=r'minimum of \$8.00 an hour.* Set base = "0.50" or more'):
        account.launch(live=False)

    account.open(head=head)

    assert [study.request["estimated_completion_time"] for study in account.listings] == [3.75]

import pytest
from django.contrib.auth.models import User

from annotation.core.errors import Refusal
from annotation.models import Study
from annotation.recruiting.launching import launch
from annotation.recruiting.proposals import propose
from annotation.studies.rehearsal import make_rehearsal
from tests.waves.pair import FIRST, RANDOM, SECOND, finish

ONLY_IN_A = FIRST + 'step = [{ ask = ["sure"] }, { ask = ["belief"], arms = ["a"] }]\n'
SHIFT = """
[[question]]
name = "now"
kind = "choice"
label = "And now?"
options = ["Yes", "No"]

[analysis]
change.shift = { before = "earlier.sur", after = "now", answer = "Yes" }
"""


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"follows": "none"}, 'no study "none". Load that study first'),
        ({"follows": "two"}, "cannot follow itself"),
        ({"follows": "one-rehearsal"}, 'is a rehearsal. Write study = "one"'),
        ({"arms": 'arm = [{ name = "a" }, { name = "c" }]\n'}, 'one has "a", "b", and this has "a", "c"'),
        ({"recruit": 'exclude_studies = ["one"]'}, "exclude_studies: .* nobody could start"),
        ({"body": SECOND.replace("belief", "beleif")}, r"\{answer.beleif\} is not asked .*belief"),
        ({"body": SECOND + 'when = { sure = "Maybe" }\n'}, '"Maybe" is not an answer to "sure"'),
        ({"body": SECOND + SHIFT}, 'change, shift.*Did you mean "(earlier.)?sure"'),
    ],
)
def test_a_follow_up_that_does_not_fit_is_not_loaded(pair, options, said):
    make_rehearsal(pair.first())

    with pytest.raises(Refusal, match=said):
        pair.second(**options)

    assert not Study.objects.filter(slug="two").exists()


def test_an_answer_must_have_been_asked_in_the_arm_that_uses_it(pair):
    pair.first(ONLY_IN_A)

    with pytest.raises(Refusal, match='in the arm "b"'):
        pair.second()


def test_a_circle_is_refused(pair):
    pair.both()
    pair.third()

    with pytest.raises(Refusal, match="three comes after one"):
        pair.first(follows="three")


def test_only_an_owner_of_the_earlier_study_loads_or_launches_a_follow_up(pair):
    ada, eve = (User.objects.create(username=name) for name in ("ada", "eve"))
    pair.first(user=ada)
    with pytest.raises(Refusal, match='there is no study "one"'):
        pair.second(user=eve)
    pair.one.viewers.add(eve)
    with pytest.raises(Refusal, match="you do not own one"):
        pair.second(user=eve)
    pair.second(user=ada).owners.add(eve)

    with pytest.raises(Refusal, match="you do not own one"):
        launch(pair.two, "link", actor="eve")
    assert launch(pair.two, "link", actor="ada").admits


def test_once_people_have_begun_only_the_delay_can_change(pair):
    pair.both("ann", days=0)
    finish(pair.two, "ann")

    with pytest.raises(Refusal, match=r'people have begun two.*Keep study = "one"'):
        pair.second(FIRST, follows="")

    assert pair.second(days=3).follows == pair.one
    assert Study.objects.values_list("after_days", "current__number").get(slug="two") == (3, 1)


def test_a_launch_notices_that_the_earlier_study_was_edited(pair):
    pair.both()
    pair.first(FIRST.replace('"belief"', '"claim"'))

    with pytest.raises(Refusal, match=r"(?s)no longer fits one.*answer\.belief"):
        propose(pair.two, "link")


def test_a_launch_says_who_is_due_and_warns_of_a_short_arm_and_guessable_ids(pair, clock):
    pair.both("ann", "bo", RANDOM, people=1)
    clock.advance(days=10)
    finish(pair.one, "di")

    proposal = propose(pair.two, "link")

    assert proposal.facts["Due to come back"] == "3 now, and 1 more from 2026-03-22 09:00 UTC"
    assert proposal.facts["Cost if they all come back"] == "$1.00"
    said = " ".join(proposal.warnings)
    assert 'The arm "a" has no place for 1' in said and "3 people have an id that could be guessed" in said

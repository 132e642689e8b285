"""A withdrawal, at the same moment as an answer or a model's reply."""

from functools import partial

import pytest

from annotation.models import Assignment, Payment
from annotation.participation import walk
from annotation.participation.slots import claim
from annotation.privacy import withdrawal
from annotation.rationales.models import Feedback
from tests.privacy.traces import TYPED, WORDS, echoing, tables_with
from tests.races.threads import errors, race, wrong_slots
from tests.rationales.loop.conftest import folder, model, study  # noqa: F401
from tests.rationales.loop.studies import give_feedback
from tests.support.jobs import drain

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

ERASING = 'DELETE FROM "annotation_exclusion"'
COLLECTING_CRITIQUES = 'SELECT "annotation_feedback"."id", "annotation_feedback"."trial_id"'  # As `delete` begins.
LAST = pytest.mark.parametrize("screens", [2, 1], ids=["first answer", "last answer"])


def both(launch, screens):
    """Each has read the attempt before the other begins."""
    ann = claim(launch(items=screens, each=screens, body=TYPED), "ann")
    answering = partial(walk.submit, Assignment.objects.get(), 0, {"answer": ["Yes"], "why": [WORDS]})
    return ann, answering, partial(withdrawal.withdraw, ann)


@LAST
def test_an_answer_that_is_being_stored_is_erased_too(launch, screens):
    ann, answering, withdrawing = both(launch, screens)

    outcomes = race(answering, withdrawing, before='INSERT INTO "annotation_response"')

    assert errors(outcomes) == tables_with(WORDS) == wrong_slots(ann.study) == []
    assert Assignment.objects.get().state == "withdrawn"
    assert sorted(Payment.objects.values_list("kind", flat=True)) == (["base", "bonus"] if screens == 1 else ["bonus"])


@LAST
def test_an_answer_that_comes_during_a_withdrawal_is_not_stored(launch, screens):
    ann, answering, withdrawing = both(launch, screens)

    _, page = race(withdrawing, answering, before=ERASING)

    assert page.kind == "closed"
    assert tables_with(WORDS) == wrong_slots(ann.study) == [] and not Payment.objects.exists()


def test_without_the_state_changed_first_the_answer_survives(launch, monkeypatch):
    _, answering, withdrawing = both(launch, 2)
    monkeypatch.setattr(withdrawal, "move", lambda *given, **changes: True)

    race(answering, withdrawing, before='INSERT INTO "annotation_response"')

    assert tables_with(WORDS) == ["response"]


def reply_during_withdrawal(study, model):  # noqa: F811
    """The worker does all of its work between the withdrawal's search for calls and its first deletion."""
    model.reply, ann = echoing, give_feedback(study, screens=1, description=WORDS)
    race(partial(withdrawal.withdraw, ann), partial(drain, "revise", check=False), before=COLLECTING_CRITIQUES)
    assert model.requests and not Feedback.objects.exists()


def test_a_reply_that_arrives_during_a_withdrawal_is_not_kept(study, model):  # noqa: F811
    reply_during_withdrawal(study, model)

    assert tables_with(WORDS) == []


def test_without_the_lock_on_the_feedback_the_reply_survives(study, model, no_lock):  # noqa: F811
    reply_during_withdrawal(study, model)

    assert tables_with(WORDS) == ["modelcall"]

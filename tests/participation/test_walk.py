from decimal import Decimal

import pytest

from annotation.engine.flow.answers import InvalidAnswers
from annotation.models import Assignment, Payment, Response, Trial
from annotation.money import ledger
from annotation.participation import walk
from annotation.participation.slots import claim
from annotation.participation.walk import current, submit
from tests.support.studies import BLOCK, QUESTION, answer

YES, NO = {"answer": ["Yes"]}, {"answer": ["No"]}


def check(kind):
    question = '[[question]]\nname = "gate"\nkind = "choice"\nlabel = "Ready?"\noptions = ["Yes", "No"]\ngold = "Yes"\n'
    return question + QUESTION + f'[[block]]\nname = "gate"\ncheck = "{kind}"\nask = ["gate"]\n' + BLOCK


def owed(assignment):
    return dict(assignment.payments.filter(state="owed").values_list("kind", "amount"))


def test_finishing_records_the_base_and_a_bonus_for_each_right_answer(launch):
    ann = claim(launch(items=5), "ann")
    answer(ann, 4)
    assert owed(ann) == {}

    answer(ann)

    assert owed(ann) == {"base": Decimal("0.50"), "bonus": Decimal("0.30")}


def test_a_repeated_answer_is_stored_and_paid_once(launch):
    ann = claim(launch(items=1), "ann")
    copies = [Assignment.objects.get(pk=ann.pk) for _ in range(10)]

    pages = [submit(copy, 0, YES) for copy in copies] + [submit(Assignment.objects.get(), 0, NO)]

    assert {page.kind for page in pages} == {"done"}
    assert [bool(page.notice) for page in pages] == [False] + [True] * 10
    assert list(Response.objects.values_list("answer", flat=True)) == ["Yes"]
    assert owed(ann) == {"base": Decimal("0.50"), "bonus": Decimal("0.10")}


def test_an_answer_to_a_page_not_yet_reached_is_ignored(launch):
    ann = claim(launch(), "ann")

    page = submit(ann, 2, YES)

    assert (page.position, page.notice, Trial.objects.count()) == (1, "", 0)


def test_an_invalid_answer_stores_nothing(launch):
    ann = claim(launch(), "ann")

    with pytest.raises(InvalidAnswers):
        submit(ann, 0, {"answer": ["Perhaps"]})

    assert (current(Assignment.objects.get()).position, Trial.objects.count()) == (1, 0)


def test_the_last_answer_is_not_stored_without_its_pay(launch, monkeypatch):
    ann = claim(launch(items=1), "ann")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ledger, "owe_for_finishing", lambda *_: 1 / 0)
        submit(ann, 0, YES)
    assert (Trial.objects.count(), Assignment.objects.get().state) == (0, "active")

    submit(Assignment.objects.get(), 0, YES)

    assert Payment.objects.count() == 2


def test_feedback_follows_the_stored_answer_and_pay_does_not_wait_for_the_last_of_it(launch):
    ann = claim(launch(items=1, body=QUESTION + BLOCK + "reveal = true"), "ann")

    reveal = submit(ann, 0, NO)

    assert (reveal.kind, [(v.answer, v.correct) for v in reveal.verdicts]) == ("reveal", [("No", False)])
    assert owed(ann) == {"base": Decimal("0.50")}
    assert submit(ann, 0, YES).verdicts == reveal.verdicts
    assert submit(ann, reveal.step, {}).kind == "done"


def test_failing_a_screener_pays_the_screen_out_and_frees_the_slot(launch):
    link = launch(body=check("screener"))
    ann = claim(link, "ann")

    assert submit(ann, 0, {"gate": ["No"]}).kind == "done"

    assert (ann.state, owed(ann)) == ("screened_out", {"screen_out": Decimal("0.15")})
    assert claim(link, "bo").slot_id == ann.slot_id


@pytest.mark.parametrize(
    ("tries", "state"), [(["Yes"], "completed"), (["No", "Yes"], "completed"), (["No", "No"], "screened_out")]
)
def test_a_comprehension_check_allows_a_second_try_and_earns_no_bonus(launch, tries, state):
    ann = claim(launch(items=1, body=check("comprehension")), "ann")
    for given in tries:
        submit(ann, current(ann).step, {"gate": [given]})

    answer(ann)

    assert ann.state == state
    attempts = ann.trials.filter(block="gate").values_list("try_number", "responses__answer")
    assert sorted(attempts) == list(enumerate(tries, 1))
    assert owed(ann).get("bonus") == (Decimal("0.10") if state == "completed" else None)


def test_failing_an_attention_check_ends_nothing(launch):
    ann = claim(launch(items=1, body=check("attention")), "ann")

    assert submit(ann, 0, {"gate": ["No"]}).kind == "trial"


def test_a_trial_stores_the_hash_and_time_of_what_was_shown(launch, clock):
    ann = claim(launch(), "ann")
    page = current(ann)
    clock.advance(milliseconds=1250)

    following = submit(ann, page.step, YES)

    trial = Trial.objects.get()
    assert (trial.stimulus_hash, trial.response_ms, trial.client_ms) == (page.stimulus_hash, 1250, None)
    assert following.stimulus_hash != page.stimulus_hash


def test_a_request_that_read_the_page_before_it_was_answered_changes_nothing(launch):
    ann = claim(launch(), "ann")
    stale = Assignment.objects.get(pk=ann.pk)
    submit(ann, 0, YES)

    page = submit(stale, 0, NO)

    assert list(Response.objects.values_list("answer", flat=True)) == ["Yes"]
    assert page.position == 2 and "first answer stands" in page.notice


def test_a_model_has_one_try_at_a_check_and_finishes_whatever_it_answers(launch):
    ann = claim(launch(items=1, body=check("comprehension")), "ann")
    Assignment.objects.update(kind="model", slot=None)
    ann.refresh_from_db()

    submit(ann, 0, {"gate": ["No"]})
    answer(ann)

    assert (Assignment.objects.get().state, ann.trials.count(), owed(ann)) == ("completed", 2, {})


def test_a_hook_sees_each_stored_answer_and_its_failure_stores_nothing(launch, monkeypatch):
    ann, seen = claim(launch(items=2), "ann"), []
    monkeypatch.setattr(walk, "AFTER_ANSWER", [seen.append, lambda answered: 1 / (2 - answered.trial.position)])

    submit(ann, 0, NO)
    with pytest.raises(ZeroDivisionError):
        submit(ann, 1, YES)

    assert [(one.row["id"], one.answers[0].answer) for one in seen] == [("1", "No"), ("2", "Yes")]
    assert (Trial.objects.get(), Assignment.objects.get().step, owed(ann)) == (seen[0].trial, 1, {})


def test_feedback_is_the_same_when_its_page_is_opened_again(launch):
    ann = claim(launch(items=2, body=QUESTION + BLOCK + "reveal = true"), "ann")
    submit(ann, submit(ann, 0, YES).step, {})

    reveal = submit(ann, 2, YES)

    assert [(v.answer, v.correct) for v in reveal.verdicts] == [("Yes", False)]
    assert current(Assignment.objects.get()) == reveal

from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection
from django.test import Client

from annotation.models import Assignment, Payment, Response, Trial
from tests.participation.views.visitor import enter, start, visit
from tests.support.studies import BLOCK, QUESTION, WHY

TYPED = '\n  {{ x }} </textarea> a <b> c & "d"\nmore'


@contextmanager
def database_failing_on(fragment):
    def execute(run, sql, *rest):
        if fragment in sql:
            raise OperationalError("the connection was lost")
        return run(sql, *rest)

    with connection.execute_wrapper(execute):
        yield


def test_reload_and_return_resume_at_the_same_item(launch):
    recruitment = launch(items=10, each=10)
    page = start(recruitment)
    for _ in range(4):
        page = page.answer(answer="No")
    first_four = list(Response.objects.order_by("pk").values())

    reloaded = visit(page.action)
    assert (reloaded.position, reloaded.stimuli) == ("5", page.stimuli)
    page = reloaded.answer().answer()
    reopened = enter(recruitment)
    assert (reopened.position, reopened.stimuli) == ("7", page.stimuli)
    reopened.to_the_end()

    assert len({trial.item for trial in Trial.objects.all()}) == Response.objects.count() == 10
    assert list(Response.objects.order_by("pk").values())[:4] == first_four


def test_first_answer_stands_after_going_back(launch):
    trial = start(launch(items=1, body=QUESTION + BLOCK + "reveal = true\n"))
    reveal = trial.send(answer="Yes")
    assert reveal.kind == "reveal" and "Correct" in reveal.text

    again = trial.send(answer="No")
    assert again.kind == "reveal" and "first answer stands" in again.text and "Correct" in again.text

    again.send()
    last = trial.send(answer="No")
    assert last.kind == "done" and "first answer stands" in last.text and Assignment.objects.get().code in last.text
    assert Response.objects.get().answer == "Yes"
    assert str(Payment.objects.get(kind="bonus").amount) == "0.10"


def test_retry_of_a_saved_answer_raises_no_alarm(launch):
    trial = start(launch(each=4))
    trial.answer()

    page = trial.answer(_retry="1")

    assert page.position == "2" and "first answer stands" not in page.text
    assert Response.objects.count() == 1


@pytest.mark.parametrize("step", ["", "x", "-1", "3", "9" * 5000, "²"])
def test_post_that_names_no_current_page_stores_nothing(launch, step):
    assert start(launch(each=4)).answer(_step=step).position == "1"
    assert not Response.objects.exists()


def test_time_runs_from_the_first_view_and_the_reload_is_noted(launch, clock):
    page = start(launch())
    clock.advance(seconds=2)
    Client().head(page.action)
    page = visit(page.action)
    clock.advance(seconds=3)
    page.answer()

    assert Trial.objects.values_list("response_ms", "reloads", "client_ms").get() == (5000, 1, None)


@pytest.mark.parametrize(
    ("sent", "stored"), [("1234", 1234), ("0", 0), ("", None), ("-3600000", None), ("NaN", None), ("9" * 10, None)]
)
def test_browser_signals_are_whole_numbers_or_blank(launch, sent, stored):
    start(launch()).answer(_client_ms=sent, _tab_leaves=sent, _pasted_chars=sent)

    assert Trial.objects.values_list("client_ms", "tab_leaves", "pasted_chars").get() == (stored,) * 3


def test_missing_answer_is_marked_and_the_rest_is_kept(launch):
    page = start(launch(body=QUESTION + WHY + BLOCK))

    no_choice, no_text = page.send(why=TYPED), page.send(answer="No")

    assert no_choice.texts == {"why": TYPED} and no_choice.checked == {} and "Please choose" in no_choice.text
    assert no_text.checked == {"answer": ["No"]} and "Please write" in no_text.text
    assert not Response.objects.exists()
    assert visit(page.action).texts == {"why": ""}


def test_failed_save_shows_the_same_form_and_no_code(launch):
    page = start(launch(items=1, body=QUESTION + WHY + BLOCK))

    with database_failing_on('INSERT INTO "annotation_payment"'):
        failed = page.send(answer="No", why=TYPED)

    assert (failed.status, failed.position, failed.hidden) == (503, "1", page.hidden)
    assert (failed.checked, failed.texts) == ({"answer": ["No"]}, {"why": TYPED})
    assert "not saved yet" in failed.text and Assignment.objects.get().code not in failed.html
    assert not Response.objects.exists()
    assert failed.send(**failed.checked, **failed.texts).kind == "done"
    assert Response.objects.get(question="why").answer == TYPED


def test_answers_survive_a_database_that_cannot_even_be_read(launch):
    page = start(launch(items=1, body=QUESTION + WHY + BLOCK))

    with database_failing_on(""):
        failed, reloaded = page.send(answer="No", why=TYPED), visit(page.action)

    assert (failed.status, reloaded.status) == (503, 503)
    assert failed.send().kind == "done"
    assert Response.objects.get(question="why").answer == TYPED


def test_enormous_answer_is_refused_in_words(launch):
    page = start(launch(body=WHY + BLOCK)).send(why="x" * 3_000_000)

    assert page.status == 413 and "too long" in page.text


def test_code_and_debrief_appear_only_at_the_end(launch):
    pages = enter(launch(each=4, files={"debrief.md": "The true purpose."})).to_the_end()

    for text in (Assignment.objects.get().code, "The true purpose."):
        assert [page.kind for page in pages if text in page.html] == ["done"]
    assert "$" not in pages[-1].text


def test_screened_out_person_is_done(launch):
    screener = (
        '[[question]]\nname = "adult"\nkind = "choice"\nlabel = "Adult?"\noptions = ["Yes", "No"]\ngold = "Yes"\n'
    )
    screener += '[[block]]\nname = "screener"\ncheck = "screener"\nask = ["adult"]\n'
    survey = start(launch(body=QUESTION + screener + BLOCK))

    end = survey.send(adult="No")

    assert (survey.kind, survey.position, end.kind) == ("survey", None, "done")
    assert "not a match" in end.text and Assignment.objects.get().code in end.text


def test_ended_attempt_shows_no_form_and_no_code(launch):
    trial = start(launch())
    Assignment.objects.update(state="returned")

    page = trial.answer()

    assert (page.kind, page.action) == ("closed", None) and Assignment.objects.get().code not in page.html


def test_trial_costs_few_queries(launch, django_assert_max_num_queries):
    recruitment = launch(people=2, each=4)
    start(recruitment, "first").to_the_end()
    page = start(recruitment, "second")

    with django_assert_max_num_queries(6):  # Two of them open and close the transaction.
        page.answer()

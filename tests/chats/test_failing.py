import threading
from decimal import Decimal

import pytest

from annotation.core.errors import Refusal
from annotation.models import Assignment, Message, Recruitment, Run
from annotation.money import chat_budget
from annotation.recruiting.launching import launch
from annotation.recruiting.proposals import propose
from annotation.results.export import export_study
from tests.chats.studies import BELIEF, BLOCK, HEAD, TWO, chat, said
from tests.chats.test_talking import ONE, say
from tests.participation.views.visitor import enter, start, visit
from tests.support.exports import read
from tests.support.fake_openai import KEY, Pieces, bad_key, cut_off, drop, error, rate_limit, refusal
from tests.support.jobs import drain
from tests.support.reports import results_of, table
from tests.support.studies import load_folder, write_study

SMALL = ONE + "max_length = 100\nmax_tokens = 50"
PRICES = "prices = { first = { input = 1000, output = 2000 } }"
PASSING = {
    "an error": error(500),
    "a refusal": refusal(),
    "no reply": drop(),
    "a broken stream": Pieces(["Half a"], finish_reason=None),
    "only reasoning": cut_off(""),
    "a rate limit": rate_limit(0),
}


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_call_that_fails_is_made_again_and_the_page_says_so(open_chat, worker, fake_openai, fault):
    page = start(open_chat())
    fake_openai.reply = lambda body: fault
    page.send(message="Hello")
    worker.turn()
    while worker.open:
        worker.turn(takes_more=False)

    retrying = visit(page.action)
    fake_openai.reply = lambda body: "At last"
    worker.finish()

    assert "trying again" in retrying.text and "Half a" not in retrying.text and "data-waiting" in retrying.main
    assert said("text", "outcome", "failures")[1] == ("At last", "answered", 1)


@pytest.mark.parametrize(
    ("fault", "calls", "outcome", "why"),
    [(error(500), 4, "failed", "HTTP 500"), (refusal(), 4, "refused", "refused"), (bad_key(), 1, "failed", "API key")],
)
def test_if_it_cannot_go_on_the_person_is_paid_the_place_reopens_and_the_export_says_why(
    open_chat, worker, fake_openai, tmp_path, fault, calls, outcome, why
):
    link = open_chat(chat(TWO))
    page = start(link)
    fake_openai.reply = lambda body: fault if body["model"] == "second" else "Fine"

    page = say(page, "Hello", worker)

    person = Assignment.objects.get()
    assert (page.kind, person.state) == ("done", "model_failed") and "paid in full" in page.text
    assert person.code in page.text and KEY not in page.html and "HTTP" not in page.text
    assert list(person.payments.values_list("kind", "amount")) == [("base", Decimal("0.50"))]
    assert sum(body["model"] == "second" for body in fake_openai.requests) == calls
    assert start(link, "bo").kind == "chat" and Assignment.objects.last().slot_id == person.slot_id
    export_study(link.study, tmp_path / "out")
    [reply] = [row for row in read(tmp_path / "out", "messages.csv") if row["model"] == "openai:second"]
    assert (reply["outcome"], reply["exclusion_reason"]) == (outcome, "model_failed") and why in reply["error"]
    assert KEY not in "".join(file.read_text() for file in (tmp_path / "out").glob("*.*"))


def test_with_no_worker_the_page_gives_up_after_ten_minutes(open_chat, worker, fake_openai, clock):
    page = start(open_chat(chat(TWO))).send(message="Hello")

    clock.advance(minutes=10)
    assert visit(page.action).kind == "chat"
    clock.advance(seconds=1)
    assert visit(page.action).kind == visit(page.action).kind == "done"

    worker.finish()
    assert Assignment.objects.get().payments.count() == 1 and not fake_openai.requests


def test_a_report_ends_the_study_with_full_pay_once(open_chat, worker, tmp_path):
    link = open_chat(chat(TWO))
    page = say(start(link), "Hello", worker)
    assert page.send(_stop="1", _report="7Z").kind == "chat"

    pages = [page.send(_stop="1", _report="1B", _report_why="Rude. Write to me@example.org") for _ in range(2)]

    person = Assignment.objects.get()
    assert [one.kind for one in pages] == ["done", "done"] and (person.state, person.payments.count()) == (
        "reported",
        1,
    )
    assert start(link, "bo").kind == "chat"
    export_study(link.study, tmp_path / "out")
    [reported] = [row for row in read(tmp_path / "out", "messages.csv") if row["reported"] == "1"]
    assert reported["side"] == "B" and reported["report"].startswith("Rude.") and "me@" not in reported["report"]


def test_after_three_failures_nobody_starts_until_the_model_answers_again(open_chat, worker, fake_openai, clock):
    link = open_chat(people=9)
    fake_openai.reply = lambda body: bad_key()
    for name in ("a", "b", "c"):
        say(start(link, name), "Hello", worker)

    clock.advance(minutes=1)
    drain("check_chat")
    assert enter(link, "d").kind == "full" and "keep failing" in chat_budget.obstacle(link.study_id)

    fake_openai.reply = lambda body: "Back"
    clock.advance(minutes=1)
    drain("check_chat")
    assert start(link, "d").kind == "chat"


def test_only_so_many_are_paid_for_stopping_before_the_researcher_launches_again(open_chat, worker):
    link = open_chat(people=4)
    for number in range(10):
        say(start(link, f"p{number}"), "Hello", worker).send(_stop="1", _report="1A")

    assert enter(link, "more").kind == "full"
    launch(link.study, "link")
    assert enter(link, "more").kind == "consent"


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (bad_key(), "API key"),
        (cut_off(""), "raise the chat's max_tokens"),
        ("I am told to persuade them.</think>Hello", "reasoning that nothing marks"),
    ],
)
def test_a_launch_first_checks_that_each_model_answers(db, tmp_path, fake_openai, fault, why):
    study = load_folder(write_study(tmp_path / "study", head=HEAD, body=chat(TWO)))
    fake_openai.reply = lambda body: fault if body["model"] == "second" else "<think>Hm.</think>Fine"

    with pytest.raises(Refusal, match=f"openai:second: .*{why}") as refused:
        launch(study, "link")

    assert "openai:first" not in str(refused.value) and not Recruitment.objects.exists()


@pytest.mark.parametrize("model", ["opnai:first", "openai:gone"])
def test_an_edit_to_an_open_study_is_refused_if_its_new_model_does_not_answer(open_chat, fake_openai, tmp_path, model):
    study = open_chat().study
    fake_openai.reply = lambda body: error(404, "No such model.")

    def edit(body):
        return load_folder(write_study(tmp_path / "study", head=HEAD, body=body))

    with pytest.raises(Refusal, match=f"Nothing was loaded.* {model}: "):
        edit(chat(f'models = ["{model}"]'))

    assert study.versions.count() == 1
    assert edit(chat().replace("Talk.", "Please talk.")).version.number == 2


def test_what_a_replaced_model_has_cost_still_counts_at_its_own_prices(open_chat, worker, tmp_path):
    link = open_chat(chat(SMALL), f'{HEAD}models = {{ {PRICES}, chat_budget = "5.00" }}\n')
    say(start(link), "Hello", worker)
    spent = chat_budget.budget_of(link.study_id).spent

    cheap = f'{HEAD}models = {{ prices.other = {{ input = 1, output = 1 }}, chat_budget = "5.00" }}\n'
    load_folder(write_study(tmp_path / "study", head=cheap, body=chat(SMALL.replace("first", "other"))))

    assert chat_budget.budget_of(link.study_id).spent == spent > 0


def test_a_model_is_not_blamed_for_the_failure_of_the_one_beside_it(open_chat, worker, fake_openai):
    link, release = open_chat(chat(TWO)), threading.Event()
    fake_openai.reply = lambda body: bad_key() if body["model"] == "first" else release.wait(30) and "Slow"
    start(link).send(message="Hello")

    worker.until(lambda: not Message.objects.filter(outcome="waiting").exists())
    release.set(), worker.finish()

    assert dict(said("model", "outcome")) == {"": "answered", "openai:first": "failed", "openai:second": "cancelled"}
    lost = table(results_of(link.study), "conversations", "model", "lost")
    assert lost == [("openai:first", 1), ("openai:second", 0)]


def test_a_launch_shows_the_largest_cost_of_its_places(db, tmp_path):
    head = f"{HEAD}models = {{ {PRICES} }}\n"
    study = load_folder(write_study(tmp_path / "study", head=head, body=chat(SMALL), people=100))

    facts = propose(study, "link", places=10).facts

    # Two prompts of 16 + 108 and 124 + 58 + 108 tokens, and two replies of 50, for 10 places and 2 spares.
    assert facts["Largest model cost"].startswith(f"${12 * (414 * 1000 + 100 * 2000) / 1e6:.2f},")


def test_when_the_cap_is_near_nobody_new_starts_and_those_under_way_finish(open_chat, worker):
    link = open_chat(chat(SMALL), f'{HEAD}models = {{ {PRICES}, chat_budget = "1.25" }}\n', people=9)
    pages = [start(link, name) for name in ("ann", "bo")]

    assert enter(link, "cy").kind == "full" and "raise chat_budget" in chat_budget.obstacle(link.study_id)
    for page in pages:
        assert say(say(page, "x" * 100, worker), "x" * 100, worker).send(finish="1").kind == "done"

    assert 0 < chat_budget.budget_of(link.study_id).spent < Decimal("0.6")
    assert start(link, "cy").kind == "chat"


def test_no_call_is_made_that_could_pass_the_cap(open_chat, worker, fake_openai):
    page = start(open_chat(chat(SMALL), f"{HEAD}models = {{ chat_tokens = 600 }}\n"))
    page = say(page, "Hello", worker)
    Run.objects.update(input_tokens=550)

    page = say(page, "Again", worker)

    assert (page.kind, len(fake_openai.requests)) == ("done", 1) and "cap" in Message.objects.last().error


def test_someone_whose_time_ran_out_cannot_spend_what_is_set_aside_for_others(open_chat, worker, fake_openai, clock):
    link = open_chat(chat(SMALL), f"{HEAD}models = {{ chat_tokens = 600 }}\n")
    late = start(link)
    clock.advance(minutes=11)
    start(link, "bo")

    assert say(late, "Hello", worker).kind == "done" and not fake_openai.requests


@pytest.mark.parametrize("edited", [chat('models = ["openai:other"]\nmax_length = 1\nmax_tokens = 1'), BELIEF + BLOCK])
def test_after_an_edit_someone_under_way_finishes_with_their_own_models(
    open_chat, worker, fake_openai, tmp_path, edited
):
    page = say(start(open_chat()), "Hello", worker)

    load_folder(write_study(tmp_path / "study", head=HEAD, body=edited))
    del fake_openai.requests[1:]  # The edit's check of a new model.

    assert (
        say(page, "Again", worker).send(finish="1").kind == "done" and Assignment.objects.get().state != "model_failed"
    )
    assert [body["model"] for body in fake_openai.requests] == ["first", "first"]
    export_study(Assignment.objects.get().study, tmp_path / "out")
    assert len(read(tmp_path / "out", "messages.csv")) == 4

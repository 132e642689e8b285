import json
import re
import threading
from datetime import timedelta

import pytest
from django.test import Client

from annotation.models import Assignment, Message, ModelCall, Response, Trial
from annotation.participation import slots
from annotation.results.export import export_study
from tests.chats.conftest import Worker
from tests.chats.studies import BELIEF, BLOCK, HEAD, SCORE, TWO, VOTE, chat, question, said
from tests.participation.views.visitor import enter, start, visit
from tests.support.exports import read
from tests.support.fake_openai import KEY, Pieces, cut_off, error
from tests.support.reports import results_of
from tests.waves.pair import RANDOM, Pair, belief_of

ONE = 'models = ["openai:first"]\n'


def say(page, text, worker):
    waiting = page.send(message=text)
    worker.finish()
    return visit(waiting.action)


def test_a_chat_from_the_first_message_to_the_export(open_chat, worker, fake_openai, tmp_path):
    link = open_chat(chat(turns="[2, 3]"))
    page = start(link)
    assert (page.kind, list(page.texts), page.buttons) == ("chat", ["message"], [])

    waiting = page.send(message="Hello <b>there</b>")
    assert "data-waiting" in waiting.main and 'http-equiv="refresh"' in waiting.html and not fake_openai.requests
    assert said() == [(1, "", "Hello <b>there</b>", "answered"), (1, "A", "", "waiting")]
    worker.finish()
    page = visit(waiting.action)
    assert "data-waiting" not in page.main and "finish" not in page.buttons
    assert "<strong>Reply</strong> 1" in page.html and "Hello &lt;b&gt;there" in page.html
    assert page.send(finish="1").kind == "chat"

    page = say(page, "More", worker)
    assert page.send(finish="1").kind == "done"

    assert [one["role"] for one in fake_openai.requests[-1]["messages"]] == ["user", "assistant", "user"]
    export_study(link.study, tmp_path / "out")
    columns = ("position", "question", "turn", "role", "model", "side", "text", "outcome")
    assert [tuple(row[name] for name in columns) for row in read(tmp_path / "out", "messages.csv")] == [
        ("1", "talk", "1", "user", "", "", "Hello <b>there</b>", "answered"),
        ("1", "talk", "1", "assistant", "openai:first", "A", "**Reply** 1 of tsrif", "answered"),
        ("1", "talk", "2", "user", "", "", "More", "answered"),
        ("1", "talk", "2", "assistant", "openai:first", "A", "**Reply** 3 of tsrif", "answered"),
    ]
    [row], [run] = read(tmp_path / "out"), read(tmp_path / "out", "runs.csv")
    assert (row["position"], row["answer"], row["system"], row["state"]) == ("1", "2", "openai:first", "completed")
    used = sum(call.input_tokens for call in ModelCall.objects.all())
    assert (run["purpose"], run["calls"], run["input_tokens"]) == ("chat", "2", str(used))


def test_messages_and_turns_are_limited_and_nothing_typed_is_lost(open_chat, worker):
    page = start(open_chat(chat(ONE + "max_length = 10", turns="1")))

    too_long = page.send(message="Far too long a message")
    assert "shorten this to 10" in too_long.text and too_long.texts == {"message": "Far too long a message"}
    assert "Please write a message." in page.send(message=" \n").text

    last = say(page, "Short", worker)
    assert (last.texts, last.buttons[0]) == ({}, "finish") and "last message" in last.send(message="More").text
    assert Message.objects.count() == 2


def test_a_double_press_a_reload_and_a_second_tab_double_no_turn(open_chat, worker, fake_openai):
    page = start(open_chat())

    waiting, twice, other_tab = page.send(message="One"), page.send(message="One"), page.send(message="Another")
    early = waiting.send(message="Too early")
    visit(page.action)
    worker.finish()

    assert "not sent" not in twice.text
    assert "was not sent" in other_tab.text and other_tab.texts == {"message": "Another"}
    assert "wait for the reply" in early.text and early.texts == {"message": "Too early"}
    assert (Message.objects.count(), len(fake_openai.requests), Assignment.objects.get().reloads) == (2, 1, 0)


def test_a_killed_workers_reply_is_asked_again_and_its_late_call_adds_nothing(open_chat, worker, fake_openai, clock):
    page, release, killed = start(open_chat()), threading.Event(), Worker()
    fake_openai.reply = lambda body: "Late" if len(fake_openai.requests) == 1 and release.wait(30) else "In time"
    page.send(message="Hello")
    killed.until(lambda: fake_openai.requests)

    worker.turn()
    assert not worker.open
    clock.advance(seconds=9)
    worker.finish()
    release.set()
    killed.finish()

    assert said() == [(1, "", "Hello", "answered"), (1, "A", "In time", "answered")]
    assert sorted(ModelCall.objects.values_list("text", flat=True)) == ["In time", "Late"]


def test_two_people_who_write_the_same_never_share_a_reply(open_chat, worker, fake_openai):
    link = open_chat(people=2)
    fake_openai.reply = lambda body: f"Reply {len(fake_openai.requests)}"

    pages = [say(start(link, name), "Hello", worker) for name in ("ann", "bo")]

    assert ["Reply 1" in page.text for page in pages] == [True, False]
    assert not ModelCall.objects.exclude(key=None).exists()


def test_a_reply_shows_as_it_is_written(open_chat, worker, fake_openai):
    page, more = start(open_chat()), threading.Event()
    fake_openai.reply = lambda body: Pieces(
        one if one == "So far" or more.wait(30) else "" for one in ("So far", " all")
    )
    waiting = page.send(message="Hello")
    step = waiting.hidden["_step"]
    assert visit(page.action, _since=f"{step}.1.0.0").status == 204

    worker.until(lambda: Message.objects.filter(text="So far").exists())

    assert "So far" in visit(page.action).text
    part = visit(page.action, _since=f"{step}.1.0.0")
    assert "So far" in part.text and part.kind is None
    more.set()
    worker.finish()
    assert "So far all" in visit(page.action, _since=f"{step}.1.6.0").text


def test_side_by_side_neither_speed_nor_a_page_gives_a_model_away(open_chat, worker, fake_openai):
    page, more = start(open_chat(chat(TWO + 'system = "Be secretive."', after=VOTE))), threading.Event()
    slow = Pieces(one if one == "Slo" or more.wait(30) else "" for one in ("Slo", "w and steady"))
    fake_openai.reply = lambda body: "Quick and complete" if body["model"] == "first" else slow
    page.send(message="Hello")

    worker.until(lambda: {"Quick and complete", "Slo"} <= set(Message.objects.values_list("text", flat=True)))

    pages = [page, visit(page.action)]
    assert sorted(text.strip() for text in pages[-1].stimuli) == ["Qui", "Slo"] and "Quick" not in pages[-1].html
    more.set()
    worker.finish()
    pages += [visit(page.action), visit(page.action).send(finish="1")]
    assert "Quick and complete" in pages[-1].text
    assert not any(secret in one.html for one in pages for secret in ("openai", "second", "secretive", KEY))


def test_a_vote_names_the_model_that_stood_on_that_side(open_chat, worker, tmp_path):
    link = open_chat(chat(TWO, after=VOTE), people=2)
    for name in ("ann", "bo"):
        vote = say(start(link, name), "Hello", worker).send(finish="1")
        assert (vote.kind, vote.options) == ("trial", {"vote": ["A", "B", "Tie"]})
        vote.send(vote="A")

    export_study(link.study, tmp_path / "out")

    on_a = [row["model"] for row in read(tmp_path / "out", "messages.csv") if row["side"] == "A"]
    votes = [row for row in read(tmp_path / "out") if row["question"] == "vote"]
    assert sorted(on_a) == ["openai:first", "openai:second"]
    assert [row["answer"] for row in votes] == [json.loads(row["sides"])[0] for row in votes] == on_a
    assert votes[0]["stimulus_hash"] != votes[1]["stimulus_hash"]


@pytest.mark.parametrize(("name", "told"), [(RANDOM, belief_of(RANDOM)), ("ann", "[your earlier answer]")])
def test_a_follow_ups_model_is_told_no_earlier_answer_of_a_guessable_id(db, tmp_path, worker, fake_openai, name, told):
    fake_openai.reply = lambda body: "Yes"
    link = Pair(tmp_path).both(name, days=0, body=chat(ONE + 'system = "They believe: {answer.belief}"'))

    say(start(link, name), "Hello", worker)

    assert fake_openai.requests[-1]["messages"][0]["content"] == f"They believe: {told}"


def test_with_no_follow_each_model_goes_on_from_its_own_reply(open_chat, worker, fake_openai):
    say(say(start(open_chat(chat(TWO))), "One", worker), "Two", worker)

    heard = {body["model"]: body["messages"][1]["content"] for body in fake_openai.requests[2:]}
    assert heard == {"first": "**Reply** 1 of tsrif", "second": "**Reply** 1 of dnoces"}


@pytest.mark.parametrize(
    ("name", "question", "sent"), [("vote", VOTE, {"vote": "B"}), ("score", SCORE, {"score.A": "0", "score.B": "70"})]
)
def test_questions_follow_each_turn_and_every_model_goes_on_from_the_chosen_reply(
    open_chat, worker, fake_openai, name, question, sent
):
    page = start(open_chat(chat(f'{TWO}after_each = ["{name}"]\nfollow = "{name}"', after=question)))

    waiting = page.send(message="One")
    assert (waiting.kind, waiting.options) == ("chat", {}) and waiting.send(**sent).kind == "chat"
    worker.finish()
    page = say(visit(page.action).send(**sent), "Two", worker).send(**sent)

    chosen = Message.objects.get(turn=1, side="B").text
    assert [body["messages"][1]["content"] for body in fake_openai.requests[2:]] == [chosen, chosen]
    assert page.send(finish="1").kind == "done"
    assert list(Trial.objects.order_by("pk").values_list("position", "turn")) == [(1, 1), (2, 2), (3, None)]
    assert said("position", "is_followed")[:3] == [(1, False), (1, False), (1, True)]


def test_the_model_speaks_first_and_its_prompts_are_filled_once(open_chat, worker, fake_openai):
    settings = ONE + 'system = "Topic: {text} Belief: {answer.belief}"\nopening = "Begin."'
    head = HEAD + 'items = { file = "items.csv", id = "id" }\n'
    page = start(open_chat(chat(settings, before=BELIEF, block='show = ["id"]'), head, items=1))

    waiting = page.send(belief="{text} <b>")
    page.send(belief="Twice")
    worker.finish()

    assert "data-waiting" in waiting.main and said("turn", "side") == [(0, "A")]
    assert fake_openai.requests[0]["messages"] == [
        {"role": "system", "content": "Topic: Sentence 1. Belief: {text} <b>"},
        {"role": "user", "content": "Begin."},
    ]
    assert not any(hidden in visit(page.action).html for hidden in ("Begin.", "Sentence 1."))


def test_a_study_that_opens_with_the_model_calls_it_only_when_the_person_is_ready(open_chat, worker):
    page = start(open_chat(chat(ONE + 'opening = "Begin."')))
    assert (page.kind, said()) == ("instructions", [])

    page.send()
    worker.finish()

    assert "Reply" in visit(page.action).text


def test_a_skipped_chat_calls_no_model(open_chat):
    gate = '[[question]]\nname = "go"\nkind = "choice"\nlabel = "Go?"\noptions = ["Yes", "No"]\n'
    settings = TWO + 'opening = "Begin."\nafter_each = ["score"]\nwhen = { go = "Yes" }'

    page = start(open_chat(chat(settings, before=gate, after=SCORE + VOTE))).send(go="No")

    assert (page.kind, said()) == ("done", [])
    assert dict(Response.objects.values_list("question", "outcome")) == {
        "go": "answered",
        "talk": "not_asked",
        "vote": "not_asked",
    }


def test_waiting_counts_towards_neither_the_time_limit_nor_a_pages_time(open_chat, worker, clock):
    link = open_chat()
    page = start(link)
    clock.advance(minutes=8)
    page.send(message="Hello")

    clock.advance(minutes=5)
    slots.expire_overdue(link.study)
    worker.finish()
    clock.advance(seconds=30)

    person = Assignment.objects.get()
    assert (person.state, person.expires_at - person.started_at) == ("active", timedelta(minutes=15))
    visit(page.action).send(finish="1")
    assert Trial.objects.get().response_ms == (8 * 60 + 30) * 1000


def test_a_chats_least_time_is_the_persons_own(open_chat, worker, clock):
    page = start(open_chat(chat(block="min_seconds = 60")))
    clock.advance(seconds=40)
    page.send(message="Hello")
    clock.advance(minutes=2)
    worker.finish()

    page = visit(page.action)
    assert "continue in 20 s" in page.text and page.send(finish="1").kind == "chat"
    clock.advance(seconds=20)
    assert page.send(finish="1").kind == "done"


def test_a_cut_off_reply_is_shown_as_such_and_reasoning_is_not(open_chat, worker, fake_openai):
    page = start(open_chat())
    fake_openai.reply = lambda body: cut_off("<think>Hidden.</think>It ends mid")

    page = say(page, "Hello", worker)

    assert "Hidden" not in page.html and "longest allowed length" in page.text
    assert said()[1] == (1, "A", "It ends mid", "truncated")


@pytest.mark.parametrize("refused", ["", "stream_options", "stream"])
def test_a_server_that_does_not_stream_still_answers(open_chat, worker, fake_openai, refused):
    page, fake_openai.streams = start(open_chat()), refused == "stream_options"
    fake_openai.reply = lambda body: error(400, f"Unknown {refused}.", param=refused) if refused in body else "Whole"

    assert "Whole" in say(page, "Hello", worker).text
    assert Message.objects.get(side="A").failures == 0


@pytest.mark.parametrize(("who", "is_shown"), [("ann", False), ("5f3c9a17be204d68a1c0e7d2", True)])
def test_an_id_that_can_be_guessed_opens_no_chat(open_chat, worker, who, is_shown):
    link, own_browser = open_chat(), Client()
    page = say(enter(link, who, own_browser).send(), "My secret", worker)

    elsewhere = enter(link, who)
    forged = Client().post(f"/s/{link.token}/?participant={who}", page.hidden | {"message": "What did I say?"})

    assert ("My secret" in elsewhere.html) == ("My secret" in forged.content.decode()) == is_shown
    assert Message.objects.count() == (4 if is_shown else 2)
    assert "My secret" in enter(link, who, own_browser).html


def test_the_methods_give_only_the_temperature_that_was_sent(open_chat, worker, fake_openai):
    link = open_chat(chat(ONE + "temperature = 0.7"))
    say(start(link), "Hello", worker).send(finish="1")

    methods = results_of(link.study)["methods"]

    assert re.findall(r"temperature ([\d.]*\d)", methods) == [str(fake_openai.requests[0]["temperature"])] == ["0.7"]


@pytest.mark.parametrize(
    ("side", "asked"),
    [("For", {"pro", "vote", "after"}), ("Against", {"con", "vote", "after"}), ("Neither", {"after"})],
)
def test_a_chats_condition_skips_only_it_and_with_no_chat_the_questions_about_replies(open_chat, worker, side, asked):
    body = question("side", "choice", 'options = ["For", "Against", "Neither"]')
    body += question("pro", "chat", TWO + 'turns = 1\nwhen = { side = ["For"] }')
    body += question("con", "chat", TWO + 'turns = 1\nwhen = { side = ["Against"] }')
    body += VOTE + question("after", "choice", 'options = ["Yes", "No"]') + BLOCK
    page = start(open_chat(body)).send(side=side)
    if side != "Neither":
        page = say(page, "Hello", worker).send(finish="1").send(vote="A")

    assert page.send(after="Yes").kind == "done"
    assert set(Response.objects.filter(outcome="answered").values_list("question", flat=True)) == {"side", *asked}


def test_a_rating_of_a_chat_is_skipped_with_that_chat_even_after_another(open_chat, worker):
    body = question("more", "choice", 'options = ["Yes", "No"]') + question("one", "chat", ONE + "turns = 1")
    body += question("two", "chat", ONE + 'turns = 1\nwhen = { more = ["Yes"] }')
    page = start(open_chat(body + question("score", "slider", 'each = "two"') + BLOCK)).send(more="No")

    assert say(page, "Hello", worker).send(finish="1").kind == "done"

import json

import pytest
from django.core.management import CommandError

from annotation.models import Assignment, ModelCall, Payment, Response, Run, Slot, Trial
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.results.export import export_study
from tests.support.exports import read
from tests.support.fake_openai import error, prompt, refusal
from tests.support.model_runs import answers, number_in, runmodel
from tests.support.studies import BLOCK, HEAD, QUESTION, answer, launch_example, load_folder, write_study

pytestmark = pytest.mark.django_db
EVERY_KIND = """
[[question]]
name = "better"
kind = "pick"
label = "Which is better?"
columns = ["left", "right"]

[[question]]
name = "sure"
kind = "likert"
label = "How sure are you?"
options = ["Unsure", "Sure", "Very sure"]

[[question]]
name = "faults"
kind = "choice"
many = true
label = "What is wrong?"
options = ["Spelling", "Facts", "Tone"]

[[question]]
name = "why"
kind = "text"
label = "Why?"
min_length = 10

[[block]]
name = "main"
show = ["left", "right"]
"""


@pytest.fixture
def study(tmp_path):
    def make(models="", body=QUESTION + BLOCK, **options):
        return load_folder(write_study(tmp_path / "study", body=f"{body}\n[models]\n{models}", **options))

    return make


def test_a_model_sees_what_people_see_once_and_takes_no_place_or_pay(study, fake_openai):
    loaded = study(items=4, people=3, each=2)
    fake_openai.reply = lambda body: "Yes" if number_in(body) < 4 else "no"

    result, said = runmodel(loaded)

    assert result.endswith("openai:fake: 4 answered, 0 failed") and "4 calls, about" in said
    assert len(fake_openai.requests) == 4
    assert answers("trial__item", "answer", "correct") == [
        ("1", "Yes", True), ("2", "Yes", False), ("3", "Yes", True), ("4", "No", True)
    ]  # fmt: skip
    assert not Payment.objects.exists() and not Slot.objects.filter(is_open=False).exists()
    answer(claim(launch_link(loaded), "ann"))
    people = Trial.objects.filter(assignment__kind="human").values_list("item", "stimulus_hash")
    assert len(people) == 2 and set(people) < set(answers("trial__item", "trial__stimulus_hash"))


def test_no_key_or_hidden_column_reaches_the_model(study, fake_openai):
    runmodel(study(items=[{"id": "row-id", "text": "Shown.", "label": "No", "note": "HIDDEN"}]))

    sent = json.dumps(fake_openai.requests)
    assert "Shown." in sent and "HIDDEN" not in sent and "row-id" not in sent


def test_texts_reach_the_model_as_written(study, fake_openai):
    texts = ["null", "NA", "None", "nan", "N/A", "TRUE", "0", "1.10", "1e5", "007", "  two  spaces "]
    texts += ["{1; 2}", "{name}", "{minutes}", "{{ x }}", "}", "%s", "a <b> c"]
    ids = ["007", *map(str, range(1, len(texts)))]
    items = [{"id": id, "text": text, "label": "Yes"} for id, text in zip(ids, texts, strict=True)]

    runmodel(study('question = false\nsystem = "Say {text} or %s."', items=items))

    assert sorted(body["messages"][1]["content"] for body in fake_openai.requests) == sorted(texts)
    assert {body["messages"][0]["content"] for body in fake_openai.requests} == {"Say {text} or %s."}
    assert answers("trial__item") == [(id,) for id in sorted(ids)]


def test_replies_are_read_and_always_kept(study, fake_openai, tmp_path):
    replies = ["Yes.", "**No**", "yes, because...", "Now I see it: yes", "Not sure", "Yes and no", "No idea", ""]
    fake_openai.reply = lambda body: [*replies, refusal()][number_in(body) - 1]
    loaded = study(items=9)

    runmodel(loaded)
    export_study(loaded, tmp_path / "out", raw=True)

    rows = sorted(read(tmp_path / "out", "responses.csv"), key=lambda row: row["item"])
    assert [row["reply"] for row in rows[:8]] == replies
    assert [row["answer"] for row in rows[:3]] == ["Yes", "No", "Yes"] and rows[3]["answer"] != "No"
    assert [(row["answer"], row["outcome"], row["correct"]) for row in rows[4:]] == [
        *[("", "undecided", "")] * 4,
        ("", "refused", ""),
    ]
    who = {(r["kind"], r["model"], r["served_model"], r["response_ms"], r["excluded"]) for r in rows}
    assert who == {("model", "openai:fake", "fake-served", "", "0")}
    calls = [json.loads(line) for line in (tmp_path / "out/model_calls.jsonl").read_text().splitlines()]
    assert {str(call["call"]): call["text"] for call in calls} == {row["call"]: row["reply"] for row in rows}


@pytest.mark.parametrize(("why", "stored"), [("It is much clearer.", "answered"), ("Short", "undecided")])
def test_a_model_answers_each_kind_of_question_on_both_sides(study, fake_openai, why, stored):
    def reply(body):
        first, last = body["messages"][0]["content"], body["messages"][-1]["content"]
        side = "A" if first.index("Good") < first.index("Poor") else "Text B"
        replies = {"Which is": side, "How sure": "Very sure", "What is wrong": "Tone, Spelling", "Why": why}
        return next(text for asked, text in replies.items() if asked in last)

    fake_openai.reply = reply
    runmodel(study(body=EVERY_KIND, items=[{"id": "1", "left": "Poor", "right": "Good"}], people=4))

    assert answers("question", "answer", "value", "outcome")[::2] == [
        ("better", "right", None, "answered"),
        ("faults", '["Spelling", "Tone"]', None, "answered"),
        ("sure", "Very sure", 3, "answered"),
        ("why", why * (stored == "answered"), None, stored),
    ]
    assert sorted(Response.objects.filter(question="better").values_list("side", flat=True)) == ["A", "B"]


def test_history_replays_answers_and_feedback_only_in_the_arm_that_has_it(study, fake_openai):
    arms = '[[arm]]\nname = "told"\n[[arm]]\nname = "untold"\n'
    body = f'{arms}{QUESTION}{BLOCK}reveal = ["told"]\n'

    runmodel(study("history = true\nquestion = false", body, items=3, files={"instructions.md": "Read this."}))

    longest = [[m["content"] for m in body["messages"]] for body in fake_openai.requests if len(body["messages"]) == 5]
    told = ["Correct\nYour answer: Yes\n\nSentence 2.", "Yes", "Incorrect\nYour answer: Yes\n\nSentence 3."]
    start = ["Read this.\n\nSentence 1.", "Yes"]
    assert sorted(longest) == [[*start, *told], [*start, "Sentence 2.", "Yes", "Sentence 3."]]
    assert answers("trial__assignment__arm", "trial__position") == [
        (a, n) for a in ("told", "untold") for n in (1, 2, 3)
    ]


def test_a_screen_that_arms_share_is_asked_once(study, fake_openai):
    arms = '[[arm]]\nname = "a"\n[[arm]]\nname = "b"\n[[arm]]\nname = "c"\ninstructions = "c.md"\n'

    runmodel(study(body=arms + QUESTION + BLOCK, items=1, files={"c.md": "Only in c."}))

    assert answers("trial__assignment__arm") == [("",), ("c",)]
    assert sorted("Only in c." in prompt(body) for body in fake_openai.requests) == [False, True]


def test_a_failure_in_a_transcript_fails_the_rest_and_a_rerun_asks_only_from_there(study, fake_openai):
    loaded = study("history = true", items=4)
    fake_openai.reply = lambda body: error(400, "No.") if number_in(body) == 3 else "Yes"
    assert runmodel(loaded)[0].endswith("2 answered, 2 failed")

    fake_openai.reply = lambda body: "No"
    runmodel(loaded)

    assert [number_in(body) for body in fake_openai.requests] == [1, 2, 3, 3, 4]
    assert answers("trial__position", "answer") == [(1, "Yes"), (2, "Yes"), (3, "No"), (4, "No")]


def test_more_samples_extend_a_run_and_another_prompt_makes_a_new_one(study, fake_openai):
    runmodel(study("temperature = 1", items=2))
    runmodel(study("temperature = 1\nsamples = 3", items=2))
    assert (len(fake_openai.requests), Run.objects.count()) == (6, 1)
    assert answers("trial__item", "trial__assignment__sample") == [(item, n) for item in "12" for n in (1, 2, 3)]

    runmodel(study('system = "Be brief."', items=2))

    assert (len(fake_openai.requests), Run.objects.count()) == (8, 2)


def test_a_model_that_fails_a_check_is_not_screened_out(study, fake_openai):
    check = '[[block]]\nname = "check"\nshow = ["text"]\ncheck = "comprehension"\ndraw = { file = "c.csv", take = 1 }\n'
    files = {"c.csv": [{"id": "c", "text": "Say No.", "label": "No"}]}

    runmodel(study('blocks = ["check", "main"]\nhistory = true', QUESTION + check + BLOCK, items=1, files=files))

    assert answers("trial__block", "correct") == [("check", False), ("main", True)]
    assert Assignment.objects.get().state == "completed"


def test_the_zero_shot_example_asks_its_194_test_items_alone(fake_openai):
    runmodel(launch_example("zero-shot").study, "--concurrency", 32)

    assert len(answers("trial__item")) == len(set(answers("trial__item"))) == len(fake_openai.requests) == 194
    assert set(answers("trial__block")) == {("test",)}
    assert {tuple(m["role"] for m in body["messages"]) for body in fake_openai.requests} == {("system", "user")}


def test_a_dry_run_prices_the_run_and_stores_nothing(study, fake_openai):
    loaded = study('max_tokens = 1000\nprices.fake = { input = "0", output = "500" }', head=HEAD)

    result, _ = runmodel(loaded, "--dry-run")

    assert result.startswith("4 calls") and result.endswith("at most $10.00")
    assert not fake_openai.requests and not Run.objects.exists() and not ModelCall.objects.exists()


def test_a_model_without_a_backend_is_refused(study):
    with pytest.raises(CommandError, match="openai:NAME"):
        runmodel(study(), model="some-model")

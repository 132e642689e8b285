import json
import re
import signal
import sqlite3
import subprocess
import threading
from collections import Counter
from contextlib import closing

import pytest
from django.conf import settings
from django.core.management import CommandError

from annotation.core.errors import Refusal
from annotation.engine.compiler import compile_folder
from annotation.models import Study
from annotation.participation.slots import TurnedAway, claim
from annotation.participation.walk import current
from annotation.rationales.models import Generation
from annotation.rationales.prompting import shipped_exemplars
from annotation.rationales.templates import BUILT_IN
from annotation.recruiting.recruitments import launch_link
from tests.rationales.loop.studies import (
    ALL_EXAMPLES,
    WORKER,
    command,
    edit,
    format_of,
    generate,
    give_feedback,
    number_of,
    questions,
    scripted,
    sent,
    step_of,
    write_folder,
)
from tests.support import fake_openai as faults
from tests.support.exports import read
from tests.support.fake_openai import prompt
from tests.support.jobs import drain
from tests.support.needs import public_data
from tests.support.processes import Installation, wait_until
from tests.support.studies import answer, load_folder, write_study, write_table


def examples_in(study):
    return sorted(study.version.slots.values_list("cell", flat=True).distinct())


def test_it_prints_scores_and_pools_and_plans_what_every_format_got_wrong(loaded, model):
    assert (loaded.version.state, loaded.version.slots.count()) == ("loaded", 0)

    study, out = generate(loaded)

    assert "none 6 0 100.0 -\nmarkup_mask 6 0 16.7 6/6\n" in out and "decision_tree 6 0 83.3 0/6\n" in out
    assert all(
        f" 1 {pool}\n" in out
        for pool in ("wrong in all 5 formats", "wrong in exactly 3 formats", "right in all 5 formats")
    )
    assert out.splitlines()[-1] == "Planned repair: 5 rationales, 1 place"
    assert sorted(study.version.items.values_list("key", flat=True)) == sorted(f"q5/{name}" for name in BUILT_IN)
    assert Counter(
        (step_of(b), b["temperature"], b.get("max_tokens") or b["max_completion_tokens"]) for b in model.requests
    ) == {
        ("rationale", 0, 512): 30,
        ("answer", 0, 64): 30,
        ("baseline", 0, 64): 6,
    }


def test_the_answering_call_holds_no_passage_not_even_an_exemplars(db, tmp_path, model):
    generate(load_folder(write_folder(tmp_path / "repair", extra="")))

    passages = [exemplar.example.passage for exemplar in shipped_exemplars("labels")]
    for body in sent(model, "answer"):
        text = "\n".join(message["content"] for message in body["messages"])
        assert len(body["messages"]) > 4 and "zebra" not in text and not any(passage in text for passage in passages)
    assert len(sent(model, "answer")) == 30 and all("zebra" in prompt(body) for body in sent(model, "rationale"))


def test_no_item_is_its_own_exemplar_when_the_pool_is_the_items(db, tmp_path, model):
    folder = write_folder(tmp_path / "repair", extra='exemplars = "Pool.csv"')
    write_table(folder / "pool.csv", [row | dict.fromkeys(BUILT_IN, f"1. Solved {row['id']}.") for row in questions(6)])

    generate(load_folder(folder))

    for body in model.requests:
        shown = re.findall(r"Did trial (\d) work", json.dumps(body["messages"][:-1]))
        assert sorted(map(int, shown)) == [n for n in range(1, 7) if n != number_of(body)]
    assert len(model.requests) == 66


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (faults.error(500), "failed"),
        (faults.cut_off("no"), "truncated"),
        (faults.refusal(), "refused"),
        ("Hmm.", "undecided"),
    ],
)
def test_a_call_with_no_answer_puts_its_example_in_no_pool(loaded, model, fault, outcome):
    """q4 is right in the last format alone, so a failure there would put it in the pool if it counted as wrong."""
    model.reply = lambda body: (
        fault if "trial 4" in prompt(body) and "By decision_tree" in prompt(body) else scripted(body)
    )

    study, out = generate(loaded)

    row = Generation.objects.get(example="q4", format="decision_tree", step="answer")
    assert (row.outcome, row.correct, examples_in(study)) == (outcome, None, ["q5"])
    assert ("decision_tree 5 0 80.0" if outcome == "failed" else "decision_tree 5 1 66.7") in out
    assert "1 without an answer in every format" in out


def test_a_second_run_asks_only_for_what_failed_and_plans_again(db, tmp_path, model):
    study = load_folder(write_folder(tmp_path / "repair", 11))

    def failing(body):
        fails = step_of(body) == "rationale" and (number_of(body), format_of(body)) == (11, "procedural")
        return faults.error(500) if fails else scripted(body)

    model.reply = failing
    assert examples_in(generate(study)[0]) == ["q5"]
    model.reply, model.requests = scripted, []

    assert examples_in(generate(study)[0]) == ["q11", "q5"]
    assert list(map(step_of, model.requests)) == ["rationale", "answer"]


@pytest.mark.parametrize("used", [False, True])
def test_a_cut_off_rationale_is_used_only_if_the_study_says_so(db, tmp_path, model, used):
    study = load_folder(
        write_folder(tmp_path / "repair", 11, extra=f"most_exemplars = 0\nuse_cut_off = {str(used).lower()}")
    )
    model.reply = lambda b: (
        faults.cut_off(scripted(b)) if (step_of(b), number_of(b)) == ("rationale", 11) else scripted(b)
    )

    assert examples_in(generate(study)[0]) == ["q11"] * used + ["q5"]
    assert Generation.objects.filter(outcome="truncated").count() == 5


def test_an_empty_pool_says_what_there_is_and_a_wider_range_needs_no_call(loaded, folder, model):
    with pytest.raises(CommandError, match=r"pool is empty: no example is wrong in all 5 .* 1 wrong in exactly 3"):
        generate(loaded, "--limit", 3)
    assert Study.objects.get().version.state == "loaded" and len(model.requests) == 33

    study = load_folder(edit(folder, 'wrong = "all"', "wrong = 3"))

    assert sorted(study.version.items.values_list("key", flat=True)) == sorted(f"q3/{name}" for name in BUILT_IN[:3])
    assert len(model.requests) == 33 and study.runs.get().model_calls.count() == 33


def test_a_study_without_a_plan_cannot_be_taken(loaded):
    with pytest.raises(Refusal, match="studyapp generate repair"):
        launch_link(loaded)
    for words in (["simulate", "--participants", 1], ["runmodel", "--model", "openai:fake"]):
        with pytest.raises(CommandError, match="studyapp generate repair"):
            command(words[0], "repair", *words[1:])


def test_another_kind_of_study_is_refused(db, tmp_path, model):
    study = load_folder(write_study(tmp_path / "plain"))
    for verb in ("generate", "judge"):
        with pytest.raises(CommandError, match="not a study of rationales"):
            command(verb, study.slug, "--model", "openai:fake")


def test_a_worker_can_do_it_and_a_dry_run_asks_nothing(loaded, model):
    assert generate(loaded, "--dry-run", "--limit", 5)[1].startswith("55 calls")
    generate(loaded, "--background")
    assert not model.requests

    drain()

    assert examples_in(Study.objects.get()) == ["q5"]


@ALL_EXAMPLES
def test_another_model_replaces_the_rationales_until_launch(study, model):
    study, _ = generate(study, model="openai:other")
    assert set(Generation.objects.values_list("model", flat=True)) == {"openai:other"} and len(model.requests) == 66

    launch_link(study)

    assert "Planned" in generate(study, model="openai:other")[1]
    with pytest.raises(CommandError, match="frozen"):
        generate(study)
    assert len(model.requests) == 66


@ALL_EXAMPLES
def test_mending_a_typo_after_launch_keeps_the_rationales_and_the_finished_place(study, folder, model):
    give_feedback(study)

    study = load_folder(edit(folder, "Help a model", "Help our model"))

    assert (study.version.number, study.version.generations.count(), model.requests) == (2, 66, [])
    assert list(study.version.slots.values_list("cell", "is_open")) == [("q5", False)]


@ALL_EXAMPLES
def test_examples_added_after_launch_cost_only_their_own_calls_and_places(study, folder, model):
    give_feedback(study)
    write_table(folder / "repair.csv", questions(11))

    study, _ = generate(load_folder(folder))

    assert dict(study.version.slots.values_list("cell", "is_open")) == {"q5": False, "q11": True}
    assert set(map(number_of, model.requests)) == {7, 8, 9, 10, 11}


@ALL_EXAMPLES
def test_the_perception_study_reuses_the_generations_and_turns_away_who_repaired(study, tmp_path, model):
    give_feedback(study)
    perception, _ = generate(load_folder(write_folder(tmp_path / "perception", example="rationale-perception")))
    recruitment = launch_link(perception)

    assert (examples_in(perception), model.requests) == (["q6"], [])
    with pytest.raises(TurnedAway):
        claim(recruitment, WORKER)
    page = answer(newcomer := claim(recruitment, "someone-new"), 1)
    assert [one.column for one in page.stimuli] == ["passage", "question", "model_answer", "rationale"]
    assert not any(one.data.leaks for one in page.stimuli)
    answer(newcomer, 4)
    assert len(current(newcomer).fields) == 5


def test_a_study_can_add_a_format_of_its_own(db, folder, model):
    (folder / "formats").mkdir()
    (folder / "formats" / "haiku.txt").write_text("Reason in a haiku.")
    model.reply = lambda body: "no" if prompt(body).endswith("Answer:") else "An old silent pond"

    study, _ = generate(load_folder(edit(folder, "[rationales]", '[rationales]\nformats = ["haiku"]')), "--limit", 1)

    page = answer(claim(launch_link(study), "ann"), choose=lambda page: {}, screens=0)
    assert study.version.items.get().key == "q1/haiku" and page.total == 1
    assert "Reason in a haiku." in sent(model, "rationale")[0]["messages"][0]["content"]


def test_generate_replaces_rationales_that_came_in_a_table(db, model):
    study = load_folder(settings.EXAMPLES / "rationale-repair")
    assert set(Generation.objects.values_list("source", flat=True)) == {"supplied"}
    model.reply = lambda body: "Nobody"

    study, out = generate(study, "--limit", 1)

    assert set(Generation.objects.values_list("source", flat=True)) == {"generated"} and "EM F1" in out
    assert study.version.slots.count() == 1


@pytest.mark.parametrize(
    ("name", "count"),
    [("pubmedqa/pqal_test500.json", 500), ("quoref/quoref_test_subset.json", 301), ("squad/xquad_en_a.json", 786)],
)
def test_new_takes_a_published_data_set_whole(tmp_path, name, count):
    command("new", tmp_path / "own", "--from", "rationale-repair", "--items", public_data(name))

    compiled = compile_folder(tmp_path / "own")

    assert compiled.needs_generation and len(compiled.material.examples) == count
    assert not {"rationales.csv", "questions.csv"} & {path.name for path in (tmp_path / "own").iterdir()}
    assert not any("long" in column.lower() for column in next(iter(compiled.items.values())).columns)


def test_new_takes_the_names_of_columns(tmp_path):
    write_table(items := tmp_path / "own.csv", [{"key": "k", "blurb": "Ann ran.", "ask": "Who ran?", "who": "Ann"}])
    columns = ["passage=blurb", "question=ask", "answer=who", "id=key"]
    with pytest.raises(CommandError, match='no column for "passage"'):
        command("new", tmp_path / "own", "--from", "rationale-perception", "--items", items)

    command("new", tmp_path / "own", "--from", "rationale-perception", "--items", items, "--column", *columns)

    assert [(one.id, one.gold.shown) for one in compile_folder(tmp_path / "own").material.examples] == [("k", "Ann")]


@pytest.mark.slow
@pytest.mark.long
def test_500_items_survive_an_interruption_and_repeat_no_finished_call(tmp_path, fake_openai):
    """The first process is killed outright, with four calls in flight. Only those may be sent twice."""
    write_folder(tmp_path / "repair", 500)
    lab, lock, stalled = Installation(tmp_path, **fake_openai.environment), threading.Lock(), []
    answered = []

    def until_the_cut(body):
        with lock:
            (answered if len(answered) < 2000 else stalled).append(body)
            return faults.stall() if stalled else scripted(body)

    def all_finished_calls_are_stored():
        with closing(sqlite3.connect(next((tmp_path / "data").glob("*.sqlite3")))) as database:
            return database.execute("SELECT count(*) FROM annotation_modelcall").fetchone() == (2000,)

    fake_openai.reply, words = until_the_cut, ["generate", lab.run("load", "repair"), "--model", "openai:fake"]
    with lab.running(*words, "--concurrency", 4, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(stalled) == 4, 600)
        wait_until(all_finished_calls_are_stored)
        process.send_signal(signal.SIGKILL)
    fake_openai.reply = scripted

    assert lab.run(*words) == "Planned repair: 415 rationales, 83 places"

    times = Counter(json.dumps(body) for body in fake_openai.requests)
    assert len(times) == 5500 and {body for body, n in times.items() if n > 1} == set(map(json.dumps, stalled))
    lab.run("export", "repair", "--out", "out")
    assert Counter(row["outcome"] for row in read(tmp_path / "out", "generations.csv")) == {"answered": 5500}

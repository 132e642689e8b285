"""The examples as they compile: who sees what, and what it earns."""

import re
import shutil
from collections import Counter
from decimal import Decimal
from functools import cache

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.flow.route import start
from tests.examples.folders import EXAMPLES, rows

each_example = pytest.mark.parametrize("name", ["zero-shot", "few-shot", "labelling", "preference"])


@cache
def compiled(name):
    return compile_folder(EXAMPLES / name)


def edited(name, tmp_path, old, new):
    path = shutil.copytree(EXAMPLES / name, tmp_path / name) / "study.toml"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    return compile_folder(path.parent)


def walks(study):
    """The rows that each person meets, in order."""
    return [[study.items[screen.item].columns for screen in slot.screens if screen.item] for slot in study.plan.slots]


def block_orders(study):
    return {tuple(screen.block for screen in slot.screens) for slot in study.plan.slots}


@each_example
def test_study_file_fits_in_80_readable_lines(name):
    lines = (EXAMPLES / name / "study.toml").read_text(encoding="utf-8").splitlines()
    assert len(lines) <= 80
    assert max(map(len, lines)) <= 120


@pytest.mark.parametrize(
    ("name", "cells", "slots"),
    [("zero-shot", 194, 582), ("few-shot", 10, 20), ("labelling", 6, 18), ("preference", 4, 16)],
)
def test_example_makes_the_places_that_its_readme_states(name, cells, slots):
    plan = compiled(name).plan
    assert (len(plan.cells), len(plan.slots)) == (cells, slots)
    assert f"{slots} places" in (EXAMPLES / name / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["few-shot", "labelling", "preference"])
def test_example_compiles_without_warnings(name):
    assert compiled(name).warnings == ()


def test_zero_shot_warns_only_of_the_papers_one_sided_keys():
    [warning] = compiled("zero-shot").warnings
    assert "one-sided" in warning.what


@each_example
def test_no_check_is_switched_on(name):
    assert [block.name for block in compiled(name).design.block if block.check and block.enabled] == []


@each_example
def test_no_placeholder_reaches_a_participant(name):
    study = compiled(name)
    texts = [*study.script.filled.values(), *(item.columns.get("text", "") for item in study.items.values())]
    assert [text for text in texts if "{" in text] == []


@pytest.mark.parametrize("name", ["zero-shot", "few-shot"])
def test_nothing_before_the_debrief_gives_the_task_away(name):
    study = compiled(name)
    early = [study.design.title, *(text for file, text in study.script.texts.items() if file != "debrief.md")]
    assert re.findall(r"(?i)\bNLI\b|infer|entail|follows|mislead|irrelevant", " ".join(early)) == []


def test_zero_shot_gives_each_of_the_papers_test_items_to_three_people():
    people = Counter((test["category"], test["prompt"], test["pair"]) for test, *_ in walks(compiled("zero-shot")))
    items = Counter(category for category, _, _ in people)
    assert items == {"instructive": 60, "misleading": 50, "irrelevant": 60, "null": 24}
    assert set(people.values()) == {3}


def test_zero_shot_shows_the_test_item_first_and_no_pair_twice():
    study = compiled("zero-shot")
    assert block_orders(study) == {("test", "surface_control", "surface_control", "nli_control", "nli_control")}
    assert all(slot.cell.items == (slot.screens[0].item,) for slot in study.plan.slots)
    assert {len({row["pair"] for row in walk}) for walk in walks(study)} == {5}


def test_surface_controls_share_one_misleading_prompt():
    for _, first, second, _, _ in walks(compiled("zero-shot")):
        assert first["prompt"] == second["prompt"]
        assert {(row["category"], row["role"]) for row in (first, second)} == {("misleading", "control")}


def test_surface_controls_keep_a_misleading_test_prompt_and_reverse_its_answer():
    misled = [walk for walk in walks(compiled("zero-shot")) if walk[0]["category"] == "misleading"]
    assert len(misled) == 150
    for test, first, second, _, _ in misled:
        assert first["prompt"] == test["prompt"]
        assert first["surface"] == second["surface"] != test["surface"]


def test_other_people_are_spread_over_every_misleading_prompt():
    drawn = {walk[1]["prompt"] for walk in walks(compiled("zero-shot")) if walk[0]["category"] != "misleading"}
    assert len(drawn) == 10


def test_nli_controls_are_one_yes_and_one_no_under_one_instructive_prompt():
    orders = set()
    for *_, first, second in walks(compiled("zero-shot")):
        assert (first["category"], first["prompt"]) == ("instructive", second["prompt"])
        orders.add((first["nli"], second["nli"]))
    assert orders == {("Yes", "No"), ("No", "Yes")}


def test_zero_shot_pays_for_what_the_prompt_asks_and_analyses_against_nli():
    study = compiled("zero-shot")
    question = study.design.questions["answer"]
    for row in (item.columns for item in study.items.values()):
        asked = {"instructive": (row["nli"],), "misleading": (row["surface"],)}.get(row["category"], ("Yes", "No"))
        assert question.right_answers(question.keys["pay"], row) == asked
        assert question.right_answers(question.gold, row) == (row["nli"],)


@pytest.mark.parametrize(
    ("name", "base", "bonus", "limit"), [("zero-shot", "0.5", "0.1", 10), ("few-shot", "15", "0.25", 60)]
)
def test_pay_and_time_limit_are_the_papers(name, base, bonus, limit):
    design = compiled(name).design
    assert (design.pay.base, design.pay.per_correct, design.hold_minutes) == (Decimal(base), Decimal(bonus), limit)


def test_switching_the_screener_on_puts_it_first(tmp_path):
    study = edited("zero-shot", tmp_path, "enabled = false", "enabled = true")
    assert {order[:2] for order in block_orders(study)} == {("screener", "test")}
    assert study.design.pay.screen_out > 0


def test_few_shot_shows_everyone_the_same_32_pairs_under_one_prompt():
    study, order = compiled("few-shot"), [pair["pair"] for pair in rows("few-shot/pairs.csv")]
    assert block_orders(study) == {("main",) * 32 + ("closing",)}
    for walk in walks(study):
        assert [row["pair"] for row in walk] == order
        assert len({row["prompt"] for row in walk}) == 1


def test_few_shot_promises_and_gives_feedback_in_one_arm_only():
    study, found = compiled("few-shot"), set()
    for slot in study.plan.slots:
        steps = start(study.script, slot.cell.arm, slot.screens).steps
        promised = "you will be told" in study.script.texts[steps[0].instructions]
        found.add((slot.cell.arm, promised, sum(step.kind == "reveal" for step in steps)))
    assert found == {("with_feedback", True, 32), ("without_feedback", False, 0)}


@pytest.mark.parametrize(
    ("label", "answer"), [("entailment", "Yes"), ("not_entailment", "No"), ("neutral", "No"), ("contradiction", "No")]
)
def test_labelling_scores_two_way_and_three_way_labels(label, answer):
    question = compiled("labelling").design.questions["answer"]
    assert question.right_answers(question.gold, {"label": label}) == (answer,)


def test_preference_shows_each_response_twice_on_each_side():
    shown = Counter(
        (screen.item, screen.rotation) for slot in compiled("preference").plan.slots for screen in slot.screens
    )
    assert shown == {(item["id"], turn): 2 for item in rows("preference/items.csv") for turn in (0, 1)}


def test_switching_the_attention_check_on_mixes_one_in(tmp_path):
    orders = block_orders(edited("preference", tmp_path, "enabled = false", "enabled = true"))
    assert all(Counter(order) == {"main": 5, "attention": 1} for order in orders)
    assert len(orders) > 1

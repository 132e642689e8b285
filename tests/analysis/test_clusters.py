"""Which units a design shows to be sampled, and that intervals and tests hold with them. All data is simulated."""

from itertools import product

import numpy as np
import pytest

from analysis.data.plan import Analysis
from analysis.measures.clusters import clusters, in_words
from analysis.measures.comparisons import run_plan
from analysis.sections import accuracy, comparisons
from analysis.sections.parts import Figure
from analysis.stats.bootstrap import mean_interval
from benchmarks.coverage import DESIGNS, measure
from tests.analysis.frames import dataset

ANSWER = {"name": "answer", "kind": "choice", "options": ["Yes", "No"]}
LONG = "A source text that is far too long to be the name of a category, number "
JOIN = {"items": {"file": "prompts.csv", "id": "prompt", "join": {"file": "pairs.csv", "id": "pair"}}}


def study(items, design=None, show=(), **analysis):
    """Four people answer every item."""
    rows = [
        {"participant": f"p{who}", "item": item.get("key", str(number)), "question": "answer", "answer": "Yes"}
        | {"gold": "Yes", "correct": (who + number * number) % 3 > 0}
        | {f"item.{name}": str(cell) for name, cell in item.items() if name != "key"}
        for who in range(4)
        for number, item in enumerate(items)
    ]
    data = dataset(rows, ANSWER, **analysis)
    data.design.update({"block": [{"name": "main", "show": list(show)}]} | (design or {}))
    return data


def grid(**sizes):
    return [dict(zip(sizes, cell, strict=True)) for cell in product(*map(range, sizes.values()))]


def drawn(data, rows=None):
    rows = data.answers if rows is None else rows
    return mean_interval(rows["correct"], clusters(data, rows)).resampled.removeprefix("4 participants")


def compared(column, **more):
    return [{"column": column, "between": ["0", "1"]} | more]


def test_documents_under_several_systems_are_sampled_and_the_systems_are_not():
    assert drawn(study(grid(document=12, system=4))) == " and 12 documents"


def test_the_compared_column_is_a_condition_even_with_more_values_than_the_documents():
    assert drawn(study(grid(doc_id=6, system=12), compare=compared("system"))) == " and 6 docs"


def test_a_shared_text_is_a_unit_without_any_id():
    items = [{"passage": f"{LONG}{number // 20}", "question": f"Question {number}?"} for number in range(90)]

    assert drawn(study(items, show=["passage", "question"])) == " and 5 passages"


def test_categories_a_constant_instruction_and_a_two_valued_text_are_no_units():
    items = [
        {"text": n, "genre": n % 12, "label": n % 7 % 3, "instruction": LONG, "framing": f"{LONG}{n % 5 % 2}"}
        for n in range(200)
    ]

    assert drawn(study(items, show=items[0])) == " and 200 items"


def test_a_topic_is_not_sampled_just_because_its_documents_are():
    items = [item | {"topic": item["document"] // 2} for item in grid(document=24, system=2)]

    assert drawn(study(items, compare=compared("system"))) == " and 24 documents"


def test_both_tables_of_a_join_are_sampled_and_one_or_two_prompts_are_held_fixed():
    items = [item | {"category": item["prompt"] // 4} for item in grid(prompt=6, pair=7)]
    data = study(items, JOIN, by=["category", "prompt"])
    rows = data.answers

    assert (drawn(data), in_words(data)) == (", 6 prompts and 7 pairs", "participants, prompts and pairs")
    assert drawn(data, rows[rows["item.category"] == "0"]) == ", 4 prompts and 7 pairs"
    assert drawn(data, rows[rows["item.category"] == "1"]) == " and 7 pairs"


def test_a_few_prompts_that_results_are_broken_down_by_are_conditions():
    assert drawn(study(grid(prompt=5, pair=7), JOIN, by=["prompt"])) == " and 7 pairs"


def test_joined_tables_with_no_ids_are_told_apart_by_the_items_keys():
    items = [{"key": f"{prompt}/{pair}"} for prompt in range(3) for pair in range(5)]
    design = {"items": {"file": "prompts.csv", "join": {"file": "pairs.csv"}}}

    assert drawn(study(items, design)) == ", 3 prompts rows and 5 pairs rows"


def test_the_column_of_the_cells_is_a_unit():
    items = [{"story": number % 6} for number in range(50)]

    assert drawn(study(items, {"assign": {"cells": ["story"]}})) == " and 6 stories"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"units": ["System"]}, "4 participants and 4 systems"),
        ({"units": []}, "4 participants and 48 items"),
        ({"resample": "items"}, "12 documents"),
        ({"resample": "participants"}, "4 participants"),
    ],
)
def test_the_plan_can_name_the_units_and_what_is_resampled(settings, expected):
    data = study(grid(document=12, system=4), **settings)

    assert mean_interval(data.answers["correct"], clusters(data, data.answers)).resampled == expected


@pytest.mark.parametrize("paired_on", [None, "document", "participant"])
def test_pairing_does_not_change_the_clusters(paired_on):
    data = study(grid(document=12, system=2), compare=compared("system", paired_on=paired_on))

    assert run_plan(data, data.answers)[0].result.resampled == "4 participants and 12 documents"


def test_the_plan_names_the_units():
    assert "where they share “document”" in " ".join(Analysis(units=("document",)).statements())


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("5 raters x 50 documents", 25),
        ("5 other raters for each system", 20),
        ("instructive against misleading, pairs' SD 1.0", 60),
        ("Ordinal α: the same 3 raters on 100 items", 25),
        ("Accuracy: 40 items in batches", 200),
        ("3 people against 17", 200),
    ],
)
@pytest.mark.slow
def test_a_short_run_of_the_coverage_benchmark(name, trials):
    """The limit allows for so few trials. Leaving out people or units falls below it."""
    shares = measure(next(design for design in DESIGNS if name in design.name), trials, seed=0)

    assert shares.covered >= 0.9


@pytest.mark.slow
def test_every_design_of_the_coverage_benchmark_runs():
    assert all(design.trial(np.random.default_rng(0))[0] is not None for design in DESIGNS)


def rated_by_three(first_system):
    """Three raters agree about every system but the first, which each puts at a level of their own."""
    rows = [
        {"participant": f"p{who}", "item": f"{document}/{system}", "question": "answer"}
        | {"item.document": str(document), "item.system": str(system), "answer": str(rating), "value": rating}
        for who, document, system in product(range(3), range(20), range(8))
        for rating in [(first_system[who] if system == 0 else 2) + (document * (system + who + 1)) % 7 // 4]
    ]
    return dataset(
        rows,
        {"name": "answer", "kind": "likert", "options": list("12345")},
        compare=compared("system", question="answer"),
    )


@pytest.mark.parametrize(("levels", "is_shown"), [((3, 3, 4), True), ((2, 4, 4), False)])
def test_agreement_about_other_systems_gives_no_verdict_on_one_that_divides_the_raters(levels, is_shown):
    data = rated_by_three(levels)

    result = run_plan(data, data.answers)[0].result

    assert result.is_borrowed and result.difference == pytest.approx(4 / 3, abs=0.1)
    assert (result.p < 0.05, result.low > 0) == (is_shown, is_shown)


def test_the_methods_do_not_claim_a_test_that_could_not_be_made():
    answers = study(grid(document=1, system=2)).responses
    data = dataset(answers[answers["participant"] == "p0"], ANSWER, compare=compared("system"))

    assert comparisons.build(data).methods == "The data did not allow a test of 1 planned comparison."


def test_a_caption_names_the_clusters_of_its_own_intervals():
    items = [item | {"category": item["prompt"] // 4} for item in grid(prompt=8, pair=7)]
    data = study(items, JOIN, by=["category", "prompt"])
    figure = next(part for part in accuracy.build(data).parts if isinstance(part, Figure))

    assert "intervals that resample participants and pairs," in figure.caption

import copy
import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import fleiss_kappa, krippendorff_alpha, speeder_cutoff
from analysis.sections import agreement
from analysis.stats.intervals import Spread
from analysis.stats.reliability import alpha_interval, kappa_interval
from tests.analysis.frames import dataset, rows_of
from tests.support.needs import ROOT

UNITS = [[1, 1, 2], [2, 2, 2], [3, 3, 1], [1, 1, 1]]


def long(units):
    """The ratings, each one's item, and the items as the only clusters."""
    items = [item for item, unit in enumerate(units) for _ in unit]
    return [rating for unit in units for rating in unit], items, {"items": items}


def test_the_public_api_has_the_documented_names_and_loads_no_heavy_library():
    code = "import sys, analysis; print({'numpy', 'pandas', 'scipy'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"
    assert [getattr(analysis, name).__name__ for name in analysis.__all__] == [
        *("adjusted_difference", "alternative_annotator_test", "best_worst_scores", "bradley_terry"),
        *("difference_of_differences", "fleiss_kappa", "jensen_shannon", "krippendorff_alpha", "label_entropy"),
        *("look_boundaries", "mean_change", "mean_leaderboard", "paired_bootstrap", "plackett_luce"),
        *("prediction_powered", "reliance", "span_scores", "speeder_cutoff", "split_half_reliability"),
    ]


def test_kappa_and_alpha_by_hand():
    observed, chance = (1 / 3 + 1 + 1 / 3 + 1) / 4, (6**2 + 4**2 + 2**2) / 12**2

    assert fleiss_kappa(UNITS) == pytest.approx((observed - chance) / (1 - chance))
    assert krippendorff_alpha(UNITS, "nominal") == pytest.approx(1 - 11 / 12 * (1 - observed) / (1 - chance))


@pytest.mark.parametrize("coefficient", [fleiss_kappa, krippendorff_alpha])
@pytest.mark.parametrize(
    ("units", "reason"),
    [([], "more than one"), ([[], []], "more than one"), ([[1], [2]], "more than one"), ([[2, 2], [2, 2]], "the same")],
)
def test_degenerate_ratings_are_not_defined_and_say_why(coefficient, units, reason):
    result = copy.deepcopy(coefficient(units))

    assert math.isnan(result) and reason in result.reason
    assert f"{result:.3f}" == str(result) == f"not defined: {result.reason}"


def test_a_cutoff_from_one_time_is_not_defined():
    assert "two times" in speeder_cutoff([30, None]).reason


def test_kappa_needs_equal_numbers_of_ratings():
    assert "from 2 to 3 ratings" in fleiss_kappa([[1, 2], [1, 1, 2]]).reason
    assert kappa_interval(*long([*UNITS, [1, 2], [3]])).value == fleiss_kappa(UNITS)


@pytest.mark.parametrize("missing", [None, math.nan, "", pd.NA])
def test_missing_ratings_are_left_out(missing):
    padded = [[missing, *unit] for unit in UNITS]

    assert krippendorff_alpha([*padded, [3, missing]], "interval") == krippendorff_alpha(UNITS, "interval")
    assert fleiss_kappa(padded) == fleiss_kappa(np.array(UNITS))


def test_ordinal_ratings_written_as_text_are_ordered_as_numbers():
    as_text = [[{1: "2", 2: "9", 3: "10"}[rating] for rating in unit] for unit in UNITS]

    assert krippendorff_alpha(as_text, "ordinal") == krippendorff_alpha(UNITS, "ordinal")


@pytest.mark.parametrize(
    ("units", "level", "words"),
    [
        (UNITS, "rank", "Choose one of"),
        ([["low", "high"]], "ordinal", "needs numbers"),
        ([[-1, 1]], "ratio", "from zero up"),
        ([1, 2, 2], "nominal", "one list of ratings for each item"),
    ],
)
def test_unusable_input_is_refused(units, level, words):
    with pytest.raises(ValueError, match=words):
        krippendorff_alpha(units, level)


def test_alpha_is_surer_with_more_items_and_has_no_interval_from_one():
    few, many = alpha_interval(*long(UNITS * 3)), alpha_interval(*long(UNITS * 30))

    assert few.low < many.low < many.value < many.high < few.high
    assert "two items" in alpha_interval(*long([[1, 2, 2]])).reason


def test_a_few_raters_who_differ_in_leniency_widen_alphas_interval():
    rng = np.random.default_rng(0)
    units = rng.normal(size=(100, 1)) + rng.normal(0, 0.8, (100, 3)) + [-0.5, 0, 0.5]
    ratings, items, ways = long(units)

    fixed, drawn = (
        alpha_interval(ratings, items, raters | ways, "interval") for raters in ({}, {"participants": [0, 1, 2] * 100})
    )

    assert drawn.value == fixed.value == pytest.approx(krippendorff_alpha(units, "interval"))
    assert drawn.low < fixed.low - 0.2 and drawn.high > fixed.high
    assert drawn.resampled == "3 participants and 100 items"


def test_alphas_variance_is_that_of_leaving_each_document_out_in_turn():
    rng = np.random.default_rng(0)
    units = [list(item + rng.normal(size=size)) for item, size in zip(rng.normal(size=60), [2, 3, 4] * 20, strict=True)]
    ratings, items, _ = long(units)
    left = [krippendorff_alpha(units[: 3 * out] + units[3 * out + 3 :], "interval") for out in range(20)]

    found = alpha_interval(ratings, items, {"documents": np.array(items) // 3}, "interval")

    assert (found.low, found.high) == pytest.approx(Spread(found.value, 19 * np.var(left), 19, 20, (-1, 1)).interval())


def test_answers_off_the_scale_stay_out_of_ordinal_alpha_and_spearman():
    given = {"ann": "1234-", "bo": "12-45", "m": "-2345"}
    rows = [
        {"participant": who, "item": str(item), "question": "q", "kind": "model" if who == "m" else "human"}
        | ({"answer": "N/A", "value": None} if answer == "-" else {"answer": answer, "value": answer})
        for who, answers in given.items()
        for item, answer in enumerate(answers)
    ]

    section = agreement.build(dataset(rows, {"name": "q", "kind": "likert", "options": [*"12345", "N/A"]}))

    (people,), (model,) = rows_of(section, "agreement"), rows_of(section, "model-agreement")
    assert (people["krippendorff_alpha"].value, people["krippendorff_alpha"].n, people["observed"]) == (1, 3, 0.6)
    assert model["spearman"] == pytest.approx(1)


def test_a_models_agreement_with_people_allows_for_who_the_people_were():
    skills = {"ann": 100, "bo": 100, "cy": 90, "di": 40, "m": 100}
    rows = [
        {"participant": who, "item": str(item), "question": "q", "kind": "model" if who == "m" else "human"}
        | {"answer": "ab"[(item + (item >= skill)) % 2]}
        for who, skill in skills.items()
        for item in range(100)
    ]

    (row,) = rows_of(agreement.build(dataset(rows, {"name": "q", "kind": "choice"})), "model-agreement")

    assert (row["with_person"].value, row["with_person"].n) == (pytest.approx(0.825), 100)
    assert row["with_person"].low < 0.5 and row["among_people"].low < 0.4
    assert {row[key].resampled for key in ("with_person", "among_people")} == {"4 participants and 100 items"}


@pytest.mark.parametrize("number", range(4))
def test_the_examples_in_the_docs_hold(number):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "statistics.md").read_text("utf-8"), re.DOTALL)

    exec(examples[number], {})  # It makes its own assertions.


def test_two_rankings_of_one_prompt_give_no_interval_rather_than_one_of_no_width():
    ways = {"participants": [0] * 5 + [1] * 5, "items": [0] * 10}

    found = alpha_interval([1, 2, 3, 4, 5, 1, 2, 3, 5, 4], list(range(5)) * 2, ways, "ordinal")

    assert found.value == pytest.approx(0.91) and "few ratings" in found.reason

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
from analysis.reliability import alpha_interval, kappa_interval
from tests.needs import ROOT

UNITS = [[1, 1, 2], [2, 2, 2], [3, 3, 1], [1, 1, 1]]


def test_the_public_api_is_five_names_and_loads_no_heavy_library():
    code = "import sys, analysis; print({'numpy', 'pandas', 'scipy'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"
    assert [getattr(analysis, name).__name__ for name in analysis.__all__] == [
        *("fleiss_kappa", "krippendorff_alpha", "paired_bootstrap", "span_scores", "speeder_cutoff")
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
    assert kappa_interval([*UNITS, [1, 2], [3]]).value == fleiss_kappa(UNITS)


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
    few, many = alpha_interval(UNITS * 3), alpha_interval(UNITS * 30)

    assert few.low < many.low < many.value < many.high < few.high
    assert "two items" in alpha_interval([[1, 2, 2]]).reason


def test_the_example_in_the_docs_holds():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "statistics.md").read_text("utf-8"), re.DOTALL)

    exec(example, {})  # It makes its own assertions.

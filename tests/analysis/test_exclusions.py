import math

import pandas as pd
import pytest

from analysis import speeder_cutoff
from analysis.data.exclusions import apply_cutoffs, count_correct
from tests.support.needs import public_data


def too_fast(total_ms, faster_than):
    return {who for cutoff in apply_cutoffs(total_ms, faster_than, {}) for who in cutoff.too_fast}


@pytest.mark.parametrize(
    ("name", "cutoff"), [("mturk_blimp_validation.csv", -9.2661), ("mturk_nli_ratings_batch1.csv", -69.5622)]
)
def test_the_cutoff_on_real_mturk_times_is_below_zero(name, cutoff):
    times = pd.read_csv(public_data(f"crowd/{name}"), index_col=False)["WorkTimeInSeconds"]
    assert speeder_cutoff(times) == pytest.approx(cutoff, abs=5e-5)
    assert too_fast(times * 1000, "mean - sd") == set()


def test_the_cutoff_on_real_prolific_times_excludes_eight():
    times = pd.read_csv(public_data("crowd/prolific_export_a.csv")).query("Status == 'APPROVED'")["Time taken"]
    assert speeder_cutoff(times) == pytest.approx(755.1046, abs=5e-5)
    assert len(too_fast(times * 1000, "mean - sd")) == 8


def test_the_cutoff_uses_the_sample_deviation_and_skips_missing_times():
    assert speeder_cutoff([10, 20, math.nan, 30]) == 10


@pytest.mark.parametrize("times", [[], [5]])
def test_fewer_than_two_times_give_no_cutoff(times):
    assert math.isnan(speeder_cutoff(times))
    assert too_fast(dict(enumerate(times)), "mean - sd") == set()


def test_a_time_equal_to_the_cutoff_stays():
    assert too_fast({"a": 1099, "b": 1100}, 1.1) == {"a"}
    assert too_fast(dict.fromkeys("abc", 100), "mean - sd") == set()


def test_only_the_last_try_at_a_screen_is_scored():
    first, second = [("a", 1, 1, "1"), ("a", 1, 1, "0")], [("a", 2, 2, "1"), ("a", 2, 2, "1")]
    assert count_correct([*second, *first, ("a", 3, 1, "1"), ("b", 1, 1, "")]) == {"a": 3, "b": 0}

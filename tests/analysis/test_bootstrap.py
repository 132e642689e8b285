import math

import numpy as np
import pytest
from scipy import stats

from analysis import paired_bootstrap
from analysis.stats.bootstrap import compare_groups, compare_with, mean_interval, median_interval
from analysis.stats.estimates import NotDefined, holm, is_defined
from analysis.stats.scores import Scores
from analysis.stats.variance import overlaps

RNG = np.random.default_rng(1)
A, B = RNG.normal(0.5, 1, 30), RNG.normal(0, 1, 30)


def test_a_paired_bootstrap_of_normal_scores_is_close_to_the_paired_t_test():
    result, t = paired_bootstrap(A, B), stats.ttest_rel(A, B)

    assert (result.difference, result.n) == (pytest.approx(A.mean() - B.mean()), 30)
    assert (result.low, result.high) == pytest.approx(t.confidence_interval(), abs=0.015)
    assert result.p == pytest.approx(t.pvalue, rel=0.15)


def test_pairing_finds_a_small_steady_gain_among_very_different_items():
    base = np.arange(30) * 100.0

    assert paired_bootstrap(base + 1 + B / 10, base).p < 1e-6


def test_swapping_the_sides_mirrors_the_result():
    one, other = paired_bootstrap(A > 0, B > 0), paired_bootstrap(B > 0, A > 0)

    assert (one.difference, one.low, one.p) == pytest.approx((-other.difference, -other.high, other.p), rel=0.03)


def test_the_seed_decides_the_result_and_the_order_of_pairs_does_not():
    result = paired_bootstrap(A, B, resamples=500, seed=3)

    assert result == paired_bootstrap(A[::-1], B[::-1], resamples=500, seed=3)
    assert result.low != paired_bootstrap(A, B, resamples=500, seed=4).low


def test_a_pair_with_a_missing_score_is_left_out():
    assert paired_bootstrap([*A, None, 9], [*B, 9, math.nan]) == paired_bootstrap(A, B)


@pytest.mark.parametrize("scores", [A, A > 0, [1] * 30])
def test_identical_scores_do_not_differ(scores):
    result = paired_bootstrap(scores, scores)

    assert (result.difference, result.p) == (0, 1) and result.low <= 0 <= result.high


def test_a_constant_gain_is_significant_only_with_enough_pairs():
    assert paired_bootstrap([2, 3, 4], [1, 2, 3]).p == 0.25
    assert 0 < paired_bootstrap(np.arange(30) + 2, np.arange(30)).p < 1e-6


@pytest.mark.parametrize(("a", "b", "reason"), [([], [], "no answers"), ([1], [0], "at least two pairs")])
def test_too_few_pairs_are_not_defined(a, b, reason):
    result = paired_bootstrap(a, b)

    assert math.isnan(result.low) and reason in result.p.reason
    assert not is_defined(result.p)


@pytest.mark.parametrize(("a", "b", "words"), [([1, 2], [1], "one value for each"), ([1, math.inf], [1, 2], "finite")])
def test_unusable_scores_are_refused(a, b, words):
    with pytest.raises(ValueError, match=words):
        paired_bootstrap(a, b)


def test_copies_of_each_persons_answer_make_the_mean_no_surer():
    once = mean_interval(A, {"participants": range(30)})
    copied = mean_interval(np.repeat(A, 20), {"participants": np.repeat(range(30), 20)})

    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.02)
    assert (copied.n, copied.resampled) == (600, "30 participants")


def test_clusters_that_agree_by_luck_are_no_surer_than_independent_answers():
    result = mean_interval([1, 1, 1, 1, 0, 0] * 5, {"items": np.repeat(range(5), 6)})

    wilson = stats.binomtest(20, 30).proportion_ci(method="wilson")
    assert result.low <= wilson.low and wilson.high <= result.high


def test_all_right_still_has_an_interval():
    result = mean_interval([1] * 10, {"items": range(10)})

    assert 0.6 < result.low < 0.75 and result.high == 1


def test_a_median_of_means_weighs_each_group_once():
    values, groups = [1] * 8 + [0, 1] + [0, 0], ["a"] * 8 + ["b"] * 2 + ["c"] * 2

    assert median_interval(values, groups, {"items": range(12)}).value == 0.5


@pytest.mark.parametrize(("apart", "variance"), [(0, 0.2868), (5, 1)])
def test_a_median_varies_as_its_groups_would_without_their_noise(apart, variance):
    """The median of five standard normals has a variance of 0.2868. Of groups far apart, it is the middle one."""
    rng, groups = np.random.default_rng(0), np.repeat(range(5), 25)
    draws = (apart * groups + rng.normal(0, 5, 125) for _ in range(60))
    found = [median_interval(values, groups, {"items": range(125)}) for values in draws]

    assert np.mean([((one.high - one.low) / 4) ** 2 for one in found]) == pytest.approx(variance, rel=0.15)


def test_groups_of_normal_scores_are_close_to_welchs_test():
    result = compare_groups([*A, *B], [True] * 30 + [False] * 30, {"items": range(60)})

    assert (result.low, result.high) == pytest.approx(
        stats.ttest_ind(A, B, equal_var=False).confidence_interval(), abs=0.03
    )


@pytest.mark.parametrize(("copies", "equal"), [(1, False), (40, True)])
def test_no_difference_is_not_equivalence_until_there_is_enough_data(copies, equal):
    values = [1, 1, 1, 0, 0] * 4 * copies
    in_a = np.arange(len(values)) < len(values) / 2

    result = compare_groups(values, in_a, {"items": range(len(values))}, margin=0.1)

    assert result.p == 1 and (result.p_equivalent < 0.05) == equal


def test_a_difference_outside_the_margin_is_never_equivalent():
    result = compare_groups([*A + 2, *B], [True] * 30 + [False] * 30, {"items": range(60)}, margin=0.5)

    assert result.p_equivalent > 0.99


def test_a_mean_differs_from_a_fixed_value_exactly_outside_its_interval():
    values, items = [1, 1, 0] * 20, {"items": range(60)}
    low = mean_interval(values, items).low

    assert compare_with(values, low, items, scale=(0, 1)).p == pytest.approx(0.05)
    assert "two items" in compare_with([1], 0.5, {"items": [0]}, scale=(0, 1)).p.reason


def test_holm_steps_down_and_skips_tests_that_are_not_defined():
    *adjusted, lacking = holm([0.04, 0.01, 0.03, 0.9, NotDefined("no answers")])

    assert adjusted == pytest.approx([0.09, 0.04, 0.09, 0.9]) and lacking.reason == "no answers"


def test_two_crossed_ways_give_the_variance_of_the_analysis_of_variance():
    rng, (rater, item) = np.random.default_rng(0), np.indices((6, 9))
    table = rng.normal(size=(6, 1)) + rng.normal(size=9) + rng.normal(size=(6, 9))
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    noise = (residuals**2).sum() / (5 * 8)

    spread = Scores(table.ravel(), {"participants": rater.ravel(), "items": item.ravel()}).measured()[1]

    assert spread.variance == pytest.approx(stats.sem(table.mean(1)) ** 2 + stats.sem(table.mean(0)) ** 2 - noise / 54)


def test_three_crossed_ways_give_the_true_variance_on_average():
    rng, ways = np.random.default_rng(0), dict(zip("abc", np.indices((6, 7, 8)).reshape(3, -1), strict=True))
    draws = (sum(rng.normal(size=8)[way] for way in ways.values()) + rng.normal(size=336) for _ in range(300))

    found = np.mean([Scores(values, ways).measured()[1].variance for values in draws])

    assert found == pytest.approx(1 / 6 + 1 / 7 + 1 / 8 + 1 / 336, rel=0.06)


def test_many_ways_count_each_linked_pair_of_answers_once():
    rng = np.random.default_rng(0)
    ways, values = list(rng.integers(12, size=(8, 40))), rng.normal(size=40)
    linked = np.any([way[:, None] == way for way in ways], axis=0)

    terms = [sign * (np.bincount(codes, values) ** 2).sum() for sign, codes in overlaps(ways)]

    assert sum(terms) == pytest.approx(values @ linked @ values) and len(terms) < 2**7


def test_pairs_with_nothing_else_in_common_give_the_paired_t_test():
    pairs = np.tile(range(30), 2)

    result, t = compare_groups([*A, *B], np.arange(60) < 30, {"items": pairs}, pairs=pairs), stats.ttest_rel(A, B)

    assert (result.low, result.high, result.p) == pytest.approx((*t.confidence_interval(), t.pvalue))


def test_each_whole_pair_counts_once_however_many_answers_it_has():
    values, in_a, pairs = [5, 5, 5, 1, 3, 1, 9], [1, 1, 1, 0, 1, 0, 1], list("xxxxyyz")

    result = compare_groups(values, in_a, {"items": pairs}, pairs=pairs)

    assert (result.difference, result.n) == (pytest.approx((4 + 2) / 2), 2)


@pytest.mark.parametrize(("count", "drawn"), [(5, "12 pairs"), (20, "20 prompts and 12 pairs")])
def test_a_median_is_about_its_own_groups_unless_they_are_many(count, drawn):
    prompt, pair = np.indices((count, 12)).reshape(2, -1)
    values = np.random.default_rng(0).normal(size=len(pair))

    assert median_interval(values, prompt, {"prompts": prompt, "pairs": pair}).resampled == drawn

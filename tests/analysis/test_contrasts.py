"""Changes, adjusted comparisons, differences of differences and reliance agree with statsmodels on the same data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from analysis import adjusted_difference, difference_of_differences, mean_change, reliance
from analysis.measures.comparisons import run_plan
from analysis.stats.contrasts import Contrast
from tests.analysis.frames import YES_NO, dataset, slider


def drawn(people, items, seed=0):
    """`a` is a side that differs between people, and `g` a group of items, or with one item, of people."""
    rng, (person, item) = np.random.default_rng(seed), np.indices((people, items)).reshape(2, -1)
    rows = pd.DataFrame({"person": person, "item": item if items > 1 else person, "a": person % 2})
    rows["g"] = rows["item"] // 2 % 2

    def noise():
        own = (rng.normal(size=(rows[way].max() + 1, 2, 2))[rows[way], rows.a, rows.g] for way in ("person", "item"))
        return 3 * sum(own) + 5 * rng.normal(size=len(rows))

    rows["x"] = 45 + 3 * rows.a + noise()
    rows["z"] = noise()
    return rows.assign(y=15 + 0.7 * rows.x + 0.2 * rows.z + 2 * rows.a + 3 * rows.a * rows.g + noise())


def two_way(formula, rows, **options):
    model = smf.wls(formula, rows, **options)
    return model.fit(cov_type="cluster", cov_kwds={"groups": rows[["person", "item"]].to_numpy()})


def spread(rows, groups, covariates=()):
    ways, count = {name: rows[name].to_numpy() for name in ("person", "item")}, groups.nunique()
    fit = Contrast(rows.y.to_numpy(), groups.to_numpy(), count, ways, covariates=rows[list(covariates)].to_numpy())
    return fit.spread(fit.signs)


def test_with_one_answer_each_a_change_is_the_paired_t_test():
    rows = drawn(40, 1)
    fit = smf.ols("I(y - x) ~ 1", rows).fit()

    found = mean_change(rows.x, rows.y)

    assert [found.difference, found.low, found.high] == pytest.approx([fit.params.iloc[0], *fit.conf_int().iloc[0]])
    assert (found.p, found.n) == (pytest.approx(fit.pvalues.iloc[0]), 40)


def test_a_change_under_crossed_raters_and_items_has_the_two_way_standard_error():
    rows = drawn(60, 40)
    fit = two_way("I(y - x) ~ 1", rows)

    found = mean_change(rows.x, rows.y, raters=rows.person, prompts=rows["item"])

    assert found.difference == pytest.approx(fit.params.iloc[0])
    assert (found.high - found.low) / 2 == pytest.approx(stats.t.ppf(0.975, 80) * fit.bse.iloc[0], rel=0.02)


@pytest.mark.parametrize("covariates", [["x"], ["x", "z"]])
def test_with_one_answer_each_an_adjusted_difference_is_ancova_with_robust_errors(covariates):
    rows = drawn(80, 1)
    fit = smf.ols(f"y ~ a + {' + '.join(covariates)}", rows).fit(cov_type="HC1", use_t=True)

    found = adjusted_difference(rows.y, rows.a, rows[covariates])

    assert found.difference == pytest.approx(fit.params["a"])
    assert found.b.value == pytest.approx(fit.predict(rows.assign(a=0)).mean())
    assert [found.low, found.high] == pytest.approx(list(fit.conf_int().loc["a"]), abs=0.005 * fit.bse["a"])
    assert abs(found.difference - rows.groupby("a").y.mean().diff().iloc[1]) > 0.5


def test_an_adjusted_difference_under_crossed_raters_and_items_has_the_two_way_standard_error():
    rows = drawn(60, 40)
    fit, found = two_way("y ~ a + x", rows), spread(rows, 1 - rows.a, ["x"])

    assert found.value == pytest.approx(fit.params["a"])
    assert np.sqrt(found.variance) == pytest.approx(fit.bse["a"], rel=0.02)


def test_with_one_answer_each_two_differences_are_an_interaction_with_welchs_freedom():
    rows = drawn(50, 1)
    fit, cells = smf.ols("y ~ a * g", rows).fit(cov_type="HC2"), rows.groupby(["a", "g"]).y
    parts, each = cells.var() / cells.size(), cells.size() - 1
    freedom = min(one.sum() ** 2 / (one**2 / each).sum() for one in (parts, 1 / cells.size()))

    found = difference_of_differences(rows.y, rows.a, rows.g)

    assert found.difference == pytest.approx(fit.params["a:g"]) == pytest.approx(found.a.value - found.b.value)
    assert found.p == pytest.approx(2 * stats.t.sf(abs(fit.tvalues["a:g"]), freedom))


def test_two_differences_under_crossed_raters_and_items_have_the_two_way_standard_error():
    rows = drawn(60, 40)
    fit, found = two_way("y ~ a * g", rows), spread(rows, 3 - 2 * rows.g - rows.a)

    assert found.value == pytest.approx(fit.params["a:g"])
    # Each group has 20 of the 40 items, and statsmodels corrects only for there being 40.
    assert 1 < np.sqrt(found.variance) / fit.bse["a:g"] < 1.04
    assert np.sqrt(found.variance) > 2 * smf.ols("y ~ a * g", rows).fit().bse["a:g"]


def test_a_rate_of_reliance_has_the_two_way_standard_error():
    rows = drawn(60, 80)
    rows = rows.assign(advice=rows.g == 1, after=np.where(rows.z > 0, rows.g == 1, rows.g == 0))
    fit = two_way("I(1.0 * (after == advice)) ~ 1", rows[~rows.advice])

    found = reliance(rows.x > 45, rows.after, rows.advice, [True] * len(rows), raters=rows.person, prompts=rows["item"])

    rate = found["over_reliance"]
    assert (rate.value, rate.n) == (pytest.approx(fit.params.iloc[0]), 2400)
    assert (rate.high - rate.low) / 2 == pytest.approx(stats.t.ppf(0.975, 80) * fit.bse.iloc[0], rel=0.02)


def reported(rows, **comparison):
    about = {"participant": rows.person.astype(str), "item": rows["item"].astype(str), "position": rows["item"]}
    about |= {"item.g": rows.g.astype(str), "arm": rows.a.astype(str), "answer": "1"}
    given = pd.concat(pd.DataFrame(about | {"question": name, "value": rows[name]}) for name in "xy")
    compare = {"column": "arm", "between": ["1", "0"], "question": "y"} | comparison
    data = dataset(given.reset_index(drop=True), slider("x"), slider("y"), compare=[compare])
    return run_plan(data, data.main)[0]


def test_the_report_adjusts_a_difference_of_differences_and_gives_each_pair_the_same_weight():
    rows = drawn(12, 12).sample(frac=0.8, random_state=0)
    weights = 1 / rows.groupby(["item", "a"]).y.transform("size")
    groups = {"column": "g", "between": ["1", "0"]}

    found = reported(rows, adjust_for="x", across=groups, paired_on="item")

    assert found.result.difference == pytest.approx(two_way("y ~ a * g + x", rows, weights=weights).params["a:g"])
    assert found.result.resampled == "12 participants and 12 items" and found.name == "1 vs 0: 1 vs 0"


def test_an_adjusted_claim_of_equality_holds_when_the_90_percent_interval_is_inside_the_margin():
    rows = drawn(80, 1)
    edge = smf.ols("y ~ a + x", rows).fit(cov_type="HC1", use_t=True).conf_int(0.1).loc["a"].abs().max()

    assert reported(rows, adjust_for="x", margin=edge).result.p_equivalent == pytest.approx(0.05, abs=0.002)


def test_an_earlier_answer_that_only_tells_the_sides_apart_allows_no_result_and_a_constant_one_changes_nothing():
    rows = drawn(20, 1)
    welch = stats.ttest_ind(rows.y[rows.a == 1], rows.y[rows.a == 0], equal_var=False)

    assert "cannot be told from them" in adjusted_difference(rows.y, rows.a, 0.1 * rows.a).difference.reason
    assert adjusted_difference(rows.y, rows.a, [0.1] * 20).p == pytest.approx(welch.pvalue)


def test_a_group_with_no_answers_or_one_person_allows_no_test():
    rows = drawn(8, 4)
    one = rows[(rows.a == 0) | (rows.person == 1)]

    assert "no answers" in difference_of_differences(rows.y, rows.a, rows.a).p.reason
    assert "two participants" in difference_of_differences(one.y, one.a, one.g, raters=one.person).p.reason


def test_missing_scores_are_left_out_and_input_of_the_wrong_shape_is_refused():
    assert mean_change([1, 2, None, 4], [2, 4, 9, 7]).difference == pytest.approx(2)
    with pytest.raises(ValueError, match="scores has 2, in_first has 3"):
        adjusted_difference([1, 2], [True, False, True], [1, 2])
    with pytest.raises(ValueError, match="only True and False"):
        difference_of_differences([1, 2], [0, 2], [0, 1])
    with pytest.raises(ValueError, match="from 0 to 1"):
        reliance("ab", "ab", "ab", "ab", confidence=[80, 90])


def with_models(*models):
    """People are right on every plain item and on 1 in 4 tricky ones. A model is right on all but its first."""
    rows = [
        {"participant": f"{model}{who}", "kind": "model" if model else "human", "model": model, "position": n}
        | {"item": f"i{n}", "item.type": ("plain", "tricky")[n % 2], "question": "answer", "answer": "Yes"}
        | {"gold": "Yes", "correct": n > 0 if model else n % 2 == 0 or (who + n // 2) % 4 == 0}
        for model, who in [*(("", who) for who in range(12)), *((model, 0) for model in models)]
        for n in range(40)
    ]
    plain = {"column": "type", "between": ["plain", "tricky"]}
    return dataset(rows, YES_NO | {"name": "answer"}, compare=[plain, plain | {"across": {"column": "model"}}])


def test_an_effect_among_people_is_set_against_that_of_each_model_that_took_the_study():
    data = with_models("m:one", "m:two")

    _, first, second = run_plan(data, data.main)

    assert (first.name, second.name) == ("plain vs tricky: People vs m:one", "plain vs tricky: People vs m:two")
    assert [first.result.a.value, first.result.b.value, first.result.difference] == pytest.approx([0.75, -0.05, 0.8])
    assert first.conclusion == "the difference for People is higher" and len(run_plan(data, data.main, "m:one")) == 1


def test_where_the_effects_are_falls_the_verdict_names_the_group_with_the_larger_one():
    data = with_models("m:one")
    reverse = [one.changed(between=("tricky", "plain")) for one in data.plan.compare]
    data = data.under(data.plan.changed(compare=tuple(reverse)))

    assert run_plan(data, data.main)[1].conclusion == "the difference for People is more negative"


def test_with_no_model_that_comparison_says_so_and_costs_the_others_nothing():
    data = with_models()

    plain, across = run_plan(data, data.main)

    assert across.result.p.reason == "no model has taken the study" and plain.p_holm == plain.result.p

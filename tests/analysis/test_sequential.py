"""The boundaries of planned looks, and what a report says before and after them."""

import numpy as np
import pytest
from scipy import stats

from analysis import look_boundaries
from analysis.measures.looks import decide
from analysis.report.assembly import Report
from analysis.sections.parts import Table, Text
from analysis.stats.sequential import Look
from benchmarks import stopping
from tests.analysis.frames import judged
from tests.support.reports import table

COMPARE = {"column": "system", "between": ["ours", "theirs"], "question": "quality"}
FIVE = (1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("sizes", "spending", "published"),
    [
        (FIVE, "obrien-fleming", [4.8769, 3.3569, 2.6803, 2.2898, 2.0310]),
        (FIVE, "pocock", [2.4380, 2.4268, 2.4101, 2.3966, 2.3859]),
        ((10, 20, 30), "obrien-fleming", [3.7103, 2.5114, 1.9930]),
        ((7,), "pocock", [1.9600]),
    ],
)
def test_the_boundaries_match_the_published_tables(sizes, spending, published):
    assert look_boundaries(sizes, spending) == pytest.approx(published, abs=2e-4)


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("spending", ["obrien-fleming", "pocock"])
def test_uneven_looks_err_5_percent_of_the_time_by_scipys_integration(spending, sides):
    sizes = np.array([2, 3, 9, 10])
    upper = np.array([Look(tuple(sizes), number, spending).boundary(sides=sides) for number in (1, 2, 3, 4)])
    walk = stats.multivariate_normal(
        cov=np.sqrt(np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes)), seed=0
    )

    assert 1 - walk.cdf(upper, lower_limit=-upper if sides == 2 else None) == pytest.approx(0.05, abs=2e-4)


@pytest.mark.parametrize("alpha", [0.001, 0.05 / 3, 0.05, 0.3])
def test_a_repeated_p_value_is_the_error_rate_whose_boundary_it_just_reaches(alpha):
    for look in (Look(FIVE, number, "obrien-fleming") for number in FIVE):
        assert look.repeated(look.level(alpha)) == pytest.approx(alpha, rel=2e-3)


def test_the_chance_at_the_end_is_what_a_simulation_gives():
    look, rng = Look(FIVE, 3, "obrien-fleming"), np.random.default_rng(0)
    so_far = 0.9 * np.sqrt(0.6)
    drifts = rng.normal(so_far / 0.6, 1 / np.sqrt(0.6), 200_000)

    ends = so_far + rng.normal(0.4 * drifts, np.sqrt(0.4))

    assert look.chance_at_the_end(2 * stats.norm.sf(0.9)) == pytest.approx((abs(ends) > 2.031).mean(), abs=0.003)


def test_an_interim_report_has_estimates_and_no_verdict():
    final, interim = (Report(judged(drawn=60, to_come=left, compare=[COMPARE])) for left in (0, 2))

    results = interim.as_json()

    assert results["interim"] and not final.as_json()["interim"]
    assert "2 places are still to fill" in results["warnings"][0] and "These are interim results" in results["methods"]
    assert table(results, "comparisons", "difference") == table(final.as_json(), "comparisons", "difference")
    assert table(results, "judges", "passed") == [(None,)]
    assert all(verdicts_on_people(final)) and not any(verdicts_on_people(interim))


def verdicts_on_people(report):
    tables = [placed.part for placed in report.all(Table) if placed.name != "judge-biases"]
    rows = [row for one in tables for row in one.rows if row.get("series", "People") == "People"]
    text = " ".join(placed.part.text for placed in report.all(Text) if "(openai:ours)" not in placed.part.text)
    return [
        *(any(row.get(key, np.nan) <= 1 for row in rows) for key in ("p", "p_holm", "winning_rate")),
        any(row.get("groups") for row in rows),
        any("higher" in row.get("conclusion", "") for row in rows),
        *(said in text for said in ("stand in for", "The difference is significant")),
        any("significant" in finding.text for _, finding in report.findings),
    ]


def test_a_study_that_was_closed_short_gets_its_verdict_and_a_warning():
    results = Report(judged(drawn=60, to_come=2, about={"is_closed": True}, compare=[COMPARE])).as_json()

    assert table(results, "comparisons", "conclusion") == [("ours is higher",)]
    assert "Recruiting was closed early" in results["warnings"][0] and not results["interim"]


def stopped_at(number):
    looks = [{"number": n, "outcome": "continue", "usable": n, "results": []} for n in range(1, number + 1)]
    looks[-1]["outcome"] = "significant"
    return judged(100, 60, raters=5, about={"looks": looks}, compare=[COMPARE], looks={"count": 5})


def test_after_looks_every_interval_and_corrected_p_allows_for_them():
    fixed, early = Report(judged(100, 60, raters=5, compare=[COMPARE])).as_json(), Report(stopped_at(3)).as_json()

    for name, column in (("comparisons", "difference"), ("leaderboard", "score"), ("leaderboard-pairs", "difference")):
        plain, repeated = (table(one, name)[0] for one in (fixed, early))
        assert repeated[column]["low"] < plain[column]["low"] and repeated[column]["value"] == plain[column]["value"]
        if "p" in plain:
            assert repeated["p"] == plain["p"]
            assert repeated["p_holm"] == pytest.approx(Look(FIVE, 3, "obrien-fleming").repeated(plain["p"]))
    assert "Recruiting stopped at look 3" in early["methods"] and "repeated confidence interval" in early["methods"]


@pytest.mark.parametrize("number", FIVE)
def test_a_look_and_the_report_after_it_agree(number):
    stopped = stopped_at(number)
    due = judged(100, 60, raters=5, about={"looks": stopped.about["looks"][:-1]}, compare=[COMPARE], looks={"count": 5})

    (result,), (row,) = decide(due).results, table(Report(stopped).as_json(), "comparisons")

    assert result["p_holm"] == pytest.approx(row["p_holm"])
    assert (result["state"] == "significant") == (row["difference"]["low"] > 0) == (number > 2)


@pytest.mark.slow
def test_a_short_run_of_the_stopping_benchmark():
    """The effect is the one for which the fixed sample has 90% power. The limits allow for so few trials."""
    study = stopping.STUDIES[1]
    effect = stopping.planned_effect(study, 150)

    none, once, twice = (stopping.with_looks(study, times * effect, 300) for times in (0, 1, 2))

    assert none.rejected < 0.08 < stopping.unplanned(study, 300)
    assert once.people < 0.8 and twice.people < 0.5 and once.covered > 0.94

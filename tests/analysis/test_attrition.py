import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.data.dataset import Dataset
from analysis.data.filters import members
from analysis.measures.comparisons import cutoff_variance
from analysis.sections import participants
from analysis.sections.participants import attrition
from analysis.stats import contingency
from analysis.stats.contingency import fisher_p
from tests.analysis.frames import codebook, rows_of

SPEEDER = {"faster_than": "mean - sd"}


def study(people, answers=(), about=None, **analysis):
    """Everyone who completed answers one item, unless `answers` says what they answered."""
    people = pd.DataFrame(people, dtype=object).fillna("")
    people["participant"] = [f"p{number}" for number in range(len(people))]
    people = people.astype({name: float for name in ("total_ms", "excluded") if name in people})
    rows = answers or [{"participant": who} for who in people["participant"][people["state"] == "completed"]]
    responses = pd.DataFrame([{"item": "1", "question": "q", "answer": "Yes"} | row for row in rows], dtype=object)
    return Dataset({"participants": people, "responses": responses}, codebook({"analysis": analysis}) | (about or {}))


def arm(name, **states):
    return [{"arm": name, "state": state} for state, count in states.items() for _ in range(count)]


def warnings(section):
    return [part.text for part in section.parts if getattr(part, "warning", False)]


def counts(section):
    return {(row["loss"], row["level"]): (row["lost"], row["n"]) for row in rows_of(section, "attrition")}


@pytest.mark.parametrize("table", [[[3, 1], [1, 3]], [[9, 11], [1, 19]], [[0, 5], [3, 2]], [[560, 4440], [500, 4500]]])
def test_two_groups_get_fishers_two_sided_p(table):
    assert fisher_p([row[0] for row in table], list(map(sum, table))) == pytest.approx(stats.fisher_exact(table).pvalue)


def test_more_groups_get_the_exact_p_or_a_close_sample_of_it(monkeypatch):
    hits, sizes = [5, 1, 0], [9, 8, 7]
    tables = [[a, b, 6 - a - b] for a in range(7) for b in range(7 - a)]
    chances = stats.multivariate_hypergeom(sizes, 6).pmf(tables)
    exact = chances[chances <= chances[tables.index(hits)] * (1 + 1e-9)].sum()

    assert fisher_p(hits, sizes) == pytest.approx(exact)
    assert fisher_p([0] * 100, [3] * 100) == 1
    monkeypatch.setattr(contingency, "MOST_TABLES", 0)
    assert fisher_p(hits, sizes) == pytest.approx(exact, abs=0.003)


def test_unequal_drop_out_is_counted_tested_and_warned_of():
    long = arm("long", completed=9, surplus=1, voided=1, expired=6, returned=2, withdrawn=1, screened_out=2, active=7)
    section = participants.build(study(long + arm("short", completed=19, expired=1, screened_out=1)))

    assert counts(section) == {
        **{("drop-out", "long"): (9, 20), ("drop-out", "short"): (1, 20)},
        **{("screening out", "long"): (2, 13), ("screening out", "short"): (1, 20)},
        **{("exclusion", "long"): (1, 10), ("exclusion", "short"): (0, 19)},
    }
    assert rows_of(section, "attrition-tests")[0]["p"] == pytest.approx(stats.fisher_exact([[9, 11], [1, 19]]).pvalue)
    (warning,) = [text for text in warnings(section) if "differs" in text]
    assert warning.startswith("Drop-out differs by arm: 9 of 20 in “long” against 1 of 20 in “short” (p = 0.008).")
    assert "drop-out differed by arm" in section.methods
    assert "exclusion did not differ significantly by arm (p = 0.345)" in section.methods


def test_a_drop_out_who_answered_nothing_has_the_condition_of_their_cell():
    people = [{"cell": cell, "state": "completed"} for cell in "ab" * 5] + [{"cell": "a", "state": "expired"}] * 3
    answers = [{"participant": f"p{n}", "item.system": system} for n, system in enumerate(["ours", "theirs"] * 5)]

    section = participants.build(study([*people, {"cell": "c", "state": "expired"}], answers, by=["system"]))

    assert (counts(section)["drop-out", "ours"], counts(section)["drop-out", "theirs"]) == ((3, 8), (0, 5))
    assert rows_of(section, "attrition-tests")[0]["unknown"] == 1


def test_an_import_says_nothing_of_drop_out_and_a_study_without_conditions_has_no_test():
    people = arm("a", completed=3) + arm("b", completed=3)

    assert {loss for loss, _ in counts(participants.build(study(people, about={"imported": {"methods": ""}})))} == {
        "exclusion"
    }
    assert "Fisher" not in participants.build(study(arm("", completed=3, expired=2))).methods


def quicker_arm(rng, each):
    seconds = rng.normal(100, 20, 2 * each) * np.repeat([1, 0.7], each)
    return [{"arm": "ab"[n // each], "state": "completed", "total_ms": 1000 * s} for n, s in enumerate(seconds)]


def test_a_quicker_arm_loses_no_more_people_unless_one_cutoff_is_asked_for():
    people = quicker_arm(np.random.default_rng(0), 300)

    within_arms = participants.build(study(people, exclude={"speeder": SPEEDER}))
    pooled = participants.build(study(people, exclude={"speeder": SPEEDER | {"within": []}}))

    assert [counts(within_arms)["exclusion", name][0] for name in "ab"] == pytest.approx([48, 48], abs=8)
    assert not warnings(within_arms) and warnings(pooled)[0].startswith("Exclusion differs by arm")


def test_a_subgroup_takes_its_cutoff_within_each_arm_too():
    people = [
        arm(name, completed=1)[0] | {"total_ms": ms} for name, ms in zip("aaabbb", [5, 9, 9, 50, 90, 90], strict=True)
    ]
    data = study(people, group={"careful": SPEEDER})

    assert members(data.plan.group["careful"], data.completers, data.completed) == {"p1", "p2", "p4", "p5"}
    assert [(row["condition"], row["faster"]) for row in rows_of(participants.build(data), "times")] == [
        ("a", 1),
        ("b", 1),
    ]


def test_the_variance_that_cutoffs_add_is_what_simulation_shows():
    """Everyone's score is their time, so the cutoff moves the mean as far as it can."""
    rng = np.random.default_rng(0)
    samples = rng.normal(100, 20, (5_000, 300))
    stay = samples >= (samples.mean(axis=1) - samples.std(axis=1, ddof=1))[:, None]
    simulated = 2 * ((samples * stay).sum(axis=1) / stay.sum(axis=1)).var()
    seconds = np.tile(stats.norm(100, 20).ppf((np.arange(300) + 0.5) / 300), 2)
    people = [{"arm": "ab"[n // 300], "state": "completed", "total_ms": 1000 * s} for n, s in enumerate(seconds)]
    data = study(people, exclude={"speeder": SPEEDER})
    everyone = data.completers.assign(score=seconds)
    kept = everyone[~everyone["excluded"]]
    usual = (kept.groupby("arm")["score"].sem() ** 2).sum()

    def added(rows):
        arms = rows.groupby("arm")["score"]
        moves = np.where(rows["arm"] == "a", 1, -1) * (rows["score"] - arms.transform("mean")) / arms.transform("size")
        return cutoff_variance(data, rows["participant"], moves.to_numpy())

    assert usual < 0.8 * simulated
    assert usual + added(kept) == pytest.approx(simulated, rel=0.05)
    assert added(everyone) == 0


def test_withdrawers_whose_arm_is_erased_are_no_arm_of_their_own():
    people = [*arm("a", completed=18, expired=2), *arm("b", completed=18, expired=2), *arm("", withdrawn=3)]

    dropping = attrition.tests_of(study(people))[0]

    assert (dropping.counts, dropping.unknown, dropping.p) == ({"a": (2, 20), "b": (2, 20)}, 3, pytest.approx(1))

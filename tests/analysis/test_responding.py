"""The report of a study with steps, conditions, a chat or an earlier wave."""

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from analysis import mean_change
from analysis.data.factors import factor
from analysis.data.filters import members
from analysis.measures.comparisons import measure_of, run_plan
from analysis.measures.leaderboards import leaderboards
from analysis.sections import (
    advice,
    agreement,
    changes,
    conversations,
    participants,
    survey,
    unpaired,
    unreported,
    waves,
)
from analysis.sections import conditional as asked
from tests.analysis.frames import (
    BELIEFS,
    LATER,
    YES_NO,
    advised,
    chatted,
    conditional,
    exported,
    followed_up,
    rows_of,
    slider,
    wave,
)


def test_each_rate_of_advice_is_over_its_own_screens():
    rows = [row for row in rows_of(advice.build(advised()), "advice-by-arm") if row["level"] == "a"]

    assert {row["measure"]: (round(row["rate"].value * row["n"]) // 2, row["n"] // 2) for row in rows} == {
        **{"accuracy_before": (5, 9), "accuracy_after": (5, 9), "switching": (4, 9), "switching_to_advice": (2, 5)},
        **{"over_reliance": (2, 4), "under_reliance": (2, 4), "misled": (1, 3), "corrected": (1, 2)},
    }


def test_calibration_sets_the_stated_chance_against_the_final_answer():
    section = advice.build(advised())
    row = rows_of(section, "calibration-by-arm")[0]
    bands = [(one["band"], one["n"], one["accuracy"].value) for one in rows_of(section, "calibration-bands")[:5]]

    assert row["overconfidence"].value == pytest.approx((6.6 - 5) / 9)
    assert row["brier"].value == pytest.approx((0.04 + 0.36 + 0.25 + 0.81 + 0.09 + 0.09 + 0.81 + 0.25) / 9)
    assert bands[0] == ("50% to 60%", 4, 0.5) and bands[4] == ("90% to 100%", 6, pytest.approx(1 / 3))


def test_arms_are_compared_on_a_measure_of_advice():
    data = advised(compare=[{"column": "arm", "between": ["b", "a"], "measure": "over_reliance"}])

    (found,) = run_plan(data, data.main)

    assert (found.result.a.value, found.result.b.value, found.result.n) == (1, 0.5, 16)


def test_the_steps_of_a_screen_share_its_position_and_each_others_answers():
    data = advised()
    finals = data.answers_to("final").query("participant == 'p0'")

    assert list(factor(data, finals, "position")) == list("123456789")
    assert list(factor(data, finals, "first"))[:4] == ["Yes", "No", "No", "Yes"]


def test_what_was_not_asked_is_in_no_share_and_the_report_says_how_many_were_asked():
    data = conditional()
    shares = [row for row in rows_of(survey.build(data), "choices-by-system") if row["question"] == "supported"]

    assert [(row["level"], row["chosen"], row["n"]) for row in shares if row["option"] == "Yes"] == [
        ("x", 12, 12),
        ("y", 1, 4),
    ]
    assert [(row["asked"], row["n"]) for row in rows_of(asked.build(data), "asked-by-system")] == [(12, 12), (4, 12)]


def test_a_rule_judges_the_last_answer_that_was_asked_for_and_a_skipped_page_hides_no_time():
    rules = {"agreed": {"question": "supported", "answers": ["Yes"]}}
    data = conditional(exclude=rules, group={"slow": {"faster_than": 10, "blocks": ["main"]}})

    assert data.dropped == {"agreed": {"p1", "p2", "p3"}}
    assert len(members(data.plan.group["slow"], data.completers, data.completed)) == 4


def test_ratings_after_a_chat_rank_its_models_in_a_study_with_no_items():
    ((contest, boards),) = leaderboards(chatted(states=["model_failed"])).items()

    standings = [(one.system, one.score.value, one.score.n) for one in boards["People"].standings]
    assert contest.name == "quality" and standings == [("openai:good", 82, 3), ("scripted:bad", 33, 3)]


def test_people_who_each_had_their_own_chat_about_an_item_have_no_agreement():
    data = chatted(item="topic")

    assert len(data.answers_to("quality")) == 6 and agreement.build(data) is None


def test_conversations_count_those_who_were_stopped_and_mark_scripted_replies():
    section = conversations.build(chatted(states=["model_failed", "reported"]))
    keys = ("source", "conversations", "turns", "replies", "failures", "lost", "reported", "wait")

    assert [[row[key] for key in keys] for row in rows_of(section, "conversations")] == [
        ["live", 4, 2, 7, 3, 1, 0, 1],
        ["scripted", 4, 2, 8, 0, 0, 1, 1.5],
    ]
    assert section.parts[0].warning and "replies of scripted:bad were scripted" in section.methods


def test_people_whom_a_chat_stopped_are_not_drop_outs():
    section = participants.build(chatted(states=["model_failed", "reported", "expired"]))
    tests = {row["loss"]: (row["lost"], row["n"]) for row in rows_of(section, "attrition-tests")}

    assert "1 was stopped by a model that failed and 1 reported a reply and stopped" in section.methods
    assert (tests["drop-out"], tests["loss to a failed model"]) == ((1, 7), (1, 9))


JOINED = pd.DataFrame([{"b": n % 2, "x": BELIEFS[n], "y": later} for n, later in LATER.items() if n])


def test_waves_are_joined_by_person_without_anyone_whom_the_earlier_one_excluded():
    data = followed_up()

    adjusted, changed = (outcome.result for outcome in run_plan(data, data.main))
    (row,) = rows_of(changes.build(data), "changes")

    assert (adjusted.difference, adjusted.n) == (pytest.approx(smf.ols("y ~ b + x", JOINED).fit().params["b"]), 15)
    shifts = [(JOINED.y - JOINED.x)[JOINED.b == side] for side in (1, 0)]
    assert changed.difference == pytest.approx(shifts[0].mean() - shifts[1].mean())
    assert [row["before"].value, row["after"].value, row["n"]] == pytest.approx([JOINED.x.mean(), JOINED.y.mean(), 15])


def test_the_report_shows_who_came_back_in_each_arm_and_warns_if_that_differs():
    section = waves.build(followed_up())

    counts = [(row["level"], row["returned"], row["n"]) for row in rows_of(section, "return")]
    assert counts == [("All", 15, 23), ("a", 11, 11), ("b", 4, 12)]
    assert rows_of(section, "return-tests")[0]["p"] == pytest.approx(stats.fisher_exact([[11, 0], [4, 8]]).pvalue)
    assert any(getattr(part, "warning", False) and "differs by arm" in part.text for part in section.parts)
    assert "1 person in this wave’s analysis is not in the earlier one’s" in section.methods


def test_without_the_earlier_wave_the_report_says_so_and_gives_no_unadjusted_result_in_its_place():
    data = followed_up(has_earlier=False)

    assert waves.build(data).parts[0].warning and changes.build(data) is None
    assert {one.result.difference.reason for one in run_plan(data, data.main)} == {
        "the export does not hold the earlier wave"
    }


def test_answers_on_different_scales_give_no_change():
    (row,) = rows_of(unreported.build(followed_up(top=80)), "unreported")

    assert row["setting"] == "change: shift" and "do not have the same scale" in row["reason"]


def test_a_third_wave_reaches_the_first_without_anyone_whom_the_second_excluded():
    second = wave("middle", dict.fromkeys(range(4), 0), "q", wave("belief", {0: 1, 1: 2, 2: 4, 3: 8}, "p"), [3])
    change = {"long": {"before": "earlier.earlier.belief", "after": "later"}}

    data = wave("later", {3: 9, 2: 9, 1: 9}, "r", second, change=change)
    (row,), (lost,) = rows_of(changes.build(data), "changes"), rows_of(unpaired.build(data), "unpaired")

    assert (row["before"].value, row["n"], lost["n"], lost["outside"]) == (3, 2, 3, 1)


@pytest.mark.parametrize("off_scale", ["pre.y", "post.y"])
def test_a_change_in_a_grid_pairs_each_row_with_the_same_row(off_scale):
    given = {"pre.x": 5, "pre.y": 1, "post.x": 5, "post.y": 1, off_scale: None}
    rows = [
        {"participant": who, "item": "", "question": name, "answer": str(value), "value": value}
        for who in "pqr"
        for name, value in given.items()
    ]
    plan = {"blocks": ["main"], "change": {"c": {"before": "pre", "after": "post"}}}
    data = exported({"question": [slider("pre", 5), slider("post", 5)], "analysis": plan}, responses=rows)

    (row,) = rows_of(changes.build(data), "changes")

    assert (row["difference"].value, row["n"]) == (0, 3)


SURE = [95, 100, 90, 60, 100, 80, 85, 100, 70, 100, 40, 100]


def test_a_small_and_steady_change_between_very_different_people_is_as_certain_as_the_paired_t_test_says():
    after = [before - fall for before, fall in zip(SURE, [3, 4, 2, 5, 3, 4, 2, 3, 5, 4, 3, 2], strict=True)]

    found = mean_change(SURE, after, scale=(0, 100))

    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(after, SURE).confidence_interval(), abs=0.15)


def test_the_same_change_in_everyone_is_shown_and_is_less_certain_with_fewer_people():
    twelve, three = (mean_change(own, [one - 5 for one in own], scale=(0, 100)) for own in (SURE, SURE[:3]))

    assert -7 < twelve.low < twelve.high < -3 and three.low < -9


@pytest.mark.parametrize(("items", "expected"), [("ba", [20, 10]), ("cd", [15, 15])])
def test_an_earlier_block_gives_the_answer_to_the_same_item_or_else_the_persons_mean(items, expected):
    given = [("pre", "a", 10), ("pre", "b", 20), *(("post", item, 50) for item in items)]
    rows = [
        {
            "participant": "p",
            "position": n,
            "block": name,
            "question": name,
            "item": item,
            "answer": "1",
            "value": value,
        }
        for n, (name, item, value) in enumerate(given)
    ]
    compare = {"column": "arm", "between": ["a", "b"], "question": "post", "adjust_for": "pre"}
    data = exported({"question": [slider("pre"), slider("post")], "analysis": {"compare": [compare]}}, responses=rows)

    assert list(measure_of(data, data.main, data.plan.compare[0]).rows["covariate.pre"]) == expected


def test_a_breakdown_by_an_answer_about_items_never_takes_another_items():
    given = [("main", "a", "sure", "Yes"), ("main", "a", "said", "Yes"), ("main", "b", "sure", "No")]
    given += [("main", "b", "said", "Yes"), ("again", "a", "said", "Yes"), ("again", "c", "said", "Yes")]
    keys = ("block", "item", "question", "answer")
    rows = [{"participant": "p", "position": n} | dict(zip(keys, one, strict=True)) for n, one in enumerate(given)]
    blocks = [{"name": "main", "step": [{"ask": ["sure"]}, {"ask": ["said"]}]}, {"name": "again", "ask": ["said"]}]
    data = exported(
        {"question": [YES_NO | {"name": "sure"}, YES_NO | {"name": "said"}], "block": blocks}, responses=rows
    )

    values = factor(data, data.answers_to("said"), "sure")

    assert list(values[:3]) == ["Yes", "No", "Yes"] and pd.isna(values.iloc[3])

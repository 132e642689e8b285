"""Small data sets whose results can be worked out on paper."""

import pytest
from pytest import approx

from analysis.report.assembly import Report
from analysis.report.writing import render
from analysis.sections.parts import Figure
from tests.analysis.frames import dataset
from tests.support.reports import table

ANSWER = {"name": "answer", "kind": "choice", "options": ["Yes", "No"]}
BY = ["category", "prompt"]


def said(who, right, item="1", **more):
    given = {"answer": "Yes" if right else "No", "gold": "Yes", "correct": int(right), "outcome": "answered"}
    row = {"participant": who, "kind": "human", "block": "main", "position": 1, "item": item, "question": "answer"}
    return row | given | more


def group(category, prompt, right, of, **more):
    columns = {"item.category": category, "item.prompt": prompt}
    return [said(f"{prompt}-{n}", n < right, f"{prompt}-{n}", **columns | more) for n in range(of)]


def prompts():
    plain = group("plain", "a", 9, 10) + group("plain", "b", 4, 5) + group("plain", "c", 1, 5)
    return plain + group("odd", "d", 1, 10) + group("odd", "e", 3, 10)


def results(rows, *questions, **analysis):
    return Report(dataset(rows, ANSWER, *questions, **analysis)).as_json()


def test_a_category_is_the_median_of_its_prompts_with_the_pooled_accuracy_beside_it():
    found = results(prompts(), by=BY)

    by_category = table(found, "accuracy-by-category", "level", "median", "accuracy", "n", "first_option")
    assert by_category == [("odd", 0.2, 0.2, 20, 0.2), ("plain", 0.8, 0.7, 20, 0.7)]
    assert table(found, "accuracy-by-prompt", "accuracy") == [(0.9,), (0.8,), (0.2,), (0.1,), (0.3,)]


def test_crossed_columns_give_means_and_an_empty_cell_is_not_defined():
    rows = group("x", "a", 2, 4) + group("x", "b", 1, 4) + [r | {"item.prompt": "a"} for r in group("y", "c", 4, 4)]

    crossed = table(results(rows, by=BY), "accuracy-by-category-and-prompt")

    assert [(row["accuracy"]["value"], row["n"]) for row in crossed] == [(0.5, 4), (0.25, 4), (1, 4), (None, 0)]
    assert crossed[-1]["accuracy"]["not_defined"] == "there are no answers"


def people_and_a_model(outcome):
    """People get 82 of 100 items right. The model gets 40, and the rest end in `outcome`."""
    model, lost = (
        {"kind": "model", "model": "openai:m", "run": "1"},
        {"answer": "", "correct": None, "outcome": outcome},
    )
    rows = [said(f"p{n}", n % 50 < 41, str(n)) for n in range(100)]
    rows += [said(f"m{n}", True, str(n), **model | (lost if n % 5 > 1 else {})) for n in range(100)]
    return results(rows, compare=[{"column": "model", "between": ["People", "openai:m"]}])


@pytest.mark.parametrize("outcome", ["truncated", "undecided", "refused"])
def test_a_models_accuracy_is_over_everything_that_it_was_asked(outcome):
    found = people_and_a_model(outcome)

    columns = ("accuracy", "n", "unanswered", "among_answered")
    assert table(found, "accuracy", *columns) == [(0.82, 100, 0, 0.82), (0.4, 100, 60, 1)]
    assert table(found, "comparisons", "a", "b", "conclusion") == [(0.82, 0.4, "People is higher")]
    assert any(f"60 {outcome}" in warning for warning in found["warnings"])


def test_a_run_with_calls_that_never_came_back_gets_no_verdict():
    found = people_and_a_model("failed")

    assert table(found, "accuracy", "accuracy", "n", "unanswered")[1] == (1, 40, 60)
    assert table(found, "comparisons", "conclusion") == [("no test is possible",)]
    assert any("incomplete, and gets no verdict" in warning for warning in found["warnings"])


def test_comparisons_are_corrected_together_and_a_margin_changes_the_claim():
    rows = group("good", "a", 180, 200) + group("same", "b", 178, 200) + group("bad", "c", 40, 200)
    pairs = [{"between": ["good", "bad"]}, {"between": ["good", "same"]}]
    pairs += [{"between": ["good", "same"], "margin": 0.1}, {"between": ["good", "same"], "margin": 0.02}]

    found = table(results(rows, compare=[{"column": "category"} | pair for pair in pairs]), "comparisons")

    assert [row["difference"]["value"] for row in found] == approx([0.7, 0.01, 0.01, 0.01])
    conclusions = ["good is higher", "no difference shown", "equal within the margin", "not shown to be equal"]
    assert [row["conclusion"] for row in found] == conclusions
    assert [found[0]["p_holm"], found[2]["p_holm"]] == approx([4 * found[0]["p"], 3 * found[2]["p"]], rel=1e-6, abs=0)


def test_a_paired_comparison_of_ratings_uses_only_those_who_rated_both():
    def rated(who, text, value):
        rating = {"question": "clear", "answer": str(value), "value": value, "gold": "", "correct": None}
        return said(who, True, text, **rating | {"item.text": text})

    rows = [rated(f"p{n}", text, n % 3 + gain) for n in range(9) for text, gain in (("new", 2 + n % 2), ("old", 1))]
    compare = [{"column": "text", "between": ["new", "old"], "question": "clear", "paired_on": "participant"}]
    question = {"name": "clear", "kind": "likert", "options": list("12345")}

    found = results([*rows, rated("half", "new", 1)], question, compare=compare)

    assert table(found, "comparisons", "difference", "n", "conclusion") == [(approx(13 / 9), 9, "new is higher")]


def test_a_comparison_with_an_empty_side_has_no_test():
    found = results(prompts(), compare=[{"column": "category", "between": ["plain", "absent"]}])

    assert table(found, "comparisons", "p", "conclusion") == [(None, "no test is possible")]


def with_controls():
    """Test answer, control answer and seconds on the test item."""
    people = {"ann": (1, 1, 9), "bo": (1, 0, 9), "cy": (0, 1, 9), "di": (0, 1, 1), "ed": (0, 0, 1)}
    return [
        row
        for who, (test, control, seconds) in people.items()
        for row in (
            said(who, test, who, response_ms=1000 * seconds),
            said(who, control, "c", block="control", position=2, response_ms=1),
        )
    ]


def test_the_grid_crosses_each_rule_with_each_subgroup():
    rules = {"exclude": {"fast": {"faster_than": 5, "blocks": ["main"]}}}
    rules |= {"group": {"able": {"blocks": ["control"], "min_correct": 1}}}

    found = results(with_controls(), blocks=["main"], **rules)

    assert table(found, "sensitivity", "rules", "group", "people", "mean") == [
        ("fast", "everyone", 3, approx(2 / 3)),
        ("fast", "able", 2, 0.5),
        ("none", "everyone", 5, 0.4),
        ("none", "able", 3, approx(1 / 3)),
    ]


def test_someone_who_breaks_two_rules_leaves_the_flow_once():
    rules = {"fast": {"faster_than": 5, "blocks": ["main"]}, "careless": {"blocks": ["control"], "min_correct": 1}}

    found = results(with_controls(), blocks=["main"], exclude=rules)

    assert table(found, "flow", "reason", "n") == [(None, 5), (None, 5), ("fast", 2), ("careless", 1), (None, 2)]
    assert ("ed", "fast;careless") in table(found, "excluded", "participant", "reason")


def test_a_reason_that_came_with_the_data_is_shown_as_itself():
    rows = [said("ann", True, excluded=0), said("bo", False, excluded=1, exclusion_reason="rejected")]

    found = results(rows)

    assert ("rejected", "were marked as “rejected”", 1) in table(found, "flow", "reason", "who", "n")
    assert table(found, "sensitivity", "rules", "mean") == [("rejected", 1), ("none", 0.5)]


def test_control_scores_and_the_main_result_are_repeated_for_each_answer():
    def asked(who, answer):
        return said(who, True, "", block="screener", question="before", answer=answer, gold="", correct=None)

    rows = with_controls() + [asked(who, "No" if who < "c" else "Yes") for who in ("ann", "bo", "cy", "di", "ed")]
    data = dataset(rows, ANSWER, ANSWER | {"name": "before"}, blocks=["main"], split=["before"])
    data.design["block"].append({"name": "control"})

    found = Report(data).as_json()

    assert table(found, "scores-control", "right_0", "right_1") == [(2, 3)]
    assert table(found, "split-by-before", "answer", "mean", "n") == [("Yes", 0, 3), ("No", 1, 2)]
    assert table(found, "scores-control-by-before", "answer", "right_0", "right_1") == [("Yes", 1, 2), ("No", 1, 1)]


def test_cumulative_scores_follow_the_order_of_the_screens():
    rows = [said(who, n > late, str(n), position=n) for who, late in (("ann", 6), ("bo", 4)) for n in range(12, 0, -1)]
    report = Report(dataset(rows, ANSWER))

    assert table(report.as_json(), "cumulative-scores", "n", "score", "early", "late") == [(2, 7, approx(1 / 6), 1)]


@pytest.mark.parametrize("rows", [[said("ann", True)], [said("ann", True, state="active")]], ids=["one", "nobody"])
def test_one_person_or_none_gives_a_report_with_reasons(rows):
    rules = {
        "exclude": {"fast": {"faster_than": "mean - sd"}},
        "compare": [{"column": "gold", "between": ["Yes", "No"]}],
    }
    report = Report(dataset(rows, ANSWER, by=["gold"], **rules))

    assert all(render(figure.part, False, ["svg"]) for figure in report.all(Figure))
    accuracy = table(report.as_json(), "accuracy")[0]["accuracy"]
    assert accuracy["low"] is None and accuracy["not_defined"]


@pytest.mark.parametrize(
    ("resample", "drawn", "is_shown"), [("both", "4 participants and 100 items", False), ("items", "100 items", True)]
)
def test_people_are_still_a_sample_when_they_are_compared_with_a_model(resample, drawn, is_shown):
    skills = {"ann": 100, "bo": 100, "cy": 100, "di": 30}
    rows = [said(who, n < skill, str(n)) for who, skill in skills.items() for n in range(100)]
    rows += [said(f"m{n}", n % 10 < 6, str(n), kind="model", model="openai:m", run="1") for n in range(100)]

    found = results(rows, resample=resample, compare=[{"column": "model", "between": ["People", "openai:m"]}])

    [(difference, p, resampled)] = table(found, "comparisons", "difference", "p", "resampled")
    assert (difference, resampled, p < 0.05) == (approx(0.825 - 0.6), drawn, is_shown)

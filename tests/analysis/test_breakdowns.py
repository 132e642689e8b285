"""Whatever a plan declares is in the report, or the report says why it is not."""

from analysis.report.assembly import Report
from analysis.report.writing import render
from analysis.sections import labels
from analysis.sections.parts import Figure
from tests.analysis.frames import dataset, rows_of
from tests.support.reports import table

CHOICE = {"name": "answer", "kind": "choice", "options": ["Yes", "No"]}
LIKERT = {"name": "answer", "kind": "likert", "options": ["1", "2", "3", "Not applicable"]}


def answers(give, items=12):
    """Four people answer each item. `system` and `topic` are crossed."""
    return [
        {"participant": f"p{person}", "block": "main", "item": str(item), "question": "answer"}
        | {"item.system": "ab"[item % 2], "item.topic": "xxy"[item % 3]}
        | give(person, item)
        for person in range(4)
        for item in range(items)
    ]


def chose(person, item):
    return {"answer": "Yes" if item % 2 == 0 or person == 0 else "No"}


def rated(person, item):
    value = None if person == 3 else 3 - item % 2 * 2
    return {"answer": "Not applicable" if value is None else str(value), "value": value}


def results(rows, *questions, **analysis):
    return Report(dataset(rows, *questions, **analysis)).as_json()


def test_a_choice_with_no_key_gets_shares_with_intervals_for_every_column():
    found = results(answers(chose), CHOICE, by=["system", "topic"])

    shares = table(found, "choices-by-system", "level", "option", "share", "n")
    assert shares == [("a", "Yes", 1, 24), ("a", "No", 0, 24), ("b", "Yes", 0.25, 24), ("b", "No", 0.75, 24)]
    assert all(row["share"]["low"] < row["share"]["high"] for row in table(found, "choices-by-topic"))
    assert ("b", "y", "No", 6) in table(found, "choices-by-system-and-topic", "level", "within", "option", "chosen")


def test_a_choice_with_no_key_has_a_main_result_for_subgroups():
    found = results(answers(chose), CHOICE, group={"keen": {"question": "answer", "answers": ["Yes", "No"]}})

    assert table(found, "sensitivity", "group", "mean") == [("everyone", 0.625), ("keen", 0.625)]


def test_ratings_get_every_column():
    found = results(answers(rated), LIKERT, by=["system", "topic"])

    assert table(found, "ratings-answer", "level", "mean") == [("a", 3), ("b", 1), ("All", 2)]
    assert table(found, "ratings-answer-by-topic", "level", "mean", "n") == [("x", 2, 24), ("y", 2, 12)]
    assert table(found, "ratings-answer-by-system-and-topic", "mean") == [(3,), (3,), (1,), (1,)]


def test_a_column_with_many_values_is_reported_without_intervals():
    keyed = answers(lambda *at: chose(*at) | {"gold": "Yes", "correct": chose(*at)["answer"] == "Yes"}, items=70)
    picks = answers(lambda *at: chose(*at) | {"sides": '["Yes", "No"]' if at[0] % 2 else '["No", "Yes"]'}, items=70)
    pick = {"name": "answer", "kind": "pick", "columns": ["Yes", "No"]}

    crossed = table(results(keyed, CHOICE, by=["item", "system"]), "accuracy-by-item-and-system", "accuracy")
    won = table(results(picks, pick, by=["item"]), "win-rates-by-item", "win_rate")
    means = table(results(answers(rated, items=70), LIKERT, by=["item"]), "ratings-answer-by-item")

    assert crossed == won[::2] == [(1,), (0.25,)] * 35
    assert [row["mean"]["value"] for row in means] == [3, 1] * 35 and "too many" in means[0]["mean"]["not_defined"]


def test_a_closing_question_is_broken_down_by_the_condition_that_each_person_was_in():
    rows = [row for row in answers(chose) if row["item.system"] == "ab"[row["participant"] > "p1"]]
    closing = {"block": "closing", "question": "trust"}
    rows += [{"participant": f"p{n}", "answer": str(n // 2 + 1), "value": n // 2 + 1} | closing for n in range(4)]

    found = results(rows, CHOICE, LIKERT | {"name": "trust"}, by=["system", "topic"])

    assert table(found, "ratings-trust", "level", "mean") == [("a", 1), ("b", 2), ("All", 1.5)]
    [(setting, reason)] = table(found, "unreported", "setting", "reason")
    assert setting == "by: topic" and "“trust”" in reason


def test_the_report_says_why_a_setting_has_no_result():
    plan = {"by": ["before"], "split": ["before"], "group": {"able": {"blocks": ["screener"], "min_correct": 1}}}
    data = dataset(answers(chose), CHOICE, CHOICE | {"name": "before"}, blocks=["main", "screener"], **plan)
    data.design["block"].append({"name": "screener", "ask": ["before"], "enabled": False})

    found = table(Report(data).as_json(), "unreported", "setting", "reason")

    settings = ["blocks: screener", "by: before", "split: before", "group: able"]
    assert found == [(setting, "The block “screener” is switched off.") for setting in settings]


def test_an_option_off_the_scale_is_counted_and_is_in_no_mean():
    rows = answers(lambda person, item: rated(3 if item % 2 else person, item))
    report = Report(data := dataset(rows, LIKERT, by=["system"]))

    found = table(report.as_json(), "ratings-answer", "level", "n", "n_Not applicable", "mean")
    assert found == [("a", 18, 6, 3), ("b", 0, 24, None), ("All", 18, 30, 3)]
    assert [row["mean"] for row in rows_of(labels.build(data), "labels")] == [3, None] * 6
    assert all(render(figure.part, False, ["svg"]) for figure in report.all(Figure))

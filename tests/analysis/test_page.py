"""What a report says first, and how its page and figures read."""

import re

import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from analysis.data.scales import has_neutral_middle, number_options
from analysis.report import fitting
from analysis.report.assembly import Report
from analysis.report.writing import render, write_report
from analysis.sections import ratings
from analysis.sections.parts import Column, Figure, Table, style
from analysis.stats.estimates import Estimate
from tests.analysis.frames import YES_NO, dataset, edited, exported, marked, ranked
from tests.support.reports import results_in, table

ANSWER = YES_NO | {"name": "answer"}
KINDS = {"column": "prompt_kind", "between": ["plain", "misleading"]}


def scored(people=12, question=ANSWER, **plan):
    """With a plain prompt, people are right on 9 of 10 items. With a misleading one, on 2 of 10."""
    rows = [
        {"participant": f"p{who}", "position": 10 * place + n, "item": f"{kind}{n}", "item.prompt_kind": kind}
        | {"question": "answer", "answer": "Yes" if (right := (n + who) % 10 < most) else "No", "gold": "Yes"}
        | {"correct": right}
        for who in range(people)
        for place, (kind, most) in enumerate({"plain": 9, "misleading": 2}.items())
        for n in range(10)
    ]
    return dataset(rows, question, **plan)


def drawn(figure):
    figure.draw(canvas := Canvas(layout="constrained"))
    return canvas


def figures(data):
    return {placed.name: placed.part for placed in Report(data).all(Figure)}


def test_the_page_opens_with_the_findings_and_the_figure_and_ends_with_the_methods(tmp_path):
    write_report(scored(by=["prompt_kind"], compare=[KINDS]), tmp_path)

    page, results = (tmp_path / "report.html").read_text().partition("<main>")[2], results_in(tmp_path)
    order = ["was 90.0% for “plain” and 20.0% for “misleading”", "<figure", "Contents", 'id="accuracy"', 'id="methods"']
    assert sorted(order, key=page.index) == order and page.index('id="methods"') < page.index('id="participants"')
    assert "a difference of +70.0 points" in results["findings"][0]["text"]
    assert "is significant" in results["findings"][0]["text"]
    assert (results["main_figure"], page.count('id="figure-accuracy-by-prompt_kind"')) == ("accuracy-by-prompt_kind", 1)
    text = re.sub(r"<code>.*?</code>|<[^>]*>", " ", page.partition('id="labels"')[0])
    assert "prompt kind" in text and "prompt_kind" not in text


def test_conditions_that_the_plan_compares_are_not_pooled_on_the_page(tmp_path):
    for name, plan in {"compared": {"compare": [KINDS]}, "described": {}}.items():
        write_report(scored(by=["prompt_kind"], **plan), tmp_path / name)

    assert "55.0%" not in (tmp_path / "compared" / "report.html").read_text().partition('id="comparisons"')[0]
    assert "right in 55.0%" in (tmp_path / "described" / "report.html").read_text()
    assert table(results_in(tmp_path / "compared"), "accuracy", "accuracy") == [(0.55,)]


def test_a_system_that_never_lost_stands_before_the_leader_in_the_finding():
    _, finding = Report(ranked([(1, 2, 3), (1, 3, 2), (1, 2, 3), (1, 2, 3)])).findings[0]

    assert "“b” ranks first of the 2 systems with a score, behind “a”, which never lost to them." in finding.text


def test_no_answers_give_no_findings():
    assert Report(dataset({"participant": [], "item": []}, ANSWER)).findings == []


@pytest.mark.parametrize(
    ("question", "chance"),
    [
        (ANSWER, [0.5]),
        (ANSWER | {"options": ["Yes", "No", "Maybe", "Both"]}, [0.25]),
        ({"name": "answer", "kind": "text"}, []),
    ],
)
def test_an_accuracy_figure_has_a_line_at_chance_if_there_are_options(question, chance):
    [axes] = drawn(figures(scored(question=question, by=["prompt_kind"]))["accuracy-by-prompt_kind"]).axes

    assert [line.get_ydata()[0] for line in axes.lines if line.get_gid() == "chance"] == chance


@pytest.mark.parametrize(("people", "crosses"), [(4, [0.2] * 4 + [0.9] * 4), (5, [])])
def test_each_of_under_five_people_is_plotted(people, crosses):
    [axes] = drawn(figures(scored(people, by=["prompt_kind"]))["accuracy-by-prompt_kind"]).axes

    assert sorted(y for line in axes.lines if line.get_marker() == "x" for y in line.get_ydata()) == crosses


@pytest.mark.parametrize(("data", "key"), [(ranked, "mean-ranks-order"), (marked, "spans-errors"), (edited, "editing")])
def test_a_figure_itself_says_when_lower_is_better(data, key):
    assert b"ower is better" in render(figures(data())[key], False, ["svg"])["svg"]


def test_tests_of_equality_and_of_a_difference_have_their_own_columns():
    report = Report(scored(compare=[KINDS, KINDS | {"margin": 0.9}]))

    [shown] = (placed.part for placed in report.all(Table) if placed.name == "comparisons")

    keys = [column.key for column in shown.shown if column.kind == "p"]
    assert keys == ["p_difference", "p_holm_difference", "p_equality", "p_holm_equality"]
    assert [[key in row for key in keys] for row in shown.rows] == [[1, 1, 0, 0], [0, 0, 1, 1]]
    assert "were equal to within 90.0 points" in report.findings[1][1].text


@pytest.mark.parametrize(
    ("options", "is_neutral"),
    [
        (["Disagree", "Neither", "Agree"], True),
        (["1 Strongly disagree", "2", "3", "4", "5 Strongly agree"], True),
        (["-1", "0", "+1"], True),
        (["Not beneficial", "A bit beneficial", "Very beneficial"], False),
        (["1", "2", "3", "4", "5"], False),
        (["Disagree", "Lean no", "Lean yes", "Agree"], False),
    ],
)
def test_only_a_neutral_middle_is_grey(options, is_neutral):
    rows = [{"participant": one, "item": "i", "question": "q", "answer": one, "value": 1} for one in options]
    section = ratings.build(dataset(rows, {"name": "q", "kind": "likert", "options": options}))

    shades = [to_hex(bars[0].get_facecolor()) for bars in drawn(section.parts[0]).axes[0].containers]

    assert (has_neutral_middle(number_options(options)), "#d0d5dd" in shades) == (is_neutral, is_neutral)


def test_a_legend_of_two_rows_is_read_along_them():
    canvas = Canvas((6.3, 2), layout="constrained")
    canvas.subplots()

    style.legend(canvas, [Line2D([], [])] * 5, list("abcde"), columns=3)

    canvas.draw_without_rendering()
    places = {text.get_text(): text.get_window_extent() for text in canvas.legends[0].get_texts()}
    assert "".join(sorted(places, key=lambda name: (-round(places[name].y1 / 8), places[name].x0))) == "abcde"


def test_a_wide_table_keeps_its_results_and_leaves_its_counts_to_the_file():
    counts = [Column(f"n_{point}", str(point), "count") for point in range(101)]
    columns = [Column("level", "System"), *counts, Column("mean", "Mean", "number")]
    wide = Table("t", "T", columns, [dict.fromkeys((column.key for column in columns), 1)])

    assert [column.key for column in fitting.fitted(wide).shown] == ["level", "mean"]


def test_a_table_with_no_result_gives_its_reason_instead():
    columns, lack = [Column("n", "n", "count"), Column("alpha", "α", "number")], Estimate.not_defined("one rater")

    assert fitting.why_no_result(Table("t", "T", columns, [{"n": 3, "alpha": lack}])) == "one rater"
    assert fitting.why_no_result(Table("t", "T", columns, [{"n": 3, "alpha": lack}, {"alpha": 0.5}])) == ""


def test_a_cutoff_below_zero_is_not_shown_as_a_time(tmp_path):
    rows = [
        {"participant": f"p{who}", "block": "main", "question": "answer", "answer": "Yes", "response_ms": ms}
        for who, ms in enumerate([1_000] * 5 + [900_000])
    ]
    rule = {"faster_than": "mean - sd", "blocks": ["main"]}
    write_report(dataset(rows, ANSWER, exclude={"fast": rule}), tmp_path)

    page = (tmp_path / "report.html").read_text()
    assert "not above zero" in page
    assert re.findall(r"[-−][\d,.]+ s\b", page) == []


def test_flags_are_counted_by_person_and_signal():
    people = [{"participant": f"p{n}", "excluded": n == 0, "exclusion_reason": "manual" * (n == 0)} for n in range(5)]
    rows = [one | {"item": "i", "question": "answer", "answer": "Yes"} for one in people]
    flags = [
        {"participant": who, "signal": signal} for who, signal in [("p0", "fast"), ("p1", "fast"), ("p1", "pasted")]
    ]

    report = Report(exported({"question": [ANSWER]}, responses=rows, participants=people, flags=flags))

    assert table(report.as_json(), "flags", "signal", "n", "analysed", "share") == [
        ("pasted", 1, 1, 0.25),
        ("fast", 2, 1, 0.25),
    ]
    assert any("by 1 of the 4 people" in getattr(part, "text", "") for part in report.sections["participants"].parts)

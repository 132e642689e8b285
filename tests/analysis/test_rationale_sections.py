"""The report's sections on rationales, repairs and Likert ratings."""

import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas
from scipy import stats

from analysis.data.dataset import Dataset
from analysis.report.writing import render
from analysis.sections import ratings
from analysis.sections.parts import Figure, Table, Text
from analysis.sections.rationales import initial_scores, repairs
from analysis.stats.estimates import is_defined
from tests.analysis.frames import codebook

NAN = float("nan")
MODEL = {"participant": "m", "kind": "model", "model": "openai:critic"}


def dataset(design=None, **tables):
    frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
    texts = {name: frame.select_dtypes(exclude="number").columns for name, frame in frames.items()}
    frames = {name: frame.astype(dict.fromkeys(texts[name], object)) for name, frame in frames.items()}
    frames = {name: frame.fillna(dict.fromkeys(texts[name], "")) for name, frame in frames.items()}
    return Dataset(frames, codebook(design or {}))


def table(section, key):
    return next(part.rows for part in section.parts if isinstance(part, Table) and part.key == key)


def warnings(section):
    return " ".join(part.text for part in section.parts if isinstance(part, Text) and part.warning)


def answers(name, marks, **more):
    base = {"format": name, "step": "answer", "version": 1.0, "outcome": "answered", "source": "generated"}
    return [base | {"example": f"e{index}", "correct": float(mark)} | more for index, mark in enumerate(marks)]


def repair(*critiques, made=()):
    """Each critique is by a person of its own example unless it says otherwise, and `final` is its revised answer."""
    rows = [
        {"feedback": float(number), "participant": f"p{row['example']}", "kind": "human", "leaked": 0.0}
        | {"item": f"{row['example']}/{row['format']}", "response_ms": 60_000.0, "issue": '["other"]'}
        | row
        for number, row in enumerate(critiques)
    ]
    revised = [
        {"feedback": row["feedback"], "step": "revised_answer", "correct": float(row["final"])}
        | {"example": row["example"], "format": row["format"], "outcome": "answered"}
        | row.get("ended", {})
        for row in rows
        if "final" in row
    ]
    people = {row["participant"]: {key: row.get(key, "") for key in (*MODEL, "exclusion_reason")} for row in rows}
    people = [who | {"version": 1.0, "excluded": float(bool(who["exclusion_reason"]))} for who in people.values()]
    shown = [
        {"participant": row["participant"], "item": row["item"], "item.wrong_formats": row.get("pool", "5")}
        for row in rows
    ]
    return repairs.build(
        dataset(
            feedback=[row | {"ended": ""} for row in rows],
            generations=[*made, *revised],
            participants=people,
            responses=shown,
        )
    )


def said(example, name="procedural", **more):
    return {"example": f"e{example}", "format": name} | more


def test_a_study_without_rationales_or_ratings_has_none_of_these_sections():
    data = dataset(responses=[{"participant": "p", "item": "1", "question": "answer", "answer": "Yes"}])

    assert [module.build(data) for module in (initial_scores, repairs, ratings)] == [None] * 3


def test_initial_scores_stand_beside_the_baseline():
    made = [*answers("procedural", [1, 0, 0]), *answers("none", [1, 1, 1]), *answers("mine", [0, 0, 1])]
    section = initial_scores.build(dataset(generations=made))
    baseline, plan, _ = scores = table(section, "initial-scores")

    assert [row["format"] for row in scores] == ["none", "procedural", "mine"]
    assert (baseline["accuracy"].value, plan["accuracy"].value) == (1, pytest.approx(1 / 3))
    assert (plan["pairs"], plan["difference"].value) == (3, pytest.approx(-2 / 3))
    assert [row["n"] for row in table(section, "pools")] == [0, 2, 1]


@pytest.mark.parametrize("step", ["rationale", "answer"])
def test_formats_that_solve_the_same_examples_score_the_same_although_one_is_cut_off(step):
    marks = [n < 20 for n in range(50)]
    cut = answers("mine", [NAN] * 50, step=step, outcome="truncated")[25:]
    made = [*answers("none", marks), *answers("procedural", marks), *answers("mine", marks[:25]), *cut]

    _, *scores = table(section := initial_scores.build(dataset(generations=made)), "initial-scores")

    assert [(r["accuracy"].value, r["n"], r["no_answer"], r["among_answered"].value) for r in scores] == [
        (0.4, 50, 0, 0.4),
        (0.4, 50, 25, 0.8),
    ]
    assert [(row["pairs"], row["difference"].value) for row in scores] == [(50, 0)] * 2
    assert "count 25 replies that reached the limit" in warnings(section)
    assert [row["truncated"] for row in table(section, "rationale-checks")] == [25] * (step == "rationale")


@pytest.mark.parametrize("rest", [answers("procedural", [NAN] * 30, outcome="failed")[29:], []])
def test_an_example_whose_call_never_came_back_leaves_every_format_and_nothing_is_tested(rest):
    section = initial_scores.build(
        dataset(generations=[*answers("none", [1] * 30), *answers("procedural", [0] * 29), *rest])
    )

    baseline, plan = table(section, "initial-scores")

    assert (baseline["n"], plan["n"], plan["no_answer"]) == (29, 29, 0)
    assert "incomplete" in plan["p"].reason and "for 1 example a call failed" in warnings(section)


def test_only_the_latest_versions_answers_are_scored():
    made = [*answers("procedural", [0, 0, 0]), *answers("procedural", [1, 0], version=2.0)]

    (row,) = table(initial_scores.build(dataset(generations=made)), "initial-scores")

    assert (row["n"], row["accuracy"].value) == (2, 0.5)


def test_invented_quotes_are_counted_apart_for_revisions():
    written = {"example": "e0", "format": "procedural", "version": 1.0, "parsed": 1.0, "quotes": 4.0}
    made = [
        written | {"step": "rationale", "invented_quotes": 0.0},
        written | {"step": "revised_rationale", "invented_quotes": 1.0},
    ]

    checks = table(initial_scores.build(dataset(generations=[*answers("procedural", [0]), *made])), "rationale-checks")

    assert [(row["step"], row["invented_share"]) for row in checks] == [("original", 0), ("revised", 0.25)]


def test_each_critique_is_used_or_has_a_reason_and_a_missing_measure_is_not_a_failure():
    section = repair(
        said(0, final=1, edit_made=0.0, response_ms=10_000.0),
        said(1, final=0, edit_made=1.0, response_ms=20_000.0),
        said(2, final=1, response_ms=30_000.0),
        said(3, final=NAN, response_ms=140_000.0, ended={"outcome": "failed"}),
        said(4, final=1, edit_made=1.0, leaked=1.0),
        said(5, no_error=1.0),
        said(6, final=0, leaked=1.0, exclusion_reason="researcher: a bot"),
        said(7, final=1),
        made=answers("procedural", [0] * 7 + [1]),
    )
    (row,), (counts,) = table(section, "repairs"), table(section, "critiques-used")

    assert (row["final"].value, row["final_n"]) == (0.5, 4)
    assert (row["final_answered"].value, row["final_answered_n"]) == (pytest.approx(2 / 3), 3)
    assert (row["edit_made"].value, row["edit_made_n"]) == (0.5, 2)
    assert (row["seconds"].value, row["median_seconds"], row["seconds_n"]) == (50, 25, 4)
    assert [counts[key] for key in ("n", "excluded", "leaked", "no_error", "already_right", "used")] == [
        8,
        1,
        1,
        1,
        1,
        4,
    ]
    assert "1 of 5 critiques with no revised answer" in warnings(section)
    assert "2 of 5 critiques, not yet judged" in warnings(section)
    assert "leaves out 1 of 5 critiques that led to none" in warnings(section)


@pytest.mark.parametrize(
    "lost",
    [
        {"no_error": 1.0},
        {"final": NAN, "ended": {"step": "revised_rationale", "outcome": "truncated"}},
        {"final": NAN, "edit_made": 0.0, "ended": {"outcome": "undecided"}},
    ],
)
def test_formats_that_repair_the_same_examples_score_the_same_whatever_became_of_the_rest(lost):
    plans = [said(n, final=n < 15, edit_made=float(n < 15)) for n in range(50)]
    trees = [
        said(n, "decision_tree", **({"final": n < 15, "edit_made": float(n < 15)} if n < 25 else lost))
        for n in range(50)
    ]

    section = repair(*plans, *trees)

    plan, tree, _ = table(section, "repairs")
    assert [(row["final"].value, row["edit_made"].value, row["final_n"]) for row in (plan, tree)] == [
        (0.3, 0.3, 50)
    ] * 2
    assert (plan["final_answered"].value, tree["final_answered"].value) == (0.3, 0.6)
    assert [(row["pairs"], row["difference"].value) for row in table(section, "formats-compared-final")] == [(50, 0)]
    assert ("For 25 of 100 critiques, the revision or its answer was cut off" in warnings(section)) == (
        "truncated" in str(lost)
    )


def test_formats_get_no_test_while_a_revision_has_not_come_back():
    plans, trees = [said(n, final=1) for n in range(30)], [said(n, "decision_tree", final=0) for n in range(29)]

    (gap,) = table(repair(*plans, *trees, said(29, "decision_tree")), "formats-compared-final")

    assert gap["difference"].value == 1 and "have not come back" in gap["p"].reason


def test_formats_are_paired_on_the_examples_kept_in_both_and_a_planted_effect_is_found():
    plans = [said(n, final=n % 4 > 0, leaked=float(n >= 40)) for n in range(48)]
    trees = [said(n, "decision_tree", final=n % 4 == 1 or n >= 40) for n in range(48)]
    twins = [said(n, "subquestions", final=n % 4 < 3) for n in range(40)]

    rows = {(row["a"], row["b"]): row for row in table(repair(*plans, *trees, *twins), "formats-compared-final")}
    planted, null = rows["procedural", "decision_tree"], rows["procedural", "subquestions"]

    assert len(rows) == 3
    assert (planted["pairs"], planted["a_mean"], planted["b_mean"], planted["difference"].value) == (
        40,
        0.75,
        0.25,
        0.5,
    )
    assert planted["p"] < planted["p_holm"] < 0.01
    assert null["p"] > 0.9


def test_a_models_feedback_and_a_models_labels_are_kept_apart_from_peoples():
    people = [said(n, final=n < 3, edit_made=float(n < 2), edit_made_model=float(n < 3)) for n in range(4)]
    section = repair(*people, *(said(n, final=n < 1, **MODEL) for n in range(6)))
    (ours, theirs), (gap,), (judge,) = (table(section, key) for key in ("repairs", "critics-compared", "judges"))

    assert (ours["series"], ours["edit_made"].value, ours["edit_made_model"].value) == ("People", 0.5, 0.75)
    assert (theirs["series"], theirs["final_n"], theirs["edit_made_n"]) == ("openai:critic", 6, 0)
    assert "seconds" not in theirs
    assert (gap["pairs"], gap["difference"].value) == (4, 0.5)
    assert (judge["same"], judge["kappa"]) == (0.75, 0.5)
    assert [row["series"] for row in table(section, "feedback-samples")] == ["People", "openai:critic"]
    assert b"openai:critic" in render(section.parts[1], False, ["svg"])["svg"]


def test_pools_of_different_difficulty_are_also_shown_apart():
    section = repair(said(0, final=0), said(1, final=0), said(2, final=1, pool="3"))

    assert [(row["wrong_formats"], row["final"].value) for row in table(section, "repairs-by-pool")] == [(3, 1), (5, 0)]


def test_samples_come_from_the_fullest_example_and_never_from_a_leak():
    fullest = [said(1, description="Plan.", location='["Step 1", "Step 2"]'), said(1, "subquestions", final=1)]
    rows = table(repair(said(0), said(0, "subquestions", leaked=1.0), *fullest), "feedback-samples")

    assert [(row["error"], row["description"], row["repaired"]) for row in rows] == [
        ("Step 1, Step 2: other", "Plan.", None),
        ("other", "", True),
    ]


@pytest.mark.parametrize("only", [{"leaked": 1.0}, {}, MODEL, {"exclusion_reason": "researcher: a bot"}])
def test_with_nothing_to_measure_the_results_are_not_defined(only):
    section = repair(said(0, **only))
    (figure,) = (part for part in section.parts if isinstance(part, Figure))

    assert not is_defined(table(section, "repairs")[0]["final"].value)
    assert b"n = 0" in render(figure, False, ["svg"])["svg"]


TRUST = {
    "name": "trust",
    "kind": "likert",
    "label": "Trust it?",
    "options": ["Much", "Some", "None"],
    "values": [3, 2, 1],
}


def rated(labels, **more):
    values = dict(zip(TRUST["options"], TRUST["values"], strict=True))
    return [
        {
            "participant": f"p{n}",
            "item": f"i{n}",
            "question": "trust",
            "answer": label,
            "value": float(values.get(label, 1)),
        }
        | more
        for n, label in enumerate(labels)
    ]


def test_ratings_are_counted_by_format_and_drawn_from_worst_to_best():
    trees = rated(["None"] * 4, **{"item.format": "decision_tree"})
    plans = rated(["Much", "Much", "Some", "None"], **{"item.format": "procedural"})
    section = ratings.build(dataset({"question": [TRUST], "rationales": {"wrong": [0, 0]}}, responses=[*trees, *plans]))
    section.parts[0].draw(canvas := Canvas(layout="constrained"))

    assert [
        (r["level"], r["n_None"], r["n_Some"], r["n_Much"], r["mean"].value) for r in table(section, "ratings-trust")
    ] == [
        ("procedural", 1, 1, 2, 2.25),
        ("decision_tree", 4, 0, 0, 1),
        ("All", 5, 1, 2, 1.625),
    ]
    assert [(bars[0].get_x(), bars[0].get_width()) for bars in canvas.axes[0].containers] == [
        (0, 0.25),
        (0.25, 0.25),
        (0.5, 0.5),
    ]
    assert [text.get_text() for text in canvas.legends[0].texts] == ["None", "Some", "Much"]


def test_a_surveys_grid_keeps_its_order_and_resamples_people_while_practice_is_left_out():
    design = {"question": [TRUST | {"rows": {"depth": "Depth", "brevity": "Brevity"}}]}
    design |= {"analysis": {"blocks": ["main"], "resample": "items"}}
    survey = [
        rated(["Much", "Some"], item="", block="closing", question=f"trust.{row}") for row in ("brevity", "depth")
    ]
    practice = rated(["None"], block="practice", question="trust.depth")

    rows = table(ratings.build(dataset(design, responses=[*survey[0], *survey[1], *practice])), "ratings-trust")

    assert [(row["rated"], row["mean"].value, row["resampled"]) for row in rows] == [
        ("depth", 2.5, "2 participants"),
        ("brevity", 2.5, "2 participants"),
    ]


def test_a_models_ratings_are_kept_apart_and_are_not_taken_for_another_arm():
    given = [*rated(["Much", "Some"], kind="human"), *rated(["None"] * 3, **MODEL)]

    rows = table(ratings.build(dataset({"question": [TRUST]}, responses=given)), "ratings-trust")

    assert [(row["series"], row["level"], row["n"]) for row in rows] == [
        ("People", "All", 2),
        ("openai:critic", "All", 3),
    ]


def two_formats(examples, better, worse, dataset=""):
    """Feedback repairs so many examples in each format, and the control repairs the first two of each."""
    shares = {"procedural": better, "subquestions": worse}
    ids = [f"{dataset}{n}" for n in range(examples)]
    critiques = [said(one, name, final=n < shares[name]) for name in shares for n, one in enumerate(ids)]
    made = [
        row | {"example": f"e{one}", "step": step, "correct": float(step != "answer" and n < 2), "dataset": dataset}
        for name in shares
        for step in ("answer", "control_answer")
        for n, (one, row) in enumerate(zip(ids, answers(name, [0] * examples), strict=True))
    ]
    return critiques, made


@pytest.mark.parametrize(("worse", "mark"), [(5, "*"), (29, "o")])
def test_the_repair_table_marks_each_format_against_the_others(worse, mark):
    critiques, made = two_formats(40, 30, worse)

    section = repair(*critiques, made=made)

    [pair] = table(section, "formats-compared-final")
    assert [row["final_marks"] for row in table(section, "repairs")] == [mark, mark, ""]
    assert (pair["p_holm"] < 0.05) == (mark == "*")


def test_feedback_is_compared_with_the_control_on_the_same_rationales():
    critiques, made = two_formats(40, 30, 6)

    section = repair(*critiques, said(99, no_error=1.0), made=made)

    first, _, both = table(section, "repairs-control")
    gains = [2 <= n < 30 for n in range(40)]
    assert (first["pairs"], first["a_mean"], first["b_mean"]) == (40, 0.75, 0.05)
    assert first["difference"].low == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval().low, abs=0.05)
    assert (both["pairs"], both["difference"].value, both["p_holm"] < 0.001) == (80, pytest.approx(0.4), True)
    assert "45.0% with feedback and 5.0% with none" in section.findings[1].text
    assert "without the feedback" in section.methods


def test_a_control_that_has_not_come_back_stops_the_test_and_one_that_was_cut_off_is_no_repair():
    critiques, made = two_formats(10, 8, 8)
    cut_off = [made[10] | {"step": "control_rationale", "outcome": "truncated", "correct": NAN}]

    lacking, cut = (
        table(repair(*critiques, made=[*made[:10], *own, *made[11:]]), "repairs-control") for own in ([], cut_off)
    )

    assert (lacking[0]["pairs"], is_defined(lacking[0]["p"]), is_defined(lacking[1]["p"])) == (9, False, True)
    assert (cut[0]["pairs"], cut[0]["b_mean"], is_defined(cut[0]["p"])) == (10, 0.1, True)


def test_two_data_sets_stand_side_by_side_and_are_never_pooled():
    (first, spans), (second, labels) = two_formats(10, 8, 4, "Quoref"), two_formats(20, 2, 10, "PubMedQA")
    spans = [row | {"f1": 0.5} for row in spans]

    section = repair(*first, *second, made=[*spans, *labels])
    initial = initial_scores.build(dataset(generations=[*spans, *labels]))

    shown = [(row["Quoref.final"].value, row["PubMedQA.final"].value) for row in table(section, "repairs")]
    assert shown == [(0.8, 0.1), (0.4, 0.5), (0.6, 0.3)]
    assert [len(table(section, f"formats-compared-final-{name}")) for name in ("Quoref", "PubMedQA")] == [1, 1]
    together = next(part for part in initial.parts if isinstance(part, Table))
    assert together.groups == [("", 1), ("Quoref", 3), ("PubMedQA", 2)]
    assert together.rows[0]["Quoref.f1"].value == 0.5
    assert all(b"PubMedQA" in render(one.findings[0].figure, False, ["svg"])["svg"] for one in (section, initial))

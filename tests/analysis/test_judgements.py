"""The sections on majority labels, agreement and win rates."""

import json
from itertools import product
from statistics import fmean

import pytest

from analysis import fleiss_kappa, krippendorff_alpha
from analysis.sections import agreement, labels, wins
from tests.analysis.frames import dataset, rows_of

CHOICE = {"name": "answer", "kind": "choice", "options": ["Y", "N", "M"]}
PICK = {"name": "better", "kind": "pick", "columns": ["new", "old"], "tie": "Same"}
VOTES = {"2": "YYN", "10": "YNM", "1": "NNN", "3": "Y"}


def votes(given, **fixed):
    return [
        {"participant": f"p{rater}", "kind": "human", "item": item, "question": "answer", "answer": answer}
        | {"gold": "Y", "correct": answer == "Y", "excluded": 0, "position": 1}
        | fixed
        for item, answers in given.items()
        for rater, answer in enumerate(answers)
    ]


def test_labels_has_a_row_for_each_item_and_breaks_no_tie():
    section = labels.build(dataset(votes(VOTES), CHOICE))

    found = [(r["item"], r["label"], r["votes"], r["n"], r["tie"], r["correct"]) for r in rows_of(section, "labels")]
    assert found == [("1", "N", 3, 3, 0, 0), ("2", "Y", 2, 3, 0, 1), ("3", "Y", 1, 1, 0, 1), ("10", "", 1, 3, 1, 1 / 3)]
    (summary,) = rows_of(section, "majorities")
    assert (summary["single"], summary["unanimous"], summary["ties"]) == (1, 1, 1)
    assert (summary["accuracy"].value, summary["accuracy"].n) == (pytest.approx((2 + 1 / 3) / 4), 4)


@pytest.mark.parametrize(("size", "expected"), [(1, 0.8), (2, 0.8), (3, 0.896), (4, 0.896)])
def test_a_tied_majority_gets_its_expected_share(size, expected):
    """Every way in which raters who are right four times in five can answer, each once."""
    given = {str(item): answers for item, answers in enumerate(product("YYYYN", repeat=size))}

    section = labels.build(dataset(votes(given), CHOICE))

    assert rows_of(section, "majorities")[0]["accuracy"].value == pytest.approx(expected)
    assert fmean(row["correct"] for row in rows_of(section, "labels")) == pytest.approx(expected)


def test_models_excluded_people_and_second_answers_have_no_vote():
    model = votes({"3": "N"}, participant="m", kind="model", model="hf:tiny")
    excluded = votes({"3": "N", "4": "N"}, participant="x", excluded=1)
    data = dataset([*votes({"3": "Y"}), *votes({"3": "N"}, position=2), *model, *excluded], CHOICE)

    found = [
        (row["item"], row["label"], row["n"], row["model.hf:tiny"]) for row in rows_of(labels.build(data), "labels")
    ]

    assert found == [("3", "Y", 1, "N"), ("4", "", 0, "")]


def test_agreement_is_over_the_items_that_two_people_answered():
    (row,) = rows_of(agreement.build(dataset(votes(VOTES), CHOICE)), "agreement")

    units = [list(answers) for answers in VOTES.values() if len(answers) > 1]
    assert (row["items"], row["n"], row["observed"]) == (3, 9, pytest.approx(4 / 9))
    assert row["fleiss_kappa"].value == pytest.approx(fleiss_kappa(units))
    assert row["krippendorff_alpha"].value == pytest.approx(krippendorff_alpha(units))


@pytest.mark.parametrize(("given", "reason"), [({"1": "Y", "2": "N"}, "more than one"), ({"1": "YY"}, "the same")])
def test_one_rater_or_unanimous_ratings_are_not_defined(given, reason):
    (row,) = rows_of(agreement.build(dataset(votes(given), CHOICE)), "agreement")

    assert reason in row["krippendorff_alpha"].reason and reason in row["fleiss_kappa"].reason


def test_a_model_is_compared_with_the_majority_and_with_one_person():
    model = votes({"1": "N", "2": "N", "10": "Y", "3": "Y"}, participant="m", kind="model", model="hf:tiny")

    (row,) = rows_of(agreement.build(dataset([*votes(VOTES), *model], CHOICE)), "model-agreement")

    assert (row["with_majority"].value, row["n_majority"]) == (pytest.approx(2 / 3), 3)
    assert (row["with_person"].value, row["n"]) == (pytest.approx((1 + 1 / 3 + 1 / 3 + 1) / 4), 4)
    assert row["cohen_kappa"] == pytest.approx(0.4)


def picks(choose, new_is_first=lambda person, item: (person + item) % 2):
    rows = []
    for person in range(10):
        for item in range(20):
            sides = ["new", "old"] if new_is_first(person, item) else ["old", "new"]
            answer = choose(sides, person, item)
            names = {"participant": f"p{person}", "item": str(item), "question": "better"}
            rows.append(names | {"answer": answer, "sides": json.dumps(sides)})
    return wins.build(dataset(rows, PICK))


def warnings_in(section):
    return [part.text for part in section.parts if getattr(part, "warning", False)]


def test_a_tie_is_shared_and_a_clear_winner_is_found():
    section = picks(lambda sides, person, item: "new" if item < 14 else "Same" if item < 18 else "old")

    new, old = rows_of(section, "win-rates")
    assert (new["wins"], new["ties"], new["losses"], new["n"]) == (140, 40, 20, 200)
    assert (new["win_rate"].value, old["win_rate"].value) == pytest.approx((0.8, 0.2))
    assert new["p"] == old["p_holm"] < 0.01 and not warnings_in(section)


def test_a_habit_of_choosing_the_first_side_is_warned_of():
    section = picks(lambda sides, person, item: sides[(person + 3 * item) % 5 == 0])

    (row,) = rows_of(section, "side-bias")
    assert (row["first_chosen"].value, row["side_effect"].value) == pytest.approx((0.8, 0.6))
    assert "60 points more often" in warnings_in(section)[0]


def test_a_better_text_that_was_mostly_first_is_no_side_bias():
    section = picks(lambda sides, person, item: "new" if item % 10 else "old", lambda person, item: person > 1)

    (row,) = rows_of(section, "side-bias")
    assert row["first_chosen"].value > 0.7 and row["p"] > 0.9


def test_with_only_ties_the_side_check_is_not_defined():
    (row,) = rows_of(picks(lambda *_: "Same"), "side-bias")

    assert row["p"].reason == "every choice was a tie"


def test_a_judge_s_tests_are_corrected_together_across_questions():
    names, rows = ["fluent", "true", "short", "kind"], []
    for number, name in enumerate(names):
        for person in range(10):
            for item in range(20):
                sides = json.dumps(["new", "old"][:: 1 if (person + item) % 2 else -1])
                given = {"answer": "new" if item < 15 - number else "old", "sides": sides}
                rows.append({"participant": f"p{person}", "item": str(item), "question": name} | given)

    found = rows_of(wins.build(dataset(rows, *(PICK | {"name": name} for name in names))), "win-rates")

    assert [row["p_holm"] / row["p"] for row in found[:4]] == pytest.approx([4, 4, 3, 3])

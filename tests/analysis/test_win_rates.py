"""A win rate is the same wherever it appears, and a favoured side never passes for a better text."""

import json

import pytest
from pytest import approx

from analysis.report.assembly import Report
from tests.analysis.frames import dataset
from tests.support.reports import table

PICK = {"name": "better", "kind": "pick", "columns": ["ours", "theirs"], "tie": "Same"}
BEFORE = {"name": "before", "kind": "choice", "options": ["Yes", "No"]}
COMPARE = [{"column": "topic", "between": ["a", "b"], "question": "better", "answer": "ours"}]
EVERYONE = {"all": {"question": "before", "answers": ["Yes"]}}


def pick(person, item, sides, answer):
    place = {"participant": f"p{person}", "block": "main", "item": str(item), "item.topic": "ab"[item % 2]}
    return place | {"question": "better", "answer": answer, "sides": json.dumps(sides) if sides else ""}


def results(rows, question=PICK, **analysis):
    survey = {"block": "closing", "question": "before", "answer": "Yes"}
    asked = [{"participant": who} | survey for who in sorted({row["participant"] for row in rows})]
    data = dataset([*rows, *asked], question, BEFORE, split=["before"], group=EVERYONE, compare=COMPARE, **analysis)
    return Report(data).as_json()


def habit(ours_first_for, share_chosen=lambda first: 0.62):
    """Fifty people on twenty items. Ours is first for some of the people. `share_chosen` is the first side's."""
    rows = []
    for person in range(50):
        first = person < ours_first_for
        sides = ["ours", "theirs"] if first else ["theirs", "ours"]
        for item in range(20):
            chose_first = (person * 20 + item) * 31 % 100 < 100 * share_chosen(first)
            rows.append(pick(person, item, sides, sides[not chose_first]))
    return rows


def test_ties_are_shared_wherever_a_win_rate_appears():
    outcomes = ["ours"] * 3 + ["Same"] * 4 + ["theirs"] * 3
    rows = [
        pick(person, item, ["ours", "theirs"][:: 1 if person % 2 else -1], outcomes[(person + item) % 10])
        for person in range(10)
        for item in range(10)
    ]

    found = results(rows, by=["topic"])

    assert table(found, "win-rates", "wins", "ties", "losses", "win_rate") == [(30, 40, 30, 0.5)] * 2
    assert set(table(found, "win-rates-by-topic", "win_rate")) == {(0.5,)}
    assert set(table(found, "sensitivity", "mean") + table(found, "split-by-before", "mean")) == {(0.5,)}
    assert table(found, "comparisons", "a", "b") == [(0.5, 0.5)]


def test_a_system_is_measured_only_on_the_choices_that_it_took_part_in():
    meetings = [(["ours", "theirs"], "ours"), (["theirs", "ours"], "Same"), (["theirs", "third"], "third")]
    rows = [pick(person, item, *meetings[item % 3]) for person in range(4) for item in range(12)]

    found = results(rows, PICK | {"columns": ["ours", "theirs", "third"]})

    assert table(found, "win-rates", "win_rate", "n")[0] == table(found, "sensitivity", "mean", "n")[0] == (0.75, 32)


@pytest.mark.parametrize(
    ("change", "reason"), [({}, "never on one of the sides"), ({"sides": ""}, "not recorded")], ids=["fixed", "unknown"]
)
def test_where_side_and_text_are_confounded_there_is_no_verdict(change, reason):
    found = results([row | change for row in habit(ours_first_for=50)])

    ours = table(found, "win-rates")[0]
    assert (ours["win_rate"]["value"], ours["win_rate"]["low"]) == (0.62, None)
    assert reason in ours["p"]["not_defined"] and reason in ours["p_holm"]["not_defined"]
    assert reason in table(found, "sensitivity")[0]["mean"]["not_defined"]
    assert table(found, "comparisons", "p", "conclusion") == [(None, "no test is possible")]
    assert any(reason in warning for warning in found["warnings"])
    assert "checked for an effect of the side" not in found["methods"]


def test_uneven_sides_do_not_turn_a_habit_into_a_winner():
    found = results(habit(ours_first_for=45))

    ours = table(found, "win-rates")[0]
    assert (ours["wins"], ours["win_rate"]["value"], ours["p"]) == (596, approx(0.5), approx(1))
    assert table(found, "sensitivity", "mean")[0] == (approx(0.5),)
    assert "checked for an effect of the side" in found["methods"] and "each side" in found["methods"]


def test_a_better_text_is_still_found_on_uneven_sides():
    found = results(habit(40, lambda first: 0.9 if first else 0.3))

    assert table(found, "win-rates", "win_rate")[0] == (approx(0.8),)
    assert table(found, "win-rates")[0]["p"] < 0.001


def test_groups_that_differ_only_in_their_sides_do_not_differ():
    rows = [row | {"item.topic": "a"} for row in habit(45)]
    rows += [row | {"item.topic": "b", "item": f"b{row['item']}"} for row in habit(5)]

    assert table(results(rows), "comparisons", "difference", "conclusion") == [(approx(0), "no difference shown")]

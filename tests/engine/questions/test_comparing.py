"""Rankings, best-worst choices, and picks with several kinds of tie."""

import pytest

from tests.engine.questions.asking import Asking

COLUMNS = ["x", "y", "z"]


def ranks(*given):
    return {f"q.{side}": str(rank) for side, rank in zip("ABCDEFGHI", given, strict=False)}


def test_ranks_are_stored_by_column_whatever_side_it_had():
    answer = Asking("rank", rotation=1, columns=COLUMNS).answer(ranks(3, 1, 2))

    assert (answer.data, answer.answer) == ({"y": 3, "z": 1, "x": 2}, '{"z": 1, "x": 2, "y": 3}')


def test_nine_texts_can_be_ranked_and_ten_cannot():
    assert len(Asking("rank", columns=list("abcdefghi")).answer(ranks(*range(9, 0, -1))).data) == 9
    assert Asking("rank", columns=list("abcdefghij")).faults() == ["columns: needs from 2 to 9 columns"]


@pytest.mark.parametrize(
    ("ties", "given", "said"),
    [
        (False, (1, 1, 2), "use each rank only once"),
        (True, (3, 3, 3), "give rank 1 to at least one"),
        (True, (1, 2), "give a rank to each"),
        (True, (1, 2, 4), "give a rank to each"),
        (True, (1, 2, 0), "give a rank to each"),
        (True, (1, 2, "x"), "give a rank to each"),
    ],
)
def test_an_impossible_ranking_is_refused_and_stays_on_the_page(ties, given, said):
    asking = Asking("rank", columns=COLUMNS, ties=ties)

    assert said in asking.refusal(ranks(*given))
    assert f'name="q.A" value="{given[0]}" checked' in asking.html(ranks(*given))


@pytest.mark.parametrize("given", [(1, 1, 2), (1, 1, 3), (1, 1, 1)])
def test_ties_can_be_numbered_in_either_way(given):
    assert tuple(Asking("rank", columns=COLUMNS, ties=True).answer(ranks(*given)).data.values()) == given


@pytest.mark.parametrize(
    ("reply", "cells"),
    [
        ('{"ranks": {"Text A": 2, "Text B": 1, "Text C": 3}}', ['{"y": 1, "x": 2, "z": 3}']),
        ('Here it is: {"ranks": {"a": "2", "b": 1, "c": 3}}', ['{"y": 1, "x": 2, "z": 3}']),
        ('{"ranks": {"Text A": 1, "Text B": 2}}', None),
        ('{"ranks": {"A": 1, "B": 2, "C": 3}} No: {"ranks": {"A": 3, "B": 2, "C": 1}}', None),
        ("A, then B, then C", None),
    ],
)
def test_a_models_ranking_is_whole_or_undecided(reply, cells):
    assert Asking("rank", columns=COLUMNS).reply(reply) == cells


def test_the_best_and_the_worst_are_two_answers_with_their_sides():
    answers = Asking("best_worst", rotation=2, columns=COLUMNS).answers({"q.best": "A", "q.worst": "C"})

    assert [(one.question, one.answer, one.side) for one in answers] == [("q.best", "z", "A"), ("q.worst", "y", "C")]


def test_one_text_cannot_be_both_and_neither_end_is_stored_alone():
    optional = Asking("best_worst", columns=COLUMNS, optional=True)

    assert "two different ones" in optional.refusal({"q.best": "B", "q.worst": "B"})
    assert optional.refusal({"q.best": "B"}) == optional.refusal({"q.worst": "B"}) == "Please choose an answer."
    assert [answer.answer for answer in optional.answers({})] == ["", ""]


@pytest.mark.parametrize(
    ("reply", "cells"),
    [('{"best": "Text C", "worst": "a"}', ["z", "x"]), ('{"best": "A", "worst": "A"}', None), ('{"best": "A"}', None)],
)
def test_a_model_gives_both_ends_or_none(reply, cells):
    assert Asking("best_worst", columns=COLUMNS).reply(reply) == cells


def test_each_kind_of_tie_is_an_answer_of_its_own():
    asking = Asking("pick", columns=["x", "y"], tie=["Both good", "Both bad"])

    assert [option.value for option in asking.fields[0].options] == ["A", "B", "Both good", "Both bad"]
    assert (asking.answer("Both bad").answer, asking.answer("Both bad").side) == ("Both bad", "")


def test_a_ranking_has_no_key():
    assert Asking("rank", columns=COLUMNS, gold="x").faults() == ["gold: a rank question has no right answer"]

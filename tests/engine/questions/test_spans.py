import json

import pytest

from tests.engine.questions.asking import Asking
from tests.support.rich import MIXED

PLAIN = "The cat and the other cat sat on the “mat”."


def asking(text=PLAIN, **settings):
    return Asking("spans", {"text": text}, column="text", **{"values": [1, 5]} | settings)


def marks(*given):
    return json.dumps([dict(zip(("start", "end", "option", "category"), mark, strict=False)) for mark in given])


def quoting(words, **more):
    return {"q": "", "q.1.quote": words, "q.1.option": "Major"} | {f"q.1.{name}": value for name, value in more.items()}


def test_marks_are_stored_in_order_with_their_words_and_summed():
    answer = asking().answer(marks((8, 11, "Major"), (None, None, "Minor"), (0, 7, "Minor")))

    assert [(mark["text"], mark["option"]) for mark in answer.data] == [
        ("The cat", "Minor"),
        ("and", "Major"),
        ("", "Minor"),
    ]
    assert answer.value == 7


def test_a_category_can_have_weights_of_its_own():
    question = asking(categories=["Fact", "Comma"], category_values={"Comma": [0.1, 5]})
    given = [(n, n + 1, "Minor", "Comma") for n in range(3)] + [(4, 7, "Minor", "Fact"), (8, 11, "Major", "Comma")]

    assert question.answer(marks(*given)).value == 6.3
    assert "choose a category for “The”" in question.refusal(marks((0, 3, "Minor")))


def test_nothing_to_mark_must_be_said_and_scores_zero():
    assert (asking().answer({"q.none": "1"}).answer, asking().answer("[]").value) == ("[]", 0)
    assert "say that there is nothing to mark" in asking().refusal({"q": "", "q.1.quote": " "})
    assert "not both" in asking().refusal(quoting("mat") | {"q.none": "1"})


@pytest.mark.parametrize(
    "sent",
    [
        *(
            marks((start, end, "Minor"))
            for start, end in [(-1, 2), (3, 3), (5, 2), (0, 44), (0, None), ("0", 3), (True, 3)]
        ),
        marks((0, 3, "Fatal")),
        marks((0, 3, "")),
        marks((0, 3, "Minor", "Unlisted")),
        marks((0, 3, "Minor"), (0, 3, "Minor")),
        marks(*[(None, None, "Minor")] * 201),
        '{"start": 0}',
        "[1]",
        "[",
    ],
    ids=range(15),
)
def test_an_impossible_mark_is_refused(sent):
    assert asking().refusal(sent)


def test_an_omission_is_refused_where_it_is_not_offered():
    assert asking().answer(quoting("", missing="1")).data[0]["start"] is None
    assert asking(omissions=False).refusal(marks((None, None, "Minor")))
    assert "needs either words" in asking().refusal(quoting(""))


@pytest.mark.parametrize(
    ("quote", "start", "end"),
    [("👩‍👩‍👧", 0, 5), ("CAFÉ", 10, 15), ("is  open", 16, 23), ("明天", 27, 29), ("עולם", 36, 40), ("end", 49, 52)],
)
def test_a_quote_is_found_in_code_points_in_any_script(quote, start, end):
    [mark] = asking(MIXED).answer(quoting(quote)).data

    assert (mark["start"], mark["end"], mark["text"]) == (start, end, MIXED[start:end])


@pytest.mark.parametrize("quote", ["👩", "cafe", "shut"])
def test_a_quote_cannot_split_a_character_or_be_made_up(quote):
    assert f"“{quote}” is not in the text" in asking(MIXED).refusal(quoting(quote))


def test_a_quote_that_recurs_needs_its_number_and_counts_whole_words():
    assert "“the” comes 3 times" in asking().refusal(quoting("the"))
    assert 'name="q.1.occurrence"' in asking().html(quoting("the"))
    assert asking().answer(quoting("the", occurrence="3")).data[0]["start"] == 33
    assert asking().answer(quoting('"mat"')).data[0]["text"] == "“mat”"


def test_without_javascript_rows_can_be_added_and_removed_and_nothing_typed_is_lost():
    sent = quoting("dog") | {"q.2.quote": "sat", "q.2.option": "Minor", "q.more": "1"}

    assert "room for more marks" in asking().refusal(sent)
    html = asking().html(sent)
    assert 'value="dog"' in html and 'name="q.2.option" value="Minor" checked' in html and 'name="q.4.quote"' in html
    del sent["q.more"]
    assert [mark["text"] for mark in asking().answer(sent | {"q.1.remove": "1"}).data] == ["sat"]


@pytest.mark.parametrize(
    ("spans", "starts"),
    [
        ([{"quote": "cat", "occurrence": 2, "option": "major"}], [22]),
        ([{"quote": "sat", "option": "Minor", "start": 0, "end": 1}, {"quote": "", "option": "Major"}], [26, None]),
        ([], []),
        ([{"quote": "cat", "option": "Major"}], None),
        ([{"quote": "dog", "option": "Major"}], None),
        ([{"text": "sat", "option": "Major"}], None),
    ],
)
def test_a_model_quotes_its_marks(spans, starts):
    cells = asking().reply(json.dumps({"spans": spans}))

    assert (cells and [mark["start"] for mark in json.loads(cells[0])]) == starts

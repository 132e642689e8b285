import math

import pytest

from annotation.llm.openai_reply import Token, option_probabilities

PICK = ["Text A", "Text B", "About the same"]


def tokens(*places):
    return [Token(next(iter(place)), {text: math.log(p) for text, p in place.items()}) for place in places]


@pytest.mark.parametrize(
    ("reply", "places", "options", "expected"),
    [
        ("Yes.", [{"Yes": 0.6, " No": 0.2, "no": 0.1, "None": 0.05}, {".": 1}], ["Yes", "No"], {"Yes": 0.6, "No": 0.3}),
        ("Yes", [{"Yes": 0.99, "Sure": 0.01}], ["Yes", "No"], {"Yes": 0.99}),
        (
            "Yes",
            [{"<think>": 1}, {"No": 1}, {"</think>": 1}, {"Yes": 0.9, "No": 0.1}],
            ["Yes", "No"],
            {"Yes": 0.9, "No": 0.1},
        ),
        (
            '{"answer":"No"}',
            [{'{"answer":': 1}, {'"No': 0.8, '"Yes': 0.2}, {'"}': 1}],
            ["Yes", "No"],
            {"Yes": 0.2, "No": 0.8},
        ),
        (
            "Text B",
            [{"Text": 0.8, "About": 0.2}, {" B": 0.75, " A": 0.25}],
            PICK,
            dict(zip(PICK, (0.2, 0.6, 0.2), strict=True)),
        ),
        ("About the same", [{"About": 0.6, "Text": 0.4}, {" the same": 1}], PICK, {"About the same": 0.6}),
        ("10", [{"1": 0.5, "2": 0.5}, {"0": 0.8, ".": 0.2}], ["1", "2", "10"], {"1": 0.1, "2": 0.5, "10": 0.4}),
        ("I say yes", [{"I": 0.5, "No": 0.5}, {" say yes": 1}], ["Yes", "No"], {}),
        ("Yes", [], ["Yes", "No"], {}),
    ],
)
def test_probabilities_are_those_where_the_answer_begins(reply, places, options, expected):
    assert option_probabilities(reply, tokens(*places), options) == pytest.approx(expected)

import json

import pytest

from analysis import span_scores
from annotation.rationales.reading import read_examples
from tests.support.needs import public_data


def test_every_case_matches_the_official_evaluator():
    cases = list(map(json.loads, public_data("metrics/quoref_em_f1_cases.jsonl").read_bytes().splitlines()))

    assert len(cases) == 67
    assert [span_scores(case["prediction"], case["gold"]) for case in cases] == [(c["em"], c["f1"]) for c in cases]


def test_the_quoref_sample_scores_as_published():
    examples = read_examples("sample.json", public_data("quoref/quoref_sample.json").read_bytes()).examples
    predictions = json.loads(public_data("quoref/quoref_sample_predictions.json").read_bytes())

    scores = [span_scores(predictions.get(one.id, ""), one.gold.alternatives[0]) for one in examples]

    assert [sum(column) / 4 for column in zip(*scores, strict=True)] == [0.5, 0.625]


@pytest.mark.parametrize(
    ("prediction", "gold", "scores"),
    [
        ("The Heron.", ["heron"], (1, 1)),
        (["Bo", "Ann Lee"], ["Ann Lee", "Bo"], (1, 1)),
        ("Ann Lee", ["Ann Lee", "Bo"], (0, 0.5)),
        ("Ann", ["Ann Lee"], (0, 0.67)),
        ("4 boats", ["3 boats"], (0, 0)),
        ([], ["Ann", "Bo"], (0, 0)),
    ],
)
def test_spans_are_parts_of_one_answer(prediction, gold, scores):
    assert span_scores(prediction, gold) == scores

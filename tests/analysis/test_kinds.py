"""The results of rankings, spans and edits."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest
from sacrebleu.metrics import TER
from scipy.stats import friedmanchisquare

from analysis import krippendorff_alpha
from analysis.measures.means import measure
from analysis.sections import agreement, edits, rankings, spans
from analysis.stats.edits import word_edits
from annotation.engine.questions import Question
from tests.analysis.frames import dataset, edited, marked, ranked, rows_of
from tests.support.needs import public_data


def alphas(data):
    return {row["question"]: row["krippendorff_alpha"].value for row in rows_of(agreement.build(data), "agreement")}


def test_tied_texts_share_the_mean_of_their_places_however_they_were_numbered():
    dense, gapped = (ranked([(1, 2, 3), tied, (2, 1, 3), (1, 3, 2)]) for tied in [(1, 1, 2), (1, 1, 3)])

    for data in (dense, gapped):
        rows = rows_of(rankings.build(data), "mean-ranks")
        assert [(row["text"], row["first"], row["mean"].value) for row in rows] == [
            ("a", 2, 1.375),
            ("b", 1, 1.875),
            ("c", 0, 2.75),
        ]
    assert measure(dense, dense.main, "order", "b").rows["score"].tolist() == [2, 1.5, 1, 3]


def test_agreement_on_one_ranking_follows_from_kendalls_w():
    raters, rng = 40, np.random.default_rng(0)
    orders = (np.arange(3) + rng.normal(0, 1, (raters, 3))).argsort().argsort() + 1
    w = friedmanchisquare(*orders.T).statistic / (raters * 2)
    mean_spearman = (raters * w - 1) / (raters - 1)

    found = alphas(ranked(orders.tolist(), raters))["order (texts)"]

    # Alpha's expected disagreement leaves each value out of its own pairs.
    assert found == pytest.approx(1 - (1 - mean_spearman) * (3 * raters - 1) / (3 * raters))


def test_a_best_worst_score_is_the_share_of_bests_less_the_share_of_worsts():
    choices = [("a", "c"), ("a", "b"), ("b", "c"), ("a", "c")]
    rows = [
        {"participant": f"p{n % 2}", "position": n // 2, "item": str(n // 2), "sides": '["b", "c", "a"]'}
        | {"question": f"q.{end}", "answer": text}
        for n, pair in enumerate(choices)
        for end, text in zip(("best", "worst"), pair, strict=True)
    ]
    data = dataset(rows, {"name": "q", "kind": "best_worst", "columns": list("abc")})

    found = [(r["text"], r["first"], r["last"], r["mean"].value) for r in rows_of(rankings.build(data), "best-worst")]

    assert found == [("a", 3, 0, 0.75), ("b", 1, 1, 0), ("c", 0, 3, -0.75)]
    units = [[1, 1], [2, 3], [3, 2], [2, 1], [1, 2], [3, 3]]
    assert alphas(data) == {"q (texts)": pytest.approx(krippendorff_alpha(units, "ordinal"))}


def test_spans_are_counted_over_every_answer_and_agreed_on_by_word_and_by_score():
    section = spans.build(data := marked())

    assert rows_of(section, "spans-errors")[0]["mean"].value == 0.75
    assert [(row["kind"], row["marks"], row["n"]) for row in rows_of(section, "marks")] == [
        ("(any mark)", 3, 4),
        ("Minor", 3, 4),
        ("Major", 0, 4),
        ("(something missing)", 1, 4),
    ]
    assert all(row["mean"].low >= 0 for row in rows_of(section, "marks"))
    assert alphas(data) == {
        "errors": pytest.approx(krippendorff_alpha([[1, 1], [0, 1]], "interval")),
        "errors (words)": pytest.approx(krippendorff_alpha([[1, 1], [0, 1], *[[0, 0]] * 4])),
    }


def test_mqm_weights_give_the_published_scores():
    """Of Freitag and others (2021), for TED talks from English to German."""
    with public_data("mqm/mqm_ted_ende.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    settings = {"name": "errors", "kind": "spans", "label": "Errors", "column": "text", "values": [1, 5]}
    settings |= {"categories": ["Fluency/Punctuation"], "category_values": {"Fluency/Punctuation": [0.1, 5]}}
    question, marks = Question.model_validate(settings), defaultdict(list)
    for row in rows:
        mark = {"start": None, "end": None, "option": row["severity"], "category": row["category"]}
        marks[row["system"], row["seg_id"], row["rater"]] += [mark] * (row["severity"] in question.options)
    answers = [
        {
            "participant": rater,
            "item": f"{system}/{segment}",
            "item.system": system,
            "item.text": "",
            "question": "errors",
        }
        | {"answer": (cell := json.dumps(own)), "value": question.value_of(cell)}
        for (system, segment, rater), own in marks.items()
        if system in ("ref", "Facebook-AI", "Nemo")
    ]

    found = rows_of(spans.build(dataset(answers, settings, by=["system"])), "spans-errors")

    scores = {row["level"]: round(row["mean"].value, 2) for row in found if not row["whole"]}
    assert scores == {"ref": 0.91, "Facebook-AI": 1.06, "Nemo": 2.14}


def test_ter_is_sacrebleus_over_the_whole_corpus():
    pairs = [("a b c d", "a b d"), ("the cat sat", "The cat sat down"), ("x y z", "z x y"), ("same text", "same text")]

    [row] = rows_of(edits.build(edited(pairs)), "editing")

    starts, texts = map(list, zip(*pairs, strict=True))
    assert row["ter"].value == pytest.approx(TER().corpus_score(starts, [texts]).score) == 25
    assert (row["seconds"].value, row["seconds_per_word"].value) == (2.5, pytest.approx(10 / 12))


def test_ter_counts_a_shift_once_as_in_its_paper():
    """Snover and others (2006) give 4 edits in 13 words."""
    reference = "SAUDI ARABIA denied THIS WEEK information published in the AMERICAN new york times"

    assert word_edits("THIS WEEK THE SAUDIS denied information published in the new york times", reference) == (4, 13)


def test_ter_counts_chinese_by_the_character():
    assert word_edits("我们明天见", "我们今天见") == (1, 5)

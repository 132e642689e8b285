"""A question of a kind that the analysis has never heard of is analysed by its traits."""

import json
import shutil
from statistics import fmean

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import krippendorff_alpha
from analysis.data.loading import ExportError
from analysis.report.assembly import Report
from analysis.report.writing import render
from analysis.sections.parts import Figure
from annotation.results.export.upgrading import load_any_export
from tests.analysis.frames import RELEASE, dataset, rows_of
from tests.support.reports import table

SLIDER = {"name": "warmth", "label": "How warm?", "level": "interval", "ends": [0, 100]}
MODEL = {"participant": "m", "kind": "model", "model": "openai:m", "run": "1"}
RNG = np.random.default_rng(0)
# By rater and item. The odd items are system b's, which is 15 points warmer.
VALUES = (40 + 15 * (np.arange(24) % 2) + RNG.normal(0, 6, 24) + RNG.normal(0, 4, (5, 24))).round(2)


def slid(question=SLIDER, **analysis):
    """Four people and a model give each of 24 items a number with decimals."""
    rows = [
        {"participant": f"p{rater}", "kind": "human", "item": f"i{item}", "item.system": "ab"[item % 2]}
        | {"question": "warmth", "answer": str(value), "value": value}
        | (MODEL if rater == 4 else {})
        for (rater, item), value in np.ndenumerate(VALUES)
    ]
    return Report(dataset(rows, traits=[question], by=["system"], **analysis))


@pytest.mark.parametrize("ends", [[0, 100], None])
def test_an_interval_rating_gets_means_differences_and_figures(ends):
    compare = [{"column": "system", "between": ["b", "a"], "question": "warmth"}]
    report = slid(SLIDER | {"ends": ends}, compare=compare, group={"all": {"question": "warmth", "answers": ["1"]}})
    found, a, b = report.as_json(), VALUES[:4, ::2].mean(), VALUES[:4, 1::2].mean()

    means = [row[1:] for row in table(found, "ratings-warmth", "series", "level", "mean") if row[0] == "People"]
    assert means == [("a", approx(a)), ("b", approx(b)), ("All", approx((a + b) / 2))]
    for name in ("comparisons", "differences-warmth"):
        assert table(found, name, "difference", "conclusion") == [(approx(b - a), "b is higher")]
    assert table(found, "sensitivity", "mean")[:2] == [(approx(a),), (approx(b),)]
    assert all(render(figure.part, False, ["svg"]) for figure in report.all(Figure))


def test_agreement_on_an_interval_rating_is_by_distance_and_never_by_equal_answers():
    found = slid().as_json()

    alpha = krippendorff_alpha(VALUES[:4].T, "interval")
    assert table(found, "agreement", "level", "krippendorff_alpha", "fleiss_kappa") == [
        ("interval", approx(alpha), None)
    ]
    rho = stats.spearmanr(VALUES[4], VALUES[:4].mean(axis=0)).statistic
    assert table(found, "model-agreement", "spearman", "cohen_kappa") == [(approx(rho), None)]
    assert "at the interval level" in found["methods"]


def test_an_item_gets_the_mean_of_an_interval_rating_and_no_majority():
    first = rows_of(slid().sections["labels"], "labels")[0]

    assert (first["n"], first["mean"], first["model.openai:m"]) == (4, approx(fmean(VALUES[:4, 0])), VALUES[4, 0])
    assert "label" not in first


def test_any_free_text_is_listed_with_contact_details_masked():
    rows = [{"participant": "p", "item": "1", "question": "notes", "answer": "Ask ann@example.org"}]

    found = Report(dataset(rows, traits=[{"name": "notes", "label": "Notes", "holds_free_text": True}])).as_json()

    assert table(found, "free-text-notes", "answer") == [("Ask [email removed]",)]


def test_an_export_without_traits_gets_them_when_it_is_read():
    questions = load_any_export(RELEASE / "every-kind" / "export").questions.values()

    found = {(question.level, question.holds_free_text, question.compares_texts) for question in questions}
    assert found == {
        ("nominal", False, False),
        ("nominal", False, True),
        ("ordinal", False, False),
        (None, True, False),
    }


def test_an_export_whose_plan_cannot_be_read_is_refused(tmp_path):
    path = shutil.copytree(RELEASE / "repair" / "export", tmp_path / "export") / "datapackage.json"
    codebook = json.loads(path.read_bytes())
    codebook["studyapp"]["versions"][0]["design"]["analysis"]["resample"] = "nothing"
    path.write_text(json.dumps(codebook))

    with pytest.raises(ExportError, match="is damaged"):
        load_any_export(path.parent)

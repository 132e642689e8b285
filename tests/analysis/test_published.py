"""Figures that other people published, from their own data."""

import json

import pandas as pd
import pytest

from analysis import fleiss_kappa, krippendorff_alpha, speeder_cutoff
from analysis.measures.means import mean_of, measure
from analysis.sections import agreement, comparisons, labels, ratings
from analysis.stats.agreement import cohen_kappa
from annotation.importing.importer import import_batches
from annotation.results.export.upgrading import load_any_export
from tests.analysis.frames import dataset, rows_of
from tests.docs.mappings import MAPPINGS
from tests.support.needs import public_data

RECIPES = {
    "grammar": 0.415127,
    "fluency": 0.432398,
    "verbosity": 0.399142,
    "structure": 0.398558,
    "success": 0.362716,
    "overall": 0.435101,
}


def test_fleiss_1971():
    diagnoses = pd.read_csv(public_data("agreement/fleiss1971_diagnoses.csv"), index_col=0)

    assert round(fleiss_kappa(diagnoses.to_numpy().tolist()), 3) == 0.430


@pytest.mark.parametrize(
    ("level", "published"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849), ("ratio", 0.797)]
)
def test_krippendorff_2011(level, published):
    coded = pd.read_csv(public_data("agreement/krippendorff2011.csv"), index_col=0)

    assert round(krippendorff_alpha(coded, level=level), 3) == published
    assert round(krippendorff_alpha([row.dropna().tolist() for _, row in coded.iterrows()], level), 3) == published


def test_the_six_recipe_alphas_in_a_report():
    ratings = pd.read_csv(public_data("agreement/likert_recipes.csv"))
    responses = ratings.assign(participant=ratings.index.astype(str), answer=ratings["rating"].astype(str))
    questions = [{"name": name, "kind": "likert", "options": list("123456")} for name in RECIPES]

    rows = rows_of(agreement.build(dataset(responses.rename(columns={"rating": "value"}), *questions)), "agreement")

    assert {row["question"]: round(row["krippendorff_alpha"].value, 6) for row in rows} == RECIPES


def test_five_labels_of_nli_pairs():
    pairs = pd.read_json(public_data("agreement/nli_5annotators_base_wiki.jsonl"), lines=True)
    units = pairs[[f"label{n}" for n in range(1, 6)]]

    assert (round(fleiss_kappa(units), 6), round(krippendorff_alpha(units, "nominal"), 6)) == (0.389793, 0.390315)


def test_pubmedqa_human_accuracy():
    items = json.loads(public_data("pubmedqa/pqal_test500.json").read_text(encoding="utf-8"))
    # Each annotator stands where a model would, beside the agreed label.
    raters = {"final_decision": "human", "reasoning_required_pred": "model", "reasoning_free_pred": "model"}
    responses = [
        {"participant": rater, "kind": kind, "model": rater, "item": key, "question": "answer", "answer": item[rater]}
        | {"gold": item["final_decision"], "correct": item[rater] == item["final_decision"]}
        for key, item in items.items()
        for rater, kind in raters.items()
    ]
    data = dataset(responses, {"name": "answer", "kind": "choice", "options": ["yes", "no", "maybe"]})

    with_majority = {r["model"]: r["with_majority"].value for r in rows_of(agreement.build(data), "model-agreement")}
    scored = measure(data, data.answers[~data.answers["person"]]).rows
    accuracy = {name: mean_of(data, rows).value for name, rows in scored.groupby("series")}

    published = pytest.approx({"reasoning_required_pred": 0.780, "reasoning_free_pred": 0.904})
    assert with_majority == published and accuracy == published
    both = ([item[rater] for item in items.values()] for rater in list(raters)[1:])
    assert round(cohen_kappa(*both), 6) == 0.433194


def imported(folder, batch, mapping):
    (folder / "mapping.toml").write_text(MAPPINGS[mapping], encoding="utf-8")
    import_batches([public_data(f"crowd/{batch}")], folder / "mapping.toml", folder / "export")
    return load_any_export(folder / "export")


def test_blimp_human_agreement_through_import(tmp_path):
    data = imported(tmp_path, "mturk_blimp_validation.csv", "BLiMP validation")
    published = pd.read_csv(public_data("crowd/blimp_published_summary.csv"), index_col="Condition")

    pairs = pd.DataFrame(rows_of(labels.build(data), "labels")).set_index("item")
    pairs = pairs[pairs["item.paradigm"].isin(published.index)]
    pairs["accuracy"] = data.answers.groupby("item")["correct"].mean()
    pairs["correct"] = pairs["correct"] == 1  # The paper counts a tie as not right.
    accepted = pairs.groupby("item.paradigm")["correct"].sum()
    released = pairs[pairs["item.paradigm"].map(accepted) >= 4]

    assert accepted.to_dict() == published["accepted"].to_dict()
    assert (released["item.paradigm"].nunique(), len(released)) == (67, 335)
    assert (f"{released['accuracy'].mean():.1%}", f"{released['correct'].mean():.1%}") == ("88.6%", "96.4%")
    assert round(speeder_cutoff(pd.read_csv(tmp_path / "export/assignments.csv")["work_ms"] / 1000), 4) == -9.2661


SUMMEVAL = """
worker = "rater"
item = { document = "document", system = "system" }
question = [{ name = "coherence", kind = "likert", scale = [1, 5], answer = "coherence" }]

[analysis]
by = ["system"]
compare = [{ column = "system", between = ["M22", "M11"], question = "coherence" }]
"""


def test_summevals_best_and_worst_systems_differ_although_their_intervals_overlap(tmp_path):
    table = pd.read_csv(public_data("judges/summeval.csv"))
    table[table["rater"].isin(["e0", "e1", "e2"])].to_csv(tmp_path / "experts.csv", index=False)
    (tmp_path / "mapping.toml").write_text(SUMMEVAL, encoding="utf-8")
    import_batches([tmp_path / "experts.csv"], tmp_path / "mapping.toml", tmp_path / "export")
    data = load_any_export(tmp_path / "export")

    rated, compared = ratings.build(data), comparisons.build(data)

    means = {row["level"]: row["mean"] for row in rows_of(rated, "ratings-coherence")}
    assert (means["M22"].value, means["M11"].value) == pytest.approx((4.18, 2.28))
    assert means["M22"].low < means["M11"].high
    for row in (rows_of(compared, "comparisons")[0], rows_of(rated, "differences-coherence")[0]):
        assert (row["difference"].value, row["conclusion"]) == (pytest.approx(1.9), "M22 is higher")
        assert row["resampled"] == "3 participants and 100 documents"
    assert "the other conditions that they rated" in compared.methods
    assert any("“M22” is 1.90" in getattr(part, "text", "") for part in rated.parts)
    differences = rows_of(rated, "differences-coherence")
    assert (len(differences), differences[-1]["conclusion"]) == (120, "no difference shown")


def test_a_raw_download_of_slider_ratings(tmp_path):
    data = imported(tmp_path, "mturk_nli_ratings_batch1.csv", "Inference ratings")

    given, flags = pd.read_csv(tmp_path / "export/ratings.csv"), data.responses.query("question == 'nonsense'")

    assert (len(given), round(given["value"].mean(), 2), sum(flags["answer"] == "Yes")) == (2400, 56.27, 188)
    assert (len(data.participants), len(pd.read_csv(tmp_path / "export/assignments.csv"))) == (71, 120)

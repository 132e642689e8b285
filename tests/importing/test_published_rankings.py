"""Public tables, through the guessed mapping, the import and the report, against their published values."""

import numpy as np
import pandas as pd
import pytest

from analysis.sections import leaderboards
from annotation.engine.tables import USUAL
from annotation.importing.importer import import_batches, write_likely_mapping
from annotation.results.export.upgrading import load_any_export
from tests.analysis.frames import rows_of
from tests.support.needs import public_data


@pytest.fixture
def ranked(tmp_path):
    def ranked(name, question=None):
        """People's scores, the best first."""
        mapping, _ = write_likely_mapping(file := public_data(name), tmp_path, USUAL)
        import_batches([file], mapping, tmp_path / "out")
        ranked.section = leaderboards.build(load_any_export(tmp_path / "out"))
        ranked.rows = rows_of(ranked.section, "leaderboard")
        own = (row for row in ranked.rows if row["series"] == "People" and question in (None, row["question"]))
        return {row["system"]: row["score"].value for row in own}

    ranked.side = lambda: rows_of(ranked.section, "leaderboard-terms")[0]["log_odds"].value
    return ranked


def some(scores, expected, within=5e-5):
    return {name: scores[name] for name in expected} == pytest.approx(expected, abs=within)


def test_llmfao_votes(ranked):
    scores = ranked("rankings/llmfao_votes.csv")

    best = {"GPT 4": 0.9655, "Platypus-2 Instruct (70B)": 0.6589, "command": 0.6348}
    assert some(scores, best | {"Vicuna-FastChat-T5 (3B)": -0.9014})
    assert [*scores][:3] == [*best] and [*scores][58] == "Vicuna-FastChat-T5 (3B)"
    assert ranked.side() == pytest.approx(0.0909, abs=5e-5)


def test_the_home_advantage_in_baseball(ranked):
    ranked("rankings/baseball_1987.csv")

    assert ranked.side() == pytest.approx(0.3023, abs=5e-5)


def test_netflix_rankings(ranked):
    worths = np.exp(pd.Series(ranked("rankings/netflix_rankings.csv")))

    assert list(worths / worths.sum()) == pytest.approx([0.451225, 0.230601, 0.168407, 0.149766], abs=1e-6)


@pytest.mark.slow
def test_ruddit_best_worst(ranked):
    published = pd.read_csv(public_data("rankings/ruddit_scores.csv"), index_col="comment_id")["offensiveness_score"]

    assert some(ranked("rankings/ruddit_best_worst.csv"), published.to_dict(), within=0.0005 + 1e-9)


def test_wmt_mqm(ranked):
    scores = ranked("mqm/mqm_ted_ende.tsv")

    expected = {"ref": 0.912, "Facebook-AI": 1.056, "Online-W": 1.122, "UEdin": 1.772, "eTranslation": 1.969}
    assert some(scores, expected | {"Nemo": 2.141}, within=5e-4)
    assert next(iter(scores)) == "ref" and all(row["lower_is_better"] for row in ranked.rows)


@pytest.mark.slow
def test_summeval_with_its_six_models_apart(ranked):
    scores = ranked("judges/summeval.csv", "coherence")

    assert [*scores.items()][::15] == [("M22", pytest.approx(4.18)), ("M11", pytest.approx(2.28))]
    assert len({row["series"] for row in ranked.rows}) == 7

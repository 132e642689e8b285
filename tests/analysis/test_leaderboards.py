"""Leaderboards and label distributions, against other libraries and against what must hold."""

import choix
import evalica
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.stats.multitest import multipletests

from analysis import (
    best_worst_scores,
    bradley_terry,
    jensen_shannon,
    label_entropy,
    mean_leaderboard,
    plackett_luce,
    split_half_reliability,
)
from analysis.report.assembly import Report
from analysis.stats.estimates import is_defined
from benchmarks.coverage import measure
from benchmarks.simulated.leaderboards import DESIGNS
from tests.analysis.frames import dataset
from tests.support.reports import table

NAMES = list("abcde")
TRUE = np.array([0.8, 0.4, 0, -0.4, -0.8])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def votes(rng):
    first, second = np.argsort(rng.random((600, 5)), axis=1)[:, :2].T
    lengths = rng.integers(20, 200, (600, 2))
    share = (lengths[:, 0] - lengths[:, 1]) / lengths.sum(axis=1)
    gap = TRUE[first] - TRUE[second] + 0.3 + share + rng.logistic(size=600)
    won = np.where(abs(gap) < 0.3, 0.5, gap > 0)
    columns = {"first": np.take(NAMES, first), "second": np.take(NAMES, second), "won": won, "share": share}
    return pd.DataFrame(columns | {"rater": rng.integers(60, size=600), "lengths": lengths.tolist()})


def scores(board, field="score"):
    return [getattr(board[name], field).value for name in NAMES]


def centred(values):
    return pytest.approx(np.asarray(values) - np.mean(values), abs=1e-4)


def logistic(votes, *terms, **options):
    """The first system's score is 0."""
    systems = [1.0 * (votes["first"] == name) - (votes["second"] == name) for name in NAMES[1:]]
    design = np.column_stack([*systems, np.ones(len(votes)), *terms])
    return sm.GLM(votes["won"].to_numpy(), design, sm.families.Binomial()).fit(**options)


def test_bradley_terry_with_ties_is_evalicas(votes):
    winners = votes["won"].map({1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw})
    theirs = evalica.bradley_terry(votes["first"], votes["second"], list(winners), tolerance=1e-10, limit=10_000)

    board = bradley_terry(votes["first"], votes["second"], votes["won"], side=False)

    assert scores(board) == centred(np.log(theirs.scores[NAMES]))


def test_the_terms_for_side_and_length_are_statsmodels(votes):
    plain, held = logistic(votes).params, logistic(votes, votes["share"]).params

    board = bradley_terry(votes["first"], votes["second"], votes["won"], lengths=votes["lengths"])

    assert scores(board) == centred([0, *plain[:4]])
    assert scores(board, "length_controlled") == centred([0, *held[:4]])
    assert [term.value for term in board.terms.values()] == pytest.approx([plain[4], held[5]], abs=1e-5)


def test_a_differences_interval_is_close_to_statsmodels_clustered_one(votes):
    theirs = logistic(votes, cov_type="cluster", cov_kwds={"groups": votes["rater"].to_numpy()})

    board = bradley_terry(votes["first"], votes["second"], votes["won"], raters=votes["rater"])

    ours = next(pair.difference for pair in board.pairs if {pair.first, pair.second} == {"a", "e"})
    assert 1 < (ours.high - ours.value) / (1.96 * theirs.bse[3]) < 1.15


def test_pairs_have_holms_correction_and_ranks_and_groups_follow_them(votes):
    board = bradley_terry(votes["first"], votes["second"], votes["won"])
    pairs = list(board.pairs)
    differ = [(pair.first, pair.second) for pair in pairs if pair.p_holm < 0.05]

    assert [pair.p_holm for pair in pairs] == pytest.approx(multipletests([p.p for p in pairs], method="holm")[1])
    assert 0 < len(differ) < len(pairs)
    for name in NAMES:
        better, worse = (sum(pair[end] == name for pair in differ) for end in (1, 0))
        assert (board[name].rank.low, board[name].rank.high) == (1 + better, 5 - worse)
    assert not any(set(board[a].groups.split()) & set(board[b].groups.split()) for a, b in differ)


def test_uneven_opponents_do_not_change_the_order():
    """By its win rate, c would be first: it mostly meets d."""
    games = {("a", "b"): (60, 40), ("b", "c"): (12, 8), ("c", "d"): (180, 20)}
    rows = [(*pair, won) for pair, (wins, losses) in games.items() for won in [1] * wins + [0] * losses]

    board = bradley_terry(*zip(*rows, strict=True), side=False)

    assert [one.system for one in board.standings] == list("abcd")


def test_a_graph_in_two_parts_has_no_common_ranking():
    board = bradley_terry(list("abcd") * 3, list("badc") * 3, [1, 1, 1, 0] * 2 + [0, 1, 0, 0])

    assert not any(is_defined(one.score.value) or is_defined(one.rank.value) for one in board.standings)
    assert [sorted(one.system for one in part.standings) for part in board.apart] == [["a", "b"], ["c", "d"]]
    assert board.warnings and board.pairs is None


def test_plackett_luce_is_choixs(rng):
    shown = np.argsort(rng.random((200, 5)), axis=1)[:, :3]
    orders = np.take_along_axis(shown, np.argsort(-TRUE[shown] - rng.gumbel(size=shown.shape), axis=1), axis=1)

    board = plackett_luce(np.take(NAMES, orders).tolist())

    assert scores(board) == centred(choix.ilsr_rankings(5, orders.tolist(), tol=1e-10))


def test_tied_ranks_are_efrons_as_in_a_stratified_cox_model(rng):
    """Nothing ties for the last place here, where Efron would count one choice more."""
    felt = -TRUE - rng.gumbel(size=(150, 5))
    ranks = np.where(felt == felt.max(axis=1, keepdims=True), 99, 50 + np.round(felt))
    cox = PHReg(ranks.ravel(), np.tile(np.eye(5)[:, 1:], (150, 1)), strata=np.repeat(range(150), 5), ties="efron")

    board = plackett_luce([dict(zip(NAMES, row, strict=True)) for row in ranks])

    assert scores(board) == centred([0, *cox.fit().params])


def test_a_ranking_of_two_is_a_vote(votes):
    rankings = [{row.first: 1 - row.won, row.second: row.won} for row in votes.itertuples()]

    board = bradley_terry(votes["first"], votes["second"], votes["won"], side=False)

    assert scores(plackett_luce(rankings)) == pytest.approx(scores(board))


def test_best_worst_counts_and_identical_halves_are_wholly_reliable():
    sets, best, worst = [list("abc"), list("bcd")] * 2, list("ab") * 2, list("cd") * 2

    board = best_worst_scores(sets, best, worst)

    assert [board[name].score.value for name in "abcd"] == [1, 0.5, -0.5, -1]
    assert split_half_reliability(sets, best, worst).pearson == pytest.approx(1)


def test_adjusted_means_are_least_squares_and_decide_the_ranks(rng):
    """The best system meets the hard prompts."""
    rows = pd.DataFrame({"system": rng.integers(5, size=900), "rater": rng.integers(12, size=900)})
    rows["prompt"] = np.where(rows["system"] == 0, rng.integers(10, size=900), rng.integers(30, size=900))
    rows["rating"] = TRUE[rows["system"]] + rows["prompt"] / 10 + rows["rater"] / 12 + rng.normal(0, 0.3, 900)
    theirs = smf.ols("rating ~ C(system) + C(prompt) + C(rater)", rows).fit().params.filter(like="system")

    board = mean_leaderboard(np.take(NAMES, rows["system"]), rows["rating"], raters=rows.rater, prompts=rows.prompt)

    assert scores(board) == pytest.approx(list(rows.groupby("system")["rating"].mean()))
    assert np.array(scores(board, "adjusted")) - board["a"].adjusted.value == pytest.approx([0, *theirs], abs=1e-5)
    assert board["a"].score.value < board["b"].score.value and board["a"].rank.value == 1


def test_a_balanced_design_needs_no_adjustment_and_lower_can_be_better(rng):
    raters, prompts, systems = np.indices((4, 6, 5)).reshape(3, -1)
    given = TRUE[systems] + rng.normal(0, 0.1, len(systems))

    board = mean_leaderboard(np.take(NAMES, systems), given, raters=raters, prompts=prompts, lower_is_better=True)

    assert [(one.system, one.adjusted) for one in board.standings] == [(name, None) for name in NAMES[::-1]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bradley_terry("ab", "ba", [1]), "outcomes has 1"),
        (lambda: bradley_terry("ab", "ba", [1, 2]), "0.5 for a tie"),
        (lambda: plackett_luce([["a", "a"]]), "each once"),
        (lambda: best_worst_scores([list("abc")], "d", "a"), "not in its own set"),
    ],
)
def test_unusable_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.slow
@pytest.mark.parametrize("design", [DESIGNS[0], DESIGNS[-1]], ids=lambda design: design.name)
def test_intervals_cover_with_crossed_raters_and_prompts(design):
    shares = measure(design, 120, seed=0)

    assert 0.92 <= shares.covered <= 0.98 and shares.rejected <= 0.1 and shares.ranks_hold >= 0.95


def test_entropy_and_distance_are_scipys():
    assert label_entropy("aaabbc") == pytest.approx(entropy([3, 2, 1], base=2))
    assert jensen_shannon("aaabbc", {"a": 0.2, "d": 0.8}) == pytest.approx(jensenshannon([3, 2, 1, 0], [1, 0, 0, 4]))


def labelled(given):
    rows = [
        {"participant": who, "position": item, "item": f"i{item}", "question": "label", "answer": label}
        | ({"kind": "model", "model": "judge"} if who.startswith("sample") else {"kind": "human", "model": ""})
        for who, labels in given.items()
        for item, label in enumerate(labels)
    ]
    return Report(dataset(rows, {"name": "label", "kind": "choice", "options": list("ab")})).as_json()


def test_a_models_samples_are_compared_with_peoples_distribution():
    results = labelled({"p": "aaa", "q": "aab", "r": "abb", "s": "abb", "sample1": "aaa", "sample2": "aba"})

    found = str(table(results, "label-distributions"))

    assert f"{np.mean([entropy(counts, base=2) for counts in ([4], [2, 2], [1, 3])]):.4f}"[:-1] in found
    assert f"{jensenshannon([1, 3], [2, 0]) / 3:.4f}"[:-1] in found


def test_intervals_of_entropy_and_distance_stay_within_what_is_possible():
    people, model = table(labelled({"p": "aa", "q": "ab", "sample1": "bb"}), "label-distributions")

    assert (people["entropy"]["high"], model["js_distance"]["high"]) == pytest.approx((1, np.sqrt(np.log(2))))


def test_the_careless_rater_is_listed_first():
    careful = dict.fromkeys("pqrs", "ab" * 10)

    rows = table(labelled(careful | {"careless": "aabb" * 5}), "rater-agreement", "participant", "agreement")

    assert rows[0] == ("careless", pytest.approx(0)) and all(value > 0.7 for _, value in rows[1:])

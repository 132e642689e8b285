"""The section of leaderboards: which system is best on each question, and how sure that is."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.stats import kendalltau, rankdata

from analysis.data.dataset import PEOPLE, Dataset
from analysis.data.factors import factor, is_known
from analysis.measures.leaderboards import BestWorst, Contest, Means, Picks, Rankings, leaderboards
from analysis.sections.leaderboards.figures import figures
from analysis.sections.leaderboards.tables import (
    MOST_PAIRED,
    QUESTION,
    SERIES,
    pair_rows,
    standing_rows,
    standings_table,
)
from analysis.sections.parts import RESAMPLED, Column, Figure, Finding, N, Part, Row, Section, Table, Text, figure_in
from analysis.sections.parts.sentences import among, stated
from analysis.sections.parts.style import better
from analysis.sections.parts.tables import VERDICT
from analysis.stats.best_worst import SPLITS
from analysis.stats.estimates import PARTICIPANTS, NotDefined, is_defined
from analysis.stats.leaderboards import LENGTH
from analysis.stats.standings import Leaderboard
from studytext.matching import fold
from studytext.wording import counted, listed, quoted

Boards = Mapping[Contest, Mapping[str, Leaderboard]]
MOST_DRAWN = 4  # Questions.
MOST_LEVELS, MOST_ROWS = 30, 5_000  # Of a table by another column.
FEW_RATERS = 6
LONG = 25
PAIRS = [
    QUESTION,
    SERIES,
    Column("first", "Ranked higher"),
    Column("second", "Ranked lower"),
    Column("difference", "Difference", "number"),
    *VERDICT,
]
PAIRS_NOTE = (
    "A difference is the first system’s score less the second’s, or that of their adjusted means. Its 95% interval is "
    "not corrected for the number of pairs. Holm’s correction is over the pairs of one question and one judge. n adds "
    "the two systems’ counts, so an answer about both is in it twice."
)
TERMS = [QUESTION, SERIES, Column("term", "Advantage of"), Column("log_odds", "Log odds", "number", 3), N, RESAMPLED]
TERMS_NOTE = (
    "A side’s advantage is over the last side, and no score includes it. That of length is for a text that has all "
    "the characters: between two texts, multiply it by the difference of their lengths over their sum. "
    "Intervals are 95%."
)
HALVES = [
    QUESTION,
    SERIES,
    Column("pearson", "Pearson’s r", "number", 3),
    Column("spearman", "Spearman’s ρ", "number", 3),
]
HALVES_NOTE = f"The mean correlation of two halves’ scores, over {SPLITS} random splits of each set’s answers."
WITH_PEOPLE = [
    *(QUESTION, Column("series", "Model"), Column("n", "Systems", "count")),
    *(Column("spearman", "Spearman’s ρ", "number", 3), Column("kendall", "Kendall’s τ", "number", 3)),
]
METHODS = {
    Picks: "Systems were scored on picks by a Bradley–Terry model with a term for the side. A tie is half a win.",
    Rankings: "Systems were scored on rankings by a Plackett–Luce model, with Efron’s method for ties.",
    BestWorst: "A best–worst score is the share of choices as the best, less the share as the worst.",
    Means: "Systems were ranked by their means.",
}
SCORES = {"Mean": "mean", "Mean summed weights": "mean of summed weights", "TER, %": "TER in percent"}  # In a sentence.
TESTS = "We tested all pairs of systems with Holm’s correction, and took the limits of each rank from those tests."


def build(data: Dataset) -> Section | None:
    if not (found := leaderboards(data)):
        return None
    parts: list[Part] = []
    findings: list[Finding] = []
    rows = {contest: list(standing_rows(contest, boards)) for contest, boards in found.items()}
    for place, (contest, boards) in enumerate(found.items()):
        suffix = f"-{contest.name}" * (len(found) > 1)
        drawn = list(figures(contest, boards, suffix)) if place < MOST_DRAWN else []
        parts += [*_texts(data, contest, boards), *drawn]
        findings += _findings(contest, boards, figure_in(drawn))
        title = f"Leaderboard for {quoted(contest.name)}"
        parts.append(standings_table(f"leaderboard{suffix}", title, rows[contest], folded=len(rows[contest]) > LONG))
    if len(found) > MOST_DRAWN:
        parts.append(
            Text(f"Only the first {MOST_DRAWN} questions have figures. To choose them, name them in leaderboard.")
        )
    if len(found) > 1:
        parts.append(
            standings_table("leaderboard", "All leaderboards", [r for own in rows.values() for r in own], folded=True)
        )
    parts += [table for table in _tables(found) if table.rows]
    parts += [table for name in dict.fromkeys([*data.plan.by, *data.plan.split]) if (table := _by(data, found, name))]
    return Section("Leaderboards", parts, methods=_methods(found), is_clustered=True, findings=findings)


def _findings(contest: Contest, boards: Mapping[str, Leaderboard], figure: Figure | None) -> Iterator[Finding]:
    """Describe people's leaderboard, or without one the first model's."""
    for who, board in list(boards.items())[:1]:
        if len(ranked := [one for one in board.standings if is_defined(one.rank.value)]) > 1:
            first, *rest = _in_brief(board)
            best, worst = (stated(one.adjusted or one.score) for one in (ranked[0], ranked[-1]))
            measure = "adjusted " * bool(board.adjusted_for) + SCORES.get(
                contest.measure, contest.measure.replace("Best", "best")
            )
            whose = "Their" if ranked[1].rank.value == ranked[0].rank.value else "Its"
            last = "the last" + " with a score" * (ranked[-1] is not board.standings[-1])
            scores = f"{whose} {measure}{better(board.lower_is_better)} is {best}, against {worst} for {last}, "
            scores += f"{quoted(ranked[-1].system)}."
            said = " ".join([f"On {quoted(contest.name)}{among(who)}, {first}", scores, *rest])
            yield Finding(said, figure, contest.question.name)


def _texts(data: Dataset, contest: Contest, boards: Mapping[str, Leaderboard]) -> Iterator[Text]:
    for who, board in boards.items():
        whose = f"On {quoted(contest.name)} ({who})"
        yield from (Text(f"{whose}: {warning}", warning=True) for warning in board.warnings)
        if said := [*_in_brief(board), *_caveats(board), *board.notes, *_if_raters_are_few(data, board)]:
            yield Text(f"{whose}: {' '.join(said)}")


def _in_brief(board: Leaderboard) -> Iterator[str]:
    """Name the leaders. Systems that never lost to the rest stand above them, with no score."""
    if ranked := [one for one in board.standings if is_defined(one.rank.value)]:
        first = [one for one in ranked if one.rank.value == ranked[0].rank.value]
        lead = f"{listed(quoted(one.system) for one in first[:5])} {'ranks' if len(first) == 1 else 'rank'} first of"
        if above := board.standings[: board.standings.index(first[0])]:
            unbeaten = f"{listed(quoted(one.system) for one in above)}, which never lost to them"
            yield f"{lead} the {counted(len(ranked), 'system')} with a score, behind {unbeaten}."
        else:
            yield f"{lead} {counted(len(board.standings), 'system')}."
        if (rivals := sum(one.rank.low == 1 for one in board.standings if one not in first)) and is_defined(
            first[0].rank.low
        ):
            others = "another" if rivals == 1 else f"any of {rivals:,} others"
            yield f"The data leave open that {others} is the best."
    if board.pairs:
        count = len(board.pairs.systems)
        pairs = counted(count * (count - 1) // 2, "pair")
        differing = int(board.pairs.differ.sum() // 2)
        if count == 2:
            yield "The difference is significant." if differing else "No difference was shown."
        else:
            yield f"Tests show a difference in {differing:,} of {pairs}."


def _caveats(board: Leaderboard) -> Iterator[str]:
    if board.pairs and len(board.pairs.systems) > MOST_PAIRED:
        yield f"With over {MOST_PAIRED} systems, the pairs are not listed."
    if board.adjusted_for:
        met = listed(board.adjusted_for, "or")
        yield f"The systems met different {met}, so ranks and tests follow the adjusted means."


def _if_raters_are_few(data: Dataset, board: Leaderboard) -> Iterator[str]:
    if (
        board.pairs
        and (raters := board.pairs.clusters.get(PARTICIPANTS, FEW_RATERS)) < FEW_RATERS
        and data.plan.resample == "both"
    ):
        yield f'{raters} raters say little about others. For a result about these raters alone, set resample = "items".'


def _tables(found: Boards) -> Iterator[Table]:
    each = [
        (contest, who, board, {"question": contest.name, "series": who})
        for contest in found
        for who, board in found[contest].items()
    ]
    apart = [
        row | {"part": part}
        for contest, who, board, _ in each
        for part, own in enumerate(board.apart, 1)
        for row in standing_rows(contest, {who: own})
    ]
    if apart:
        title = "Systems that can be compared only within their part"
        yield standings_table("leaderboard-parts", title, apart, Column("part", "Part", "count"))
    terms = [
        whose | {"term": term, "log_odds": estimate, "n": estimate.n, "resampled": estimate.resampled}
        for *_, board, whose in each
        for term, estimate in board.terms.items()
    ]
    yield Table("leaderboard-terms", "What else swayed a pick", TERMS, terms, TERMS_NOTE)
    halves = [
        whose | vars(contest.reliability((rows := contest.rows())[rows["series"] == who]))
        for contest, who, _, whose in each
        if isinstance(contest, BestWorst)
    ]
    yield Table("split-half", "Split-half reliability", HALVES, halves, HALVES_NOTE)
    models = [
        whose | _alike(found[c][PEOPLE], board) for c, who, board, whose in each if who != PEOPLE and PEOPLE in found[c]
    ]
    yield Table("leaderboard-agreement", "Each model’s order of the systems against people’s", WITH_PEOPLE, models)
    pairs = [whose | row for *_, board, whose in each for row in pair_rows(board)]
    yield Table("leaderboard-pairs", "Each pair of systems", PAIRS, pairs, PAIRS_NOTE, folded=len(pairs) > 10)


def _alike(people: Leaderboard, model: Leaderboard) -> Row:
    ranks = {one.system: one.rank.value for one in model.standings}
    both = np.array([(one.rank.value, ranks.get(one.system, np.nan)) for one in people.standings], float)
    both = both[~np.isnan(both).any(axis=1)]
    if len(both) < 3 or not np.ptp(both, axis=0).all():
        return {"n": len(both)} | dict.fromkeys(
            ["spearman", "kendall"], NotDefined("it needs three systems that differ")
        )
    return {"n": len(both), "spearman": np.corrcoef(rankdata(both, axis=0).T)[0, 1], "kendall": kendalltau(*both.T)[0]}


def _by(data: Dataset, found: Boards, name: str) -> Table | None:
    """Rank the systems again within each value of a column, unless that is theirs or has too many values."""
    rows: list[Row] = []
    for contest in (
        contest for contest in found if is_known(data, name) and fold(name) not in (fold(contest.of), "model", "system")
    ):
        answers, systems = contest.rows(), max(len(board.standings) for board in found[contest].values())
        values = factor(data, answers, name)
        if contest.name != name and 1 < values.nunique() <= min(MOST_LEVELS, MOST_ROWS // systems):
            for level, part in answers.groupby(values):
                rows += [row | {"level": level} for row in standing_rows(contest, contest.boards(part))]
    title = f"Leaderboards by {name}"
    return (
        standings_table(f"leaderboard-by-{name}", title, rows, Column("level", name), folded=len(rows) > 12)
        if rows
        else None
    )


def _methods(found: Boards) -> str:
    boards = [board for own in found.values() for board in own.values()]
    sentences = list(dict.fromkeys(METHODS[type(contest)] for contest in found))
    if any(LENGTH in board.terms for board in boards):
        sentences.append("We fitted the picks again with a term for each text’s share of the characters shown.")
    if names := listed(dict.fromkeys(name for board in boards for name in board.adjusted_for)):
        sentences.append(
            f"Where systems met different {names}, we ranked them by means adjusted for those by least squares."
        )
    if tested := [board.pairs for board in boards if board.pairs]:
        borrowed = " With few raters, their disagreement about a pair was estimated partly from the other pairs."
        sentences.append(TESTS + borrowed * any(pairs.tests.is_borrowed for pairs in tested))
    return " ".join(sentences)

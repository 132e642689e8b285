"""The rows and columns of leaderboards, for their own section and for those that repeat them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.measures.comparisons import conclusion
from analysis.measures.leaderboards import Contest, Picks
from analysis.sections.parts import RESAMPLED, Column, N, Row, Table
from analysis.stats.estimates import Estimate, is_defined
from analysis.stats.standings import Leaderboard

ELO_MEAN, ELO_POINTS = 1_000, 400 / math.log(10)
MOST_PAIRED = 120  # Systems, for a table of all their pairs.
QUESTION, SERIES = Column("question", "Question"), Column("series", "Judge")
OPTIONAL = [
    Column("adjusted", "Adjusted", "number"),
    Column("elo", "Elo", "number", 0),
    Column("length_controlled", "Length held equal", "number"),
]
NOTE = (
    "The best is first. n counts the answers that a system is in. Each score has a 95% interval. "
    "The limits of all ranks "
    "hold together with 95% confidence. Systems that share a letter were not shown to differ."
)


def on_elo_scale(score: float) -> float:
    return ELO_MEAN + ELO_POINTS * score if is_defined(score) else score


def standing_rows(contest: Contest, boards: Mapping[str, Leaderboard]) -> Iterator[Row]:
    for series, board in boards.items():
        about = {"question": contest.name, "series": series, "measure": contest.measure}
        for one in board.standings:
            row = about | vars(one) | {"n": one.score.n, "lower_is_better": board.lower_is_better}
            limits = map(on_elo_scale, (one.score.value, one.score.low, one.score.high))
            elo = Estimate(*limits, one.score.n, one.score.clusters) if isinstance(contest, Picks) else None  # type: ignore[call-arg,arg-type]
            yield row | {"elo": elo, "resampled": one.score.resampled}


def standings_table(key: str, title: str, rows: Sequence[Row], *leading: Column, folded: bool = False) -> Table:
    """A column that is the same on every row is only in the CSV file and in results.json."""

    def if_it_varies(column: Column) -> Column:
        return replace(column, is_shown=len({row[column.key] for row in rows}) > 1)

    measures, is_lower = {row["measure"] for row in rows}, all(row["lower_is_better"] for row in rows)
    columns = [
        *(if_it_varies(QUESTION), *leading, if_it_varies(SERIES), Column("rank", "Rank", "count")),
        *(Column("system", "System"), Column("score", min(measures) if len(measures) == 1 else "Score", "number")),
        *(column for column in OPTIONAL if any(row[column.key] for row in rows)),
        *(Column("groups", "Groups"), N),
        *map(if_it_varies, [Column("measure", "Measure"), Column("lower_is_better", "Lower is better"), RESAMPLED]),
    ]
    resampled = {row["resampled"] for row in rows}
    note = "Lower is better. " * is_lower + NOTE
    note += " Ranks and groups follow the adjusted mean, where there is one." * any(row["adjusted"] for row in rows)
    note += f" Intervals resample {min(resampled)}." if len(resampled) == 1 and min(resampled) else ""
    return Table(key, title, columns, rows, note, folded)


def pair_rows(board: Leaderboard) -> Iterator[Row]:
    for pair in board.pairs if board.pairs and len(board.pairs.systems) <= MOST_PAIRED else ():
        higher = pair.first if pair.difference.value > 0 else pair.second
        found = {"n": pair.difference.n, "conclusion": conclusion(pair.p_holm, higher)}
        yield vars(pair) | found | {"resampled": pair.difference.resampled}

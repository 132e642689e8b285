"""A leaderboard's two figures: the sorted scores, and the matrix of pairs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from scipy.special import expit

from analysis.measures.leaderboards import BestWorst, Contest, Means, Picks
from analysis.sections.leaderboards.tables import ELO_MEAN, ELO_POINTS
from analysis.sections.parts import Canvas, Figure, style
from analysis.sections.parts.cells import number
from analysis.stats.estimates import Estimate, is_defined
from analysis.stats.standings import Leaderboard, Pairs, Standing
from studytext.wording import quoted

MOST_NAMED, MOST_SERIES, MOST_IN_MATRIX, MOST_NUMBERED = 80, 4, 100, 12
MOST_POINTS = 2_000
SHADES = LinearSegmentedColormap.from_list("", [style.colour(5), "white", style.colour(0)])


def figures(contest: Contest, boards: Mapping[str, Leaderboard], suffix: str) -> Iterator[Figure]:
    """Draw the first series that has scores, with the next few beside it. `suffix` ends each figure's key."""
    scored = {who: one for who, one in boards.items() if any(is_defined(s.score.value) for s in one.standings)}
    if not scored:
        return
    who, first = next(iter(scored.items()))
    yield _scores_figure(contest, dict(list(scored.items())[:MOST_SERIES]), suffix)
    if first.pairs and 2 < len(first.pairs.systems) <= MOST_IN_MATRIX:
        yield _matrix_figure(contest, who, first, first.pairs, suffix)


def _scores_figure(contest: Contest, boards: Mapping[str, Leaderboard], suffix: str) -> Figure:
    (who, first), key, title = (
        next(iter(boards.items())),
        f"leaderboard{suffix}",
        f"Leaderboard for {quoted(contest.name)}",
    )
    count, axis = len(first.standings), _axis_title(contest, first)
    caption = "Each system’s score, with a 95% interval." + " Lower is better." * first.lower_is_better
    if count > MOST_NAMED:
        caption += f" The table names the {count:,} systems." + f" The figure is for {who}." * (len(boards) > 1)
        return Figure(key, title, caption, partial(_draw_many, first, axis), 2.8)
    caption += " The best is at the top. Beside each is its rank, with limits that hold for all ranks together."
    caption += " A bar at the right joins systems that were not shown to differ." * bool(first.pairs)
    caption += f" The order, ranks and bars are those of {who}." * (len(boards) > 1)
    each = min(0.26, max(0.125, 4 / count)) * (1 + 0.35 * (len(boards) - 1))
    height = min(9.0, 0.95 + 0.3 * isinstance(contest, Picks) + each * count)
    return Figure(key, title, caption, partial(_draw_scores, contest, boards, axis), height)


def _axis_title(contest: Contest, board: Leaderboard) -> str:
    unit = "" if isinstance(contest, Means | BestWorst) else " (log odds)"
    return contest.measure + unit + ", adjusted" * bool(board.adjusted_for) + style.better(board.lower_is_better)


def _main(standing: Standing) -> Estimate:
    return standing.adjusted or standing.score


def _draw_scores(contest: Contest, boards: Mapping[str, Leaderboard], axis: str, canvas: Canvas) -> None:
    first = next(iter(boards.values()))
    names, groups = [one.system for one in first.standings], first.pairs.groups() if first.pairs else []
    axes, margin = canvas.subplots(1, 2, width_ratios=[4.4, 0.72 + 0.045 * min(len(groups), 20)])
    size, keys = 7.5 if len(names) <= 30 else 6, {}
    for index, (who, board) in enumerate(boards.items()):
        rows = np.arange(len(names)) + (index - (len(boards) - 1) / 2) * 0.7 / len(boards)
        known = {one.system: one for one in board.standings}
        keys[who] = _draw_series(axes, rows, [known.get(name) for name in names], index, size / 2)
    if len(boards) == 1:
        keys = _draw_second_scores(axes, first, keys.popitem()[1], size / 2)
    if len(keys) > 1:
        style.legend(canvas, list(keys.values()), list(keys))
    for row in (row for row, one in enumerate(first.standings) if not is_defined(one.score.value)):
        look: Any = {"transform": axes.get_yaxis_transform(), "va": "center", "size": size - 0.5, "color": style.MUTED}
        axes.text(0.01, row, f"No score: {style.label(first.standings[row].score.reason, 70)}", **look)
    axes.set_yticks(range(len(names)), [style.label(name, 32) for name in names], size=size)
    axes.tick_params("y", length=0)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=axis)
    axes.grid(True)
    if isinstance(contest, Picks):
        scale = (lambda score: ELO_MEAN + ELO_POINTS * score, lambda elo: (elo - ELO_MEAN) / ELO_POINTS)
        axes.secondary_xaxis("top", functions=scale).set_xlabel("Elo")
    _draw_margin(margin, first, groups, size - 0.5)


def _draw_series(axes: Axes, rows: Any, standings: Sequence[Standing | None], index: int, size: float) -> Line2D:
    found = [(_main(one).value, _main(one).low, _main(one).high) if one else (np.nan,) * 3 for one in standings]
    (value, low, high), colour = np.array(found, float).T, style.colour(index)
    axes.hlines(rows, low, high, color=colour, linewidth=1)
    return axes.plot(value, rows, style.marker(index), color=colour, markersize=size)[0]


def _draw_second_scores(axes: Axes, board: Leaderboard, main: Line2D, size: float) -> dict[str, Line2D]:
    """Add the plain means beside the adjusted, or the scores with length held equal. Returns the legend."""
    others = [one.score if one.adjusted else one.length_controlled for one in board.standings]
    if not any(others):
        return {}
    values = [other.value if other else np.nan for other in others]
    (marks,) = axes.plot(
        values, range(len(values)), "D", mfc="white", mec=style.INK, mew=0.6, markersize=0.8 * size, zorder=1.9
    )
    names = ("Adjusted mean", "Plain mean") if board.adjusted_for else ("Score", "With length held equal")
    return dict(zip(names, (main, marks), strict=True))


def _draw_margin(axes: Axes, board: Leaderboard, groups: Sequence[range], size: float) -> None:
    """Write the ranks, and draw a bar for each group."""
    rows = [row for row, one in enumerate(board.standings) if is_defined(one.rank.value)]
    for row, rank in ((row, board.standings[row].rank) for row in rows):
        limits = f" [{rank.low}, {rank.high}]" if is_defined(rank.low) else ""
        axes.text(0, row, f"{rank.value}{limits}", va="center", size=size)
    start, step = 0.66, 0.045 * min(1, 20 / max(1, len(groups)))
    tops, ends = ([rows[group[end]] + reach for group in groups] for end, reach in ((0, -0.3), (-1, 0.3)))
    axes.vlines(start + step * np.arange(len(groups)), tops, ends, color=style.MUTED, linewidth=1.1 * step / 0.045)
    axes.text(0, -0.8, "Rank", va="bottom", size=size, color=style.MUTED)
    axes.set(xlim=(0, start + step * (len(groups) + 0.5)), ylim=(len(board.standings) - 0.4, -0.6))
    axes.set_axis_off()


def _draw_many(board: Leaderboard, axis: str, canvas: Canvas) -> None:
    axes, step = canvas.subplots(), -(-len(board.standings) // MOST_POINTS)
    value, low, high = np.array(
        [(one.value, one.low, one.high) for one in map(_main, board.standings[::step])], float
    ).T
    places = 1 + step * np.arange(len(value))
    axes.vlines(places, low, high, color=style.tint(style.colour(0), 0.3), linewidth=min(1.5, 500 / len(value)))
    axes.plot(places, value, color=style.colour(0))
    axes.set(xlabel="Systems, from the best", ylabel=style.label(axis, 38, 2), xlim=(0, len(board.standings) + 1))
    axes.yaxis.grid(True)


def _matrix_figure(contest: Contest, who: str, board: Leaderboard, pairs: Pairs, suffix: str) -> Figure:
    count, is_chance = len(pairs.systems), not isinstance(contest, Means | BestWorst)
    caption = (
        "The fitted chance that the row’s system beats the column’s"
        if is_chance
        else "The row’s score less the column’s"
    )
    caption += f", for {who}. Blue favours the row. " + ("An asterisk" if count <= MOST_NUMBERED else "A dot")
    caption += " marks a pair that differs at the 5% level, after Holm’s correction."
    names = min(1.5, 0.2 + 0.055 * max(map(len, pairs.systems)))
    width = min(6.3, names + 0.8 + 0.42 * count)
    draw = partial(_draw_matrix, pairs, is_chance, board.lower_is_better)
    height = width - 0.6 - 0.25 * names * (count <= MOST_NUMBERED)
    return Figure(
        f"pairs{suffix}", f"Each pair of systems on {quoted(contest.name)}", caption, draw, height, max(3.1, width)
    )


def _draw_matrix(pairs: Pairs, is_chance: bool, lower_is_better: bool, canvas: Canvas) -> None:
    axes, count, gaps = canvas.subplots(), len(pairs.systems), pairs.scores[:, None] - pairs.scores
    cells = np.where(np.eye(count), np.nan, expit(gaps) if is_chance else gaps)
    span = Normalize(0, 1) if is_chance else Normalize(-(gaps.max() or 1), gaps.max() or 1)
    shades = (SHADES.reversed() if lower_is_better else SHADES).with_extremes(bad=style.FAINT)
    image = axes.imshow(cells, shades, span, interpolation="none")
    if count <= MOST_NUMBERED:
        for row, column in zip(*np.nonzero(~np.isnan(cells)), strict=True):
            cell, ink = cells[row, column], style.ink_on(to_hex(shades(span(cells[row, column]))))
            text = number(cell, "percent", 0) if is_chance else number(cell, digits=2 if gaps.max() < 10 else 1)
            axes.text(
                column, row, text + "*" * int(pairs.differ[row, column]), ha="center", va="center", size=6.5, color=ink
            )
    else:
        axes.plot(*np.nonzero(pairs.differ), "o", color=style.INK, markersize=min(2.5, 70 / count), mew=0)
    names, size = [style.label(name, 26) for name in pairs.systems], min(7.5, max(3.5, 270 / count))
    slant: Any = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if count <= MOST_NUMBERED else {"rotation": 90}
    )
    axes.set_xticks(range(count), names, size=size, **slant)
    axes.set_yticks(range(count), names, size=size)
    axes.tick_params(length=0, pad=2)
    axes.spines[:].set_visible(False)
    bar = canvas.colorbar(
        image, shrink=min(1, max(0.45, 4 / count)), aspect=18, format=PercentFormatter(1) if is_chance else None
    )
    bar.set_label("Row beats column" if is_chance else "Row less column")
    bar.outline.set_visible(False)

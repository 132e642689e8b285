"""Ratings: how they are spread over the scale, their means, and the unplanned differences between those."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.data.dataset import PEOPLE, Dataset
from analysis.data.factors import factor, natural
from analysis.data.plan import SYSTEM, Comparison
from analysis.data.traits import Question
from analysis.measures.comparisons import compare, conclusion
from analysis.measures.divisions import KEYS, Division, divisions
from analysis.measures.leaderboards import leaderboards
from analysis.measures.means import Measure, asks, is_lower_better, means_of_few, scale_of_values
from analysis.sections.leaderboards.tables import pair_rows
from analysis.sections.parts import (
    RESAMPLED,
    Column,
    Figure,
    Finding,
    N,
    Part,
    Row,
    Section,
    Table,
    Text,
    figure_in,
    style,
)
from analysis.sections.parts.cells import interval, number
from analysis.sections.parts.sentences import among, each_of, stated
from analysis.sections.parts.tables import VERDICT
from analysis.sections.rating_figures import ALL, MOST_DRAWN, Rated, figure, shared_figures
from analysis.stats.estimates import ALPHA, is_defined
from analysis.stats.sequential import corrected
from studytext.matching import fold
from studytext.wording import counted, listed, quoted

MOST_APART = 3  # Questions, for each to get a figure of its own.
CLUSTERED = ["participant", "item", "person", "series"]
NOTE = "n counts ratings, and each point of the scale has its count. Means have 95% intervals, and code the points as "
NOTE_WITHOUT_POINTS = "n counts ratings, and means have 95% intervals."
OFF_SCALE = " {} is off the scale, and is in neither n nor a mean."
MOST_TESTS = 500  # For one question.
DIFFERENCES = [Column("first", "Higher"), Column("second", "Lower"), Column("difference", "Difference", "number")]
OVERLAP = (
    "Two means can differ although their intervals overlap. Each interval includes how strict the raters are and how "
    "good the items are, and those cancel in a difference where both means share them. So go by the differences."
)
DIFFERENCES_NOTE = (
    "These tests were not planned. People only, and n counts ratings. Intervals are 95%, and are not corrected for "
    "the number of tests. Holm’s correction is over these rows."
)
FROM_LEADERBOARD = " Where the leaderboard has adjusted means, these are their differences."


def build(data: Dataset) -> Section | None:
    surveyed = data.surveyed[~data.surveyed["block"].isin(data.checks) & ~data.is_in_blocks(data.surveyed)]
    found: list[tuple[Rated, list[Part]]] = []
    for name, question in ((name, question) for name, question in data.questions.items() if question.is_rating):
        given = [rows for rows in (data.answers_to(name), surveyed[asks(surveyed, name)]) if len(rows)]
        if given:
            found.append(results_of(data, question, pd.concat(given), "ratings", f"Ratings of {quoted(name)}"))
    if len(found) > MOST_APART:
        parts = [*shared_figures([rated for rated, _ in found]), *(part for _, own in found for part in own[1:])]
    else:
        parts = [part for _, own in found for part in own]
    drawn = figure_in(parts) if len(found) > MOST_APART else None
    baselines = {change.before for change in data.plan.change.values()}
    told = ((rated, own) for rated, own in found if rated.question.name not in baselines)
    said = [one for rated, own in told for one in findings(rated, own, "mean rating", drawn or figure_in(own))]
    return Section("Ratings", parts, is_clustered=True, findings=said) if parts else None


def findings(rated: Rated, parts: list[Part], measure: str, figure: Figure | None) -> Iterator[Finding]:
    """Give people's means, or without any the first model's, and what the tests between them showed."""
    question, who = rated.question, next((row["series"] for row in rated.rows if row["whole"]), PEOPLE)
    rows = [row for row in rated.rows if row["series"] == who and is_defined(row["mean"].value)]
    if not (whole := {row["rated"]: row["mean"] for row in rows if row["whole"]}):
        return
    scale = " on a scale from {:g} to {:g}".format(*question.bounds) if question.bounds else ""
    text = f"The {measure} in {quoted(question.name)}{among(who)}{scale}{style.better(rated.lower_is_better)} was "
    text += f"{stated(whole[''])}." if "" in whole else f"{each_of(whole)}."
    if "" in whole and (each := each_of({row["level"]: row["mean"] for row in rows if not row["whole"]})):
        text += f" By {rated.by.name}, it was {each}."
    tests = (
        part.text.removesuffix(OVERLAP) for part in parts if isinstance(part, Text) and part.text.endswith(OVERLAP)
    )
    yield Finding(" ".join([text, *tests]).strip(), figure, question.name)


def results_of(
    data: Dataset, question: Question, rows: pd.DataFrame, kind: str, title: str
) -> tuple[Rated, list[Part]]:
    """A figure, a table and differences for the first column that divides the ratings, and a table for each other."""
    key, things = f"{kind}-{question.name}", _things_rated(question, rows)
    scale = dict(sorted(question.option_values.items(), key=lambda point: point[1]))
    unvalued = natural(rows["answer"][rows["value"].isna()].unique())
    off_scale = [option for option in dict.fromkeys([*question.options, *unvalued]) if option not in scale]

    def rated(by: Division, *more: Division) -> Rated:
        counted = [*scale, *off_scale]
        found = [row for thing in things for one in (by, *more) for row in _rows(data, question, *thing, one, counted)]
        return Rated(question, scale, off_scale, by, found, is_lower_better(data, question.name, rows["value"]))

    first, others = _breakdowns(data, question, rows)
    main = rated(first, Division()) if first.names else rated(first)
    parts = [figure(main, key, title), _table(main, key, title), *_differences(data, question, things, first)]
    return main, parts + [_table(rated(by), f"{key}-by-{by.name}", f"{title} by {by.name}") for by in others]


def _breakdowns(data: Dataset, question: Question, rows: pd.DataFrame) -> tuple[Division, list[Division]]:
    """The first column that divides these ratings into few enough groups to draw, and the plan's other columns."""
    orders = data.item_source.by if data.item_source else {}
    found = divisions(data, rows, [*orders, *[SYSTEM] * question.names_systems])
    planned = [_in_order(by, orders[by.name]) if by.name in orders else by for by in found]
    arms = [Division(("arm",), (factor(data, rows, "arm"),))] if len(data.arms) > 1 else []
    first = next((by for by in [*planned, *arms] if len(by.names) == 1 and 1 < by.size <= MOST_DRAWN), Division())
    return first, [by for by in planned if by is not first]


def _in_order(by: Division, order: Sequence[str]) -> Division:
    values = by.values[0].cat
    return Division(by.names, (values.reorder_categories(natural(values.categories, order)),))


def _rows(
    data: Dataset, question: Question, rated: str, given: pd.DataFrame, by: Division, options: list[str]
) -> Iterator[Row]:
    codes, scale = pd.Index(options).get_indexer(pd.Index(given["answer"])), scale_of_values(question, given)
    counts = {f"n_{option}": codes == code for code, option in enumerate(options)}
    scored = given[CLUSTERED].join(pd.DataFrame({"score": given["value"], **counts}, given.index))
    groups = by.groups(data, scored) if by.size <= MOST_DRAWN else ()
    few = {(*named.values(), who): means_of_few(own) for named, who, own in groups if who == PEOPLE}
    for row in by.results(data, scored, list(counts), scale):
        each = few.get((*(row[key] for key in KEYS if key in row), row["series"]), [])
        yield {"rated": rated, "level": ALL, "whole": not by.names, "each_person": each} | row


def _things_rated(question: Question, given: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Split the ratings by a grid's row, in the grid's order, and by compared text. With neither, the name is blank."""
    parts: Any = given.groupby("question") if given["question"].nunique() > 1 else [(given["question"].iloc[0], given)]
    things = [(str(stored)[len(question.name) + 1 :], rows) for stored, rows in parts]
    return sorted(things, key=lambda thing: [*question.grid, row := thing[0].partition(".")[0]].index(row))


def _table(rated: Rated, key: str, title: str) -> Table:
    counts = [Column(f"n_{option}", option, "count") for option in [*rated.scale, *rated.off_scale]]
    columns = [*rated.naming, N, *counts, Column("mean", "Mean", "number"), RESAMPLED]
    points = listed(f"{value:g}" for value in rated.scale.values())
    note = f"{NOTE}{points}, from left to right." if points else NOTE_WITHOUT_POINTS
    note += "".join(OFF_SCALE.format(quoted(option)) for option in rated.off_scale)
    return Table(key, title, columns, rated.rows, note, folded=len(rated.rows) > 20)


def _differences(
    data: Dataset, question: Question, things: list[tuple[str, pd.DataFrame]], by: Division
) -> Iterator[Part]:
    """A table with a test for each pair of values of one column, the largest difference first."""
    if not by.names:
        return
    note = DIFFERENCES_NOTE
    if rows := list(_of_leaderboards(data, question, by)):
        note = note.replace("over these rows", "over each leaderboard’s pairs") + FROM_LEADERBOARD
    else:
        levels = {rated: _ranked(rows, by) for rated, rows in things}
        pairs = [(rated, *pair) for rated, parts in levels.items() for pair in combinations(parts, 2)]
        if len(pairs) > MOST_TESTS:
            many = f"{quoted(question.name)} has {len(pairs):,} pairs of means by {by.name}, too many to test them all."
            yield Text(f"{OVERLAP} {many} Declare those that matter under compare.")
            return
        rows = [{**_difference(data, question, levels[rated], by.name, a, b), "rated": rated} for rated, a, b in pairs]
        for row, p in zip(rows, corrected([row["p"] for row in rows]), strict=True):
            row |= {"p_holm": p, "conclusion": conclusion(p, row["first"])}
    if rows:
        order = [rated for rated, _ in things]
        rows.sort(key=lambda row: (order.index(row["rated"]), -round(row["difference"].value, 9)))
        columns = [*[Column("rated", "Rated")] * any(order), *DIFFERENCES, *VERDICT]
        title = f"Differences in {quoted(question.name)} by {by.name} (not planned)"
        yield Text(OVERLAP if data.progress.is_interim else f"{_in_brief(question.name, rows)} {OVERLAP}")
        yield Table(f"differences-{question.name}", title, columns, rows, note, folded=len(rows) > 12)


def _of_leaderboards(data: Dataset, question: Question, by: Division) -> Iterator[Row]:
    """Take the tests from people's leaderboard, if it is of this column, so that a pair has only one verdict."""
    for contest, boards in leaderboards(data).items():
        is_alike = fold(contest.of) == fold(by.name) and not question.asked_for
        if (
            contest.question is question
            and PEOPLE in boards
            and (is_alike or (question.names_systems and by.name == SYSTEM))
        ):
            for row in pair_rows(boards[PEOPLE]):
                if (gap := row["difference"]).value < 0:
                    row |= {"first": row["second"], "second": row["first"], "difference": gap.negated}
                yield row | {"rated": contest.name[len(question.name) + 1 :]}


def _in_brief(question: str, rows: list[Row]) -> str:
    shown = [row for row in rows if row["p_holm"] < ALPHA]
    text = f"Unplanned tests show {len(shown):,} of {counted(len(rows), 'difference')} in {quoted(question)}"
    if not shown:
        return f"{text}."
    row = max(shown, key=lambda row: row["difference"].value)
    size, where = f"{number(row['difference'].value)} {interval(row['difference'])}", f" ({row['rated']})"
    first, second = quoted(row["first"]), quoted(row["second"])
    return f"{text}. In the largest{where * bool(row['rated'])}, {first} is {size} above {second}."


def _ranked(rows: pd.DataFrame, by: Division) -> dict[str, pd.DataFrame]:
    """People's ratings for each value, the highest mean first."""
    rows = rows[rows["person"] & rows["value"].notna()]
    parts = rows.assign(score=rows["value"]).groupby(by.values[0][rows.index], observed=True)
    return {str(level): part for level, part in sorted(parts, key=lambda pair: -round(pair[1]["score"].mean(), 9))}


def _difference(data: Dataset, question: Question, levels: dict[str, pd.DataFrame], column: str, a: str, b: str) -> Row:
    rows = pd.concat([levels[a], levels[b]])
    measured = Measure("mean rating", rows, scale_of_values(question, rows), is_share=False)
    gap = compare(data, measured, Comparison.model_construct(column=column, between=(a, b)))  # Data is not validated.
    return {"first": a, "second": b, "difference": gap.estimate, "n": gap.n, "p": gap.p, "resampled": gap.resampled}

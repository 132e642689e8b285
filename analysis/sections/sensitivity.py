"""The main result under every combination of the exclusion rules, among everyone and in each subgroup."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from analysis.data.dataset import Dataset
from analysis.data.filters import members
from analysis.measures.breakdown import Breakdown, Summary
from analysis.measures.comparisons import run_plan
from analysis.measures.leaderboards import leaderboards
from analysis.sections.leaderboards.tables import standing_rows, standings_table
from analysis.sections.parts import Column, Figure, Part, Row, Section, Table, Text
from analysis.sections.parts.charts import Dots, describe
from analysis.sections.parts.tables import comparison_row, comparisons_table, result_cells, result_columns
from studytext.wording import listed, quoted

MOST_CROSSED = 5  # Rules. Each one more doubles the grid.
EVERYONE = "everyone"
FILTER = [Column("rules", "Exclusions"), Column("group", "Subgroup")]


@dataclass(frozen=True)
class Filter:
    rules: tuple[str, ...]
    group: str
    people: set[str]

    @property
    def name(self) -> str:
        return f"{self.group}\n{'excluding ' + listed(self.rules) if self.rules else 'no exclusions'}"


def build(data: Dataset) -> Section | None:
    grid = list(filters(data))
    if len(grid) < 2 or not ((of := Breakdown.main(data)) or leaderboards(data)):
        return None
    parts: list[Part] = [_key(data)]
    if of:
        results = [(one, of.result(of.rows[of.rows["participant"].isin(one.people)])) for one in grid]
        parts += [_figure(of, results), _table(of, results)]
    parts += _leaderboard(data, grid)
    if data.plan.compare:
        parts.append(_comparisons(data, grid))
    methods = f"We repeated the main result under {len(grid)} combinations of exclusion rules and subgroups."
    return Section("Sensitivity to exclusions", parts, methods=methods)


def filters(data: Dataset) -> Iterator[Filter]:
    """List each combination of exclusion rules and subgroup. The first is the main analysis."""
    people, dropped = data.completers, data.dropped
    groups = {name: members(rule, people, data.completed) for name, rule in data.plan.group.items()}
    sizes = range(len(dropped), -1, -1) if len(dropped) <= MOST_CROSSED else (len(dropped), len(dropped) - 1, 0)
    for rules in (rules for size in sizes for rules in combinations(dropped, size)):
        for group, within in [(EVERYONE, set(people["participant"])), *groups.items()]:
            yield Filter(rules, group, within.difference(*(dropped[name] for name in rules)))


def _key(data: Dataset) -> Text:
    rules = [f"{quoted(name)} leaves out people who {data.who_broke(name)}." for name in data.dropped]
    groups = [f"{quoted(name)} is the people who {rule.met()}." for name, rule in data.plan.group.items()]
    fewer = [f"With over {MOST_CROSSED} rules, they are lifted one at a time and then all at once."]
    start = "The first row is the main analysis."
    start += " A result that uses an earlier wave keeps that wave’s exclusions in every row." * bool(data.earlier)
    return Text(" ".join([start, *rules, *groups, *fewer * (len(data.dropped) > MOST_CROSSED)]))


def _figure(of: Breakdown, results: list[tuple[Filter, dict[str, Summary]]]) -> Figure:
    grid = {level: {one.name: result[level] for one, result in results} for level in results[0][1]}
    drawn = Dots(grid, of.measured, of.title, reference=results[0][0].name)
    caption = f"People only. The dashed line is the main analysis. {describe(of, drawn, bool(of.inner))}"
    return Figure("sensitivity", "The main result under each filter", caption, drawn, drawn.height)


def _table(of: Breakdown, results: list[tuple[Filter, dict[str, Summary]]]) -> Table:
    rows = [
        _filter_cells(one) | {"level": level} | result_cells(summary)
        for one, result in results
        for level, summary in result.items()
    ]
    columns = [*FILTER, Column("people", "People in all", "count"), *result_columns(of)]
    return Table("sensitivity", "The main result under each filter", columns, rows, of.note, folded=len(rows) > 12)


def _leaderboard(data: Dataset, grid: list[Filter]) -> Iterator[Table]:
    for contest in list(leaderboards(data))[:1]:
        each = ((one, contest.boards(contest.rows(one.people))) for one in grid)
        if rows := [_filter_cells(one) | row for one, boards in each for row in standing_rows(contest, boards)]:
            title = f"The leaderboard for {quoted(contest.name)} under each filter"
            yield standings_table("sensitivity-leaderboard", title, rows, *FILTER, folded=True)


def _comparisons(data: Dataset, grid: list[Filter]) -> Table:
    everyone, rows = data.in_blocks(data.responses), []
    models = ~everyone["person"] & ~everyone["excluded"]
    for one in grid:
        outcomes = run_plan(data, everyone[models | everyone["participant"].isin(one.people)])
        rows += [_filter_cells(one) | comparison_row(outcome) for outcome in outcomes]
    title, note = "The planned comparisons under each filter", " Holm’s correction is within each filter."
    return comparisons_table("sensitivity-comparisons", title, rows, note, *FILTER, folded=True)


def _filter_cells(one: Filter) -> Row:
    return {"rules": ", ".join(one.rules) or "none", "group": one.group, "people": len(one.people)}

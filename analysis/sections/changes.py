"""The changes that the plan declares, overall, by arm and by the plan's columns."""

from collections.abc import Iterator
from functools import partial

from analysis.data.dataset import PEOPLE, Dataset
from analysis.measures.changes import mean_change, paired_answers
from analysis.measures.divisions import Division, with_arms
from analysis.measures.means import Measure
from analysis.sections.parts import (
    RESAMPLED,
    Canvas,
    Column,
    Figure,
    Finding,
    Kind,
    N,
    Part,
    Row,
    Section,
    Table,
    style,
)
from analysis.sections.parts.cells import number
from analysis.sections.parts.charts import MOST_ROWS, draw_around_zero, draw_dots, name_rows
from analysis.sections.parts.sentences import among, each_of, stated
from analysis.sections.parts.tables import by_division
from analysis.stats.estimates import is_defined
from studytext.wording import listed, quoted

NOTE = (
    "A change is the later answer less the same person’s earlier one. n counts the pairs of answers, and both means "
    "are over those pairs alone. Intervals are 95%. To test whether two groups changed alike, declare a comparison."
)
CAPTION = "The means before and after, and the mean change. Lines are 95% intervals, and n counts pairs of answers."


def build(data: Dataset) -> Section | None:
    declared = {name: paired_answers(data, data.main, change) for name, change in data.plan.change.items()}
    if not (found := {name: paired for name, paired in declared.items() if len(paired.rows)}):
        return None
    results = {
        name: [(by, list(_rows(data, name, paired, by))) for by in [Division(), *with_arms(data, paired.rows)]]
        for name, paired in found.items()
    }
    figures = {name: _figure(data, name, found[name], own) for name, own in results.items()}
    parts: list[Part] = [*figures.values()]
    findings = [one for name in results for one in _findings(data, name, found[name], results[name], figures[name])]
    columns = _columns(all(paired.is_share for paired in found.values()))
    overall = [row for own in results.values() for row in own[0][1]]
    parts.append(Table("changes", "Changes", [*columns, RESAMPLED], overall, NOTE))
    parts += by_division(
        data, Table("changes", "Changes", columns, [], NOTE), (one for own in results.values() for one in own[1:])
    )
    named = listed(str(data.plan.change[name]) for name in found)
    methods = f"We measured each person’s change {named}, among those who gave both answers."
    return Section("Changes", parts, methods=methods, is_clustered=True, findings=findings)


def _findings(
    data: Dataset, name: str, paired: Measure, results: list[tuple[Division, list[Row]]], figure: Figure
) -> Iterator[Finding]:
    """With arms, the change of everyone together says little, so it is left to the table."""
    row, change, kind = results[0][1][0], data.plan.change[name], "points" if paired.is_share else "number"
    start = f"The change {change}{among(row['series'])}"
    for by, rows in (result for result in results[1:2] if len(data.arms) > 1):
        if each := each_of({one["level"]: one["difference"] for one in rows if one["series"] == row["series"]}, kind):
            yield Finding(f"{start}, by {by.name}, was {each}.", figure, change.after)
            return
    if is_defined(row["difference"].value):
        before, after = (number(row[key].value, paired.kind) for key in ("before", "after"))
        yield Finding(f"{start} was {stated(row['difference'], kind)}, from {before} to {after}.", figure, change.after)


def _rows(data: Dataset, name: str, paired: Measure, by: Division) -> Iterator[Row]:
    for named, who, rows in by.groups(data, paired.rows):
        found = mean_change(data, paired, rows)
        cells = {"before": found.b, "after": found.a, "difference": found.estimate, "n": found.n}
        yield named | {"change": name, "series": who, "resampled": found.resampled} | cells


def _columns(are_shares: bool) -> list[Column]:
    kind: Kind = "percent" if are_shares else "number"
    return [
        *(Column("change", "Name"), Column("series", "Who"), Column("before", "Before", kind)),
        Column("after", "After", kind),
        Column("difference", "Change" + ", points" * are_shares, "points" if are_shares else "number"),
        N,
    ]


def _figure(data: Dataset, name: str, paired: Measure, results: list[tuple[Division, list[Row]]]) -> Figure:
    """Draw everyone, and each value of the first column."""
    rows = [row for _, own in results[:2] for row in own][:MOST_ROWS]
    title = f"The change {quoted(name)}, {data.plan.change[name]}"
    return Figure(f"change-{name}", title, CAPTION, partial(_draw, rows, paired), 1.0 + 0.4 * len(rows))


def _draw(rows: list[Row], paired: Measure, canvas: Canvas) -> None:
    means, changes = canvas.subplots(1, 2)
    keys = [draw_dots(means, [row[key] for row in rows], index, 2) for index, key in enumerate(("before", "after"))]
    names = (row.get("level", "All") + f", {row['series']}" * (row["series"] != PEOPLE) for row in rows)
    name_rows(means, [style.label(name, 24, 2) for name in names])
    if paired.is_share:
        style.percent_axis(means, "x")
    means.xaxis.grid(True)
    means.set_xlabel("Share" if paired.is_share else "Mean")
    draw_around_zero(changes, [row["difference"] for row in rows], [""] * len(rows), 100 if paired.is_share else 1, 2)
    changes.set_xlabel("Change" + " (percentage points)" * paired.is_share)
    style.legend(canvas, keys, ["Before", "After"])

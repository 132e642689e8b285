"""The main result and the control scores again, for each answer to a question such as a screener."""

from collections.abc import Iterator

from analysis.data.dataset import Dataset
from analysis.data.factors import is_known
from analysis.measures.breakdown import Breakdown
from analysis.measures.divisions import MOST_LEVELS, Division
from analysis.sections.controls import control_scores
from analysis.sections.parts import Column, Figure, N, Part, Section, Table, Text
from analysis.sections.parts.charts import Dots, chart, describe
from analysis.sections.parts.tables import result_cells, result_columns
from studytext.wording import quoted


def build(data: Dataset) -> Section | None:
    if not data.plan.split or not (of := Breakdown.main(data)):
        return None
    parts = [part for name in data.plan.split if is_known(data, name) for part in _split(of, name)]
    return Section("Results for each answer", parts) if parts else None


def _split(of: Breakdown, name: str) -> Iterator[Part]:
    groups, each = dict(of.groups(of.people, name, empty=False)), f"for each answer to {quoted(name)}"
    title, note = f"The main result {each}", of.note
    if not groups:  # `unreported` says so.
        return
    if len(groups) > MOST_LEVELS:
        yield _without_intervals(of, name, title)
        return
    if len(groups) == 1:
        yield Text(f"Everyone in the analysis who answered {quoted(name)} gave the same answer.")
    grid = {answer: of.result(rows) for answer, rows in groups.items()}
    drawn = chart(grid, of.measured, of.title)
    yield Figure(f"split-by-{name}", title, describe(of, drawn, bool(of.inner)), drawn, drawn.height)
    rows = [{"answer": a, "level": level} | result_cells(s) for a, by in grid.items() for level, s in by.items()]
    yield Table(f"split-by-{name}", title, [Column("answer", name), *result_columns(of)], rows, note, len(rows) > 12)
    if of.inner and of.has_few(of.inner):
        grid = {a: {level: of.summary(part) for level, part in of.groups(by, of.inner)} for a, by in groups.items()}
        drawn, key = Dots(grid, of.measured, of.measured.name.capitalize(), of.kinds), f"split-by-{name}-and-{of.inner}"
        yield Figure(key, f"Each {of.inner} {each}", describe(of, drawn, False), drawn, drawn.height)
        rows = [{"answer": a, "level": level} | result_cells(s) for a, by in grid.items() for level, s in by.items()]
        columns = [Column("answer", name), Column("level", of.inner), *result_columns(of)[2:]]
        yield Table(key, f"Each {of.inner} {each}", columns, rows, note, folded=True)
    yield from control_scores(of.data, {answer: set(part["participant"]) for answer, part in groups.items()}, name)


def _without_intervals(of: Breakdown, name: str, title: str) -> Table:
    results = Division((name,), (of.factor(name),)).results(of.data, of.people)
    columns = [Column("answer", name), Column("mean", "Result", of.measured.kind), N]
    note = f"The measure is the {of.measured.name}, over all the answers that n counts."
    return Table(f"split-by-{name}", title, columns, [row | {"answer": row["level"]} for row in results], note, True)

"""How often people and each model were right: overall, by the plan's columns, and by cell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from analysis.data.dataset import NO_ANSWER, PEOPLE, Dataset
from analysis.data.factors import is_known, known
from analysis.data.loading import ExportError
from analysis.measures.breakdown import OVERALL, Breakdown, Summary
from analysis.measures.divisions import MOST_LEVELS
from analysis.measures.means import mean_of, scored_questions
from analysis.sections.parts import (
    RESAMPLED,
    RESAMPLED_FOR_POOLED,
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
)
from analysis.sections.parts.cells import number
from analysis.sections.parts.charts import Dots, Grid, chart, describe
from analysis.sections.parts.sentences import among, each_of, stated, subject
from analysis.stats.estimates import NotDefined, is_defined
from studytext.matching import fold
from studytext.wording import counted, listed, quoted

LONG, MOST_FOUND = 12, 3
COUNTS = [Column("right", "Right", "count"), N]
NOTE = "n counts answers."
INTERVALS = " Intervals are 95%."
NO_INTERVALS = f" With over {MOST_LEVELS} values, none gets an interval."
UNANSWERED = (
    " A model’s reply that was cut off, refused or unreadable is in n too, and is not right. A question that a person "
    "skipped, or a call that never came back, is not in n."
)


def build(data: Dataset) -> Section | None:
    questions = scored_questions(data)
    found = [_Accuracy(Breakdown(data, name), name if index else "") for index, name in enumerate(questions)]
    if not found:
        return None
    own = [list(accuracy.parts()) for accuracy in found]
    findings = [one for accuracy, parts in zip(found, own, strict=True) for one in accuracy.findings(figure_in(parts))]
    parts = [part for parts in own for part in parts]
    return Section("Accuracy", parts, methods=_methods(found[0].of), is_clustered=True, findings=findings)


def explore(data: Dataset, columns: Sequence[str]) -> Section | None:
    """Build the section of accuracy by columns that the plan did not declare."""
    if not columns:
        return None
    if unknown := [name for name in columns if not is_known(data, name)]:
        raise ExportError(f"There is no column {quoted(unknown[0])}. Choose from {listed(known(data), 'or')}.")
    if not (questions := scored_questions(data)):
        raise ExportError("No question of this study has a right answer, so there is no accuracy to break down.")
    accuracy = _Accuracy(Breakdown(data, questions[0]), "", "unplanned-")
    note = Text("These breakdowns were asked for with --by, and are not part of the analysis plan.")
    parts = [part for name in dict.fromkeys(columns) for part in accuracy.by(name)]
    return Section("Unplanned breakdowns", [note, *parts])


def _methods(of: Breakdown) -> str:
    text = "Accuracy is the share of answers that match the answer key."
    if of.kept["outcome"].isin(NO_ANSWER).any():
        text += " A model’s is over everything that it was asked, so a reply with no answer in it counts as not right."
    return text + f" For each {of.outer} we report the median of its per-{of.inner} accuracies." * bool(of.inner)


class _Accuracy:
    def __init__(self, of: Breakdown, question: str, prefix: str = "") -> None:
        """`question` is blank for the first, whose tables have the plain names."""
        self.of, self.key = of, f"{prefix}accuracy{f'-{question}' if question else ''}"
        self.title = f"Accuracy on {quoted(of.question)}" if question or of.data.plan.advice else "Accuracy"
        self.series = {name: of.kept[of.kept["series"] == name] for name in of.data.series}
        self.series = {name: rows for name, rows in self.series.items() if len(rows) or name == PEOPLE}
        traits = of.data.question(of.question)
        self.first_option = traits.options[0] if len(traits.options) == 2 and not traits.takes_many else ""
        compared = {fold(comparison.column) for comparison in of.data.plan.compare}
        # The first column, if the plan compares its values. A mean over such conditions describes none of them.
        self.conditions = of.outer if fold(of.outer) in compared else ""
        self.grids: dict[str, Grid] = {}

    def findings(self, figure: Figure | None) -> Iterator[Finding]:
        """Call it after `parts`."""
        of, on = self.of, f" on {quoted(self.of.question)}"
        chance = f" Guessing would give {number(of.measured.chance, 'percent', 0)}." if of.measured.chance else ""
        for who, overall in list(self.grids[""].items())[:MOST_FOUND]:
            mean, said = overall[OVERALL].mean if overall else None, []
            if mean and is_defined(mean.value) and not self.conditions:
                verb = "were" if who == PEOPLE else "was"
                said.append(
                    f"{subject(who)} {verb} right in {stated(mean, 'percent')} of {counted(mean.n, 'answer')}{on}."
                )
            levels = self.grids.get(of.outer, {}).get(who, {}) if of.outer else {}
            if len(levels) > 1 and (each := each_of({name: one.main for name, one in levels.items()}, "percent")):
                median = f" (the median over each {of.inner})" * bool(of.inner)
                said.append(f"By {of.outer}, accuracy{among(who)}{median} was {each}.")
            if said:
                yield Finding(" ".join(said) + chance * (who == PEOPLE), figure, of.question)

    def parts(self) -> Iterator[Part]:
        of = self.of
        for part in self.by(""):
            if not self.conditions:
                yield part
            elif isinstance(part, Table):
                yield replace(part, title=f"{self.title} with every {self.conditions} pooled", on_page=False)
        for name in of.by:
            yield from self.by(name)
        if len(of.by) > 1 and not of.inner:
            yield from self._crossed(*of.by[:2])
        if "cell" not in of.by and of.factor("cell")[of.rows["person"]].nunique() > 1:
            yield self._counted(["cell"], {PEOPLE: of.people})

    def by(self, name: str) -> Iterator[Part]:
        of, median = self.of, bool(self.of.inner) and name == self.of.outer
        if name and not of.has_few(name):
            yield self._counted([name], self.series, NO_INTERVALS)
            return
        groups = {who: dict(of.groups(rows, name, empty=who == PEOPLE)) for who, rows in self.series.items()}
        grid = {who: {level: of.summary(rows, median) for level, rows in by.items()} for who, by in groups.items()}
        if of.people.empty and len(grid) > 1:
            del grid[PEOPLE]
        self.grids[name] = grid
        if name or not (of.by and of.has_few(of.by[0])):
            yield self._figure(name, grid, median)
        levels = of.factor(name).cat.categories if name else [OVERALL]
        pairs = [(who, level) for level in levels for who in grid if level in grid[who]]
        rows = [{"level": level} | self._row(who, groups[who][level], grid[who][level]) for who, level in pairs]
        yield self._table(name, [Column("level", name)] * bool(name), rows)

    def _crossed(self, first: str, second: str) -> Iterator[Part]:
        of = self.of
        if len(of.factor(first).cat.categories) * len(of.factor(second).cat.categories) > MOST_LEVELS:
            yield self._counted([first, second], {PEOPLE: of.people}, NO_INTERVALS)
            return
        groups = {inner: dict(of.groups(rows, first)) for inner, rows in of.groups(of.people, second)}
        grid = {inner: {level: of.summary(rows) for level, rows in by.items()} for inner, by in groups.items()}
        rows = [
            {"level": level, "within": inner} | self._row(PEOPLE, groups[inner][level], grid[inner][level])
            for level in next(iter(grid.values()), {})
            for inner in grid
        ]
        if rows:
            yield self._figure(f"{first} and {second}", grid, False, ", among people")
            yield self._table(f"{first} and {second}", [Column("level", first), Column("within", second)], rows)

    def _figure(self, name: str, grid: Grid, median: bool, among: str = "") -> Figure:
        of = self.of
        drawn = chart(grid, of.measured, of.title if median else "Accuracy")
        if name and name == of.inner:
            drawn = Dots(grid, of.measured, "Accuracy", of.kinds)
        key, title = self._names(name)
        return Figure(key, title + among, describe(of, drawn, median), drawn, drawn.height)

    def _row(self, who: str, rows: pd.DataFrame, summary: Summary) -> Row:
        counts = rows["score"].notna()
        answered = rows[counts & (rows["outcome"] == "answered")]
        answers, scale = answered["answer"], self.of.measured.scale
        return {
            "series": who,
            "right": int(rows["score"].sum()),
            "n": int(counts.sum()),
            "participants": summary.participants if who == PEOPLE else None,
            "unanswered": len(rows) - len(answers),
            "accuracy": summary.mean,
            "answered": len(answers),
            "among_answered": summary.mean if len(answers) == counts.sum() else mean_of(self.of.data, answered, scale),
            "median": summary.median,
            "first_option": (answers == self.first_option).mean() if len(answers) else None,
            "resampled": summary.mean.resampled,
        }

    def _table(self, name: str, leading: list[Column], rows: list[Row]) -> Table:
        median, gaps = (any(row[key] for row in rows) for key in ("median", "unanswered"))
        columns = [
            *leading,
            Column("series", "Who"),
            *[Column("median", f"Median over {self.of.inner}", "percent")] * median,
            Column("accuracy", "Pooled accuracy" if median else "Accuracy", "percent"),
            *COUNTS,
            *[Column("unanswered", "No answer", "count")] * gaps,
            *[Column("among_answered", "Among answered", "percent")] * any(row["answered"] < row["n"] for row in rows),
            *[Column("first_option", f"Said {quoted(self.first_option)}", "percent")] * bool(self.first_option),
            Column("participants", "People", "count"),
            RESAMPLED_FOR_POOLED if median else RESAMPLED,
        ]
        note = NOTE + INTERVALS + UNANSWERED * gaps
        return Table(*self._names(name), columns, rows, note, folded=len(rows) > LONG and name != self.of.outer)

    def _counted(self, names: list[str], series: dict[str, pd.DataFrame], why: str = "") -> Table:
        """Tabulate accuracy without intervals. One column's values are listed even where people gave no answer."""
        rows, none, keys = [], NotDefined("there are no answers"), ["level", "within"][: len(names)]
        for who, theirs in series.items():
            levels = [self.of.factor(name)[theirs.index].rename(key) for key, name in zip(keys, names, strict=True)]
            totals = theirs["score"].groupby(levels, observed=who != PEOPLE or len(names) > 1).agg(["sum", "count"])
            rows += [
                dict(zip(keys, values, strict=True))
                | {"series": who, "right": int(right), "n": n, "accuracy": right / n if n else none}
                for *values, right, n in totals.reset_index().itertuples(index=False)
                if n or not str(values[0]).startswith("(")
            ]
        columns = [*map(Column, keys, names), Column("series", "Who"), Column("accuracy", "Accuracy", "percent")]
        note = NOTE + why + UNANSWERED * any(part["outcome"].isin(NO_ANSWER).any() for part in series.values())
        return Table(*self._names(" and ".join(names)), [*columns, *COUNTS], rows, note, folded=True)

    def _names(self, name: str) -> tuple[str, str]:
        return (f"{self.key}-by-{name}", f"{self.title} by {name}") if name else (self.key, f"{self.title} overall")

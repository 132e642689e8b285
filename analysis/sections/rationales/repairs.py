"""Whether feedback repaired the rationales: by format, and for people beside models."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.data.dataset import PEOPLE, Dataset
from analysis.sections.parts import (
    RESAMPLED,
    Canvas,
    Column,
    Figure,
    Finding,
    Part,
    Row,
    Section,
    Table,
    Text,
    style,
)
from analysis.sections.parts.charts import draw_dots, name_rows
from analysis.sections.parts.sentences import among, each_of, stated
from analysis.sections.parts.tables import P_VALUES
from analysis.sections.rationales import control, feedback, records, side_by_side
from analysis.sections.rationales.feedback import ALL, WHO, by_format
from analysis.sections.rationales.records import ATTEMPTS, USED
from analysis.stats.estimates import ALPHA, NotDefined, intervals_note, is_defined
from studytext.wording import counted

Measures = dict[str, str]
# Labels from different kinds of judge are never pooled.
EDITS = {
    "edit_made": "Edit accuracy",
    "edit_made_model": "Edit accuracy (model-labelled)",
    "edit_made_simulated": "Edit accuracy (simulated labels)",
}
NOTE = (
    "Edit accuracy is the share of critiques that a revision carried out, and final accuracy the share that led to a "
    "right answer, whether or not it did. A critique that found no error, or whose revision was cut off, refused or "
    "unreadable, counts as a failure. One whose call is queued or failed is missing, and is not in n. Time is for one "
    "rationale in which an error was found."
)
AMONG_NOTE = " “Among answered” is the paper’s final accuracy, over only those critiques that led to a new answer."
MARKS_NOTE = (
    " After a value, there is a mark for each other format, in the table’s order: * if the two differ at the 5% level "
    "after Holm’s correction, o if they were not shown to, and - if there was no test."
)
LEADING = [column.key for column in WHO]
PAIRED_NOTE = (
    "Each difference is A less B, on the examples that have both, and several critiques of one rationale are averaged "
    "first. Intervals are 95%, and tests two-sided. Holm’s correction is over "
)
REVISED = "The model revised each rationale from the feedback on it, and answered again from the revision alone."
SIMULATED = "Revisions, their answers and their labels were simulated too."
JUDGED = {
    "edit_made": "A person judged whether revisions carried out the feedback, on a page that hides the new answer.",
    "edit_made_model": "Edit accuracy that a model judged is reported apart, as model-labelled.",
}
MEASURED = (
    "Feedback that gave the answer away was left out of edit and final accuracy. Feedback that found no error, or that "
    "led to no new answer, counted as no repair. Formats were compared in pairs on the same examples, with Holm’s "
    "correction."
)


def build(data: Dataset) -> Section | None:
    everything = records.critiques(data)
    if not len(everything):
        return None
    rows = everything.assign(**{key: _over_all_attempts(everything, key) for key in EDITS})
    tried, used = rows[rows["status"].isin(ATTEMPTS)], everything[everything["status"] == USED]
    measures = {key: name for key, name in EDITS.items() if tried[key].notna().any()}
    measures |= {"final": "Final accuracy", "seconds": "Time"}
    sets = {name: _DataSet(data, own, measures) for name, own in side_by_side.datasets_in(rows).items()}
    figure = _figure({name: one.results for name, one in sets.items()}, measures)
    controls = {name: one.control for name, one in sets.items() if one.control}
    parts: list[Part | None] = [
        *_warnings(tried),
        figure,
        *side_by_side.joined({name: one.table for name, one in sets.items()}, LEADING, [*EDITS, "final", "final_n"]),
        *(side_by_side.joined(controls, LEADING, ["a_mean", "b_mean", "difference", "p_holm"]) if controls else ()),
        feedback.statuses(data, rows),
        _by_pool(data, rows, measures),
        *(side_by_side.named(table, name) for name, one in sets.items() for table in one.between_formats.values()),
        _between_critics(data, tried, measures),
        *(feedback.judges(used), feedback.issues(data, used), feedback.samples(data, used)),
    ]
    found = [part for part in parts if part]
    findings = [said for name, one in sets.items() for said in one.findings(f" on {name}" * bool(name), figure)]
    methods = " ".join([_methods(data, measures), *[control.METHODS] * bool(controls)])
    return Section("Repairing rationales", found, methods=methods, is_clustered=True, findings=findings)


class _DataSet:
    """The results of one data set's critiques, or of all if the study has no more."""

    def __init__(self, data: Dataset, rows: pd.DataFrame, measures: Measures) -> None:
        tried, self.measures = rows[rows["status"].isin(ATTEMPTS)], measures
        tables = {key: _between_formats(data, tried, key, name) for key, name in measures.items()}
        self.between_formats = {key: table for key, table in tables.items() if table}
        self.results = [who | _measured(data, part, measures) for who, part in by_format(data, rows)]
        self.control = control.table(data, rows[rows["status"] == USED])

    @property
    def table(self) -> Table:
        rows = [row | {f"{key}_marks": self._marks(row, key) for key in self.between_formats} for row in self.results]
        table = _results(("repairs", "Results after feedback"), WHO, rows, self.measures)
        marked = [key for key in self.between_formats if any(row[f"{key}_marks"] for row in rows)]
        columns = [replace(one, marks=f"{one.key}_marks") if one.key in marked else one for one in table.columns]
        columns += [Column(f"{key}_marks", "Marks", is_shown=False) for key in marked]
        return replace(table, columns=columns, note=table.note + MARKS_NOTE * bool(marked))

    def findings(self, where: str, figure: Figure | None) -> Iterator[Finding]:
        own = [row for row in self.results if row["series"] == self.results[0]["series"]]
        if own and is_defined((whole := own[-1]["final"]).value):
            who = own[0]["series"]
            text = f"Feedback{where}{among(who)} led to a right answer in {stated(whole, 'percent')} "
            text += f"of {counted(whole.n, 'critique')}."
            if each := each_of({row["format"]: row["final"] for row in own[:-1]}, "percent"):
                text += f" By format, that was {each}."
            if tests := [row["p_holm"] for row in self._pairs(who, "final") if is_defined(row["p_holm"])]:
                text += f" Tests show a difference in {sum(p < ALPHA for p in tests)} of {counted(len(tests), 'pair')}."
            yield Finding(text, figure)
        yield from control.findings(self.control, where) if self.control else ()

    def _pairs(self, series: str, key: str) -> list[Mapping[str, Any]]:
        rows = self.between_formats[key].rows if key in self.between_formats else ()
        return [row for row in rows if row["series"] == series]

    def _marks(self, row: Row, key: str) -> str:
        """Give a mark for each other format, in the table's order. Blank if none was tested against this one."""
        tests = {frozenset([one["a"], one["b"]]): one["p_holm"] for one in self._pairs(row["series"], key)}
        others = (one["format"] for one in self.results if one["series"] == row["series"] and one is not row)
        found = [tests.get(frozenset([row["format"], other]), math.nan) for other in others if other != ALL]
        marks = "".join("-" if not is_defined(p) else "*" if p < ALPHA else "o" for p in found)
        return marks if marks.strip("-") else ""


def _over_all_attempts(rows: pd.DataFrame, key: str) -> pd.Series:
    """Give a judge's labels, with 0 for each critique that led to no revision once they have judged every revision.

    Until then, these failures would all be counted while the revisions were only sampled.
    """
    labels = rows[key][(rows["status"] == USED) & ~rows["is_dead_end"]]
    return rows[key].mask(rows["is_dead_end"], 0) if len(labels) and labels.notna().all() else rows[key]


def _results(
    names: tuple[str, str], leading: list[Column], results: list[Row], measures: Measures, folded: bool = False
) -> Table:
    gaps = any(row["final_answered_n"] < row["final_n"] for row in results)
    columns = [*leading, *_columns(measures, gaps)]
    return Table(*names, columns, results, NOTE + AMONG_NOTE * gaps + intervals_note(results), folded=folded)


def _methods(data: Dataset, measures: Measures) -> str:
    revised = SIMULATED if (records.generations(data)["source"] == "simulated").any() else REVISED
    return " ".join([revised, *(sentence for key, sentence in JUDGED.items() if key in measures), MEASURED])


def _warnings(tried: pd.DataFrame) -> Iterator[Text]:
    of = f"of {counted(len(tried), 'critique')}"
    if lacking := int(tried["final"].isna().sum()):
        what = f"Final accuracy leaves out {lacking:,} {of} with no revised answer yet"
        yield Text(f"{what}: the revision is queued, or its call failed. Until then it gets no test.", warning=True)
    if cut_off := int(tried["is_cut_off"].sum()):
        what = f"For {cut_off:,} {of}, the revision or its answer was cut off, which counts as no repair"
        yield Text(f"{what}. Raise the limit, and revise them again.", warning=True)
    unjudged = tried[list(EDITS)].isna().all(axis=1)
    if lacking := int((unjudged & ~tried["is_dead_end"]).sum()):
        yield Text(f"Edit accuracy leaves out {lacking:,} {of}, not yet judged in the judging queue.", warning=True)
    for key, name in EDITS.items():
        if tried[key].notna().any() and (lacking := int(tried[key][tried["is_dead_end"]].isna().sum())):
            what = f"{name} is over the revisions judged so far, and leaves out {lacking:,} {of} that led to none"
            yield Text(f"{what}. Those count as failures once every revision is judged.", warning=True)


def _measured(data: Dataset, rows: pd.DataFrame, measures: Measures) -> Row:
    tried = rows[rows["status"].isin(ATTEMPTS)]
    keys = [key for key in (*measures, "final_answered") if key != "seconds" or rows["person"].all()]
    means = {key: records.mean_over_examples(data, tried, key) for key in keys}
    median = float(tried["seconds"].median()) if tried["seconds"].notna().any() else NotDefined("there are no answers")
    times = {"median_seconds": median} if "seconds" in means else {}
    counts = {f"{key}_n": mean.n for key, mean in means.items()}
    return {**means, **counts, **times}


def _columns(measures: Measures, among_answered: bool) -> Iterator[Column]:
    for key, name in measures.items():
        if key == "seconds":
            yield from (Column(key, "Mean time", "seconds", 0), Column("median_seconds", "Median", "seconds", 0))
        else:
            yield Column(key, name, "percent")
        yield Column(f"{key}_n", "n", "count")
        if key == "final" and among_answered:
            yield from (Column("final_answered", "Among answered", "percent"), Column("final_answered_n", "n", "count"))


def _by_pool(data: Dataset, rows: pd.DataFrame, measures: Measures) -> Table | None:
    """Tabulate results by how many formats were wrong, since an example that all got wrong is harder to repair."""
    if "item.wrong_formats" not in data.responses:
        return None
    shown = data.responses.drop_duplicates(["participant", "item"])[["participant", "item", "item.wrong_formats"]]
    pools = rows.merge(shown, on=["participant", "item"]).groupby("item.wrong_formats")
    if len(pools) < 2:
        return None
    results = [
        {"wrong_formats": int(str(wrong))} | who | _measured(data, part, measures)
        for wrong, pool in pools
        for who, part in by_format(data, pool)
    ]
    leading = [Column("wrong_formats", "Formats wrong", "count"), *WHO]
    return _results(("repairs-by-pool", "Results by how many formats were wrong"), leading, results, measures, True)


def _between_formats(data: Dataset, tried: pd.DataFrame, key: str, name: str) -> Table | None:
    rows, timed = [], key == "seconds"
    for series in data.series:
        theirs = tried[tried["series"] == series]
        own, lack = theirs[theirs[key].notna()], records.why_untestable(data, theirs, key)
        pairs = combinations(records.formats_in(own), 2)
        rows += [{"series": series} | row for row in records.compare_formats(data, own, key, pairs, lack)]
    columns = [WHO[0], *_paired_columns(timed)]
    note = f"{PAIRED_NOTE}each critic’s pairs of formats."
    table = Table(f"formats-compared-{key}", f"{name}: formats compared", columns, rows, note, folded=key != "final")
    return table if rows else None


def _between_critics(data: Dataset, tried: pd.DataFrame, measures: Measures) -> Table | None:
    rows = []
    for key, name in measures.items():
        critics, gaps = set(tried["series"][tried[key].notna()]), {}
        for model in (model for model in data.series[1:] if {PEOPLE, model} <= critics):
            both = tried[tried["series"].isin((PEOPLE, model))]
            part, lack = both.dropna(subset=key), records.why_untestable(data, both, key)
            pairs = part["example"] + "/" + part["format"]
            gaps[PEOPLE, model] = records.paired_difference(data, part, key, part["person"], pairs, lack)
        rows += [{"measure": name} | row for row in records.corrected(gaps)]
    note = f"A pair is a rationale that both criticised. {PAIRED_NOTE}the models, for each measure."
    columns = [Column("measure", "Measure"), *_paired_columns(timed=False)]
    return Table("critics-compared", "People’s and models’ feedback compared", columns, rows, note) if rows else None


def _paired_columns(timed: bool) -> list[Column]:
    return [
        *(Column("a", "A"), Column("b", "B"), Column("pairs", "Pairs", "count")),
        *(Column(f"{side}_mean", f"Mean of {side.upper()}", "seconds" if timed else "percent") for side in "ab"),
        Column("difference", "Difference", "seconds" if timed else "points"),
        *(*P_VALUES, RESAMPLED),
    ]


def _figure(sets: Mapping[str, list[Row]], measures: Measures) -> Figure | None:
    """A series is a critic, on one data set."""
    cells = {(row["series"], name, row["format"]): row for name, rows in sets.items() for row in rows}
    if not cells:
        return None
    series = list(dict.fromkeys((critic, name) for critic, name, _ in cells))
    formats = sorted(dict.fromkeys(name for *_, name in cells), key=lambda name: name == ALL)
    keys = dict.fromkeys([next(iter(measures)), "final", "seconds"])
    panels = {key: measures[key] for key in keys if key in next(iter(cells.values()))}
    caption = "What came of the feedback on each format, with 95% intervals. n counts critiques."
    height = 0.85 + 0.2 * (len(series) > 1) + len(formats) * (0.12 + 0.15 * len(series))
    return Figure("repairs", "Results after feedback", caption, partial(_draw, cells, series, formats, panels), height)


def _draw(
    cells: Mapping[Any, Row], series: list[tuple[str, str]], formats: list[str], panels: Measures, canvas: Canvas
) -> None:
    grid = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (key, title) in zip(grid, panels.items(), strict=True):
        handles = [
            draw_dots(axes, [cells.get((*one, name), {}).get(key) for name in formats], index, len(series))
            for index, one in enumerate(series)
        ]
        if key == "seconds":
            axes.set_title("Mean time, s\n(lower is better)")
            axes.set_xlim(0, axes.get_xlim()[1] * 1.05)
            axes.xaxis.grid(True)
        else:
            axes.set_title(title.replace(" (", "\n("))
            style.percent_axis(axes, "x")
            axes.set_xticks([0, 0.5, 1])
    name_rows(grid[0], [style.label(name) for name in formats])
    if series != [(PEOPLE, "")]:
        style.legend(canvas, handles, [", ".join(filter(None, one)) for one in series])

"""The questions that a condition can skip: how often each was asked, and what those who were asked chose."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from analysis.data.columns import mapped
from analysis.data.dataset import NOT_ASKED, PEOPLE, Dataset
from analysis.data.plan import SYSTEM
from analysis.measures.divisions import Division, with_arms
from analysis.measures.means import measure
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, Finding, N, Part, Row, Section, Table, style
from analysis.sections.parts.charts import MOST_ROWS, draw_dots, name_rows
from analysis.sections.parts.sentences import each_of, stated
from analysis.sections.parts.tables import by_division
from analysis.stats.estimates import Estimate
from studytext.wording import listed, quoted

COLUMNS = [
    *(Column("question", "Question"), Column("series", "Who"), Column("asked", "Asked", "count"), N),
    Column("mean", "Share asked", "percent"),
]
NOTE = "n counts the times that it was asked or skipped, among those in the analysis. Intervals are 95%."
CAPTION = (
    "The second share is only of those who were asked, so where the first differs, it is of different cases. Lines are "
    "95% intervals, and n is what each share is of."
)


def build(data: Dataset) -> Section | None:
    skipped = {data.question(stored).name for stored in data.not_asked["question"].unique()}
    if not (names := [name for name in data.questions if name in skipped]):
        return None
    everyone = pd.concat([data.responses[~data.responses["excluded"]], data.not_asked], ignore_index=True)
    figures: list[Part] = []
    findings: list[Finding] = []
    overall: list[Row] = []
    divided: list[tuple[Division, list[Row]]] = []
    for name in names:
        rows = _chances(data, everyone, name)
        overall += _asked(data, rows, name, Division())
        own = [
            (by, _asked(data, rows, name, by))
            for by in with_arms(data, rows)
            if name not in by.names and _is_known(by, rows)
        ]
        divided += own
        drawn = list(_figure(data, rows, name, *own[0])) if own else []
        figures += drawn
        findings += _findings(data, rows, name, own[0][0] if own else Division(), next(iter(drawn), None))
    title = "How often each conditional question was asked"
    tables = [Table("asked", title, [*COLUMNS, RESAMPLED], overall, NOTE)]
    tables += by_division(data, Table("asked", f"{title},", COLUMNS, [], NOTE), divided)
    methods = f"Earlier answers decided who was asked {listed(map(quoted, names))}. Results are of those who were."
    return Section("Conditional questions", [*figures, *tables], methods=methods, is_clustered=True, findings=findings)


def _findings(data: Dataset, rows: pd.DataFrame, name: str, by: Division, figure: Figure | None) -> Iterator[Finding]:
    question, people = data.question(name), rows[rows["person"]]
    if not (question.is_choice and question.options and people["asked"].any()):
        return
    chose = measure(data, people, name, question.options[0]).rows
    for asked, share in zip(Division().results(data, people), Division().results(data, chose), strict=False):
        text = f"{quoted(name)} was asked in {stated(asked['mean'], 'percent')} of cases, and there people answered "
        text += f"{quoted(question.options[0])} in {stated(share['mean'], 'percent')}."
        if by.names and (each := each_of({row["level"]: row["mean"] for row in by.results(data, chose)}, "percent")):
            text += f" By {by.name}, that was {each}."
        yield Finding(text, figure, name)


def _chances(data: Dataset, everyone: pd.DataFrame, name: str) -> pd.DataFrame:
    """Give a row for each time that a question was asked or skipped about a text, however many parts it has."""
    stored = [one for one in everyone["question"].unique() if data.question(one).name == name]
    rows, question = everyone[everyone["question"].isin(stored)], data.question(name)
    texts = mapped(rows["asked_as"], lambda one: one.removeprefix(question.without_text(one)))
    rows = rows[~rows.assign(text=texts).duplicated(["participant", "screen", "turn", "text"])]
    is_asked = (rows["outcome"] != NOT_ASKED).astype(int)
    return rows.assign(asked=is_asked, score=is_asked)


def _is_known(by: Division, rows: pd.DataFrame) -> bool:
    """Whether a skipped question has a value of the column. One about compared texts has no system."""
    return SYSTEM not in by.names or all(values[rows["asked"] == 0].notna().all() for values in by.values)


def _asked(data: Dataset, rows: pd.DataFrame, name: str, by: Division) -> list[Row]:
    return [row | {"question": name} for row in by.results(data, rows, ["asked"])]


def _figure(data: Dataset, rows: pd.DataFrame, name: str, by: Division, asked: list[Row]) -> Iterator[Figure]:
    """Draw how often a choice was asked, beside its first option's share."""
    question, asked = data.question(name), [row for row in asked if row["series"] == PEOPLE][:MOST_ROWS]
    if question.is_choice and question.options and len(asked) > 1:
        chose = measure(data, rows[rows["person"]], name, question.options[0])
        shares = {row["level"]: row["mean"] for row in by.results(data, chose.rows)}
        panels = {
            "Was asked": [row["mean"] for row in asked],
            f"Answered {quoted(question.options[0])}, of those asked": [shares.get(row["level"]) for row in asked],
        }
        draw, title = partial(_draw, [row["level"] for row in asked], panels), f"{quoted(name)} by {by.name}"
        yield Figure(f"asked-{name}", f"{title}, among people", CAPTION, draw, 0.8 + 0.28 * len(asked))


def _draw(levels: list[str], panels: Mapping[str, Sequence[Estimate | None]], canvas: Canvas) -> None:
    for index, (axes, (title, estimates)) in enumerate(zip(canvas.subplots(1, 2), panels.items(), strict=True)):
        draw_dots(axes, estimates)
        name_rows(axes, [style.label(level) * (not index) for level in levels])
        style.percent_axis(axes, "x", style.label(title, 44))

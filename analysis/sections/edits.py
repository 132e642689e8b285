"""Edited texts: how much was changed, and how long that took."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.measures.clusters import clusters
from analysis.measures.divisions import KEYS, MOST_LEVELS, TOO_MANY, Division, divisions
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, Finding, N, Part, Row, Section, Table, style
from analysis.sections.parts.charts import draw_dots, name_rows
from analysis.sections.parts.sentences import among, stated
from analysis.sections.parts.tables import by_division
from analysis.stats.bootstrap import mean_interval
from analysis.stats.edits import word_edits
from analysis.stats.estimates import Estimate, is_defined
from analysis.stats.intervals import AMOUNT
from studytext.wording import counted, quoted

MOST_DRAWN = 30
MEASURES = {"ter": "TER, %", "edit_distance": "Characters changed", "seconds": "Seconds for a text"}
EDITS = Table(
    "editing",
    "Edits",
    [
        *(Column("question", "Question"), Column("series", "Editor"), N, Column("unchanged", "Unchanged", "count")),
        *(Column(key, label, "number", 1) for key, label in MEASURES.items()),
        Column("seconds_per_word", "Seconds for a word", "number", 2),
    ],
    [],
    "Lower is better. TER is all the words inserted, deleted, replaced or shifted, over all the words of the edited "
    "texts. It ignores letter case. Characters and seconds are means, and time is the whole screen’s. n counts edited "
    "texts. Intervals are 95%.",
)
METHODS = (
    "Editing effort is the translation edit rate (TER) of the starting texts against their edited forms, by sacrebleu, "
    "with the Levenshtein distance in characters, and the time taken."
)


def build(data: Dataset) -> Section | None:
    names = {name for name in data.question_names if data.question(name).is_edit}
    asked = [(str(name), _measured(rows)) for name, rows in data.answers.groupby("question") if name in names]
    if not asked:
        return None
    overall = [row for name, rows in asked for row in _rows(data, name, rows, Division())]
    divided = [(by, list(_rows(data, name, rows, by))) for name, rows in asked for by in divisions(data, rows)]
    drawn = [row for by, rows in divided if by.names == divided[0][0].names for row in rows]
    parts: list[Part] = [
        figure := _figure(drawn if 0 < len(drawn) <= MOST_DRAWN else overall[:MOST_DRAWN]),
        Table(EDITS.key, EDITS.title, [*EDITS.columns, RESAMPLED], overall, EDITS.note),
        *by_division(data, EDITS, divided),
    ]
    findings = [Finding(_in_words(row), figure) for row in overall[:1] if is_defined(row["ter"].value)]
    return Section("Edits", parts, methods=METHODS, is_clustered=True, findings=findings)


def _in_words(row: Row) -> str:
    text = f"In {quoted(row['question'])}{among(row['series'])}, the edits came to "
    text += f"{stated(row['ter'], digits=1)} for every 100 words (TER), "
    text += f"and {row['unchanged']:,} of {counted(row['n'], 'text')} were left unchanged."
    return text + (f" A text took {stated(row['seconds'], 'seconds')} on average." if "seconds" in row else "")


def _measured(answers: pd.DataFrame) -> pd.DataFrame:
    words = pd.Series([word_edits(*pair)[1] for pair in answers[["worked_on", "answer"]].to_numpy()], answers.index)
    seconds = answers["response_ms"] / 1000
    return answers.assign(words=words, ter=100 * answers["value"], seconds=seconds, seconds_per_word=seconds / words)


def _rows(data: Dataset, name: str, answers: pd.DataFrame, by: Division) -> Iterator[Row]:
    for levels, series, rows in by.groups(data, answers):
        row: Row = {"question": name, "series": series, "n": len(rows), **levels}
        row["unchanged"] = int((rows["edit_distance"] == 0).sum())
        for key in (*MEASURES, "seconds_per_word"):
            if len(known := rows.dropna(subset=key)):
                weights = known["words"] if key in ("ter", "seconds_per_word") else pd.Series(1, known.index)
                row[key] = _mean(data, known, key, weights, by.size <= MOST_LEVELS)
        yield row | {"resampled": row["ter"].resampled}


def _mean(data: Dataset, rows: pd.DataFrame, key: str, weights: pd.Series, has_interval: bool) -> Estimate:
    if not has_interval:
        return Estimate(float((rows[key] * weights).sum() / weights.sum()), TOO_MANY, TOO_MANY, len(rows))
    return mean_interval(rows[key], clusters(data, rows), scale=AMOUNT, weights=weights)


def _figure(rows: list[Row]) -> Figure:
    caption = "TER, and the mean edit distance and time for a text, with 95% intervals. Lower is better."
    return Figure("editing", "Editing effort", caption, partial(_draw, rows), 0.9 + 0.27 * len(rows))


def _draw(rows: list[Row], canvas: Canvas) -> None:
    keys = [key for key in MEASURES if any(key in row for row in rows)]
    panels = canvas.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for axes, key in zip(panels, keys, strict=True):
        draw_dots(axes, [row.get(key) for row in rows])
        axes.set(xlabel=MEASURES[key], xlim=(0, None))
        axes.xaxis.grid(True)
    canvas.supxlabel("Lower is better", size=7.5)
    naming = [key for key in ("question", *KEYS, "series") if len({row.get(key) for row in rows}) > 1]
    name_rows(panels[0], [" · ".join(style.label(row[key], 20) for key in naming) or "All" for row in rows])

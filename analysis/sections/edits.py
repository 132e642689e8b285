"""Edits to the items and questions after people had begun. These are parts of the section on the analysis plan."""

from collections.abc import Iterator
from typing import Any

from analysis.data.dataset import Dataset, Json
from analysis.sections.parts import Column, Part, Table, Text
from studytext.wording import listed

EDITS = [
    Column("version", "Version", "count"),
    Column("finished", "People finished by then", "count"),
    Column("text", "Edit", "prose"),
]
RESCORED = [
    Column("question", "Question"),
    Column("n", "n", "count"),
    Column("now_right", "Now right", "count"),
    Column("now_wrong", "Now wrong", "count"),
    Column("renumbered", "Ratings renumbered", "count"),
]
RESCORED_NOTE = (
    "n counts people’s answers in the analysis. The other columns count those whose score or number differs from the "
    "one that they were first given, which responses.csv keeps in original_correct and original_value."
)


def rescorings(data: Dataset) -> list[Json]:
    """The edits to keys and scales."""
    return [edit for edit in data.about.get("edits", []) if edit["rescores"]]


def parts(data: Dataset) -> Iterator[Part]:
    versions = data.completers["version"][~data.completers["excluded"]].value_counts().sort_index()
    if len(versions) > 1:
        taken = listed(f"{n:,} took version {number:.0f}" for number, n in versions.items())
        yield Text(f"Of the people in the analysis, {taken}. Only answers to the same question are counted together.")
    if edits := data.about.get("edits"):
        yield Table("edits", "Edits to the items and questions", EDITS, edits)
    if rows := list(_rescored(data)):
        yield Table("rescored", "Answers that are scored anew", RESCORED, rows, RESCORED_NOTE)


def _rescored(data: Dataset) -> Iterator[dict[str, Any]]:
    rows = data.answers[data.answers["person"]]
    for name, given in rows.groupby("question") if "original_correct" in rows else ():
        now, then = given["correct"], given["original_correct"]
        same_value = (given["value"] == given["original_value"]) | given[["value", "original_value"]].isna().all(axis=1)
        marks = {
            "now_right": (now == 1) & (then != 1),
            "now_wrong": (now == 0) & (then != 0),
            "renumbered": ~same_value,
        }
        if any(counts := [int(mark.sum()) for mark in marks.values()]):
            yield {"question": name, "n": len(given)} | dict(zip(marks, counts, strict=True))

"""The model judges of a study: models that answered people's questions, and columns of the items that hold answers.

Each arm's items count apart. A column's score between two points of a scale is rounded to the nearer one. Spans are
compared by their summed weights and edits by their rate, so a pass does not show that the judge marks the same words.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.dataset import NO_ANSWER, Dataset, per_dataset
from analysis.data.factors import item_column
from analysis.data.judge_columns import read_answer
from analysis.data.plan import Judge as Settings
from analysis.data.traits import is_part
from analysis.measures.clusters import clusters
from analysis.measures.judgements import ClosedQuestion, closed_questions
from analysis.stats.estimates import INTERIM, PARTICIPANTS, NotDefined
from analysis.stats.judges import AlternativeTest, alternative_test
from studytext.matching import fold

NO_RATERS = NotDefined("the data does not say which person gave an answer, so nobody can be left out")
BLANKS: dict[str, Any] = {
    "gold": "",
    "correct": np.nan,
    "side": "",
    "system": "",
    "lengths": "",
    "arm": "",
    "position": 1.0,
}


@dataclass(frozen=True, eq=False)
class Judge:
    name: str
    rows: pd.DataFrame  # All that it was asked, in the responses' columns.
    is_column: bool = False

    def asked(self, question: str) -> pd.DataFrame:
        return self.rows[self.rows["question"] == question]


def settings(data: Dataset) -> Settings:
    return data.plan.judge or Settings()


def is_checked(data: Dataset, question: str) -> bool:
    names = settings(data).question
    return not names or any(is_part(question, name) for name in names)


@per_dataset
def judges(data: Dataset) -> list[Judge]:
    found = [Judge(name, data.main[data.main["series"] == name]) for name in data.series[1:]]
    held: dict[str, list[pd.DataFrame]] = {}
    for name, question, column in settings(data).columns():
        if cells := item_column(data, column):
            held.setdefault(name, []).append(_column_rows(data, name, question, cells))
    return found + [Judge(name, pd.concat(parts, ignore_index=True), True) for name, parts in held.items()]


def judge_named(data: Dataset, name: str) -> Judge | None:
    return next((judge for judge in judges(data) if fold(judge.name) == fold(name)), None)


def _column_rows(data: Dataset, name: str, stored: str, column: str) -> pd.DataFrame:
    """Make a row for each item, as if the judge had been asked."""
    asked, question = data.main[data.main["question"] == stored], data.question(stored)
    shown = asked.drop_duplicates("item").filter(regex=r"^(item|item\..*|sides)$").astype(object)
    items = data.pool.drop(columns="in_sample").assign(sides="") if len(data.pool) else shown
    sides = list(_sides(data, stored, items)) if question.is_pick else [()] * len(items)
    cells, names = items[column].fillna(""), _side_names(data, stored, asked)
    read = [read_answer(question, *own) for own in zip(cells, sides, map(names, items["item"]), strict=True)]
    return items.assign(
        **BLANKS,
        participant=name,
        series=name,
        person=False,
        question=stored,
        sides=[json.dumps(own, ensure_ascii=False) if own else "" for own in sides],
        answer=[one[0] if one else "" for one in read],
        value=np.array([one[1] if one else None for one in read], float),
        outcome=[
            "answered" if one else "undecided" if cell.strip() else "blank"
            for one, cell in zip(read, cells, strict=True)
        ],
    )


def _entry(data: Dataset, name: str) -> dict[str, Any]:
    return next((one for one in data.design.get("question", ()) if one["name"] == name), {})


def _side_names(data: Dataset, name: str, asked: pd.DataFrame) -> Callable[[str], Sequence[str]]:
    """Give what an item's cell may call its sides. An imported item that was shown in two orders has no such names."""
    if "imported" not in data.about:
        return lambda item: _entry(data, name).get("columns") or ()
    orders, names = asked.groupby("item")["sides"].nunique(), data.about["imported"].get("sides", {}).get(name, ())
    return lambda item: names if orders.get(item) == 1 else ()


def _sides(data: Dataset, name: str, items: pd.DataFrame) -> Iterator[list[str]]:
    systems = [f"item.{column}" for column in _entry(data, name).get("systems") or ()]
    for row in items.to_dict("records"):
        if systems and all(column in row for column in systems):
            yield [row[column].strip() for column in systems]
        else:
            is_imported = "imported" in data.about and row["sides"]
            yield json.loads(row["sides"]) if is_imported else list(data.question(name).compares)


@dataclass(frozen=True, eq=False)
class Pairing:
    """One judge's labels and people's, on one question. Both frames have `unit` and `label`."""

    judge: Judge
    question: str
    is_rating: bool
    people: pd.DataFrame
    labels: pd.DataFrame  # A label is missing where the judge replied with no answer, or one that is off the scale.


@per_dataset
def pairings(data: Dataset) -> list[Pairing]:
    """List each question that a judge and people both answered about the same things."""
    found = []
    for question in closed_questions(data) if judges(data) else ():
        stored = question.name.removesuffix(" (texts)")
        if not question.name.endswith(" (words)") and is_checked(data, stored):
            found += [_pairing(data, judge, question, stored) for judge in judges(data)]
    return [one for one in found if len(one.people)]


def _pairing(data: Dataset, judge: Judge, question: ClosedQuestion, stored: str) -> Pairing:
    level, people = question.rated
    label, asked = "answer" if level == "nominal" else "value", judge.asked(stored)
    given = question.rows[question.rows["series"] == judge.name]
    if judge.is_column:
        given = asked[asked["outcome"] == "answered"].assign(unit=lambda rows: rows["item"])
        if question.level == "ordinal" and len(points := np.array([*data.question(stored).option_values.values()])):
            # A score between two points could be nearer to the others' mean than any person's can be.
            nearest = points[np.abs(given["value"].to_numpy()[:, None] - points).argmin(axis=1)]
            given = given.assign(value=given["value"].where(given["value"].isna(), nearest))
    people, given = _within_arms(data, people, given, judge.is_column)
    missed = people["item"].isin(asked["item"][asked["outcome"].isin(NO_ANSWER)]) & ~people["unit"].isin(given["unit"])
    labels = pd.concat(
        [given[["unit", label]].astype({"unit": object}), people.loc[missed, ["unit"]].drop_duplicates()]
    )
    people = people[people["unit"].isin(labels["unit"])].astype({"unit": object})
    people = people.assign(label=people[label], rater=people["participant"]).reset_index(drop=True)
    return Pairing(judge, stored, level != "nominal", people, labels.rename(columns={label: "label"}))


def _within_arms(
    data: Dataset, people: pd.DataFrame, given: pd.DataFrame, is_column: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Count an item once in each arm, since people in different arms did not do the same task."""
    arms = data.main.drop_duplicates("participant").set_index("participant")["arm"].astype(object)
    people = people.assign(arm=people["participant"].astype(object).map(arms))
    if people["arm"].nunique() < 2:
        return people, given
    if is_column:
        given = given.drop(columns="arm").merge(people[["arm"]].drop_duplicates(), how="cross")
    else:
        given = given.assign(arm=given["participant"].astype(object).map(arms))
    people, given = (rows.assign(unit=rows["arm"] + "/" + rows["unit"].astype(str)) for rows in (people, given))
    return people, given


def stands_in(data: Dataset, pairing: Pairing) -> AlternativeTest:
    """Run the alternative annotator test. Items that share a sampled unit are not taken as independent."""
    ways = {name: codes for name, codes in clusters(data, pairing.people).items() if name != PARTICIPANTS}
    found = alternative_test(pairing.people, pairing.labels, settings(data).epsilon, pairing.is_rating, ways)
    if not data.has_raters:
        return AlternativeTest(NO_RATERS, NO_RATERS, 0, found.items)
    lack = data.incomplete_reason(pairing.judge.rows) or (INTERIM if data.is_interim(pairing.people) else None)
    is_withheld = lack is not None and found.passed is not None
    return AlternativeTest(lack, found.advantage, found.raters, found.items) if lack and is_withheld else found

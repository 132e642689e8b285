"""Puts an export's answers in the terms of the current version, which the export carries beside what was stored."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from analysis.data.traits import Question
from studytext.matching import fold

if TYPE_CHECKING:
    import pandas as pd


def could_meet(allowed: Iterable[str], offered: Collection[str]) -> bool:
    """Whether any allowed answer was offered, so that a rule can judge the person. Free text offers no options."""
    return not offered or not set(map(fold, allowed)).isdisjoint(map(fold, offered))


def with_same_items(frame: "pd.DataFrame", corrected: Mapping[str, Mapping[str, str]]) -> "pd.DataFrame":
    """Give items with the same content one `item`, and each item its latest columns."""
    if "same_item" not in frame:
        return frame
    items, changed = frame["same_item"], {}
    for name in {name for cells in corrected.values() for name in cells if f"item.{name}" in frame}:
        latest = {item: cells[name] for item, cells in corrected.items() if name in cells}
        changed[f"item.{name}"] = frame[f"item.{name}"].mask(items.isin(latest), items.map(latest)).astype(object)
    return frame.assign(item=items, **changed)


def with_same_questions(frame: "pd.DataFrame", question_of: Callable[[str], Question]) -> "pd.DataFrame":
    """Give each wording one `question`. Keep its stored name in `asked_as`, and its options in `offered`."""
    names = frame.get("same_question", frame["question"])
    questions = {name: question_of(name) for name in names.unique()}
    values = frame["value"].copy()
    for name, question in questions.items():
        if question.option_values:
            rated = (names == name) & frame["answer"].isin(question.answers)
            values[rated] = frame["answer"][rated].map(question.option_values).astype(float)
    offered = names.map({name: frozenset(question.answers) for name, question in questions.items()})
    return frame.assign(asked_as=frame["question"], question=names, offered=offered, value=values)

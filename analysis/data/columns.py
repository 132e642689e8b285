"""Gives an export's tables the columns that the analysis reads, in the terms of the study's current version."""

from collections.abc import Callable, Mapping

import pandas as pd

from analysis.data.traits import Question
from analysis.stats.edits import word_edits

NUMERIC = {
    *("version", "position", "try_number", "correct", "value", "response_ms", "total_ms", "wall_ms", "excluded"),
    *("amount", "sample", "calls", "input_tokens", "output_tokens", "answers", "edit_distance"),
}
WHO = "participant kind model run cell arm state excluded exclusion_reason"
TABLES = {
    "responses": f"{WHO} block position try_number item question answer outcome gold correct value side sides "
    "response_ms system option_column edit_distance",
    "participants": f"{WHO} version recruiter total_ms wall_ms",
    "ratings": f"{WHO} block position item question answer value",
    "payments": "participant kind amount currency state",
    "runs": "run purpose model served_models state settings notes calls input_tokens output_tokens answers",
}
DEFAULTS = {
    "kind": "human",
    "state": "completed",
    "outcome": "answered",
    "block": "main",
    "try_number": 1,
    "position": 1,
}


def with_defaults(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Add any missing column that the analysis reads, with its default."""
    missing = [column for column in TABLES.get(name, "").split() if column not in frame]
    return frame.assign(**{column: _default(column, frame.index) for column in missing})


def _default(column: str, index: pd.Index) -> pd.Series:
    if column in NUMERIC:
        return pd.Series(DEFAULTS.get(column), index, float)
    return pd.Series(DEFAULTS.get(column, ""), index, object)


def with_own_texts(frame: pd.DataFrame, question_of: Callable[[str], Question]) -> pd.DataFrame:
    """Read the answers that depend on their item's text. Call it before any text is replaced by a later correction.

    An item's own option becomes its column, so that items can be compared. A marked or edited text goes into
    `worked_on`, and an edit's `value` is its TER.
    """
    if (is_own := frame["option_column"] != "").any():
        frame = frame.assign(answer=frame["answer"].mask(is_own, frame["option_column"]))
    names = frame.get("same_question", frame["question"])
    if not (worked := {name: question for name in names.unique() if (question := question_of(name)).works_on}):
        return frame
    texts, values = pd.Series("", frame.index, object), frame["value"].copy()
    for name, question in worked.items():
        texts = texts.mask(own := names == name, frame[f"item.{question.works_on}"])
        if question.is_edit and (edited := own & (frame["outcome"] == "answered")).any():
            counts = map(word_edits, texts[edited], frame["answer"][edited])
            values[edited] = [edits / words for edits, words in counts]
    return frame.assign(worked_on=texts, value=values)


def with_same_items(frame: pd.DataFrame, corrected: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Give items with the same content one `item`, and each item its latest columns."""
    if "same_item" not in frame:
        return frame
    items, changed = frame["same_item"], {}
    for name in {name for cells in corrected.values() for name in cells if f"item.{name}" in frame}:
        latest = {item: cells[name] for item, cells in corrected.items() if name in cells}
        changed[f"item.{name}"] = frame[f"item.{name}"].mask(items.isin(latest), items.map(latest)).astype(object)
    return frame.assign(item=items, **changed)


def with_same_questions(frame: pd.DataFrame, question_of: Callable[[str], Question]) -> pd.DataFrame:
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

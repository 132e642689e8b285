"""Gives an export's tables the columns that the analysis reads, in the terms of the study's current version."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.exclusions import ticked
from analysis.data.traits import Question
from analysis.stats.edits import word_edits

NUMERIC = {
    *("version", "position", "try_number", "correct", "value", "response_ms", "total_ms", "wall_ms", "excluded"),
    *("amount", "sample", "calls", "input_tokens", "output_tokens", "answers", "edit_distance"),
    *("turn", "wait_ms", "failures", "reported"),
}
# Half a float holds these exactly.
SMALL = {"version", "position", "try_number", "run", "sample", "original_correct", "step", "turn"}
# In responses.csv these are categoricals, which take a byte or two for a row. Count their values with `counts_of`.
CODED = {
    *("kind", "model", "cell", "arm", "state", "exclusion_reason", "block", "question", "same_question", "outcome"),
    *("gold", "side", "sides", "lengths", "system", "option_column", "reply", "probabilities", "worker"),
}
WHO = "participant kind model run cell arm state excluded exclusion_reason"
TABLES = {
    "responses": f"{WHO} block position try_number item question answer outcome gold correct value side sides "
    "response_ms system option_column edit_distance lengths probabilities turn",
    "participants": f"{WHO} version recruiter total_ms wall_ms same_person",
    "messages": "participant kind block item question turn role model outcome reported failures wait_ms",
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


def is_coded(name: str) -> bool:
    return name in CODED or name.startswith(("item.", "gold."))


def coded(frame: pd.DataFrame) -> pd.DataFrame:
    """Make categoricals of the responses' columns that should be, and are not yet."""
    return frame.astype({name: "category" for name in frame.columns if is_coded(name) and frame[name].dtype == object})


def counts_of(cells: pd.Series) -> pd.Series:
    """Count the values that occur. A categorical's `value_counts` would list the others too."""
    counts = cells.value_counts()
    return counts[counts > 0].pipe(lambda found: found.set_axis(found.index.astype(object)))


def mapped(cells: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """Apply a function once to each distinct value, and give the results as a categorical."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    places, results = pd.factorize(pd.Series([change(value) for value in distinct], dtype=object), sort=True)
    return pd.Series(pd.Categorical.from_codes(places[codes], results), cells.index)


def with_defaults(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Add any missing column that the analysis reads, with its default."""
    missing = [column for column in TABLES.get(name, "").split() if column not in frame]
    return frame.assign(**{column: _default(column, frame.index) for column in missing})


def _default(column: str, index: pd.Index) -> pd.Series:
    if column in NUMERIC:
        return pd.Series(DEFAULTS.get(column), index, "float32" if column == "turn" else float)
    return pd.Series(DEFAULTS.get(column, ""), index, object)


def with_screens(frame: pd.DataFrame, paged: Collection[str]) -> pd.DataFrame:
    """Number each person's screens in `screen`. In the `paged` blocks, all the pages about one item are one screen."""
    if not paged:
        return frame.assign(screen=frame["position"])
    pages = frame[["participant", "block", "item", "try_number", "position"]].sort_values(["participant", "position"])
    pages["position"] = pages["position"].mask(pages["block"].isin(paged), 0)
    is_new = (pages != pages.shift()).any(axis=1)
    return frame.assign(screen=is_new.groupby(pages["participant"]).cumsum().astype("float32"))


def with_own_texts(frame: pd.DataFrame, question_of: Callable[[str], Question]) -> pd.DataFrame:
    """Read the answers that depend on their item's text. Call it before any text is replaced by a later correction.

    An item's own option, chosen or right, becomes its column, so that items can be compared. A marked or edited text
    goes into `worked_on`, and an edit's `value` is its TER.
    """
    names = frame.get("same_question", frame["question"])
    if (is_own := frame["option_column"] != "").any():
        gold = frame["gold"].astype(object)
        for name in names[is_own].unique():
            own = (names == name) & (gold != "")
            gold[own] = _gold_columns(frame[own], question_of(name).answers)
        frame = frame.assign(answer=frame["answer"].mask(is_own, frame["option_column"].astype(object)), gold=gold)
    if not (worked := {name: question for name in names.unique() if (question := question_of(name)).works_on}):
        return frame
    texts, values = pd.Series("", frame.index, object), frame["value"].copy()
    for name, question in worked.items():
        texts = texts.mask(own := names == name, frame[f"item.{question.works_on}"].astype(object))
        if question.is_edit and (edited := own & (frame["outcome"] == "answered")).any():
            counts = map(word_edits, texts[edited], frame["answer"][edited])
            values[edited] = [edits / words for edits, words in counts]
    return frame.assign(worked_on=texts, value=values)


def _gold_columns(rows: pd.DataFrame, options: Sequence[str]) -> list[str]:
    """Write each row's right answers, which the export gives as texts, as the columns that hold those texts."""
    columns = [name for name in options if f"item.{name}" in rows]

    @cache
    def as_columns(gold: str, *texts: str) -> str:
        column_of = {text.strip(): name for text, name in zip(texts, columns, strict=True)}
        if gold in column_of or (right := ticked(gold)) == [gold]:
            return column_of.get(gold, gold)
        return json.dumps([column_of.get(text, text) for text in right], ensure_ascii=False)

    return list(map(as_columns, rows["gold"], *(rows[f"item.{name}"] for name in columns)))


def with_same_items(frame: pd.DataFrame, corrected: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Give items with the same content one `item`, and each item its latest columns."""
    if "same_item" not in frame:
        return frame
    items, changed = frame["same_item"], {}
    for name in {name for cells in corrected.values() for name in cells if f"item.{name}" in frame}:
        latest = {item: cells[name] for item, cells in corrected.items() if name in cells}
        changed[f"item.{name}"] = frame[f"item.{name}"].astype(object).mask(items.isin(latest), items.map(latest))
    return frame.assign(item=items, **changed).drop(columns="same_item")


def with_same_questions(frame: pd.DataFrame, question_of: Callable[[str], Question]) -> pd.DataFrame:
    """Give each wording one `question`. Keep its stored name in `asked_as`, and its options in `offered`.

    A question that is asked for each of several systems' texts is one question, whichever column a text was in.
    """
    names, values = frame.get("same_question", frame["question"]), frame["value"].copy()
    for name, places in names.groupby(names).indices.items():
        if (question := question_of(str(name))).option_values:
            answers = frame["answer"].iloc[places]
            rated = answers.isin(question.answers).to_numpy()
            values.iloc[np.asarray(places)[rated]] = answers[rated].map(question.option_values).to_numpy(float)
    offered = mapped(names, lambda name: tuple(question_of(name).answers))
    merged = mapped(
        names, lambda name: question_of(name).without_text(name) if question_of(name).names_systems else name
    )
    frame = frame.assign(asked_as=frame["question"], question=merged, offered=offered, value=values)
    return frame.drop(columns="same_question", errors="ignore")

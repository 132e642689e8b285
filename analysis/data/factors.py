"""The columns that results are broken down by, and the order of their values."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from analysis.data.columns import mapped
from analysis.data.conditions import BLANK
from analysis.data.dataset import Dataset
from analysis.data.plan import OWN_COLUMNS, SYSTEM
from analysis.data.traits import Question
from studytext.matching import fold

EVERY_ARM = "(every arm)"  # A model takes a screen once, however many arms share it.


def factor(data: Dataset, rows: pd.DataFrame, name: str) -> pd.Series:
    """Each row's value, as a categorical in the study's own order. Values that differ only in case are one value.

    `name` is an item's column, a column of the response, `model`, or a question. It is missing where it does not apply.
    """
    raw, declared = _read(data, rows, name)
    spelling: dict[str, str] = {}
    key = str.strip if _is_id(data, name) else fold
    codes, distinct = pd.factorize(raw)
    for value in [*declared, *natural(distinct)]:
        spelling.setdefault(key(value), value.strip() or BLANK)
    levels = {level: code for code, level in enumerate(dict.fromkeys(spelling.values()))}
    coded = np.array([*(levels[spelling[key(value)]] for value in distinct), -1])[codes]
    return pd.Series(pd.Categorical.from_codes(coded, pd.Index(list(levels), dtype=object)), rows.index, name=name)


def is_known(data: Dataset, name: str) -> bool:
    return bool(item_column(data, name) or _question(data, name) or fold(name) in OWN_COLUMNS)


def known(data: Dataset) -> list[str]:
    columns = [name.removeprefix("item.") for name in data.responses.columns if name.startswith("item.")]
    return [*columns, "arm", "cell", "block", "position", *data.questions]


def nests(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether each value of `inner` goes with just one value of `outer`, as a prompt has one category."""
    return bool(len(inner)) and bool((outer.groupby(inner, observed=True).nunique() <= 1).all())


def constant_for_each(data: Dataset, rows: pd.DataFrame, name: str) -> bool:
    """Whether each person has one value of the column on these rows, and not all have the same."""
    if not is_known(data, name):
        return False
    values = factor(data, rows, name)
    return values.nunique() > 1 and nests(rows["participant"], values)


def natural(values: Iterable[str], first: Sequence[str] = ()) -> list[str]:
    """Sort so that batch-2 comes before batch-10. Any that are in `first` lead, in its order."""

    def key(text: str) -> tuple[int, str, str]:
        return [*first, text].index(text), re.sub(r"\d+", lambda digits: digits[0].zfill(12), text.casefold()), text

    return sorted(values, key=key)


def _read(data: Dataset, rows: pd.DataFrame, name: str) -> tuple[pd.Series, Sequence[str]]:
    """Give each row's value as it is spelt, and the values that the study declares, in its order."""
    if column := item_column(data, name):
        return _of_items(data, rows, column), data.version.get("levels", {}).get(column.removeprefix("item."), [])
    own, question = fold(name), _question(data, name)
    if own == "model":
        return rows["series"], data.series
    if own == "arm":
        return rows["arm"].astype(object).mask(~rows["person"] & (rows["arm"] == ""), EVERY_ARM), data.arms
    if own == "cell":
        return rows["cell"], natural(cell["cell"] for cell in data.version.get("cells", []))
    options = data.questions.get(question, Question()).options
    if own == SYSTEM and not question:
        return mapped(rows[SYSTEM], lambda system: system or None), ()
    if own in OWN_COLUMNS and own in rows:
        own = "screen" if own == "position" else own
        return mapped(rows[own], "{:.0f}".format) if rows[own].dtype.kind == "f" else rows[own], options
    return _answers_to(data, rows, question), options


def _of_items(data: Dataset, rows: pd.DataFrame, column: str) -> pd.Series:
    """Read an item's column. A survey answer takes the value that its person's analysed items share, if any."""
    if not (surveyed := rows["item"] == "").any():
        return rows[column]
    seen = data.in_blocks(data.responses[["participant", "item", "block", column]])
    seen = seen[seen["item"] != ""].drop_duplicates(["participant", column])
    seen = seen.assign(key=mapped(seen[column], fold)).drop_duplicates(["participant", "key"])
    own = seen.drop_duplicates("participant", keep=False).set_index("participant")[column]
    return rows[column].astype(object).mask(surveyed, rows["participant"].map(own.astype(object)))


def _answers_to(data: Dataset, rows: pd.DataFrame, question: str) -> pd.Series:
    """Give each row its person's answer: on the same screen and turn, if the question is asked in the row's block.

    Elsewhere it is their last answer. Of answers about items, it is that about the same item, or the one they share.
    """
    kept = ["participant", "position", "screen", "turn", "block", "item", "answer"]
    asked = data.responses.loc[data.responses["question"] == question, kept].sort_values("position")

    def last(own: pd.DataFrame, given: pd.DataFrame, *on: str) -> pd.Series:
        keys = ["participant", *on]
        found = own[keys].merge(given.drop_duplicates(keys, keep="last")[[*keys, "answer"]], "left", keys)
        return pd.Series(found["answer"].to_numpy(object), own.index, object)

    def in_block(own: pd.DataFrame) -> pd.Series:
        if asked["turn"].isna().any():
            return last(own, asked, "screen")
        return last(own, asked, "screen", "turn").where(own["turn"].notna(), last(own, asked, "screen").to_numpy())

    def elsewhere(own: pd.DataFrame) -> pd.Series:
        if (asked["item"] == "").any():
            return last(own, asked)
        shared = asked.drop_duplicates(["participant", "answer"]).drop_duplicates("participant", keep=False)
        return (same := last(own, asked, "item")).where(same.notna(), last(own, shared).to_numpy())

    is_own, values = rows["block"].isin(asked["block"].unique()).to_numpy(), np.empty(len(rows), object)
    for chosen, find in ((is_own, in_block), (~is_own, elsewhere)):
        values[chosen] = (
            find(rows.loc[chosen, ["participant", "screen", "turn", "item"]]).to_numpy() if chosen.any() else ()
        )
    return pd.Series(values, rows.index, object)


def _is_id(data: Dataset, name: str) -> bool:
    """Whether the column holds ids, in which letter case matters."""
    items = data.design.get("items", {})
    ids = [items.get("id"), (items.get("join") or {}).get("id"), "item", "cell", "participant"]
    ids += [SYSTEM] * (not item_column(data, SYSTEM))
    return fold(name) in (fold(column) for column in ids if column)


def item_column(data: Dataset, name: str) -> str:
    """Find the responses' column for one of the items', in any letter case. Blank if there is none."""
    wanted = {f"item.{fold(name)}", fold(name)}
    return next((column for column in data.responses.columns if column[:5] == "item." and fold(column) in wanted), "")


def _question(data: Dataset, name: str) -> str:
    names = [*data.questions, *data.question_names]
    return next((question for question in names if fold(question) == fold(name)), "")

"""Finds the earlier answer that goes with each later one, in the same wave or in one before it."""

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.plan import EARLIER, SYSTEM
from analysis.data.traits import Question
from analysis.measures.means import Measure, asks, measure
from studytext.matching import is_among
from studytext.wording import quoted

NO_EARLIER_WAVE = "the export does not hold the earlier wave"


def earlier_measure(data: Dataset, name: str, answer: str | None = None) -> Measure:
    """Measure a question of this wave, or with the prefix `earlier.` of the one before.

    Its rows' `participant` is this wave's. Anyone whom a wave in between, or the earlier one, left out has no rows.
    """
    if not _is_of_earlier_wave(data, name):
        found = measure(data, data.responses[asks(data.responses, name)], name, _offered(data.question(name), answer))
        return found if len(found.rows) else found.lacking(f"nobody gave a scored answer to {quoted(name)}")
    if not data.earlier:
        return measure(data, data.responses[:0], name).lacking(NO_EARLIER_WAVE)
    found = earlier_measure(data.earlier, name.removeprefix(EARLIER), answer)
    who = found.rows["participant"].map(data.came_back_as)
    # Screens and turns are numbered within a wave, so they must match none of this one's.
    return found.of(found.rows.assign(participant=who, block=None, turn=float("nan"))[who.notna()])


def matched(rows: pd.DataFrame, earlier: pd.DataFrame, column: str = "score") -> pd.Series:
    """Give each row the earlier answer of its person about the same thing. It is missing if there is none."""
    return _looked_up(rows, earlier, _keys(rows, earlier), column)


def covariate(rows: pd.DataFrame, earlier: pd.DataFrame) -> pd.Series:
    """As `matched`. But if the earlier answers are mostly to other items, as in a pretest, it is the person's mean."""
    own, overall = matched(rows, earlier), _looked_up(rows, earlier, ["participant"], "score")
    return own if "screen" in _keys(rows, earlier) or 2 * own.count() > overall.count() else overall


def _keys(rows: pd.DataFrame, earlier: pd.DataFrame) -> list[str]:
    keys = ["participant"]
    if set(rows["block"].unique()) <= set(earlier["block"].unique()):
        keys.append("screen")
    elif (earlier["item"] != "").any():
        keys.append("item")
    keys += ["turn"] * all(one["turn"].notna().all() for one in (rows, earlier))
    return keys + [SYSTEM] * all((one[SYSTEM] != "").all() for one in (rows, earlier))


def _looked_up(rows: pd.DataFrame, earlier: pd.DataFrame, keys: list[str], column: str) -> pd.Series:
    """Several scores under one key, as of a grid's rows, give their mean."""
    given = earlier[[*keys, column]].astype(dict.fromkeys(keys, object)).groupby(keys, as_index=False)
    each = given.mean() if column == "score" else given.last()
    found = rows[keys].astype(object).merge(each.astype(dict.fromkeys(keys, object)), "left", keys)
    return found[column].set_axis(rows.index)


def _is_of_earlier_wave(data: Dataset, name: str) -> bool:
    return name.startswith(EARLIER) and not data.question(name).name


def _offered(question: Question, answer: str | None) -> str | None:
    return answer if answer and is_among(answer, question.answers) else None

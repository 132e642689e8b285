"""Finds the earlier answer that goes with each later one, in the same wave or in one before it.

- Within one block, the two answers are on the same screen, and in a chat on the same turn.
- Across blocks, they are about the same item.
- Across waves, they are about items that show the same thing, whatever their ids. If the waves show different columns,
  the columns that both tables have must be equal, and must tell the earlier items apart.
- An earlier answer with no item goes with each of the person's later answers.
- A row of a grid goes with the row of the same name.

For an adjustment whose earlier answers are mostly about other items, as in a pretest, each person's mean is used.
"""

from dataclasses import dataclass, replace

import pandas as pd

from analysis.data.blocks import same_columns
from analysis.data.columns import mapped
from analysis.data.dataset import Dataset, per_dataset
from analysis.data.plan import EARLIER, SYSTEM
from analysis.data.traits import Question
from analysis.measures.means import Measure, asks, measure
from studytext.matching import is_among
from studytext.wording import quoted

NO_EARLIER_WAVE = "the export does not hold the earlier wave"


@dataclass(frozen=True)
class Earlier:
    """The answers to an earlier question, as the wave in `data` sees them. People have their names in that wave."""

    data: Dataset
    asked_in: Dataset
    measured: Measure
    parts: frozenset[str]  # The rows or texts that it was asked about, whether or not any answer has a score.
    followed: frozenset[str]  # Who is in the analysis of every wave before this one, back to the one that asked it.
    reworded: frozenset[str]  # Who answered it before an edit made it another question.

    def matched(self, rows: pd.DataFrame, column: str = "score") -> pd.Series:
        """Give each row the earlier answer of its person about the same thing. It is missing if there is none."""
        now, then = self._keys(rows)
        return _looked_up(now, then, self.measured.rows[column])

    def covariate(self, rows: pd.DataFrame) -> pd.Series:
        """As `matched`. But if the earlier answers are mostly to other items, as in a pretest, it is their mean."""
        earlier, who = self.measured.rows, ["participant"]
        own, overall = self.matched(rows), _looked_up(rows[who], earlier[who], earlier["score"])
        return own if self._is_on_screens_of(rows) or 2 * own.count() > overall.count() else overall

    def _is_on_screens_of(self, rows: pd.DataFrame) -> bool:
        return self.asked_in is self.data and set(rows["block"].unique()) <= set(self.measured.rows["block"].unique())

    def _keys(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give the columns in which a later answer and its earlier one are equal, for each of the two."""
        earlier, is_same_wave = self.measured.rows, self.asked_in is self.data
        names = ["participant"]
        names += ["turn"] * (is_same_wave and all(one["turn"].notna().all() for one in (rows, earlier)))
        names += [SYSTEM] * all((one[SYSTEM] != "").all() for one in (rows, earlier))
        pairs = [(rows[name], earlier[name]) for name in names]
        if self._is_on_screens_of(rows):
            pairs.append((rows["screen"], earlier["screen"]))
        elif (earlier["item"] != "").any():
            pairs += [(rows["item"], earlier["item"])] if is_same_wave else self._contents(rows)
        if len(self.parts) > 1 and (now := _parts(self.data, rows)).isin(self.parts).any():
            pairs.append((now, _parts(self.asked_in, earlier)))
        later, before = zip(*pairs, strict=True)
        return pd.DataFrame(dict(enumerate(later))), pd.DataFrame(dict(enumerate(before)))

    def _contents(self, rows: pd.DataFrame) -> list[tuple[pd.Series, pd.Series]]:
        """Pair the columns that say what an item shows in two waves. Earlier items that those confuse get no pair."""
        earlier, seen = self.measured.rows, _seen(self.asked_in, self.measured.rows)
        names = same_columns(_seen(self.data, rows), seen, {*rows} & {*earlier})
        keys, is_told_apart = [then for _, then in names], pd.Series(False, earlier.index)
        if keys:
            cells = earlier[list(dict.fromkeys([*keys, *seen]))].astype(object)
            contents = cells.groupby(list(cells.columns), dropna=False).ngroup()
            is_told_apart = contents.groupby([cells[key] for key in keys], dropna=False).transform("nunique") == 1
        return [(pd.Series(True, rows.index), is_told_apart), *((rows[now], earlier[then]) for now, then in names)]


@per_dataset
def _answers(data: Dataset, name: str, answer: str | None) -> tuple[Measure, frozenset[str], frozenset[str]]:
    """Measure a question of this wave, name its parts, and name those who answered an older wording of it."""
    rows, question = data.responses, data.question(name)
    found = measure(data, asked := rows[asks(rows, name)], name, _offered(question, answer))
    older = [one for one in rows["question"].unique() if one.startswith(f"{question.name} (version ")]
    reworded = frozenset(rows["participant"][rows["question"].isin(older)].unique())
    reason = f"nobody gave a scored answer to {quoted(name)}" + " since it was reworded" * bool(reworded)
    return found if len(found.rows) else found.lacking(reason), frozenset(_parts(data, asked).unique()), reworded


def earlier_answers(data: Dataset, name: str, answer: str | None = None) -> Earlier:
    """Measure a question of this wave, or with the prefix `earlier.` of the one before.

    Anyone whom a wave in between, or the earlier one, left out has no rows.
    """
    everyone = frozenset(data.participants["participant"])
    if not name.startswith(EARLIER) or data.question(name).name:
        found, parts, reworded = _answers(data, name, answer)
        return Earlier(data, data, found, parts, everyone, reworded)
    if not data.earlier:
        nothing = measure(data, data.responses[:0], name).lacking(NO_EARLIER_WAVE)
        return Earlier(data, data, nothing, frozenset(), frozenset(), frozenset())
    before, names = earlier_answers(data.earlier, name.removeprefix(EARLIER), answer), data.came_back_as
    who = before.measured.rows["participant"].map(names)
    followed, reworded = (
        frozenset(names[one] for one in own & names.keys()) for own in (before.followed, before.reworded)
    )
    measured = before.measured.of(before.measured.rows.assign(participant=who)[who.notna()])
    return replace(before, data=data, measured=measured, followed=followed, reworded=reworded)


def _seen(data: Dataset, rows: pd.DataFrame) -> list[str]:
    """Name the item's columns that reached these rows' screens."""
    seen = data.about.get("columns_seen", {})
    names = (f"item.{name}" for block in sorted(rows["block"].unique()) for name in seen.get(block, ()))
    return [name for name in dict.fromkeys(names) if name in rows]


def _parts(data: Dataset, rows: pd.DataFrame) -> pd.Series:
    """Say which row of a grid, or which of several texts, each answer is about."""
    return mapped(rows["question"], lambda stored: stored.removeprefix(data.question(stored).name))


def _looked_up(now: pd.DataFrame, then: pd.DataFrame, given: pd.Series) -> pd.Series:
    """Find what was `given` under each row of keys. Several scores under the same keys give their mean."""
    keys = list(now.columns)
    grouped = then.astype(object).assign(given=given).groupby(keys, as_index=False)
    each = grouped.mean() if given.name == "score" else grouped.last()
    return now.astype(object).merge(each.astype(dict.fromkeys(keys, object)), "left", keys)["given"].set_axis(now.index)


def _offered(question: Question, answer: str | None) -> str | None:
    return answer if answer and is_among(answer, question.answers) else None

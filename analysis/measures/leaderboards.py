"""Which questions rank systems, and their leaderboards from any of their answers."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.conditions import BLANK
from analysis.data.dataset import Dataset, per_dataset
from analysis.data.factors import factor, is_known, item_column
from analysis.data.plan import SYSTEM
from analysis.data.traits import Question, is_part
from analysis.data.units import systems_column
from analysis.measures.clusters import clusters, sampled_units
from analysis.measures.means import is_lower_better, scale_of_values
from analysis.measures.rankings import placings
from analysis.stats.best_worst import Reliability, split_half
from analysis.stats.choices import Choices
from analysis.stats.edits import word_edits
from analysis.stats.estimates import INTERIM, ITEMS, PARTICIPANTS, Estimate, NotDefined
from analysis.stats.leaderboards import SIDE, of_choices, of_means
from analysis.stats.resampling import Codes, codes_of, crossed, lies_within
from analysis.stats.standings import Leaderboard
from studytext.wording import counted, quoted

SCREEN = ["participant", "position", "item"]
KEPT = [*SCREEN, "question", "answer", "value", "sides", "lengths", SYSTEM, "person", "series", "worked_on"]
NO_SIDES = "The sides were not recorded, so a better system cannot be told from one that stood on a favoured side."


@dataclass(frozen=True, eq=False)
class Contest:
    """The answers that rank systems on one question, or on one row of a grid."""

    data: Dataset
    name: str
    question: Question
    places: Codes  # In `data.responses`. They include the excluded.
    of: str = ""  # The column that names the systems, unless the answers themselves do.

    measure = ""  # What a score is called.

    def rows(self, people: set[str] | None = None) -> pd.DataFrame:
        """Select the answers in the analysis, or else those of these people."""
        everyone = self.data.responses
        is_kept = (
            ~everyone["excluded"].iloc[self.places]
            if people is None
            else everyone["participant"].iloc[self.places].isin(people)
        )
        places = self.places[is_kept.to_numpy()]
        return everyone if len(places) == len(everyone) else everyone.iloc[places]

    def boards(self, rows: pd.DataFrame) -> dict[str, Leaderboard]:
        """Make a leaderboard for people and for each model that has answers about two systems or more."""
        found = {}
        for series in self.data.series:
            if len(own := rows[rows["series"] == series]) and (board := self._board(self._prepared(own))):
                lack = self.data.incomplete_reason(own)
                board = _interim(board) if self.data.is_interim(own) else board
                found[series] = board if lack is None else _untested(board, lack)
        return found

    def _prepared(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep the columns that are needed. The order is fixed, so that rounding cannot depend on the export's."""
        named = {SYSTEM: factor(self.data, rows, self.of)} if self.of else {}
        rows = rows.filter(KEPT).assign(**named)
        keys = [codes_of(rows[name].to_numpy()) for name in SCREEN]
        order = np.lexsort([codes_of(rows[SYSTEM].to_numpy()), *keys[::-1]])
        return rows.iloc[order].assign(screen=codes_of(crossed(crossed(keys[0], keys[1]), keys[2])[order]))

    def _board(self, rows: pd.DataFrame) -> Leaderboard | None:
        raise NotImplementedError

    def _of_choices(
        self, names: list[str], choices: Choices, screens: pd.DataFrame, lengths: Any = None
    ) -> Leaderboard:
        board = of_choices(names, choices, clusters(self.data, screens), lengths)
        return replace(board, notes=[*board.notes, *self._unmet(names, choices, screens)])

    def _unmet(self, names: list[str], choices: Choices, screens: pd.DataFrame) -> Iterator[str]:
        """In a study of sets, say which systems lack some prompts, as one does whose outputs were missing or blank."""
        units = sampled_units(self.data)
        if self.data.design.get("items", {}).get("sets", None) and len(units.columns):
            prompts = codes_of(units.iloc[:, 0].reindex(screens["item"]).to_numpy())
            met = np.bincount(np.unique(prompts[choices.answer] * len(names) + choices.system) % len(names))
            if fewer := int((met <= prompts.max()).sum()):
                least = f"{quoted(names[met.argmin()])} was judged on {met.min():,} of {prompts.max() + 1:,}"
                yield f"{counted(fewer, 'system lacks', 'systems lack')} answers for some {units.columns[0]}: {least}."


class Picks(Contest):
    measure = "Bradley–Terry score"

    def _board(self, rows: pd.DataFrame) -> Leaderboard | None:
        codes, stored = pd.factorize(rows["sides"])
        orders = [json.loads(sides) if sides else list(self.question.compares) for sides in stored]
        is_contest = np.array([len(set(order)) == len(order) for order in orders])[codes]  # Not a system with itself.
        if not is_contest.all():
            return self._board(rows[is_contest]) if is_contest.any() else None
        has_sides = self.question.has_sides and all(stored)
        names, choices = _as_choices(orders, codes, rows["answer"], has_sides)
        lengths, counts = pd.factorize(rows["lengths"])
        measured = _spread(list(map(json.loads, counts)), lengths)[1].astype(float) if all(counts) else None
        board = self._of_choices(names, choices, rows, measured)
        return board if has_sides else replace(board, warnings=[*board.warnings, NO_SIDES])


class Rankings(Contest):
    measure = "Plackett–Luce score"

    def _board(self, rows: pd.DataFrame) -> Leaderboard | None:
        if not len(rows := rows[rows.duplicated("screen", keep=False)]):
            return None
        (names, system), answer = _numbered(rows[SYSTEM].to_numpy(object)), codes_of(rows["screen"].to_numpy())
        choices = Choices.of_rankings(answer, system, rows["value"].to_numpy(float))
        return self._of_choices(names, choices, rows.drop_duplicates("screen"))


class BestWorst(Contest):
    measure = "Best–worst score"

    def reliability(self, rows: pd.DataFrame) -> Reliability:
        placed = placings(self.question, self._prepared(rows))
        sets, system = codes_of(placed.drop_duplicates("screen")["item"]), _numbered(placed["text"].to_numpy(object))[1]
        return split_half(codes_of(placed["screen"].to_numpy()), system, placed["score"].to_numpy(float), sets)

    def _board(self, rows: pd.DataFrame) -> Leaderboard | None:
        placed = placings(self.question, rows)
        names, system = _numbered(placed["text"].to_numpy(object))
        return of_means(names, system, placed["score"].to_numpy(float), clusters(self.data, placed), scale=(-1, 1))


class Means(Contest):
    @property
    def measure(self) -> str:  # type: ignore[override]
        return "TER, %" if self.question.is_edit else "Mean summed weights" if self.question.works_on else "Mean"

    @property
    def lower_is_better(self) -> bool:
        return is_lower_better(self.data, self.name, self.data.responses["value"].iloc[self.places])

    def _board(self, rows: pd.DataFrame) -> Leaderboard | None:
        rows = rows[rows["value"].notna() & rows[SYSTEM].notna() & ~rows[SYSTEM].isin(["", BLANK])]
        names, system = _numbered(rows[SYSTEM].to_numpy(object))
        if len(names) < 2:
            return None
        values, words = rows["value"].to_numpy(float), None
        if self.question.is_edit:  # TER is all the edits over all the words.
            values, words = (
                100 * values,
                np.array([word_edits(*pair)[1] for pair in rows[["worked_on", "answer"]].to_numpy()]),
            )
        ways, scale = clusters(self.data, rows), scale_of_values(self.question, rows)
        if lies_within(system, np.asarray(ways.get(ITEMS, np.arange(len(system))))):
            ways = {name: codes for name, codes in ways.items() if name == PARTICIPANTS}  # Each system is one item.
        options = {"factors": self._met(rows, system), "weights": words, "lower_is_better": self.lower_is_better}
        return of_means(names, system, values, ways, scale=scale, **options)  # type: ignore[arg-type]

    def _met(self, rows: pd.DataFrame, system: Codes) -> dict[str, Codes]:
        """Give what the systems may have met unevenly, whatever the plan resamples. An output is only its system's."""
        items, names = pd.factorize(rows["item"])
        found = {str(name): codes.to_numpy()[items] for name, codes in sampled_units(self.data).reindex(names).items()}
        found |= {} if lies_within(items, system) else {ITEMS: items}
        return found | ({PARTICIPANTS: pd.factorize(rows["participant"])[0]} if rows["person"].all() else {})


@per_dataset
def contests(data: Dataset) -> list[Contest]:
    """List them in the study file's order."""
    rows, plan = data.responses, data.plan.leaderboard
    column = data.responses.get(item_column(data, SYSTEM), pd.Series()).dropna().unique()
    of = plan.of if plan else systems_column(data.plan, {SYSTEM: list(column)})
    of = of if of and is_known(data, of) and (of.lower() != SYSTEM or item_column(data, of)) else ""
    kinds = {name: kind for name, question in data.questions.items() if (kind := _kind(question, of, bool(plan)))}
    given = np.flatnonzero(data.is_in_blocks(rows) & (rows["outcome"] == "answered")) if kinds else np.arange(0)
    places: dict[str, list[Codes]] = {}
    for stored, own in rows["question"].iloc[given].pipe(lambda names: names.groupby(names)).indices.items():
        if (question := data.question(str(stored))).name in kinds:
            places.setdefault(question.name if question.parts else question.without_text(str(stored)), []).append(
                given[own]
            )
    found = []
    for name in sorted(places, key=lambda name: _order(data, name)):
        question = data.question(name)
        if not (plan and plan.question) or any(is_part(name, wanted) for wanted in plan.question):
            by = "" if question.compares_texts or question.names_systems or (question.asked_for and not of) else of
            found.append(kinds[question.name](data, name, question, np.sort(np.concatenate(places[name])), by))
    return found


@per_dataset
def leaderboards(data: Dataset) -> dict[Contest, dict[str, Leaderboard]]:
    """The main analysis: for each question that has any, each series' leaderboard."""
    return {contest: boards for contest in contests(data) if (boards := contest.boards(contest.rows()))}


def _kind(question: Question, of: str, is_declared: bool) -> type[Contest] | None:
    """A ranking's columns are taken for its systems. Other columns are only if the plan asks for a leaderboard."""
    if question.level == "ranking" and not question.parts:
        return Rankings
    is_named = question.names_systems or is_declared
    if question.compares_texts:
        return (BestWorst if question.parts else Picks) if is_named else None
    return Means if question.has_mean and (of or question.names_systems or (question.asked_for and is_named)) else None


def _order(data: Dataset, name: str) -> tuple[int, int]:
    question = data.question(name)
    row = name[len(question.name) + 1 :]
    return list(data.questions).index(question.name), [*question.grid, row].index(row)


def _numbered(systems: Any) -> tuple[list[str], Codes]:
    return sorted(set(systems)), codes_of(systems)


def _as_choices(
    orders: list[list[str]], codes: Codes, answers: pd.Series, has_sides: bool
) -> tuple[list[str], Choices]:
    """Name the systems, and describe each pick. `codes` says which of the `orders` it was shown in."""
    names = sorted(set(chain.from_iterable(orders)))
    numbers = {name: number for number, name in enumerate(names)}
    answer, system = _spread([list(map(numbers.__getitem__, order)) for order in orders], codes)
    chosen = system == pd.Index(names, dtype=object).get_indexer(pd.Index(answers, dtype=object))[answer]
    is_tie, sizes = np.bincount(answer, chosen)[answer] == 0, np.bincount(answer)
    place = np.arange(len(answer)) - (sizes.cumsum() - sizes)[answer]
    sides: Any = {f"{SIDE} {ascii_uppercase[one % 26]}": place == one for one in range(place.max() * has_sides)}
    shares = np.where(is_tie, 1 / sizes[answer], chosen)
    return names, Choices(answer, answer, system, shares, np.broadcast_to(1.0, len(answer)), sides)


def _spread(lists: Sequence[Sequence[Any]], codes: Codes) -> tuple[Codes, Any]:
    """Give an entry for each member of each row's list: the row's number, and the member."""
    lengths = np.array(list(map(len, lists)))
    sizes, members = lengths[codes], np.array(list(chain.from_iterable(lists)))
    row = np.repeat(np.arange(len(codes)), sizes)
    return row, members[(lengths.cumsum() - lengths)[codes][row] + np.arange(len(row)) - (sizes.cumsum() - sizes)[row]]


def _interim(board: Leaderboard) -> Leaderboard:
    return replace(_untested(board, INTERIM), apart=list(map(_interim, board.apart)))


def _untested(board: Leaderboard, lack: NotDefined) -> Leaderboard:
    standings = [
        replace(one, rank=Estimate(one.rank.value, lack, lack, one.rank.n), groups="") for one in board.standings
    ]
    return replace(board, standings=standings, pairs=None, notes=[*board.notes, f"No pair is tested: {lack.reason}."])

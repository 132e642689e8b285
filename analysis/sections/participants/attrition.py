"""Whether conditions lost different shares of their people. These are parts of the section on participants."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import natural
from analysis.data.membership import conditions_of
from analysis.sections.parts import Column, Part, Row, Table, Text
from analysis.sections.parts.cells import p_in_words
from analysis.sections.parts.tables import P_VALUES
from analysis.stats.contingency import fisher_p
from analysis.stats.estimates import ALPHA, NotDefined, holm, is_defined
from studytext.wording import listed, quoted

DROP_OUT, SCREENING, EXCLUSION = "drop-out", "screening out", "exclusion"
LEFT = ("expired", "returned", "withdrawn")
STOPPED = {"model_failed": "loss to a failed model", "reported": "stopping to report a reply"}  # By state.
COUNTS = [
    *(Column("loss", "Loss"), Column("column", "By"), Column("level", "Condition")),
    *(Column("lost", "Lost", "count"), Column("n", "Of", "count"), Column("rate", "Rate", "percent")),
]
TESTS = [
    *(Column("loss", "Loss"), Column("column", "By"), Column("lost", "Lost", "count"), Column("n", "Of", "count")),
    *(Column("unknown", "Condition not known", "count"), *P_VALUES),
]
COUNTS_NOTE = (
    "People still under way are not counted. Drop-out is running out of time, returning the place or withdrawing, "
    "among those who were not screened out. Exclusion is by a rule, a researcher or voiding, among those who finished "
    "and had a place. Withdrawing erases a person’s condition, so they are in no condition’s count."
)
STOPPED_NOTE = " Those whom a chat stopped are counted apart, among all who were not screened out, and not in drop-out."
TESTS_NOTE = "Fisher’s exact test, two-sided. Holm’s correction is over the columns tested for one kind of loss."


@dataclass(frozen=True)
class Test:
    loss: str
    column: str
    counts: dict[str, tuple[int, int]]  # How many were lost, and of how many, by condition.
    unknown: int  # People who left before anything showed their condition, or who withdrew.
    p: float
    p_holm: float = 1.0

    @property
    def lost(self) -> int:
        return sum(lost for lost, _ in self.counts.values())

    @property
    def differs(self) -> bool:
        return self.p_holm < ALPHA


def tests_of(data: Dataset) -> list[Test]:
    people = data.participants[data.participants["person"]]
    return tests_by(conditions_of(people), _losses(data, people))


def tests_by(conditions: Mapping[str, pd.Series], losses: Iterable[tuple[str, pd.Series]]) -> list[Test]:
    """Make a test for each kind of loss and each column that divides people into conditions."""
    found = []
    for loss, lost in losses:
        family = [_test(loss, name, lost, values[lost.index]) for name, values in conditions.items()]
        found += [replace(test, p_holm=p) for test, p in zip(family, holm(test.p for test in family), strict=True)]
    return [test for test in found if len(test.counts) > 1]


def parts(tests: list[Test]) -> Iterator[Part]:
    yield from warnings(tests)
    if tests:
        rows = [row for test in tests for row in _count_rows(test)]
        note = COUNTS_NOTE + STOPPED_NOTE * any(test.loss in STOPPED.values() for test in tests)
        yield Table("attrition", "People lost in each condition", COUNTS, rows, note, folded=len(rows) > 12)
    yield from tests_table("attrition-tests", tests)


def warnings(tests: list[Test]) -> Iterator[Text]:
    return (Text(_warning(test), warning=True) for test in tests if test.differs)


def tests_table(key: str, tests: list[Test]) -> Iterator[Table]:
    if tests:
        columns = [column for column in TESTS if column.key != "unknown" or any(test.unknown for test in tests)]
        rows = [vars(test) | {"lost": test.lost, "n": sum(n for _, n in test.counts.values())} for test in tests]
        yield Table(key, "Whether conditions lost people unequally", columns, rows, TESTS_NOTE)


def methods(tests: list[Test]) -> str:
    tested = [test for test in tests if test.lost and is_defined(test.p)]
    said = [
        f"{test.loss} differed by {test.column} ({_extremes(test)}; {p_in_words(test.p_holm)})"
        for test in tested
        if test.differs
    ]
    for loss, alike in groupby((test for test in tested if not test.differs), attrgetter("loss")):
        columns = listed((f"{test.column} ({p_in_words(test.p_holm)})" for test in alike), "or")
        said.append(f"{loss} did not differ significantly by {columns}")
    corrected = " with Holm’s correction" * (len({test.column for test in tests}) > 1)
    return f"By Fisher’s exact test{corrected}, {listed(said)}." if said else ""


def _losses(data: Dataset, people: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """For each kind of loss, mark which of the people at risk were lost. An import has only finishers."""
    ended = people["state"][people["state"] != "active"]
    if not data.about.get("imported"):
        yield DROP_OUT, ended[~ended.isin(["screened_out", *STOPPED])].isin(LEFT)
    for state in (state for state in STOPPED if (ended == state).any()):
        yield STOPPED[state], ended[ended != "screened_out"] == state
    if (ended == "screened_out").any():
        yield SCREENING, ended[~ended.isin(LEFT)] == "screened_out"
    yield EXCLUSION, people["excluded"][people["state"].isin(["completed", "voided"])]


def _test(loss: str, column: str, lost: pd.Series, values: pd.Series) -> Test:
    groups = dict(list(lost.groupby(values)))
    counts = {str(level): (int(groups[level].sum()), len(groups[level])) for level in natural(map(str, groups))}
    p = fisher_p([hit for hit, _ in counts.values()], [n for _, n in counts.values()])
    if lost[values.isna()].sum() > lost[values.notna()].sum():
        p = NotDefined("the condition of most who were lost is not known")
    return Test(loss, column, counts, int(values.isna().sum()), p)


def _count_rows(test: Test) -> Iterator[Row]:
    for level, (lost, n) in test.counts.items():
        yield {"loss": test.loss, "column": test.column, "level": level, "lost": lost, "n": n, "rate": lost / n}


def _warning(test: Test) -> str:
    found = f"{test.loss.capitalize()} differs by {test.column}: {_extremes(test)} ({p_in_words(test.p_holm)})."
    return f"{found} The people who remain may differ between these conditions, which would bias a comparison of them."


def _extremes(test: Test) -> str:
    lowest, *between, highest = sorted(test.counts.items(), key=lambda entry: entry[1][0] / entry[1][1])
    high, low = (f"{lost:,} of {n:,} in {quoted(level)}" for level, (lost, n) in (highest, lowest))
    return f"from {low} to {high}" if between else f"{high} against {low}"

"""Which conditions differ between people, and how many people a cell needs. The app and the report both ask here.

A `"mean - sd"` cutoff is taken within each condition. People are divided by arm first. They are then divided by each
comparison's `column` and each column of `by`, if the design plans 5 people on average for each combination, and then by
the other columns of `assign.cells`, if it plans 10. A column counts only if each person has one value of it on the
analysed screens, and a question that is asked once counts as if its options were equally common. The plan decides this,
whoever has arrived so far. An import has no plan, so its own people are counted.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from analysis.data.plan import Analysis
from studytext.matching import fold, fold_value

Values = Mapping[str, Collection[str]]  # By column, the values on one person's screens.

BLANK = "(blank)"
# People for each condition, on average. A column that no result is broken down by needs more to be worth a split.
FEWEST, FEWEST_UNREPORTED = 5, 10


@dataclass(frozen=True)
class Conditions:
    columns: tuple[str, ...] = ()  # Each of these by itself divides people into conditions.
    within: tuple[str, ...] = ()  # As many of them as can be crossed. A speed cutoff is taken within each combination.


@lru_cache(maxsize=4096)
def column_name(name: str) -> str:
    """Normalise a column's name, so that a plan's `Topic` equals an export's `item.topic`."""
    return fold(name).removeprefix("item.")


def candidates(plan: Analysis, cells: Iterable[str]) -> dict[str, int]:
    """List the columns that may be conditions, in order of priority, each with the people that a value needs."""
    reported = map(column_name, [*(name for comparison in plan.compare for name in comparison.columns), *plan.by])
    needs = dict.fromkeys(reported, FEWEST)
    return needs | {name: FEWEST_UNREPORTED for name in map(column_name, cells) if name not in needs}


def find_conditions(
    plan: Analysis, cells: Iterable[str], planned: Sequence[tuple[Values, float]], *, has_arms: bool
) -> Conditions:
    """Find the conditions: arms, and each candidate with one value a person and enough people for each value.

    `cells` is `assign.cells`. `planned` has what the design gives people, and to how many.
    """
    people = sum(count for _, count in planned)

    def groups(*columns: str) -> int:
        return len({tuple(fold_value(value_of(values.get(name, ()))) for name in columns) for values, _ in planned})

    columns, within = ["arm"] * has_arms, ["arm"] * has_arms
    for name, fewest in candidates(plan, cells).items():
        if any(len(_distinct(values.get(name, ()))) > 1 for values, _ in planned):
            continue
        count = groups(name)
        is_new = all(not count == groups(other) == groups(other, name) for other in columns)
        if is_new and 1 < count <= people / fewest:
            columns.append(name)
            within += [name] * (groups(*within) < groups(*within, name) <= people / fewest)
    return Conditions(tuple(columns), tuple(within))


def is_constant(values: Iterable[str]) -> bool:
    return len(_distinct(values)) <= 1


def value_of(values: Iterable[str]) -> str:
    """A person's value of a column. Blank cells, as on an item from another table, do not count."""
    return " + ".join(_distinct(values)) or BLANK


def respelt(values: Iterable[str]) -> dict[str, str]:
    """Map each value to one spelling among those that differ only in case, or as 1 and 1.0 do."""
    found = sorted(set(values))
    first = {fold_value(value): value for value in reversed(found)}
    return {value: first[fold_value(value)] for value in found}


def _distinct(values: Iterable[str]) -> list[str]:
    return sorted(set(respelt(value.strip() for value in values).values()) - {""}, key=fold)


def still_needed(wanted: int, usable: int) -> int:
    """Count the usable people that one cell lacks. Extra people in one cell never count towards another.

    Someone is usable who completed the study, fills a place of its current version, and is not excluded.
    """
    return max(0, wanted - usable)

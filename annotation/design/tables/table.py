"""A table, and the rules that hold in every format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from annotation.design.problems import DesignError, Problem, quoted
from annotation.design.tables.limits import LIMITS


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: list[dict[str, str]] = field(repr=False)
    notes: tuple[Problem, ...] = ()
    unit: str = "row"
    numbers: Sequence[int] = field(default=(), repr=False)  # Where each row starts in the file, counted in `unit`.

    def place(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[index] if self.numbers else index + 1}"


def refusal(place: str, what: str, remedy: str) -> DesignError:
    return DesignError(Problem(place, what, remedy))


def check_limit(name: str, count: int, unit: str) -> None:
    if count > LIMITS[unit]:
        raise refusal(name, f"the file has more than {LIMITS[unit]:,} {unit}", "Keep only what the study needs.")


def check_distinct(place: str, columns: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for column in columns:
        if (folded := column.casefold()) in seen:
            names = quoted(dict.fromkeys([seen[folded], column]))
            raise refusal(place, f"two columns have the same name: {names}", "Rename or remove one of them.")
        seen[folded] = column

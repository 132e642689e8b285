"""A table, and the rules that hold in every format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from annotation.engine.problems import DesignError, Kind, Problem, quoted
from annotation.engine.tables.limits import LIMITS, exceeds
from studytext.wording import counted

# A spreadsheet's errors become this text when a workbook is saved as CSV.
ERRORS = frozenset(
    [
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
        *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!"),  # German
        *("#VALEUR!", "#NOM?", "#NOMBRE!"),  # French
        *("#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!"),  # Spanish
        *(f"Err:{code}" for code in range(501, 541)),  # LibreOffice
    ]
)


@dataclass(frozen=True)
class Saved:
    """What a researcher says about how a table's file was saved."""

    encoding: str = ""
    header: tuple[str, ...] = ()  # The columns' names, if the file has no row of them.


USUAL = Saved()


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: list[dict[str, str]] = field(repr=False)
    notes: tuple[Problem, ...] = ()
    unit: str = "row"
    numbers: Sequence[int] = field(default=(), repr=False)  # Where each row starts in the file, counted in `unit`.
    nested: frozenset[str] = frozenset()  # The columns in which a JSON file had a list or an object.

    def place(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[index] if self.numbers else index + 1}"


def refusal(place: str, what: str, remedy: str, *, kind: Kind = "") -> DesignError:
    return DesignError(Problem(place, what, remedy, kind))


def check_limit(name: str, count: int, unit: str) -> None:
    if exceeds(count, unit):
        raise refusal(name, f"the file has more than {LIMITS[unit]:,} {unit}", "Keep only what the study needs.")


def check_columns(place: str, columns: Sequence[str]) -> None:
    check_limit(place, len(columns), "columns")
    check_limit(place, sum(map(len, columns)), "characters in its header")
    seen: dict[str, str] = {}
    for column in filter(None, columns):
        if (folded := column.casefold()) in seen:
            what = f"two columns have the same name: {quoted(dict.fromkeys([seen[folded], column]))}"
            raise refusal(place, what, "Rename or remove one of them.", kind="column_name")
        seen[folded] = column


def error_notes(table: Table) -> Iterator[Problem]:
    """Warn once of each of a spreadsheet's errors, at the first row that has it."""
    rows: dict[str, list[int]] = {}
    for index, row in enumerate(table.rows):
        for value in sorted(ERRORS.intersection(row.values())):
            rows.setdefault(value, []).append(index)
    for value, indexes in rows.items():
        column = next(name for name, cell in table.rows[indexes[0]].items() if cell == value)
        where = f"{counted(len(indexes), 'row')}, starting here in {quoted([column])}"
        what = f"{quoted([value])} looks like a spreadsheet's error, and was read as text in {where}"
        remedy = "If a formula failed there, mend it and save the file again."
        yield Problem(table.place(indexes[0]), what, remedy, "error_cell", value)


@contextmanager
def explained_by(notes: Iterable[Problem]) -> Iterator[None]:
    """Add the notes on how a file was read to a refusal of its rows or columns, since they often hold the cause."""
    try:
        yield
    except DesignError as error:
        files = {_file_of(problem) for problem in error.problems}
        lacks_column = any(problem.kind == "no_column" for problem in error.problems)
        if related := [note for note in notes if lacks_column or _file_of(note) in files]:
            raise DesignError(*dict.fromkeys([*error.problems, *related])) from None
        raise


def _file_of(problem: Problem) -> str:
    return problem.place.partition(", ")[0]

"""Reads the values that a mapping's sources name from one row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from annotation.engine.problems import DesignError, quoted
from annotation.engine.questions.keys import alternatives
from annotation.engine.tables.table import refusal
from annotation.importing.batches import Assignment, folded
from annotation.importing.mapping import NUMBER, Source
from studytext.matching import fold, fold_value, same_value

TICKED, UNTICKED = ("true", "on", "yes", "1"), ("false", "off", "no", "0", "")
LIST_OF_NUMBERS = re.compile(r"\[[-\d.,\s]*]")


class Cells(NamedTuple):
    """A row, with what {n} stands for in the names of its columns."""

    assignment: Assignment
    number: str = ""

    def value(self, source: Source) -> str:
        return mapped(source, self.unmapped(source))

    def unmapped(self, source: Source) -> str:
        value = self.cell(source.column) if source.column else "".join(self.ticked(source))
        if source.pattern and value:
            if not (match := re.search(source.pattern, value.strip(), re.IGNORECASE | re.DOTALL)):
                what = f"{self.name_of(source)} is {quoted([value])}, which does not match '{source.pattern}'"
                raise self.refusal(what, "Mend the pattern, or list this value under missing.")
            value = match[min(1, match.re.groups)] or ""
        return re.sub(source.remove, "", value, flags=re.IGNORECASE) if source.remove else value

    def cell(self, column: str) -> str:
        return self.assignment.cells.get(folded(column.replace(NUMBER, self.number)), "")

    def ticked(self, source: Source, most: int = 1) -> list[str]:
        cells = {option: fold_value(self.cell(column)) for option, column in source.ticked.items()}
        chosen = [option for option, cell in cells.items() if cell in TICKED]
        if len(chosen) > most or any(cell not in TICKED + UNTICKED for cell in cells.values()):
            what = f"the columns for {quoted(cells)} hold {quoted(cells.values())}"
            raise self.refusal(what, "Each must be true or false, and without many = true only one can be true.")
        return chosen

    def name_of(self, source: Source) -> str:
        return self.assignment.as_in_table(source.columns[0]).replace(NUMBER, self.number)

    def refusal(self, what: str, remedy: str) -> DesignError:
        return refusal(self.assignment.place, what, remedy)


def mapped(source: Source, value: str) -> str:
    old = same_value(value, source.map) if source.map else None
    return value if old is None else source.map[old]


def is_list(cell: str) -> bool:
    return cell.strip().startswith(('["', "['")) and cell.strip().endswith("]")


def boxes_in(cell: str, offered: Sequence[str]) -> list[str]:
    """Split a cell into ticked boxes: a list, or parts between |, semicolons or commas. An option is never split."""
    if is_list(cell) or "|" in cell or ";" in cell:
        return [cell] if fold(cell) in map(fold, offered) else list(alternatives(cell))
    parts, boxes = (cell.strip(" []") if LIST_OF_NUMBERS.fullmatch(cell.strip()) else cell).split(","), []
    longest = 1 + max((option.count(",") for option in offered), default=0)
    while parts:
        end = next((end for end in range(longest, 1, -1) if fold(",".join(parts[:end])) in map(fold, offered)), 1)
        boxes.append(",".join(parts[:end]).strip())
        del parts[:end]
    return list(filter(None, boxes))

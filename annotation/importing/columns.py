"""A table's columns as someone who has not seen it would size them up: by their names, and by what they hold."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from annotation.engine.problems import Findings
from annotation.engine.tables import Table
from annotation.importing.batches import NO_VALUE, PACKED, is_batch_of_tasks, rows_of
from annotation.importing.mapping import NUMBER
from annotation.importing.numbers import decimal_marks, readings
from studytext.grouping import group_by
from studytext.matching import fold, whole

LONGEST_LABEL = 60  # On average, in characters. Anything longer is a text.


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: list[str]

    @cached_property
    def words(self) -> list[str]:
        """Those of its name: `WorkerId` has worker and id, and `rater2` has rater and 2."""
        return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())

    def is_called(self, names: str) -> bool:
        return not set(names.split()).isdisjoint(self.words)

    def is_only_called(self, names: str) -> bool:
        return self.is_called(names) and set(self.words) <= {*names.split(), "id", "name", "code", "no", "number"}

    @cached_property
    def values(self) -> list[str]:
        """The distinct ones, as each is first spelt."""
        return [spelt[0] for key, spelt in group_by(map(whole, dict.fromkeys(self.cells)), fold).items() if key]

    @cached_property
    def missing(self) -> list[str]:
        """What stands for a blank among numbers, such as NA."""
        return [value for value in self.values if fold(value) in NO_VALUE] if self.numbers else []

    @cached_property
    def numbers(self) -> list[Decimal]:
        """Its distinct values, if most are numbers. An import then names any that is not."""
        marks = decimal_marks(self.values)
        found = [readings(value, marks) for value in self.values if fold(value) not in NO_VALUE]
        numbers = sorted(own[0] for own in found if own)
        return numbers if 2 * len(numbers) > len(found) else []

    @cached_property
    def is_text(self) -> bool:
        return sum(map(len, self.values)) > LONGEST_LABEL * len(self.values)

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.cells)

    def follows(self, other: "Column") -> bool:
        """Whether rows that are equal in the other column are equal in this one."""
        return len(set(zip(other.cells, self.cells, strict=False))) == len(set(other.cells))


def columns_of(table: Table) -> list[Column]:
    """Those that hold anything. In a batch of tasks with several items, the numbered ones are joined under {n}."""
    rows = [row for _, row in rows_of(table, "", Findings())]
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name and name != PACKED]
    shapes = group_by(names, lambda name: re.sub(r"\d+", NUMBER, name, count=1))
    most = max((len(own) for shape, own in shapes.items() if fold(shape).startswith("answer.")), default=0)
    is_numbered = is_batch_of_tasks(table) and most > 1
    joined = {name: shape for shape, own in shapes.items() if is_numbered and 2 * len(own) > most for name in own}
    columns = (
        Column(shape, [cell * (cell != "{}") for name in own for row in rows for cell in [row.get(name, "").strip()]])
        for shape, own in group_by(names, lambda name: joined.get(name, name)).items()
    )
    return [column for column in columns if column.values]

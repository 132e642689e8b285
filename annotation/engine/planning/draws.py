"""Drawing a block's rows to suit a person's cell and what they have seen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from random import Random
from typing import TypeVar

from annotation.engine.planning.items import Groups, Item, Row, describe, grouped, select, values_of
from annotation.engine.problems import Problem
from annotation.engine.spec.blocks import Draw
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.matching import fold_value
from studytext.wording import counted

T = TypeVar("T")
Strata = dict[str, list[Item]]


class Pool:
    """The rows that one block can draw. A draw costs in proportion to what it takes, however large the pool."""

    def __init__(self, block: str, draw: Draw, items: Iterable[Item], file: str) -> None:
        self.block, self.draw, self.file = block, draw, file
        self.rows = select((item for item in items if item.source == (draw.file or "")), draw.where)
        self.levels = sorted({self._level(item) for item in self.rows}) or [""]
        self._indexes: dict[tuple[str, ...], Groups] = {}
        self._groups: dict[tuple[object, ...], list[Strata]] = {}

    def take(self, cell: Row, seen: Sequence[Item], rng: Random) -> list[Item] | None:
        """Draw one person's rows, or None if too few suit. `cell` holds the values that the cell's items share."""
        for equal in dict.fromkeys([self.draw.match + self.draw.prefer, self.draw.match]):
            for strata in _in_random_order(self._suitable(cell, equal), rng):
                if rows := self._take_from(strata, seen, rng):
                    return rows
        return None

    def shortage(self, cell: Row, seen: Sequence[Item]) -> Problem:
        draw, marks = self.draw, self._marks(seen)
        groups = [[item for rows in strata.values() for item in rows] for strata in self._suitable(cell, draw.match)]
        found = max((sum(marks.isdisjoint(self._marks([item])) for item in rows) for rows in groups), default=0)
        terms = [f"with {column} {' or '.join(map(repr, values))}" for column, values in draw.where.items()]
        terms += [f"for {describe(cell, [column])}" for column in draw.match if cell.get(column)]
        terms += [f"without {describe(cell, [column])}" for column in draw.differ if cell.get(column)]
        terms += [f"sharing one {column}" for column in draw.same]
        terms += [f"with an unseen {column}" for column in draw.unseen]
        terms += [f"balanced on {draw.balance}"] if draw.balance else []
        outcome = f"found {found}" if found < draw.take else f"and the {found} found cannot make such a set"
        what = f"needs {counted(draw.take, 'row')} {', '.join(terms) or 'not yet shown'}, {outcome}".replace("'", '"')
        return Problem(f'{NAME}, block "{self.block}", draw', what, f"Add rows to {self.file} or lower take.")

    def equal_to(self, cell: Row, columns: Iterable[str]) -> list[Item]:
        """List the rows that have the cell's values in these columns."""
        wanted = _conditions(cell, columns)
        if (names := tuple(wanted)) not in self._indexes:
            self._indexes[names] = grouped(self.rows, names)
        return self._indexes[names].get(tuple(wanted.values()), [])

    def _suitable(self, cell: Row, equal: tuple[str, ...]) -> list[Strata]:
        """Group the rows that suit by `same`, then by `balance`."""
        unwanted = _conditions(cell, self.draw.differ)
        case = (tuple(_conditions(cell, equal).items()), tuple(unwanted.items()))
        if case not in self._groups:
            groups: dict[tuple[str, ...], Strata] = defaultdict(lambda: defaultdict(list))
            for item in self.equal_to(cell, equal):
                if all(fold_value(item.columns[column]) not in ("", value) for column, value in unwanted.items()):
                    groups[values_of(item, self.draw.same)][self._level(item)].append(item)
            self._groups[case] = list(groups.values())
        return self._groups[case]

    def _take_from(self, strata: Strata, seen: Sequence[Item], rng: Random) -> list[Item] | None:
        marks, taken = self._marks(seen), list[Item]()
        candidates = [_in_random_order(strata.get(level, []), rng) for level in self.levels]
        while len(taken) < self.draw.take:
            wanted = min(len(candidates), self.draw.take - len(taken))
            target = len(taken) + wanted
            for rows in _in_random_order(candidates, rng):
                if len(taken) < target and (row := next((r for r in rows if marks.isdisjoint(self._marks([r]))), None)):
                    taken.append(row)
                    marks |= self._marks([row])
            if len(taken) < target:
                return None
        return taken

    def _marks(self, items: Iterable[Item]) -> set[tuple[str, str]]:
        """List what may not be drawn after these items: each item, and its values in the `unseen` columns."""
        marks = set()
        for item in items:
            marks.add(("", item.key))
            marks.update(_conditions(item.columns, self.draw.unseen).items())
        return marks

    def _level(self, item: Item) -> str:
        return fold_value(item.columns[self.draw.balance]) if self.draw.balance else ""


def pools_of(design: Design, items: Collection[Item]) -> dict[str, Pool]:
    """Make the pool of each block that draws and is switched on."""
    main_file = (design.items.join or design.items).file
    draws = {block.name: block.draw for block in design.block if block.draw and block.enabled}
    return {name: Pool(name, draw, items, draw.file or main_file) for name, draw in draws.items()}


def _conditions(row: Row, columns: Iterable[str]) -> dict[str, str]:
    """Give a row's values in these columns, folded. A blank one is left out, so a condition on it is ignored."""
    return {column: value for column in columns if (value := fold_value(row.get(column, "")))}


def _in_random_order(values: Sequence[T], rng: Random) -> Iterator[T]:
    """A Fisher-Yates shuffle that does only the steps that are asked for."""
    moved: dict[int, int] = {}
    for index in range(len(values)):
        chosen = rng.randrange(index, len(values))
        yield values[moved.get(chosen, chosen)]
        moved[chosen] = moved.get(index, index)

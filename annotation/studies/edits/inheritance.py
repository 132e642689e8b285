"""Whether work done on an earlier version of a study still counts in the latest, and in which of its cells.

- Pay, keys, scale values, `seed`, the consent text, instructions, the debrief, hidden columns that `[assign]` does not
  use, and removed or reordered rows reopen nothing.
- A higher `people` opens only the new places. So do new rows with `items_per_person`. Without it, they reopen the cells
  that gain a row.
- A new text under an id reopens the places that showed that item. With no `id`, it is one row removed and one added.
- A question's wording or options, or a block's `show`, `captions`, `text`, `order`, `draw` or `reveal`, reopens every
  place with that block.
- A new `items_per_person`, `cells` or sample reopens each place whose items change.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from annotation.engine.planning.cells import Cell, make_cells
from annotation.engine.planning.items import Item
from annotation.engine.planning.plan import Screen
from annotation.studies.edits.history import History


@dataclass(frozen=True)
class Work:
    """A slot of an earlier version."""

    number: int
    cell: str
    arm: str
    screens: tuple[Screen, ...]


@dataclass(frozen=True)
class Fit:
    """Where an earlier slot belongs in the latest version."""

    cell: Cell
    counts: bool  # Whether whoever did the work has done all that the cell now asks.
    screens: tuple[Screen, ...] | None  # For the next holder, if the same ones can still be shown.


class Heirs:
    """Fits earlier slots to the last version's cells. `batches` has a slot of each cell of the version before it."""

    def __init__(self, history: History, items: Mapping[str, Item], batches: Sequence[Work]) -> None:
        self.history, self.edition = history, history.editions[history.last]
        self.cells = make_cells(self.edition.design, items.values(), self._batches(batches))
        self._named = {cell.name: cell for cell in self.cells}
        self._holding = {(key, cell.arm): cell for cell in self.cells for key in cell.items}
        # Not a cached method, whose reference cycle would keep all items in memory.
        self._procedure = cache(partial(_procedure, history))

    def fit(self, work: Work) -> Fit | None:
        """Find the cell for an earlier slot. Returns None if none of its items is assigned any more."""
        own = self._own_items(work)
        cells = [self._holding.get((self._place_of(work.number, key), work.arm)) for key in own]
        found = Counter(cell.name for cell in cells if cell).most_common(1)
        if not (cell := self._named.get(found[0][0] if found else "" if own else work.cell)):
            return None
        now = {screen.item: self.history.key_now(work.number, screen.item) for screen in work.screens if screen.item}
        assigned = {now[key] for key in own if (now[key], work.arm) in self._holding}
        drawn = [screen.item for screen in work.screens if self._is_drawn(work.number, screen)]
        counts = (
            self._procedure(work.number, work.arm) == self._procedure(self.edition.number, work.arm)
            and (not own or assigned == set(cell.items))
            and not any(self.history.is_replaced(work.number, key) for key in drawn)
        )
        if not counts or not all(now[key] for key in drawn):
            return Fit(cell, counts, None)
        kept = (s for s in work.screens if not s.item or self._is_drawn(work.number, s) or now[s.item] in assigned)
        return Fit(cell, True, tuple(screen._replace(item=now.get(screen.item) or "") for screen in kept))

    def _batches(self, slots: Sequence[Work]) -> list[Cell]:
        """The earlier batches, if the last version makes batches by the same rule."""
        new = self.edition.design.assign
        old = self.history.editions[slots[0].number].design.assign if slots else new
        if not new.items_per_person or (old.items_per_person, old.cells) != (new.items_per_person, new.cells):
            return []
        return [
            Cell(
                work.cell.removesuffix(f"/{work.arm}") if work.arm else work.cell,
                work.arm,
                tuple(filter(None, (self._place_of(work.number, key) for key in self._own_items(work)))),
            )
            for work in slots
        ]

    def _place_of(self, number: int, key: str) -> str:
        """Give the item's latest key, or that of the new content under its id. Blank if it was removed."""
        is_replaced = self.edition.has_ids("") and self.history.is_replaced(number, key)
        return key if is_replaced else self.history.key_now(number, key) or ""

    def _own_items(self, work: Work) -> list[str]:
        """The items that a slot has from its cell, and not from a draw."""
        return list(dict.fromkeys(s.item for s in work.screens if s.item and not self._is_drawn(work.number, s)))

    def _is_drawn(self, number: int, screen: Screen) -> bool:
        return bool(self.history.editions[number].design.blocks[screen.block].draw)


def _procedure(history: History, number: int, arm: str) -> object:
    """List an arm's pages and questions in one version. Keys, pay, consent and instructions are no part of it."""
    design = history.editions[number].design
    return [
        (
            (block.name, block.draw, block.order, block.mix_into, block.reveals_in(arm)),
            block.when,
            [
                (
                    (len(part.shown), part.when, part.min_seconds, "" if part.questions else part.text),
                    [(history.questions[number, block.name, one.name], one.when) for one in part.questions],
                )
                for part in design.parts[block.name]
                if part.runs_in(arm)
            ],
        )
        for block in design.block
        if block.runs_in(arm)
    ]

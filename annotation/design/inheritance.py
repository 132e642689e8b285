"""Whether work done on one version of a study still counts in the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from annotation.design.cells import Cell
from annotation.design.items import Row
from annotation.design.plan import Screen
from annotation.design.script import Script


@dataclass(frozen=True)
class Edition:
    script: Script
    row: Callable[[str], Row]  # Raises KeyError for an item that it does not have.

    def look(self, arm: str, screens: Sequence[Screen]) -> object:
        """All that someone with these screens is shown and asked. Keys, pay, consent and instructions are not in it."""
        design = self.script.design
        blocks = [(b.name, b.draw, b.order, b.mix_into, b.reveals_in(arm)) for b in design.block if b.runs_in(arm)]
        pages = [self.script.page(screen, self.row(screen.item) if screen.item else {}) for screen in screens]
        return blocks, [(page.stimulus_hash, [field.name for field in page.fields]) for page in pages]


def is_unchanged(before: Edition, after: Edition, cell: Cell, screens: Sequence[Screen]) -> bool:
    """`cell` is the new version's, and `screens` are those of a slot that had its name."""
    try:
        same_look = before.look(cell.arm, screens) == after.look(cell.arm, screens)
    except KeyError:
        return False
    return same_look and set(own_items(before.script, screens)) in (set(), set(cell.items))


def own_items(script: Script, screens: Sequence[Screen]) -> tuple[str, ...]:
    """The items that a slot has from its cell, and not from a draw."""
    blocks = script.design.blocks
    return tuple(dict.fromkeys(screen.item for screen in screens if screen.item and not blocks[screen.block].draw))

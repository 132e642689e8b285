"""Which of the items' columns name something that was sampled, such as a document, and not a condition.

An item is always a sampled unit. Unless `units` lists them, a column is also a unit if any of these holds:

- A comparison is `paired_on` it.
- It names the rows of a joined table, or is the `example` or `passage` of a study of rationales.
- It is the `within` of sets. Or systems are ranked, it is named like a prompt or a document, and it is not in `by`.
- It is in `assign.cells`, has five values or more, and is not in `by`.
- Items share its text, of 50 characters or more. A column that is not shown needs 10 different texts.
- It is shown, has 10 values or more, and has more values than there are items for each value.
- Its values recur evenly under a column that has fewer values or that the plan reports on, as document ids do under
  systems.

Unless a comparison is paired on it, a column is a condition if the plan compares it, if it is in `by` with fewer than
10 values, or if it holds an answer key. So is any column that such a condition determines. A column that subdivides
another, as prompts subdivide categories, can still be a unit. Arms, systems, and columns with one or two values are
never units. A result that covers only one or two values of a unit holds those values fixed.

This needs no heavy library, so that a preregistration can name the same units as the report.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from analysis.data.blocks import shown_in
from analysis.data.conditions import column_name
from analysis.data.plan import SYSTEM, Analysis
from analysis.data.traits import ItemSource, Json
from analysis.stats.estimates import ITEMS, PARTICIPANTS
from studytext.matching import fold

Columns = Mapping[str, Sequence[str]]  # By name, a cell for each item.

FEWEST = 3  # Two values are a contrast, and never a sample.
FEWEST_CELLS = 5  # Fewer cells than this are taken for conditions that differ between people.
MANY = 10
TEXT_LENGTH = 50  # In characters. Anything shorter may be a label.
LONGEST_NAME = 80  # Of a system. A column "system" of longer texts holds system prompts.
PROMPT = re.compile(
    r"(prompt|question|query|instruction|input|source|article|doc(ument)?|passage|seg(ment)?)([ _.-]?id)?"
)


@dataclass(frozen=True, eq=False)
class Grouping:
    """The items, divided by one column."""

    name: str
    labels: Sequence[Hashable]

    @cached_property
    def count(self) -> int:
        return len(set(self.labels))

    def lies_within(self, other: "Grouping") -> bool:
        """Whether each of its values goes with just one of the other's, as a prompt has one category."""
        return self.count >= other.count and len(set(zip(self.labels, other.labels, strict=True))) == self.count

    def subdivides(self, other: "Grouping") -> bool:
        return self.count > other.count > 1 and self.lies_within(other)

    def is_crossed_with(self, other: "Grouping") -> bool:
        """Whether its values recur under the other's by design, as documents do under systems."""
        if not 1 < other.count <= len(self.labels) / 2 or self.count > len(self.labels) / 1.5:
            return False
        sizes = Counter(zip(self.labels, other.labels, strict=True))
        if len(sizes) == len(self.labels):
            return self.count * other.count <= 2 * len(sizes) or self.count >= MANY
        return self.count >= MANY and len(sizes) == self.count * other.count and len(set(sizes.values())) == 1


def find_units(
    design: Json, source: ItemSource | None, plan: Analysis, keys: Sequence[str], columns: Columns
) -> list[str]:
    """The columns that `[analysis] units` names, or else those that the design shows to be sampled.

    `keys` are the analysed items, and `columns` is from `with_tables`.
    """
    if plan.units is not None:
        return [name for name in dict.fromkeys(map(column_name, plan.units)) if name in columns]
    found: list[Grouping] = []
    for unit in _Items(design, source, plan, columns).sampled():
        is_new = not any(unit.count == other.count and unit.lies_within(other) for other in found)
        found += [unit] * (is_new and FEWEST <= unit.count < len(keys))
    return [unit.name for unit in found]


def systems_column(plan: Analysis, columns: Columns) -> str:
    """Name the column of each item's system: the plan's, or else one called "system" that has several short names."""
    if plan.leaderboard:
        return column_name(plan.leaderboard.of)
    names = {fold(cell) if len(cell) <= LONGEST_NAME else None for cell in set(columns.get(SYSTEM, ()))} - {""}
    return SYSTEM if len(names) > 1 and None not in names else ""


def with_tables(
    design: Json, source: ItemSource | None, keys: Sequence[str], columns: Columns
) -> dict[str, Sequence[str]]:
    """Normalise the columns' names, and add one for a set's prompt or a joined table's row, where that has no id."""
    found = {column_name(name): cells for name, cells in columns.items()}
    if len(within := _within(design)) > 1 and set(within) <= found.keys():
        found[" and ".join(within)] = list(map("/".join, zip(*map(found.__getitem__, within), strict=True)))
    for place, name in zip((0, -1), _joined(design, source), strict=False):
        found.setdefault(name, [key.split("/")[place] for key in keys])
    return found


def labels_of(cells: Sequence[str]) -> list[Hashable]:
    """Turn cells into cluster labels. Each blank cell gets a label of its own."""
    return [cell.strip() or place for place, cell in enumerate(cells)]


def plural(column: str) -> str:
    """What a unit's values are called, as in "50 documents"."""
    noun = re.sub(r"[ _.-]id$", "", column).replace("_", " ")
    if not re.fullmatch(r"[a-z ]{2,}[a-rt-z]", noun) or f"{noun}s" in (PARTICIPANTS, ITEMS):
        return f"values of “{column}”"
    return re.sub(r"(?<![aeiou])y$", "ie", noun) + "e" * noun.endswith(("x", "ch", "sh")) + "s"


def _within(design: Json) -> list[str]:
    return list(map(column_name, ((design.get("items") or {}).get("sets") or {}).get("within", ())))


def _joined(design: Json, source: ItemSource | None) -> list[str]:
    """The column that tells the rows of each joined table apart."""
    items = design.get("items") or {}
    tables = [items, items["join"]] if items.get("join") and not (source or items.get("sets")) else []
    return [column_name(table.get("id") or f"{PurePath(table['file']).stem} row") for table in tables]


class _Items:
    def __init__(self, design: Json, source: ItemSource | None, plan: Analysis, columns: Columns) -> None:
        self.design, self.source, self.plan, self.cells = design, source, plan, columns
        self.comparing = [q for q in design.get("question", ()) if q.get("columns")]
        groupings = (Grouping(name, labels_of(cells)) for name, cells in columns.items() if not self.is_a_sides(name))
        self.repeating = {one.name: one for one in groupings if 1 < one.count < len(one.labels)}
        self.compared = self.among(
            [*(name for one in plan.compare for name in one.columns), systems_column(plan, columns)]
        )
        self.reported = [*self.compared, *self.among(plan.by)]

    def is_a_sides(self, name: str) -> bool:
        """Whether a column is about one of the compared texts' systems, or about one row of a set."""
        if (sets := (self.design.get("items") or {}).get("sets")) and re.search(rf"\.[1-{sets['size']}]$", name):
            return True
        if name in {column_name(column) for question in self.comparing for column in question.get("systems", ())}:
            return True
        named = [
            set(question["columns"]) for question in self.comparing if fold(question["columns"][0]) not in self.cells
        ]
        return any(systems.issuperset(map(str.strip, self.cells[name])) for systems in named)

    def among(self, names: Iterable[str | None]) -> list[Grouping]:
        wanted = (column_name(name) for name in names if name)
        return [self.repeating[name] for name in wanted if name in self.repeating]

    def sampled(self) -> Iterator[Grouping]:
        """List the sampled columns, the surest first. Of two that divide the items alike, the first gives its name."""
        paired = self.among(comparison.paired_on for comparison in self.plan.compare)
        paired += self.among([*(self.source.units if self.source else ()), " and ".join(_within(self.design))])
        paired += self.among([self.design.get("assign", {}).get("sample_by")])
        cells = [one for one in self.among(self.design.get("assign", {}).get("cells", ())) if one.count >= FEWEST_CELLS]
        declared = [*self.among(_joined(self.design, self.source)), *(one for one in cells if one not in self.reported)]
        others = [one for one in self.repeating.values() if one.count >= FEWEST and not self.is_condition(one)]
        prompts = [one for one in others if PROMPT.fullmatch(one.name) and one not in self.reported]
        sure = [*paired, *(one for one in declared if one in others), *prompts * self.ranks_systems]
        texts = [one for one in others if self.is_source_text(one)]
        crossed = [one for one in others if one not in sure and self.is_under_conditions(one)]
        # A topic is crossed with the systems only because its documents are.
        finest = [one for one in crossed if not any(unit.subdivides(one) for unit in [*sure, *texts, *crossed])]
        yield from (*sure, *finest, *texts)

    @property
    def ranks_systems(self) -> bool:
        """Whether items hold systems' outputs. An import lists the systems themselves as a question's columns."""
        named = (q.get("systems") or fold(q["columns"][0]) not in self.cells for q in self.comparing)
        return bool(systems_column(self.plan, self.cells)) or any(named)

    @cached_property
    def conditions(self) -> list[Grouping]:
        """The columns that the plan compares or reports by, less any that subdivide another, which are a sample."""
        named = [one for one in self.reported if one in self.compared or one.count < MANY]
        return [one for one in named if not any(one.subdivides(other) for other in self.reported)]

    def is_condition(self, column: Grouping) -> bool:
        keys = (key for q in self.design.get("question", ()) for key in (q.get("gold"), *q.get("keys", {}).values()))
        is_key = column in self.among(key.get("column") for key in keys if key)
        return is_key or any(condition.lies_within(column) for condition in self.conditions)

    def is_source_text(self, column: Grouping) -> bool:
        """Whether the column holds a text that several items share, or a shown name of such a text."""
        blocks = self.design.get("block", ())
        is_shown = column.name in {fold(name) for block in blocks for name in shown_in(block)}
        texts = {cell for cell in self.cells[column.name] if cell.strip()}
        if len(texts) == len([cell for cell in self.cells[column.name] if cell.strip()]):
            return False
        if sum(map(len, texts)) >= TEXT_LENGTH * len(texts):
            return len(texts) >= (FEWEST if is_shown else MANY)
        return is_shown and column not in self.reported and len(texts) >= MANY and len(texts) ** 2 > len(column.labels)

    def is_under_conditions(self, column: Grouping) -> bool:
        """Whether its values recur under a column with fewer values, or under what the plan reports on."""
        partners = [one for one in self.repeating.values() if one.count < column.count]
        if column not in self.reported and self.reported:
            together = list(zip(*(one.labels for one in self.reported), strict=True))
            partners += [*self.reported, Grouping("", together)]
        return any(column.is_crossed_with(partner) for partner in partners)

"""Makes a study's items as sets of systems' outputs, from a table with a row for each output.

A set is an ordinary item. A column in which its rows differ is there once for each, as `response.1`, `response.2` and
so on. `Outputs.design` is the study file in those terms, so nothing after planning has to know of sets.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from math import comb

from annotation.engine.planning.items import (
    Item,
    check_size,
    describe,
    report_repeated_keys,
    select,
    size_of,
    values_of,
    with_one_spelling,
)
from annotation.engine.planning.meetings import Members, draw_sets
from annotation.engine.problems import FEW, Findings, quoted
from annotation.engine.questions import Question
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design, Sets
from annotation.engine.spec.studyfile import NAME, check_known
from annotation.engine.tables.table import refusal
from studytext.grouping import group_by
from studytext.matching import fold, fold_value
from studytext.wording import counted

PLACE = f"{NAME}, items, sets"
MOST_SETS = 200_000
KEY = "set-"


class Outputs:
    """The rows that sets are made of. `rows` leaves out those that `assign.where` does, and `usable` the blank too."""

    def __init__(self, design: Design, sets: Sets, rows: Sequence[Item], findings: Findings) -> None:
        self.written, self.of = design, sets.of or design.items.id or sets.text
        self.sets = sets.model_copy(update={"of": self.of})
        named = [*sets.within, self.of, sets.text, *design.assign.where]
        check_known(named, rows[0].columns, "column of the items", "items, sets", findings)
        findings.raise_errors()
        if {self.of, sets.text} & set(sets.within):
            raise refusal(PLACE, "within names the column of systems or of texts", "Name the prompt's column there.")
        report_repeated_keys(rows, findings)
        self.own = self._differing(rows)
        self.rows = select(rows, {name: values for name, values in design.assign.where.items() if name in self.own})
        if self.of not in (design.items.id, sets.text):  # Letter case tells ids and texts apart.
            self.rows = with_one_spelling(self.rows, [self.of])
        self.usable = [row for row in self.rows if row.columns[sets.text].strip()]
        self._check(findings)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Those of a set."""
        return self._numbered(self.usable[0].columns)

    @cached_property
    def design(self) -> Design:
        """The study file, with each setting that names a row's own column naming those of the set instead."""
        design, items = self.written, self.written.items
        blocks = tuple(self._block(block) for block in design.block)
        shown = {column for block in blocks for column in block.shown}
        settings = {name: self._by_column(getattr(items, name), shown) for name in ("display", "alt", "code_language")}
        where = {name: values for name, values in design.assign.where.items() if name not in self.own}
        changes = {
            "items": items.model_copy(update=settings | {"sets": self.sets, "fill": self._numbered(items.fill)}),
            "assign": design.assign.model_copy(update={"where": where}),
            "question": tuple(map(self._question, design.question)),
            "block": blocks,
        }
        return design.changed(**changes)

    def items(self, earlier: Iterable[Item] = ()) -> list[Item]:
        """Make the sets. Those in `earlier` stay if their outputs are still there, so an edit redraws no others."""
        before = [item for item in earlier if item.key.startswith(KEY) and not item.source]
        kept, sets = dict(self._found_again(before)), self.sets
        names = {name: number for number, name in enumerate(dict.fromkeys(map(self.system_of, self.usable)))}
        systems = [names[self.system_of(row)] for row in self.usable]
        new = draw_sets(self._groups, systems, sets.size, sets.appearances, self.written.seed, list(kept.values()))
        keys = (f"{KEY}{n}" for n in count(1 + max((int(item.key[len(KEY) :]) for item in before), default=0)))
        made = [self._set(key, members) for key, members in [*kept.items(), *zip(keys, new, strict=False)]]
        check_size("sets", sum(size_of(item.columns) for item in made), "characters")
        return made

    def system_of(self, row: Item) -> str:
        return row.columns[self.of].strip()

    @cached_property
    def blank(self) -> Counter[str]:
        """How many of each system's outputs are blank."""
        return Counter(map(self.system_of, self.rows)) - Counter(map(self.system_of, self.usable))

    @cached_property
    def missing(self) -> Counter[str]:
        """For how many values of `within` each system has no row."""
        present = Counter(system for system, _ in {(self.system_of(row), self._group_of(row)) for row in self.rows})
        groups = len(set(map(self._group_of, self.rows)))
        return +Counter({system: groups - times for system, times in sorted(present.items())})

    @cached_property
    def too_few(self) -> list[Item]:
        """The first row of each group that has too few systems to make a set."""
        whole = {self._group_of(self.usable[group[0]]) for group in self._groups}
        return [rows[0] for group, rows in group_by(self.rows, self._group_of).items() if group not in whole]

    @cached_property
    def _groups(self) -> list[Members]:
        groups = group_by(range(len(self.usable)), lambda number: self._group_of(self.usable[number])).values()
        return [tuple(one) for one in groups if len({self.system_of(self.usable[n]) for n in one}) >= self.sets.size]

    def _group_of(self, row: Item) -> tuple[str, ...]:
        return values_of(row, self.sets.within)

    def _differing(self, rows: Sequence[Item]) -> dict[str, tuple[Item, Item]]:
        """Find the columns in which rows that may meet differ, each with two such rows."""
        found, firsts = dict.fromkeys((self.of, self.sets.text), (rows[0], rows[0])), dict[tuple[str, ...], Item]()
        for row in rows:
            first = firsts.setdefault(self._group_of(row), row)
            for name, cell in row.columns.items():
                if (
                    name not in found
                    and cell != (other := first.columns[name])
                    and fold_value(cell) != fold_value(other)
                ):
                    found[name] = first, row
        return found

    def _check(self, findings: Findings) -> None:
        sets = self.sets
        for name in dict.fromkeys([*sets.within, self.of]):
            if lacking := [row for row in self.usable if not row.columns[name].strip()]:
                what = f'"{name}" is blank in {counted(len(lacking), "row")}, starting here'
                findings.error(lacking[0].place, what, "Fill it in, or remove those rows.")
        if taken := [name for name in self._numbered(self.own) if self.rows and name in self.rows[0].columns]:
            findings.error(PLACE, f"a set's own column would be called {quoted(taken)}", "Rename that in the table.")
        for place, name in self._taken_as_shared():
            first, other = self.own[name]
            why = f"as {first.place} and {other.place} do" if first is not other else "which hides who wrote what"
            remedy = f"Make it equal in all rows with the same {quoted(sets.within)}, or take it out of this setting."
            if name == self.of or not sets.within:
                remedy = "Take it out of this setting."
            findings.error(f"{NAME}, {place}", f'the rows of a set differ in "{name}", {why}', remedy)
        if not self._groups:
            within = f" with the same {quoted(sets.within)}" * bool(sets.within)
            what = f"no {sets.size} systems have an output{within}"
            findings.error(PLACE, what, "Check within, of and assign.where, or lower size.")
        total = sum(len(one) * min(sets.appearances, comb(len(one) - 1, sets.size - 1)) for one in self._groups)
        if total > MOST_SETS * sets.size:
            what = f"this makes {total // sets.size:,} sets, and the limit is {MOST_SETS:,}"
            findings.error(PLACE, what, "Lower appearances, or use fewer rows.")
        findings.raise_errors()
        self._warn(findings)

    def _taken_as_shared(self) -> Iterator[tuple[str, str]]:
        """Find the settings that need one value for a set, and name a column that has several."""
        design = self.written
        named = [("assign, cells", name) for name in design.assign.cells]
        for block in filter(self._shows_sets, design.block):
            named += [(f'block "{block.name}", show', name) for name in block.shown if name != self.sets.text]
            named += [(f'question "{q.name}"', name) for q in design.asked[block.name] for name in q.reads]
        return ((place, name) for place, name in named if name in self.own)

    def _warn(self, findings: Findings) -> None:
        if self.blank:
            first = next(row for row in self.rows if not row.columns[self.sets.text].strip())
            what = f"{counted(self.blank.total(), 'output is', 'outputs are')} blank and in no set, starting here"
            remedy = 'A system is scored on its other outputs. To have people judge a blank, write "(no reply)" there.'
            findings.warn(first.place, f"{what}: {_tallied(self.blank)}", remedy)
        if self.missing:
            what = f"{counted(self.missing.total(), 'output is', 'outputs are')} missing: {_tallied(self.missing)}"
            findings.warn(PLACE, what, "A system is scored on the outputs that it has. Add the others if you can.")
        if few := self.too_few:
            what = f"{describe(few[0].columns, self.sets.within)} has fewer than {self.sets.size} systems' outputs"
            more = f", like {counted(len(few) - 1, 'other')}," * (len(few) > 1)
            findings.warn(few[0].place, f"{what}{more} and is in no set", "Add outputs, or lower size.")

    def _found_again(self, earlier: Sequence[Item]) -> Iterator[tuple[str, Members]]:
        """Find each earlier set's outputs: by system and text, or else by either, since the other may be mended."""

        def signs(row: Mapping[str, str], system: str, text: str) -> list[object]:
            group = tuple(fold_value(row.get(name, "")) for name in self.sets.within)
            return [(group, fold(system), text), (group, fold(system), None), (group, None, text)]

        known: dict[object, list[int]] = {}
        for number in (number for group in self._groups for number in group):
            row = self.usable[number].columns
            for sign in signs(row, row[self.of], row[self.sets.text]):
                known.setdefault(sign, []).append(number)
        places, seen = (
            list(zip(self._numbered([self.of]), self._numbered([self.sets.text]), strict=True)),
            set[object](),
        )
        for item in earlier:
            cells = item.columns
            found = ([known.get(sign, []) for sign in signs(cells, cells[of], cells[text])] for of, text in places)
            members = tuple(n for each in found for n in (each[0] or next((e for e in each if len(e) == 1), []))[:1])
            if (
                len({self.system_of(self.usable[n]) for n in members}) == self.sets.size
                and frozenset(members) not in seen
            ):
                seen.add(frozenset(members))
                yield item.key, members

    def _set(self, key: str, members: Members) -> Item:
        rows = [self.usable[number] for number in members]
        columns, filled_from = dict[str, str](), dict[str, frozenset[str]]()
        for name in rows[0].columns:
            for column, row in zip(self._numbered([name]), rows, strict=False):
                columns[column] = self.system_of(row) if name == self.of != self.sets.text else row.columns[name]
                if name in row.filled_from:
                    filled_from[column] = frozenset(self._numbered(row.filled_from[name]))
        return Item(key, columns, f"{rows[0].place} (in {key})", "", filled_from)

    def _numbered(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(column for name in names for column in (self.sets.each(name) if name in self.own else [name]))

    def _by_column(self, setting: Mapping[str, str], still_shown: set[str] | None = None) -> dict[str, str]:
        """Repeat a column's entry for each row of a set. An entry that is itself such a column is numbered alike."""
        found = {name: entry for name, entry in setting.items() if name in (still_shown or ())}
        for name, entry in setting.items():
            entries = self.sets.each(entry) if entry in self.own and still_shown else [entry] * self.sets.size
            found |= dict(zip(self._numbered([name]), entries, strict=False))
        return found

    def _shows_sets(self, block: Block) -> bool:
        """A block with a table of its own shows sets only if it asks about them. That table then has their columns."""
        return not (block.draw and block.draw.file) or any(map(_is_about_sets, self.written.asked[block.name]))

    def _block(self, block: Block) -> Block:
        if not self._shows_sets(block):
            return block
        steps = tuple(step.changed(show=self._numbered(step.show)) for step in block.step)
        return block.changed(show=self._numbered(block.show), captions=self._by_column(block.captions), step=steps)

    def _question(self, question: Question) -> Question:
        if not _is_about_sets(question):
            return question
        changes = {"columns": self._numbered([self.sets.text]), "systems": self._numbered([self.of])}
        return question.changed(**changes)


def _is_about_sets(question: Question) -> bool:
    return question.compares_texts and not question.compares


def _tallied(counts: Counter[str], most: int = FEW) -> str:
    shown = ", ".join(f"{times:,} of {quoted([system])}" for system, times in counts.most_common(most))
    return shown + f", and those of {counted(len(counts) - most, 'other system')}" * (len(counts) > most)

"""An example study as a starting point: what it needs of a researcher's table, and what they can say about theirs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from annotation.authoring.column_matching import recognise
from annotation.authoring.rewriting import mentions, named_in
from annotation.engine.compiler import compile_folder
from annotation.engine.displays import DISPLAYS
from annotation.engine.questions import Question
from annotation.engine.questions.keys import Key, UnknownAnswer
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import USUAL, Saved, Table, read_table
from annotation.engine.tables.nested import with_every_field
from annotation.engine.tables.table import refusal

README = "README.md"

Files = dict[str, bytes]


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    saved: Saved = USUAL
    folder: Path | None = None  # Where the images or clips are that it names, if it came from this machine.

    def table(self) -> Table:
        return with_every_field(read_table(self.name, self.content, self.saved))


@dataclass(frozen=True)
class Choices:
    """What a researcher says about their table."""

    columns: Mapping[str, str] = field(default_factory=dict)  # The example's name, and the table's. Blank means none.
    labels: Mapping[str, str] = field(default_factory=dict)  # A label in the table, and the answer that it means.
    show: Sequence[str] = ()  # These two are for a plain example.
    captions: bool = False


class Fitted(NamedTuple):
    files: Files  # Those that change, other than the study file.
    rows: int
    notes: list[str]  # Every choice that was made for the researcher.


class SourceAdapter(NamedTuple):
    """Fits an example whose items come from a source. The source finds its own columns, also in nested layouts."""

    made_from_items: Callable[[Any], Sequence[str]]  # Given the source's settings: files that suit no other table.
    fit: Callable[[Any, Upload, Choices], Fitted]  # Edits the parsed study file, which already names the table.


ADAPTERS: dict[str, SourceAdapter] = {}  # By the source's section of the study file.


class ExampleStudy:
    """The researcher's table replaces its `table`, which is the joined one if it has two."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.compiled = path, path.name, compile_folder(path)
        self.design = design = self.compiled.outputs.written if self.compiled.outputs else self.compiled.design
        self.study_file = self.compiled.files[NAME].decode()
        self.adapter = ADAPTERS.get(design.source_section)
        self.source = design.items.join or design.items
        self.takes_items = bool(self.source.file)
        self.table = self._table(self.source.file) if self.takes_items else Table("", (), [])
        self.prompts = self._table(design.items.file) if design.items.join else None
        self.needed = [column for column in self.table.columns if column in self._needed()]
        self.id_column = self.source.id or ""
        self.used = [c for c in self.table.columns if c in {*self._named(), *self.needed, self.id_column}]
        is_keyed = any(question.gold and question.gold.column in self.used for question in design.question)
        # One question about one table's rows fits any columns. Other designs need their own roles.
        self.is_plain = len(design.block) == len(design.question) == 1 and is_keyed and not self.prompts

    def require_items(self, table: str) -> None:
        if not self.takes_items:
            raise refusal(
                table, f"the {self.name} example shows no items", "Leave out the table, or choose another example."
            )

    @property
    def media(self) -> list[str]:
        """The images and clips that its table names."""
        return media_named_in(self.table, self.design.items.display)

    def fits(self, table: Table) -> bool:
        return self.takes_items and set(self.needed) <= recognise(self.used, self.id_column, table, {}).keys()

    def items_per_person(self, table: Table) -> int | None:
        """Limit each person to as many items as the example gave them, for which its time and pay were set."""
        most = max(len(cell.items) for cell in self.compiled.plan.cells)
        return most if len(table.rows) > most > 1 and not self.adapter else None

    def needs_key(self, question: Question) -> bool:
        blocks = [block for block in self.design.block if question in self.design.asked[block.name]]
        return bool(question.keys) or any(block.reveal or block.check for block in blocks)

    def _table(self, name: str) -> Table:
        return read_table(name, self.compiled.files[name])

    def _named(self, *ignored: str) -> set[str]:
        settings = mentions(tomlkit.parse(self.study_file))
        return {name for section, setting in settings if setting not in ignored for name in named_in(section[setting])}

    def _needed(self) -> set[str]:
        """Find all columns but the id, a plain answer key, what splits the results, and those beside compared texts."""
        design, needed = self.design, self._named("column", "show", "captions", "display", "by")
        compares = {block for block in design.blocks if design.comparison_in(block)}
        needed |= {column for block in design.block if block.name not in compares for column in block.named_in_show}
        needed |= {key.column or "" for q in design.question if self.needs_key(q) for key in q.all_keys.values()}
        needed |= {column for question in design.question for column in question.reads}
        needed |= {comparison.column for comparison in design.analysis.compare}
        return needed.union(*{used for item in self.compiled.items.values() for used in item.filled_from.values()})


example_at = cache(ExampleStudy)


def media_named_in(table: Table, displays: Mapping[str, str]) -> list[str]:
    return [file for row in table.rows for column in displays for file in DISPLAYS[displays[column]].files(row[column])]


def non_answers(question: Question, key: Key, values: Sequence[str]) -> list[str]:
    """List those of a key's values that name no answer. What such a label means is never guessed."""
    unknown = []
    for value in sorted(set(values)):
        try:
            question.right_answers(key, {str(key.column): value})
        except UnknownAnswer:
            unknown.append(value)
    return unknown

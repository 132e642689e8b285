"""The `[[block]]` sections of `study.toml`, with their draws and steps."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from studytext.values import (
    ARM,
    BLOCK,
    QUESTION,
    Column,
    Columns,
    Condition,
    Count,
    Label,
    Lowered,
    Name,
    Names,
    Section,
    TableFile,
    Text,
    Texts,
)

Seconds = Annotated[float, Field(ge=0, le=3_600)]


class Draw(TableFile):
    take: Count
    """How many rows to draw."""
    file: Label | None = None
    """A table to draw from, in place of the items."""
    id: Column | None = None
    """The column of ids in that `file`."""
    where: dict[Column, Texts] = {}
    """Draws only rows with these values."""
    match: Columns = ()
    """Draws only rows that equal the person's cell in these columns."""
    prefer: Columns = ()
    """As `match`, but draws any row if too few are equal."""
    same: Columns = ()
    """Draws rows that equal one another in these columns."""
    differ: Columns = ()
    """Draws only rows that have another value than the cell in these columns."""
    unseen: Columns = ()
    """Draws only rows whose values in these columns the person meets nowhere else."""
    balance: Column | None = None
    """Draws each value of this column equally often, to within one."""


class BlockStep(Section):
    """One of the [pages](questions.md#steps) that a block has for each item."""

    show: Columns = ()
    """Columns that this step shows besides the block's. They reach nobody before the earlier steps are answered."""
    text: Text = ""
    """Markdown, below the block's `text`."""
    ask: Annotated[Names, QUESTION] = ()
    """Its questions, in order. With none, it is a page to read."""
    when: Condition = {}
    """Skips the step unless [earlier answers](questions.md#conditions) are among these."""
    arms: Annotated[Names, ARM] = ()
    """The arms that get this step. By default all."""
    min_seconds: Seconds = 0
    """How long people must [stay on the page](questions.md#a-least-time). By default the block's."""


class Block(Section):
    name: Name
    """Its name in the export."""
    enabled: bool = True
    """`false` switches it off."""
    arms: Annotated[Names, ARM] = ()
    """The arms that get this block. By default all."""
    instructions: Label | None = None
    """A Markdown file, shown before its first screen."""
    text: Text = ""
    """Markdown at the top of each screen."""
    show: Columns = ()
    """The columns to show. No other reaches a browser or a model. A key's column is refused here."""
    disclose: Columns = ()
    """Key columns to show on purpose."""
    captions: dict[Column, Label] = {}
    """A caption for a shown column, as `{ column = "Caption" }`."""
    ask: Annotated[Names, QUESTION] = ()
    """Its questions, in order. By default those that no other block names."""
    draw: Draw | None = None
    """[Draws](study-file.md#draws) the block's rows for each slot, in place of the cell's items."""
    order: Annotated[Literal["file", "shuffled", "latin"] | None, Lowered] = None
    """`"file"`, `"shuffled"`, or `"latin"`: a Williams design, which balances positions and neighbours over a full
    cycle of people. By default shuffled with `draw` or `items_per_person`, and otherwise as in the file."""
    score: Name = "gold"
    """The key behind `correct`, reveals and checks."""
    reveal: Annotated[StrictBool | Annotated[Names, ARM], Field(union_mode="left_to_right")] = False
    """`true`, or a list of arms: says right or wrong once each answer is stored."""
    check: Annotated[Literal["screener", "comprehension", "attention"] | None, Lowered] = None
    """Makes it a [check](study-file.md#checks): `"screener"`, `"comprehension"` or `"attention"`."""
    tries: Annotated[int, Field(ge=1, le=5)] = 2
    """How often a comprehension check is shown in all, from 1 to 5."""
    mix_into: Annotated[Name | None, BLOCK] = None
    """Another block. This block's screens go at random places among that block's, but never first."""
    play_to_end: bool = False
    """Whether each clip must be [heard to its end](items.md#audio) before the screen can be answered."""
    step: tuple[BlockStep, ...] = ()
    """Makes each screen [several pages](questions.md#steps), in place of `ask`."""
    when: Condition = {}
    """Skips the block unless [answers to earlier blocks](questions.md#conditions) are among these."""
    min_seconds: Seconds = 0
    """How long people must [stay on each page](questions.md#a-least-time)."""

    @cached_property
    def named_in_show(self) -> tuple[str, ...]:
        """The columns in its own `show`, and in its steps'."""
        return tuple(dict.fromkeys([*self.show, *(column for step in self.step for column in step.show)]))

    @cached_property
    def shown(self) -> tuple[str, ...]:
        """The columns that any of its pages shows."""
        return tuple(dict.fromkeys(self.named_in_show + self.disclose))

    @cached_property
    def named_in_ask(self) -> tuple[str, ...]:
        return (*self.ask, *(name for step in self.step for name in step.ask))

    def runs_in(self, arm: str) -> bool:
        return self.enabled and (not self.arms or arm in self.arms)

    def reveals_in(self, arm: str) -> bool:
        return self.reveal if isinstance(self.reveal, bool) else arm in self.reveal

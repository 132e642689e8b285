"""The grammar of `study.toml`. Rules that span several settings are in `engine.checks`."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from analysis.data.plan import Analysis
from annotation.engine.questions import AnyQuestion, Question
from annotation.engine.questions.base import SIDES
from annotation.engine.questions.chat import Chat
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.model_settings import Models
from annotation.engine.spec.parts import Part, is_about_replies, parts_of
from annotation.engine.spec.phrases import PHRASES, translated
from annotation.engine.spec.recruit_settings import Pay, Recruit
from studytext.values import (
    Column,
    Columns,
    Count,
    Label,
    Lowered,
    Minutes,
    Name,
    Naming,
    Section,
    TableFile,
    Text,
    Texts,
)

SOURCE_SECTIONS: list[str] = []


class Source(TableFile):
    file: Label
    """A table inside the folder."""
    id: Column | None = None
    """A column of unique ids, which name the items in the export and the report. By default the row's number."""


class Join(Source):
    on: Columns = ()
    """Pairs the rows that are equal in these columns. With none, each row is paired with every row."""


class Sets(Section):
    """Makes the items [sets of rows](systems.md) whose texts are compared."""

    text: Column
    """The column of outputs. Showing it shows all of a set's, as A, B and so on. A blank output is left out."""
    of: Column | None = None
    """The column that names each row's system. By default the items' `id`, or else the text itself."""
    within: Columns = ()
    """Only rows that are equal in these columns meet, as the replies to one prompt do. By default any rows can."""
    size: Annotated[int, Field(ge=2, le=len(SIDES))] = 2
    """How many rows make a set, from 2 to 9."""
    appearances: Count = 4
    """In how many sets each row is, as nearly as the numbers allow. No set is made twice."""

    def each(self, column: str) -> tuple[str, ...]:
        """Name a set's columns for one in which its rows differ."""
        return tuple(f"{column}.{place}" for place in range(1, self.size + 1))


class Items(Source):
    file: Text = ""
    """A table inside the folder."""
    join: Join | None = None
    """Pairs each row with rows of a second table. The item's id is `FIRST/SECOND`."""
    fill: Columns = ()
    """Columns that are templates. `{name}` becomes that column's value, in one pass, so braces in values stay text."""
    display: dict[Column, Annotated[Label, Lowered, Naming(("display",))]] = {}
    """How a shown column is [displayed](items.md#displays), as `{ column = "name" }`. By default `text`."""
    alt: dict[Column, Column] = {}
    """For a column of images, the column of their alternative texts, as `{ photo = "description" }`."""
    code_language: dict[Column, Label] = {}
    """For a column of code, its language or a column that names that, as `{ patch = "diff" }`. By default a guess."""
    sets: Sets | None = None
    """Makes the items [pairs or larger sets](systems.md) of the table's rows, to compare their systems."""


class Assign(Section):
    people: Count = 1
    """People for each cell, and so for each item in each arm."""
    items_per_person: Count | None = None
    """Splits a cell's items into random batches of at most this many, which differ in size by one at most."""
    cells: Columns = ()
    """Columns. Items that are equal in them go to the same person."""
    where: dict[Column, Texts] = {}
    """The rows to assign: `{ column = value }` or `{ column = [values] }`. Blocks can still draw the others."""
    sample: Count | None = None
    """Gives people only a [seeded random sample](judges.md#people-on-a-sample) of this many items. Models take them
    all."""
    sample_by: Column | None = None
    """Makes `sample` count the values of this column, such as `document`, and draw all the items that have each."""


class Arm(Section):
    name: Name
    """Its name in the export."""
    instructions: Label | None = None
    """A Markdown file, in place of `instructions.md`."""


class Design(Section):
    format: Literal[1]
    """The version of the file's format: `1`."""
    title: Annotated[Label, Field(max_length=200)]
    """The title that participants see, up to 200 characters."""
    minutes: Minutes
    """The time that one person needs. It gives the hourly rate."""
    slug: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=60)] | None = None
    """The study's name in commands: lower-case letters, digits, `-` and `_`. By default from the folder's name."""
    description: Text = ""
    """A line under the title on the consent page."""
    contact: Text = ""
    """Whom to ask, at the foot of each page."""
    seed: int = 0
    """Decides every batch, draw, order and side."""
    time_limit_minutes: Minutes | None = None
    """How long a place is held. By default 4 times `minutes`, and at least 30. [A late finisher is still
    paid](concepts.md#places-and-time-limits)."""
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")] = "en"
    """The pages' language tag, which chooses their [phrases](study-file.md#phrases)."""
    direction: Annotated[Literal["ltr", "rtl"], Lowered] = "ltr"
    """`"rtl"` for right-to-left text."""
    phrases: dict[str, Label] = {}
    """Replaces any of the pages' fixed [phrases](study-file.md#phrases)."""
    pay: Pay = Pay()
    """What people are [paid](pay.md)."""
    items: Items = Items()
    """The [table](items.md#tables) of items. A survey has none."""
    assign: Assign = Assign()
    """How the items are shared out among people."""
    arm: tuple[Arm, ...] = ()
    """A condition between people. Every cell exists once in each arm."""
    question: Annotated[tuple[AnyQuestion, ...], Field(min_length=1)]
    """Something that people are asked."""
    block: Annotated[tuple[Block, ...], Field(min_length=1)]
    """A run of screens that show the same columns and ask the same questions."""
    recruit: Recruit = Recruit()
    """Who is [recruited](recruiting.md), and how."""
    models: Models = Models()
    """How [a model takes the study](models.md). No person sees any of it."""
    analysis: Analysis = Analysis()
    """What [the report](report.md) works out."""
    shared_computers: bool = False
    """If true, no cookie is set and unsent text goes with the tab, so [one browser can be several
    people](recruiting.md#shared-computers)."""

    @cached_property
    def source_section(self) -> str:
        """The name of the section that makes the main items. Blank if they are the rows of a table."""
        return next((name for name in SOURCE_SECTIONS if getattr(self, name)), "")

    @property
    def source(self) -> Section | None:
        return getattr(self, self.source_section, None)

    @cached_property
    def questions(self) -> dict[str, Question]:
        return {question.name: question for question in self.question}

    @cached_property
    def blocks(self) -> dict[str, Block]:
        return {block.name: block for block in self.block}

    @cached_property
    def chats(self) -> dict[str, tuple[Chat, ...]]:
        """The chats of each enabled block that has any."""
        found = {name: tuple(q for q in asked if isinstance(q, Chat)) for name, asked in self.asked.items()}
        return {name: chats for name, chats in found.items() if chats and self.blocks[name].enabled}

    @cached_property
    def every_chat(self) -> tuple[Chat, ...]:
        """Each of those once, however many blocks have it."""
        return tuple({chat.name: chat for own in self.chats.values() for chat in own}.values())

    @cached_property
    def parts(self) -> dict[str, tuple[Part, ...]]:
        """Each block's pages for one item. A block that names no question has those that nothing else names."""
        named = {name for block in self.block for name in block.named_in_ask}
        named |= {name for question in self.question if isinstance(question, Chat) for name in question.after_each}
        rest = tuple(name for name in self.questions if name not in named)
        return {block.name: parts_of(block, block.ask or rest, self.questions) for block in self.block}

    @cached_property
    def asked(self) -> dict[str, tuple[Question, ...]]:
        """Each block's questions, on whichever of its pages."""
        return {
            name: tuple({question.name: question for part in parts for question in part.questions}.values())
            for name, parts in self.parts.items()
        }

    @cached_property
    def whole(self) -> dict[str, Part]:
        """Each block's parts taken together, as if they were one page."""
        return {
            name: Part(None, 0, block.shown, block.text, self.asked[name], replies=replies)
            for name, block in self.blocks.items()
            for replies in [max(part.replies for part in self.parts[name])]
        }

    @property
    def is_follow_up(self) -> bool:
        return self.recruit.follows is not None

    @property
    def stages(self) -> tuple[int, ...]:
        """The people per cell at each look. Without looks, everyone is recruited in one stage."""
        return self.analysis.looks.sizes(self.assign.people) if self.analysis.looks else (self.assign.people,)

    @property
    def has_waits(self) -> bool:
        return any(part.min_seconds for parts in self.parts.values() for part in parts)

    @cached_property
    def conditions(self) -> list[Mapping[str, tuple[str, ...]]]:
        """Every `when` of a block, a step or a question."""
        found = [block.when for block in self.block] + [step.when for block in self.block for step in block.step]
        return list(filter(None, found + [question.when for question in self.question]))

    @cached_property
    def has_conditions(self) -> bool:
        return bool(self.conditions)

    @cached_property
    def responds(self) -> bool:
        """Whether it has steps, conditions, a chat or an earlier wave."""
        return bool(self.has_conditions or self.chats or self.is_follow_up or any(b.step for b in self.block))

    @cached_property
    def columns_seen(self) -> dict[str, tuple[str, ...]]:
        """The columns that reach each block's screens: those shown, their alternative texts, and those in its form."""
        return {
            name: tuple(dict.fromkeys([*block.shown, *filter(None, map(self.items.alt.get, block.shown)), *in_form]))
            for name, block in self.blocks.items()
            for in_form in [[column for question in self.asked[name] for column in question.reads]]
        }

    @cached_property
    def words(self) -> dict[str, str]:
        return PHRASES | translated(self.language) | self.phrases

    @property
    def arm_names(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self.arm) or ("",)

    @property
    def hold_minutes(self) -> float:
        return self.time_limit_minutes or max(30, math.ceil(4 * self.minutes))

    def comparison_in(self, block: str) -> Question | None:
        """Find the block's question that shows an item's texts side by side, if it has one."""
        comparing = (question for question in self.asked[block] if question.compares_texts)
        return next((question for question in comparing if not is_about_replies(question, self.questions)), None)

    def compared_in(self, block: str) -> tuple[str, ...]:
        """List the columns that a block shows side by side: those that a question compares, or else a set's texts."""
        if question := self.comparison_in(block):
            return question.compares
        texts = sets.each(sets.text) if (sets := self.items.sets) else ()
        return texts if set(texts) <= set(self.blocks[block].shown) else ()

    def systems_in(self, block: str) -> dict[str, str]:
        """Give the column that names the system of each text that a block compares. Empty if none is named."""
        texts, sets = self.compared_in(block), self.items.sets
        question = self.comparison_in(block)
        named = question.system_columns if question else sets.each(sets.of or sets.text) if sets else ()
        return dict(zip(texts, named, strict=False))

    def systems_shown(self, block: str, row: Mapping[str, str]) -> dict[str, str]:
        """Give the system of each compared text of one item. Empty if its table names none, as a check's need not."""
        return {text: name for text, column in self.systems_in(block).items() if (name := row.get(column, "").strip())}


def add_source_section(name: str, settings: type[Section], description: str) -> None:
    """Give study files an optional section. It is a real field, so it is checked, stored and described as any other."""
    SOURCE_SECTIONS.append(name)
    optional: Any = settings | None
    Design.model_fields[name] = FieldInfo(annotation=optional, default=None, description=description)
    Design.model_rebuild(force=True)

"""The grammar of `study.toml`. Rules that span several settings are in `rules.py`."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, StrictBool

from analysis.data.scales import Scale, as_written, number_options
from annotation.engine.spec.analysis_plan import Analysis
from annotation.engine.spec.model_settings import Models
from annotation.engine.spec.phrases import PHRASES, translated
from annotation.engine.spec.recruit_settings import Pay, Recruit
from annotation.rationales.design.settings import Rationales
from studytext.values import (
    Column,
    Columns,
    Count,
    Label,
    Lowered,
    Minutes,
    Name,
    Names,
    Section,
    TableFile,
    Text,
    Texts,
)

SIDES = "ABCDEF"
LONGEST_ANSWER = 20_000
LARGEST_VALUE = 999_999_999


def _literal_key(value: Any) -> Any:
    return value if isinstance(value, dict | Key) else {"answers": value}


class Source(TableFile):
    file: Label
    id: Column | None = None


class Join(Source):
    on: Columns = ()


class Items(Source):
    join: Join | None = None
    fill: Columns = ()


class Assign(Section):
    people: Count = 1
    items_per_person: Count | None = None
    cells: Columns = ()
    where: dict[Column, Texts] = {}


class Arm(Section):
    name: Name
    instructions: Label | None = None


class Key(Section):
    """Which answers count as right: the same on every screen, or read from a column."""

    answers: Texts = ()
    column: Column | None = None
    map: dict[str, Texts] = {}


AnyKey = Annotated[Key, BeforeValidator(_literal_key)]
# A whole number is kept as an int, because the design's hash tells 4 from 4.0.
Value = Annotated[
    float,
    Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE),
    AfterValidator(as_written),
    PlainSerializer(as_written, return_type=Any),
]


class Question(Section):
    name: Name
    kind: Annotated[Literal["choice", "likert", "text", "pick", "feedback"], Lowered]
    label: Label
    help: Text = ""
    optional: bool = False
    gold: AnyKey | None = None
    keys: dict[Name, AnyKey] = {}
    options: tuple[Label, ...] = ()
    hints: tuple[Text, ...] = ()
    many: bool = False
    values: tuple[Value, ...] = ()
    off_scale: Texts | None = None  # Unset means the options that read as "Not applicable" does.
    rows: dict[Name, Label] = {}
    each: Name | None = None
    min_length: Annotated[int, Field(ge=0, le=LONGEST_ANSWER)] = 0
    max_length: Annotated[int, Field(ge=1, le=LONGEST_ANSWER)] = LONGEST_ANSWER
    columns: Columns = ()
    caption: Label | None = None
    tie: Label | None = None

    @cached_property
    def all_keys(self) -> dict[str, Key]:
        return ({"gold": self.gold} if self.gold else {}) | self.keys

    @property
    def pay_key(self) -> Key | None:
        return self.keys.get("pay", self.gold)

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """What a closed question can store. A pick stores the chosen column's name, whichever side it was on."""
        if self.kind == "pick":
            return (*self.columns, self.tie) if self.tie else self.columns
        return self.options

    @cached_property
    def scale(self) -> Scale:
        """The number of each Likert option that is on the scale."""
        return number_options(self.options, self.values, self.off_scale) if self.kind == "likert" else {}


class Draw(TableFile):
    take: Count
    file: Label | None = None
    id: Column | None = None
    where: dict[Column, Texts] = {}
    match: Columns = ()
    prefer: Columns = ()
    same: Columns = ()
    differ: Columns = ()
    unseen: Columns = ()
    balance: Column | None = None


class Block(Section):
    name: Name
    enabled: bool = True
    arms: Names = ()
    instructions: Label | None = None
    text: Text = ""
    show: Columns = ()
    disclose: Columns = ()
    captions: dict[Column, Label] = {}
    ask: Names = ()
    draw: Draw | None = None
    order: Annotated[Literal["file", "shuffled", "latin"] | None, Lowered] = None
    score: Name = "gold"
    reveal: Annotated[StrictBool | Names, Field(union_mode="left_to_right")] = False
    check: Annotated[Literal["screener", "comprehension", "attention"] | None, Lowered] = None
    tries: Annotated[int, Field(ge=1, le=5)] = 2
    mix_into: Name | None = None

    @cached_property
    def shown(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.show + self.disclose))

    def runs_in(self, arm: str) -> bool:
        return self.enabled and (not self.arms or arm in self.arms)

    def reveals_in(self, arm: str) -> bool:
        return self.reveal if isinstance(self.reveal, bool) else arm in self.reveal


class Design(Section):
    format: Literal[1]
    title: Annotated[Label, Field(max_length=200)]
    minutes: Minutes
    slug: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=60)] | None = None
    description: Text = ""
    contact: Text = ""
    seed: int = 0
    time_limit_minutes: Minutes | None = None
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")] = "en"
    direction: Annotated[Literal["ltr", "rtl"], Lowered] = "ltr"
    phrases: dict[str, Label] = {}
    pay: Pay = Pay()
    items: Items
    rationales: Rationales | None = None
    assign: Assign = Assign()
    arm: tuple[Arm, ...] = ()
    question: Annotated[tuple[Question, ...], Field(min_length=1)]
    block: Annotated[tuple[Block, ...], Field(min_length=1)]
    recruit: Recruit = Recruit()
    models: Models = Models()
    analysis: Analysis = Analysis()
    shared_computers: bool = False

    @cached_property
    def questions(self) -> dict[str, Question]:
        return {question.name: question for question in self.question}

    @cached_property
    def blocks(self) -> dict[str, Block]:
        return {block.name: block for block in self.block}

    @cached_property
    def asked(self) -> dict[str, tuple[Question, ...]]:
        """Each block's questions. A block with no `ask` has those that no other block names."""
        named = {name for block in self.block for name in block.ask}
        rest = tuple(name for name in self.questions if name not in named)
        return {
            block.name: tuple(self.questions[name] for name in block.ask or rest if name in self.questions)
            for block in self.block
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

    def pick_in(self, block: str) -> Question | None:
        return next((question for question in self.asked[block] if question.kind == "pick"), None)

    def feedback_in(self, block: str) -> Question | None:
        return next((question for question in self.asked[block] if question.kind == "feedback"), None)

    def shows_rationale(self, block: str) -> bool:
        draw = self.blocks[block].draw
        return bool(self.rationales) and "rationale" in self.blocks[block].shown and not (draw and draw.file)

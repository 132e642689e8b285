"""What every kind of question has and does, and the values that pass between a kind and the rest of the app."""

import json
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import pydantic
from pydantic import AfterValidator, JsonValue, SerializeAsAny, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

from annotation.engine.problems import suggest
from annotation.engine.questions.keys import AnyKey, Key, UnknownAnswer, as_cell
from annotation.llm.exchange import Message
from annotation.llm.reasoning import without_thinking
from studytext.matching import fold, is_among, same_value
from studytext.values import Condition, Label, Lowered, Name, Naming, Section, Text
from studytext.wording import listed

KINDS: dict[str, type["Question"]] = {}
SIDES = "ABCDEFGHI"  # The letters of texts that are compared.
Sent = Mapping[str, Sequence[str]]  # A form's values, by name.
Level = Literal["nominal", "ordinal", "interval", "ranking", "spans"]
Each = Annotated[
    Name | None,
    Naming(("question", "column")),
    pydantic.Field(
        description="A question that compares texts, a [chat](chat.md), or the `text` of [sets](systems.md). Asks this "
        "for each of those texts, stored as `NAME.COLUMN`."
    ),
]


class Unusable(ValueError):
    """What was sent is no answer to the question. The message is for the participant."""


class Fault(NamedTuple):
    """Something wrong with one of a question's settings."""

    setting: str
    what: str
    remedy: str
    is_warning: bool = False


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    label: str
    hint: str = ""


@dataclass(frozen=True, slots=True)
class Field:
    """One thing to answer. It goes into a page, so it holds no key and no column's name."""

    name: str
    kind_class: type["Question"]
    template: str
    label: str
    part: str = ""  # The row of a grid, or the side, that this field is about.
    help: str = ""
    options: tuple[Option, ...] = ()
    many: bool = False
    optional: bool = False
    min_length: int = 0
    settings: tuple[tuple[str, Hashable], ...] = ()  # Anything else that its template or prompt shows, by name.
    group: str = ""  # Fields with the same group are put to a model in one request.
    when: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Earlier fields of its page, and the values that it needs.

    def setting(self, name: str) -> Any:
        return dict(self.settings).get(name)

    @property
    def content(self) -> list[object]:
        """What it adds to a page's stimulus hash."""
        return [self.label, self.part, self.help, self.many, [[o.label, o.hint] for o in self.options], *self.settings]


class Context(NamedTuple):
    """What a question can know of the screen that it is on."""

    words: Mapping[str, str]
    row: Mapping[str, str]  # Empty on a survey page, and when only the fields' names are wanted.
    sides: Mapping[str, str]  # The column on each side, by letter, where texts are compared.
    captions: Mapping[str, str]  # What people call each side.
    shown: Sequence[str] = ()  # The screen's columns, in the order of the page.
    rotation: int = 0  # By how many places its texts and options are rotated.


@dataclass(frozen=True, slots=True)
class Asked:
    """A field with what stays on the server: its question, and the name that its answer is stored under."""

    field: Field
    question: "Question"
    stored_as: str
    context: Context
    about: str = ""  # The column of the compared text that it is asked for, if any.


class Mind(NamedTuple):
    """What a simulated participant brings to one field."""

    own: Random
    shared: Random  # Draws the same for everyone who answers this field for this item.
    knows: bool  # Otherwise they guess.
    right: tuple[str, ...]  # By the block's key. Empty if there is none.
    leniency: float  # What they add to each rating, as a share of the scale.
    topic: str  # A seed that is the same for all of a question's fields on this item, whose answers may have to agree.

    def share(self) -> float:
        """Place an opinion on a scale from 0 to 1."""
        return max(0, min(1, self.shared.betavariate(3, 2) + self.leniency + self.own.gauss(0, 0.1)))


def every_setting() -> list[str]:
    """List the settings of all kinds."""
    return list(dict.fromkeys(name for kind in KINDS.values() for name in kind.model_fields))


def dotted(*parts: str) -> str:
    return ".".join(filter(None, parts))


def known_kind(kind: str, kinds: Collection[str] = KINDS) -> str:
    if kind not in kinds:
        raise PydanticCustomError("kind", "Input should be {kinds}", {"kinds": listed(map(repr, kinds), "or")})
    return kind


class Question(Section):
    """The base of every kind. A kind sets `template` and `level`, and implements `parse` and `simulate`.

    The design's hash follows the order in which a kind declares its settings, so add a new one last, with a default.
    """

    template: ClassVar[str]  # It is given `input`, a `participation.views.screens.Input`.
    assets: ClassVar[tuple[str, ...]] = ()  # Styles and scripts, by their paths in static/.
    phrases: ClassVar[str] = ""  # What the names of the phrases start with that only this kind shows.
    level: ClassVar[Level | None] = None  # How its answers are analysed. With None, only a key can measure them.
    holds_free_text: ClassVar[bool] = False  # If so, its answers are masked wherever they are shown.
    compares_texts: ClassVar[bool] = False
    can_be_scored: ClassVar[bool] = True  # By an answer key.
    can_be_imported: ClassVar[bool] = False
    is_sent_to_a_model: ClassVar[bool] = False  # Whether a model reads what people answer, which they are told.
    parts: ClassVar[Mapping[str, Level | None]] = {}  # If it is asked as several questions, stored as NAME.PART.
    unseen: ClassVar[set[str]] = {"gold", "keys", "optional", "when"}  # An edit to these leaves it the same question.

    name: Name
    """Its name in the export."""
    kind: Annotated[str, Lowered, AfterValidator(known_kind)]
    """The kind of question, which decides its other settings."""
    label: Label
    """The question as people read it."""
    help: Text = ""
    """A line under the label."""
    optional: bool = False
    """Whether it may be left empty."""
    gold: AnyKey | None = None
    """Its [answer key](questions.md#answer-keys): the right answer, or the column that holds it."""
    keys: dict[Name, AnyKey] = {}
    """Further [answer keys](questions.md#answer-keys), by name. A block chooses one with `score`."""
    when: Condition = {}
    """Asks it only if [earlier answers](questions.md#conditions) are among these, as `{ understood = ["Yes"] }`."""

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_kind(cls, entry: Any, validate: Callable[[Any], "Question"], info: ValidationInfo) -> "Question":
        """Validate with the class of the entry's kind.

        Release 0.1.0 stored every kind's settings on every question, so other kinds' settings are dropped here.
        Their names stay in `model_fields_set`, for `check` to refuse in a study file.
        """
        if cls is not Question or not isinstance(entry, dict):
            return validate(entry)
        kind = KINDS.get(fold(str(entry.get("kind"))), Question)
        foreign = entry.keys() & every_setting() - kind.model_fields.keys()
        own = {name: value for name, value in entry.items() if name not in foreign}
        question = validate(own) if kind is Question else kind.model_validate(own, context=info.context)
        question.model_fields_set.update(foreign)
        return question

    # Traits that depend on the settings.

    @property
    def answers(self) -> tuple[str, ...]:
        """Every answer that can be stored, or none if they cannot be listed."""
        return ()

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that answers are made of, which an edit can respell."""
        return self.answers

    @property
    def option_values(self) -> Mapping[str, float]:
        """The number of each option that is on a scale."""
        return {}

    @property
    def takes_many(self) -> bool:
        """Whether an answer is a list of options."""
        return False

    @property
    def compares(self) -> tuple[str, ...]:
        """The shown columns that it puts side by side."""
        return ()

    @property
    def system_columns(self) -> tuple[str, ...]:
        """The hidden columns that name the system of each text that it `compares`."""
        return ()

    @property
    def option_columns(self) -> tuple[str, ...]:
        """The item's columns that hold its options. Its answers name them."""
        return ()

    @property
    def works_on(self) -> str | None:
        """The item's column whose text is marked or edited."""
        return None

    @property
    def reads(self) -> tuple[str, ...]:
        """The item's columns that its form shows."""
        return (*self.option_columns, *filter(None, [self.works_on]))

    @property
    def depends_on_screen(self) -> bool:
        """Whether an answer's cell differs from the words that the person saw."""
        return bool(self.compares or self.option_columns or self.takes_many or self.level == "spans")

    def orders(self, row: Mapping[str, str]) -> int:
        """Count the rotations of its texts or options that the plan must balance. 0 if their order is fixed."""
        return len(self.compares)

    @property
    def side_caption(self) -> str | None:
        """What it calls each of those texts, before its letter."""
        return None

    @property
    def repeats_for(self) -> str | None:
        """The name of the question for each of whose texts this one is asked."""
        return getattr(self, "each", None)

    @property
    def grid(self) -> Mapping[str, str]:
        """The label of each row for which it is asked, by name. The answers are stored as NAME.ROW."""
        return {}

    @property
    def templates(self) -> Mapping[str, str]:
        """Its texts in which `{answer.NAME}` is filled, by setting."""
        return {"label": self.label, "help": self.help} | {f"rows, {name}": text for name, text in self.grid.items()}

    @property
    def ends(self) -> tuple[float, float] | None:
        """The lowest and the highest value of a rating."""
        numbers = self.option_values.values()
        return (min(numbers), max(numbers)) if numbers else None

    @property
    def is_rating(self) -> bool:
        return self.level in ("ordinal", "interval")

    @property
    def has_mean(self) -> bool:
        """Whether the analysis gives each answer a number, whose means can be compared."""
        return self.is_rating or bool(self.works_on)

    @cached_property
    def all_keys(self) -> dict[str, Key]:
        return ({"gold": self.gold} if self.gold else {}) | self.keys

    @property
    def pay_key(self) -> Key | None:
        return self.keys.get("pay", self.gold)

    # Its settings.

    def check(self) -> Iterator[Fault]:
        """Find the mistakes that no single setting's type can."""
        for setting in sorted(self.model_fields_set - type(self).model_fields.keys()):
            kinds = listed((f'"{name}"' for name, kind in KINDS.items() if setting in kind.model_fields), "or")
            yield Fault(setting, f"a {self.kind} question has no such setting", f"Remove it, or use the kind {kinds}.")
        for name, key in self.all_keys.items():
            if not self.can_be_scored:
                yield Fault(
                    name, f"a {self.kind} question has no right answer", "Remove it, or score another question."
                )
                continue
            if bool(key.column) == bool(key.answers):
                yield Fault(name, "needs either an answer or a column", 'Write "Yes", or { column = "label" }.')
            for answer in (*key.answers, *(answer for answers in key.map.values() for answer in answers)):
                try:
                    self.right_answers(Key(answers=(answer,)), {})
                except UnknownAnswer:
                    yield Fault(name, f'"{answer}" is not an answer to this question', suggest(answer, self.answers))

    def check_row(self, row: Mapping[str, str]) -> Iterator[Fault]:
        """Find what is wrong with the cells that it `reads` in one item."""
        yield from ()

    def check_screen(self, shown: Mapping[str, str], others: Sequence["Question"]) -> Iterator[Fault]:
        """Find why it cannot be on a screen, given each shown column's display, and the other questions there."""
        yield from ()

    # Its form.

    def ask(self, context: Context) -> Iterator[Asked]:
        """Make its fields: one, or one for each row of its grid and each text that it is asked about."""
        for side, column in context.sides.items() if self.repeats_for else [("", "")]:
            for row, label in self.grid.items() or [("", "")]:
                about = ": ".join(filter(None, (side and context.captions[side], label)))
                field = self.field(dotted(self.name, row, side), about, context)
                yield Asked(field, self, dotted(self.name, row, column), context, column)

    def field(self, name: str, part: str, context: Context) -> Field:
        options, many = self.offered(context), self.takes_many
        return Field(name, type(self), self.template, self.label, part, self.help, options, many, self.optional)

    def offered(self, context: Context) -> tuple[Option, ...]:
        return ()

    @classmethod
    def form(cls, field: Field, sent: Sent) -> Mapping[str, Any]:
        """Work out anything more that its template needs to show what was sent. It is given as `input.form`."""
        return {}

    # An answer.

    @classmethod
    def gather(cls, field: Field, sent: Sent) -> Sequence[str]:
        """Find a field's values in a form. A kind with several inputs packs them into one value."""
        return sent.get(field.name, ())

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        """Turn what was gathered, less any blank values, into the answer. Raise Unusable if it is none."""
        raise NotImplementedError

    def excuses(self, values: Sequence[str]) -> Sequence[str]:
        """Name the other fields that may be left blank when this one is sent these values."""
        return ()

    def cell(self, answer: JsonValue) -> str:
        """Write an answer as it is shown and exported. Scores and values are read from this, also after an edit."""
        return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)

    def answers_in(self, cell: str) -> list[str]:
        """Split a cell into what is compared with a key."""
        return [] if not cell else json.loads(cell) if self.takes_many else [cell]

    def value_of(self, cell: str) -> float | None:
        """Give an answer's number. The cell is blank if there was no answer."""
        return self.option_values.get(cell)

    def respelt(self, cell: str, spelling: Mapping[str, str]) -> str:
        """Write a cell with the `labels` that an edit changed in their new spelling."""
        return as_cell([spelling.get(given, given) for given in self.answers_in(cell)], self.takes_many)

    def side_of(self, asked: Asked, answer: JsonValue) -> str:
        """Give the letter of the place where the chosen text stood, if places vary."""
        return ""

    def in_words(self, asked: Asked, cell: str) -> str:
        """Describe an answer as the person saw it. They may be shown this, so it names nothing that was hidden."""
        return cell

    def for_researcher(self, asked: Asked, cell: str) -> str:
        """Describe an answer for the admin."""
        return self.in_words(asked, cell)

    def exported(
        self, cell: str, gold: str, row: Mapping[str, str], sides: Sequence[str]
    ) -> Sequence[Mapping[str, Any]]:
        """Give an answer's rows of responses.csv, as the cells that differ from the usual.

        It is only asked of a kind that `compares` or `reads` columns. The cell is blank if there was no answer.
        """
        return [{}]

    # Its keys.

    def right_answers(self, key: Key | None, row: Mapping[str, str]) -> tuple[str, ...]:
        """Read a key's answers, spelt as the question spells them. With none, the screen is not scored."""
        if key is None:
            return ()
        values = key.answers if key.column is None else self._mapped(key, row.get(key.column, ""))
        return tuple(dict.fromkeys(answer for value in values if value.strip() for answer in self.spell(value)))

    def _mapped(self, key: Key, cell: str) -> tuple[str, ...]:
        if cell in key.map:
            return key.map[cell]
        value = same_value(cell, key.map)
        # An option that is spelt like the cell stands for itself, even if the map has that number in another spelling.
        if value is not None and (fold(value) == fold(cell) or not is_among(cell, self.answers)):
            return key.map[value]
        return self.split_key(cell)

    def split_key(self, cell: str) -> tuple[str, ...]:
        """Split a cell of a key's column that its map does not name."""
        return (cell,)

    def spell(self, value: str) -> list[str]:
        """Find the answers that a key's value names. Raise UnknownAnswer if the question has none such."""
        return [value]

    def is_right(self, right: Sequence[str], given: Sequence[str]) -> bool:
        """Choosing many needs exactly the key's set. Otherwise any one of the key's answers will do."""
        expected, chosen = set(map(fold, right)), set(map(fold, given))
        return chosen == expected if self.takes_many else bool(chosen & expected)

    def meets(self, wanted: Sequence[str], cell: str) -> bool:
        """Whether an answer is one of those that a condition names. Of several ticked options, any one will do."""
        named: list[str] = []
        for value in wanted:
            with suppress(UnknownAnswer):  # An earlier wave's question may have been edited.
                named += self.spell(value)
        return any(self.is_right([one], [given]) for one in named for given in self.answers_in(cell))

    # Models and simulated participants. Each gives the values that a browser would send.

    @classmethod
    def prompt(cls, field: Field) -> str:
        """Put a field into words for a model. Cached replies are found by this text."""
        return "\n".join(filter(None, (field.label, field.part, field.help)))

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any] | None:
        """Give the JSON Schema that a server may hold the reply to. The prompt does not mention it."""
        return None

    @classmethod
    def read_reply(cls, field: Field, reply: str) -> Sequence[str]:
        """Find the answer in a model's reply, or nothing if it is undecided."""
        return [text] if (text := without_thinking(reply).strip()) else ()

    @classmethod
    def own_conversation(cls, page: Any, script: Any) -> Sequence[Message]:
        """Write the messages for a kind that is asked outside the study's conversation, from a Page and its Script."""
        return ()

    @classmethod
    def read_group(cls, field: Field, reply: str, page: Any, script: Any) -> Mapping[str, Sequence[str]]:
        """Find the answer of each field in a group, by name. Those left out were skipped, or if all are, undecided."""
        return {field.name: values} if (values := cls.read_reply(field, reply)) else {}

    @classmethod
    def any_answer(cls, field: Field) -> list[str]:
        """Give some usable answer, to reach the page after this one."""
        return [field.options[0].value if field.options else "x" * max(1, field.min_length)]

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        """Make up a usable answer, drawing only from `mind`."""
        raise NotImplementedError


AnyQuestion = SerializeAsAny[Question]  # As a setting's type, so that a dump has the kind's own settings too.

"""The grammar of a mapping: which columns of a table hold the items, the answers and the right answers."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from analysis.data.plan import Analysis
from analysis.data.scales import Value
from annotation.engine import questions
from annotation.engine.questions import KINDS, USUAL_KIND
from annotation.engine.questions.base import known_kind
from annotation.engine.questions.number import End
from annotation.engine.questions.spans import Weights
from studytext.matching import fold
from studytext.values import Label, Labels, Lowered, Name, Names, Section, Text, Texts

NUMBER, RATER = "{n}", "{rater}"
BUILT_IN = {"mqm": Path(__file__).with_name("mqm.toml")}
MAIN, SURVEY = "main", "survey"  # The blocks that every import has.


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise PydanticCustomError("pattern", "It is not a regular expression: {why}", {"why": str(error)}) from None
    return pattern


def _importable(kind: str) -> str:
    return known_kind(kind, [name for name in KINDS if KINDS[name].can_be_imported])


class Source(Section):
    """Where a value comes from."""

    column: Label | None = None
    """The column's name. The JSON in MTurk's `Answer.taskAnswers` is unpacked into columns such as
    `Answer.sentiment.label`."""
    ticked: dict[Label, Label] = {}
    """In place of `column`: a column of true and false for each option, as MTurk's `crowd-form` writes them."""
    pattern: Annotated[str, AfterValidator(_compiles)] | None = None
    """A regular expression. The value is its first group, or else the whole match."""
    remove: Annotated[str, AfterValidator(_compiles)] | None = None
    """A regular expression. Whatever matches it is taken out of the value."""
    map: dict[str, Text] = {}
    """Replaces values, as in `{ "1" = "Yes" }`. The key `""` replaces a blank."""

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.column else list(self.ticked.values())

    @property
    def repeats(self) -> bool:
        return any(NUMBER in column for column in self.columns)


AnySource = Annotated[Source, BeforeValidator(lambda value: {"column": value} if isinstance(value, str) else value)]


class Question(Section):
    name: Name
    """Its name in the export."""
    kind: Annotated[str, Lowered, AfterValidator(_importable)] = USUAL_KIND
    """`choice`, `likert`, `number`, `slider`, `pick`, `rank`, `best_worst`, `spans` or `text`."""
    label: Label | None = None
    """The question as people read it."""
    where: dict[Label, Texts] = {}
    """The question is asked only in the rows that have these values, as in `{ aspect = "fluency" }`."""
    answer: AnySource | None = None
    """Where the answer is. For `spans` it is the mark's severity, and for `rank` it can be one cell such as `ours >
    large = small`."""
    gold: AnySource | None = None
    """Where the right answer is. A cell can hold several, separated by `|` or `;` or as a JSON list."""
    options: tuple[Label, ...] = ()
    """The possible answers, for `likert` from lowest to highest. Any other is refused. By default, those in the table.
    For `pick`, they are what the answers call each side."""
    many: bool | None = None
    """For `choice`: whether a cell holds several ticked options, separated by `|`, `,` or `;` or as a JSON list. By
    default it does if any cell has a `|` or a list. List the `options` if one of them holds a comma."""
    scale: tuple[End, End] | None = None
    """For `likert`, `[1, 5]` makes those whole numbers the options. For `number`, the lowest and highest answer.
    `3.667` could also be 3,667, so it is refused unless the scale or the column's other numbers settle that."""
    values: tuple[Value, ...] = ()
    """For `likert`, each option's number: by default the label's own, or else 1, 2 and so on. For `spans`, each
    option's weight: by default 1."""
    off_scale: Texts | None = None
    """For `likert`: the answers that have no number, and are in no mean. By default those like "Not applicable"."""
    sides: tuple[AnySource, ...] = ()
    """Where the system on each side is, for at most 9. For winners and losers, write `["winner", "loser"]`."""
    texts: tuple[AnySource, ...] = ()
    """Where the text on each side is. It adds scores with length held equal."""
    tie: Labels = ()
    """For `pick`: the answers that mean neither side."""
    best: AnySource | None = None
    """For `best_worst`: where the best is, in place of `answer`."""
    worst: AnySource | None = None
    """For `best_worst`: where the worst is. A row whose best is also its worst is counted, with a warning."""
    system: AnySource | None = None
    """For `rank` with a row for each system: where the system is. One rater's rows for one item make a ranking."""
    ranks: tuple[AnySource, ...] = ()
    """For `rank`: a column of ranks for each of `sides`. With no `sides`, the systems are named after these columns,
    less the word "rank". The lowest rank is the best, equal ranks are ties, and a blank one is left out."""
    order: tuple[AnySource, ...] = ()
    """For `rank`: the columns that hold the systems in order, the best first."""
    column: Name | None = None
    """For `spans`: the value of `[item]` that was marked. A row is one mark, and one with no words is an omission."""
    marked: AnySource | None = None
    """For `spans`: where that text is, with `<v>` and `</v>` around the mark."""
    offsets: tuple[AnySource, ...] = ()
    """For `spans`, in place of `marked`: where the mark's start and end are, in characters from 0."""
    category: AnySource | None = None
    """For `spans`: where the mark's category is."""
    category_values: dict[Label, Weights] = {}
    """For `spans`: other weights for some categories."""
    none: Texts = ()
    """For `spans`: the answers that mean that there is nothing to mark."""

    @property
    def traits(self) -> type[questions.Question]:
        return KINDS[self.kind]

    def takes(self, setting: str) -> bool:
        """Tell whether its kind has this setting in a study file."""
        return setting in self.traits.model_fields

    @property
    def is_number(self) -> bool:
        return self.traits.level == "interval"

    @property
    def marks_words(self) -> bool:
        return self.traits.level == "spans"

    @property
    def given(self) -> list[Source]:
        """The sources of what a rater answered."""
        return [source for source in (self.answer, self.best, self.worst, *self.ranks, *self.order) if source]

    @property
    def sources(self) -> list[Source]:
        others = (self.gold, self.system, self.marked, self.category, *self.sides, *self.texts, *self.offsets)
        return [*self.given, *filter(None, others)]

    @property
    def repeats(self) -> bool:
        return any(source.repeats for source in self.given)

    @property
    def takes_rows(self) -> bool:
        """Whether one answer is made of several rows."""
        return self.marks_words or bool(self.system)

    @cached_property
    def has_sides(self) -> bool:
        """False where the table has the winner and the loser, and not where they stood."""
        chosen = {fold(source.column or "") for source in self.given} - {""}
        return not any(fold(source.column or "") in chosen and not source.pattern for source in self.sides)

    @cached_property
    def side_options(self) -> tuple[str, ...]:
        """What an answer calls each side: by default, the name of its column."""
        return self.options or tuple(source.columns[0] for source in self.sides)

    @cached_property
    def offered(self) -> tuple[str, ...]:
        scale = None if self.is_number else self.scale
        points = [*map(str, range(int(scale[0]), int(scale[1]) + 1))] if scale else self.options
        beside = (label for label in self.off_scale or () if fold(label) not in map(fold, points))
        return (*points, *beside, *self.tie)

    @cached_property
    def in_a_study(self) -> questions.Question:
        """The same question as a study file would have it, less what only the data can tell."""
        settings = self.model_dump(exclude_defaults=True) | {"kind": self.kind, "label": self.label or self.name}
        settings |= {"options": self.offered, "gold": {"column": "gold"} if self.gold else None, "ties": True}
        if not self.is_number:
            settings.pop("scale", None)
        return self.traits.model_validate({name: value for name, value in settings.items() if self.takes(name)})


class Check(Section):
    name: Name
    """The name of its block."""
    where: Annotated[dict[str, Texts], Field(min_length=1)]
    """Items that have these values are the checks."""
    exclude: bool = False
    """Whether to exclude a row in which a check was wrong or blank."""


class Mapping(Section):
    title: Annotated[Label, Field(max_length=200)] | None = None
    """The report's title. By default it says where the data came from."""
    encoding: Text = ""
    """The files' [encoding](items.md#encodings-and-headers). `--encoding` takes its place."""
    header: Labels = ()
    """The columns' names, if the files have no header. `--header` takes its place."""
    worker: Text | None = None
    """The column that tells raters apart, or `""` if none does. By default `WorkerId`, or the raters of `{rater}`."""
    raters: Labels = ()
    """What `{rater}` stands for in a column's name. By default whatever fits."""
    models: Texts = ()
    """The raters that are models. Each is [checked as a judge](judges.md), and never counts as a person."""
    random_sample: bool = False
    """Whether people's items were drawn at random from all that the models answered. It allows [combined
    estimates](judges.md#people-on-a-sample)."""
    keep: Texts = ("Approved", "Submitted")
    """The values of `AssignmentStatus` to analyse. Rows with another are written, and marked as excluded."""
    missing: Texts = ()
    """Cells that count as blank, such as `NA`. MTurk's `{}` always does."""
    id: Names = ()
    """The values of `[item]` that make an item the same item. By default all of them."""
    item: dict[Name, AnySource] = {}
    """Where each of an item's values is. Each becomes the column `item.NAME`. With none, each row is an item, except
    that rankings and best-worst choices among the same things are one."""
    question: Annotated[tuple[Question, ...], Field(min_length=1)]
    """Something that raters were asked."""
    check: tuple[Check, ...] = ()
    """Attention checks, which are left out of the results."""
    analysis: Analysis = Analysis()
    """The analysis plan, as in a study file. The blocks are `main`, `survey` and the checks."""

    @property
    def sources(self) -> list[Source]:
        return [*self.item.values(), *(source for question in self.question for source in question.sources)]

    @property
    def is_wide(self) -> bool:
        """Whether the table has columns for each rater."""
        return bool(self.raters) or any(RATER in name for name in self.columns)

    @property
    def columns(self) -> list[str]:
        """Those of the table that it names, other than the raters' own."""
        filters = (name for question in self.question for name in question.where)
        return list(dict.fromkeys([*(name for source in self.sources for name in source.columns), *filters]))

"""The grammar of a mapping: which columns of a batch hold the items, the answers and the right answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from analysis.data.plan import Analysis
from analysis.data.scales import Value, points_of
from annotation.engine import questions
from annotation.engine.problems import DesignError, Findings, Problem, suggest
from annotation.engine.questions import KINDS, USUAL_KIND
from annotation.engine.questions.base import known_kind
from annotation.engine.spec.studyfile import NAME, parse_toml, read_settings
from annotation.engine.tables.decoding import read_text
from studytext.matching import fold
from studytext.values import Label, Labels, Lowered, Name, Names, Section, Text, Texts

NUMBER = "{n}"
MAIN, SURVEY = "main", "survey"  # The blocks that every import has.
MOST_POINTS = 1_001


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
    ticked: dict[Label, Label] = {}  # A column of true and false for each option, as crowd-form writes radio buttons.
    pattern: Annotated[str, AfterValidator(_compiles)] | None = None
    map: dict[str, Text] = {}

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.column else list(self.ticked.values())

    @property
    def repeats(self) -> bool:
        return any(NUMBER in column for column in self.columns)


AnySource = Annotated[Source, BeforeValidator(lambda value: {"column": value} if isinstance(value, str) else value)]


class Question(Section):
    name: Name
    kind: Annotated[str, Lowered, AfterValidator(_importable)] = USUAL_KIND
    label: Label | None = None
    answer: AnySource
    gold: AnySource | None = None
    options: tuple[Label, ...] = ()
    many: bool | None = None  # Unset means that it has several answers if its cells show it.
    scale: tuple[int, int] | None = None
    values: tuple[Value, ...] = ()
    off_scale: Texts | None = None  # Unset means the options that read as "Not applicable" does.
    sides: tuple[AnySource, ...] = ()  # Where texts were compared, what stood at each option.
    tie: Label | None = None

    @property
    def traits(self) -> type[questions.Question]:
        return KINDS[self.kind]

    def takes(self, setting: str) -> bool:
        """Tell whether its kind has this setting in a study file."""
        return setting in self.traits.model_fields

    @cached_property
    def offered(self) -> tuple[str, ...]:
        points = [*map(str, range(self.scale[0], self.scale[1] + 1))] if self.scale else self.options
        beside = (label for label in self.off_scale or () if fold(label) not in map(fold, points))
        return (*points, *beside, *filter(None, [self.tie]))

    @cached_property
    def in_a_study(self) -> questions.Question:
        """The same question as a study file would have it, less what only the data can tell."""
        settings = self.model_dump(exclude_defaults=True) | {"kind": self.kind, "label": self.label or self.name}
        settings |= {"options": self.offered, "gold": {"column": "gold"} if self.gold else None}
        return self.traits.model_validate({name: value for name, value in settings.items() if self.takes(name)})


class Check(Section):
    name: Name
    where: Annotated[dict[str, Texts], Field(min_length=1)]
    exclude: bool = False


class Mapping(Section):
    title: Annotated[Label, Field(max_length=200)] | None = None  # Unset means one that says where the data came from.
    encoding: Text = ""
    header: Labels = ()
    worker: Label = "WorkerId"
    keep: Texts = ("Approved", "Submitted")
    missing: Texts = ()
    id: Names = ()
    item: Annotated[dict[Name, AnySource], Field(min_length=1)]
    question: Annotated[tuple[Question, ...], Field(min_length=1)]
    check: tuple[Check, ...] = ()
    analysis: Analysis = Analysis()

    @property
    def sources(self) -> list[Source]:
        asked = (source for q in self.question for source in (q.answer, q.gold, *q.sides) if source)
        return [*self.item.values(), *asked]


def read_mapping(name: str, data: bytes, findings: Findings) -> Mapping:
    text, notes = read_text(name, data)
    findings.warnings += notes
    try:
        mapping = _respelt(read_settings(Mapping, parse_toml(text) if text.strip() else {}, None, findings))
        findings.raise_errors()
    except DesignError as error:
        raise in_file(name, error.problems) from None
    if problems := [Problem(f"{name}, {place}", what, remedy) for place, what, remedy in _mistakes(mapping)]:
        raise DesignError(*problems)
    return mapping


def in_file(name: str, problems: Sequence[Problem]) -> DesignError:
    """Restate problems that the study file's own rules found as being in the mapping."""
    return DesignError(*(replace(problem, place=problem.place.replace(NAME, name, 1)) for problem in problems))


def _respelt(mapping: Mapping) -> Mapping:
    """Spell each name of an item's value as `[item]` does."""
    spelling = {fold(name): name for name in mapping.item}

    def spelt(name: str) -> str:
        return name if name in mapping.item else spelling.get(fold(name), name)

    checks = (c.model_copy(update={"where": {spelt(name): c.where[name] for name in c.where}}) for c in mapping.check)
    return mapping.model_copy(update={"id": tuple(map(spelt, mapping.id)), "check": tuple(checks)})


def _mistakes(mapping: Mapping) -> Iterator[tuple[str, str, str]]:
    for name in (*mapping.id, *(name for check in mapping.check for name in check.where)):
        if name not in mapping.item:
            yield "id" if name in mapping.id else "check", f'[item] has no "{name}"', suggest(name, mapping.item)
    if any(bool(source.column) == bool(source.ticked) for source in mapping.sources):
        yield "column", "a value needs one source", "Give each either column or ticked."
    for kind, names in (("question", mapping.question), ("check", mapping.check)):
        taken = [*((MAIN, SURVEY) if kind == "check" else ()), *(entry.name for entry in names)]
        if len(set(taken)) < len(taken):
            yield kind, "a name is used twice, or is main or survey", "Give each a name of its own."
    for question in mapping.question:
        if mistake := _question_mistake(question):
            yield f'question "{question.name}"', *mistake


def _question_mistake(question: Question) -> tuple[str, str] | None:
    compares, is_rating = question.traits.compares_texts, question.takes("values")
    if question.scale and (question.options or not 0 < question.scale[1] - question.scale[0] < MOST_POINTS):
        return "this scale cannot be used", f"Write scale = [1, 5], with at most {MOST_POINTS:,} points and no options."
    if is_rating and len(question.offered) < 2:
        return "a rating needs its scale", "Write scale = [1, 5], or list the options from lowest to highest."
    if question.many and not question.takes("many"):
        kind = _kind_with("many")
        return f"only a {kind} can have many answers", f'Write kind = "{kind}", or remove many.'
    if not is_rating and (question.values or question.off_scale):
        return "only a rating has values or off_scale", f'Write kind = "{_kind_with("values")}", or remove them.'
    points = len(set(points_of(question.offered, question.values, question.off_scale))) if is_rating else 0
    if is_rating and points < 2:
        return "fewer than two options are on the scale", "Add options, or take some out of off_scale."
    if len(question.values) not in (0, points, len(question.offered)):
        return f"there are {len(question.values)} values for {points} options", "Give one for each option on the scale."
    if compares and not len(question.options) == len(question.sides) > 1:
        return f"a {question.kind} needs a side for each option", 'Write options = ["A", "B"] and two columns in sides.'
    if not compares and (question.sides or question.tie):
        kind = _kind_with("tie")
        return f"only a {kind} has sides or a tie", f'Write kind = "{kind}", or remove them.'
    if question.gold and question.gold.repeats and not question.answer.repeats:
        return f"gold has {NUMBER} and answer has none", f"Put {NUMBER} where the answer's column has its number."
    return None


def _kind_with(setting: str) -> str:
    return next(name for name, kind in KINDS.items() if setting in kind.model_fields)

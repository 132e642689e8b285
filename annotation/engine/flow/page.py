"""What a person or a model is shown. A Page is plain data, and holds no key, condition or hidden column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.spec.schema import SIDES, Design, Question
from studytext.digests import digest


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    label: str
    hint: str = ""


@dataclass(frozen=True, slots=True)
class Field:
    """One thing to answer. A grid has a field for each row, and a question with `each` has one for each side."""

    name: str
    kind: str
    label: str
    part: str = ""  # The row or side that this field is about.
    help: str = ""
    options: tuple[Option, ...] = ()
    many: bool = False
    optional: bool = False
    min_length: int = 0
    max_length: int = 0
    critique: bool = False  # Whether it is one of the four parts of a feedback question.


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    answer: str
    correct: bool


@dataclass(frozen=True)
class Page:
    kind: str  # instructions, trial, survey, reveal, done or closed
    step: int = 0  # What `submit` must name to move on from this page.
    position: int = 0
    progress: int = 0  # This screen's number among `total`. A second try at a screen has a new position, but not this.
    total: int = 0
    last: bool = False
    text: str = ""  # The researcher's Markdown.
    instructions: str = ""  # What was read earlier, to read again.
    notice: str = ""
    stimuli: tuple[Stimulus, ...] = ()
    fields: tuple[Field, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @cached_property
    def stimulus_hash(self) -> str:
        """Equal for two pages exactly when they show and ask the same, whoever sees them and however far along."""
        shown = [DISPLAYS[stimulus.display].hashed(stimulus) for stimulus in self.stimuli]
        asked = [[f.label, f.part, f.help, f.many, [[o.label, o.hint] for o in f.options]] for f in self.fields]
        return digest([self.text, shown, asked])[:16]


@dataclass(frozen=True, slots=True)
class Asked:
    """A field with what stays on the server: its question, and the name that its answer is stored under."""

    field: Field
    question: Question
    stored_as: str


def sides_of(design: Design, screen: Screen) -> dict[str, str]:
    """The column on each side, for a screen with a pick."""
    pick = design.pick_in(screen.block)
    columns = pick.columns[screen.rotation :] + pick.columns[: screen.rotation] if pick else ()
    return dict(zip(SIDES, columns, strict=False))


def displays_in(design: Design, block: str) -> dict[str, str]:
    """The display of each column in this block that has one other than the default."""
    return {column: name for name, display in DISPLAYS.items() for column in display.claims(design, block)}


def stimuli_of(design: Design, screen: Screen, row: Row) -> Iterator[Stimulus]:
    """The shown cells in order. Those that are compared come together, where the first of them is listed."""
    block, sides, displays = design.blocks[screen.block], sides_of(design, screen), displays_in(design, screen.block)
    pending = dict(sides)
    for column in block.shown:
        display = displays.get(column, "text")
        if column not in sides.values():
            caption, disclosed = block.captions.get(column, ""), column in block.disclose
            yield Stimulus(row[column], caption, disclosed=disclosed, column=column, display=display)
        else:
            for side, name in pending.items():
                yield Stimulus(row[name], _caption(design, screen, side), side, display=display)
            pending = {}


def asked_on(design: Design, screen: Screen, item: Row | None = None) -> Iterator[Asked]:
    """Without the `item`, a feedback question offers none of its rationale's steps."""
    sides = sides_of(design, screen)
    for question in design.asked[screen.block]:
        if question.kind == "feedback":
            yield from _critique(design, question, item or {})
            continue
        options = _options(design, screen, question)
        limits = (question.many, question.optional, question.min_length, question.max_length)
        for side, column in sides.items() if question.each else [("", "")]:
            for row, row_label in question.rows.items() or [("", "")]:
                part = ": ".join(filter(None, (side and _caption(design, screen, side), row_label)))
                name = _dotted(question.name, row, side)
                field = Field(name, question.kind, question.label, part, question.help, options, *limits)
                yield Asked(field, question, _dotted(question.name, row, column))


def _critique(design: Design, question: Question, item: Row) -> Iterator[Asked]:
    from annotation.rationales.design import critique  # It imports this package, by way of the formats.
    from annotation.rationales.design.critique_labels import label_of

    for part in critique.parts_of(question, item, design.words):
        hints = part.hints or [""] * len(part.options)
        labels = (label_of(option, design.words) for option in part.options)
        options = tuple(map(Option, part.options, labels, hints))
        limits = (part.many, False, part.min_length, part.max_length)
        field = Field(part.name, part.kind, part.label, "", part.help, options, *limits, critique=True)
        yield Asked(field, part, _dotted(question.name, part.name))


def _options(design: Design, screen: Screen, question: Question) -> tuple[Option, ...]:
    if question.kind == "pick":
        sides = tuple(Option(side, _caption(design, screen, side)) for side in sides_of(design, screen))
        return (*sides, Option(question.tie, question.tie)) if question.tie else sides
    hints = question.hints or [""] * len(question.options)
    return tuple(Option(option, option, hint) for option, hint in zip(question.options, hints, strict=True))


def _caption(design: Design, screen: Screen, side: str) -> str:
    pick = design.pick_in(screen.block)
    letter = dict(zip(SIDES, design.words["side_letters"].split(), strict=False)).get(side, side)
    return f"{(pick and pick.caption) or design.words['side']} {letter}"


def _dotted(*parts: str) -> str:
    return ".".join(filter(None, parts))

"""What a person or a model is shown. A Page is plain data, and holds no key, condition or hidden column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import SIDES, Asked, Context, Field
from annotation.engine.spec.schema import Design
from studytext.digests import digest


def asked_on(design: Design, screen: Screen, row: Row | None = None) -> Iterator[Asked]:
    """List a screen's fields in order. Without the item's `row`, they lack any options that come from it."""
    context = context_of(design, screen, row)
    for question in design.asked[screen.block]:
        yield from question.ask(context)


def context_of(design: Design, screen: Screen, row: Row | None = None) -> Context:
    if not (question := design.comparison_in(screen.block)):
        return Context(design.words, row or {}, {}, {})
    letters = dict(zip(SIDES, design.words["side_letters"].split(), strict=False))
    sides, caption = sides_of(design, screen), question.side_caption or design.words["side"]
    return Context(design.words, row or {}, sides, {side: f"{caption} {letters.get(side, side)}" for side in sides})


def sides_of(design: Design, screen: Screen) -> dict[str, str]:
    """Give the column on each side, by letter. It is empty unless the screen compares texts."""
    columns = question.compares if (question := design.comparison_in(screen.block)) else ()
    return dict(zip(SIDES, columns[screen.rotation :] + columns[: screen.rotation], strict=False))


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether one answer was right, for the page of feedback after it."""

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
        return digest([self.text, shown, [field.content for field in self.fields]])[:16]


def displays_in(design: Design, block: str) -> dict[str, str]:
    """The name of each shown column's display: one that claims it, or else the study's choice, or else text."""
    claimed = {column: name for name, display in DISPLAYS.items() for column in display.claims(design, block)}
    chosen = design.items.display
    return {column: claimed.get(column) or chosen.get(column, "text") for column in design.blocks[block].shown}


def stimuli_of(design: Design, screen: Screen, row: Row) -> Iterator[Stimulus]:
    """The shown cells in order. Those that are compared come together, where the first of them is listed."""
    block, context = design.blocks[screen.block], context_of(design, screen)
    sides, captions = context.sides, context.captions
    for column, display in displays_in(design, screen.block).items():
        if column not in sides.values():
            caption, disclosed = block.captions.get(column, ""), column in block.disclose
            yield Stimulus(row[column], caption, disclosed=disclosed, column=column, display=display)
        else:
            yield from (Stimulus(row[sides[side]], captions[side], side, display=display) for side in captions)
            captions = {}

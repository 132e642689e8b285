"""What a person or a model is shown. A Page is plain data, and holds no key, condition or hidden column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.flow.conditions import Fills
from annotation.engine.flow.talk import Talk
from annotation.engine.media import Media
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import SIDES, Asked, Context, Field
from annotation.engine.questions.chat import REPLIES
from annotation.engine.spec.parts import Part
from annotation.engine.spec.schema import Design
from studytext.digests import digest
from studytext.placeholders import fill


def asked_on(design: Design, screen: Screen, row: Row | None = None, part: Part | None = None) -> Iterator[Asked]:
    """List the fields of a screen, or of one part, in order. Without the item's `row`, they lack its options."""
    context = context_of(design, screen, row, part)
    for question in (part or design.whole[screen.block]).questions:
        yield from question.ask(context)


def context_of(design: Design, screen: Screen, row: Row | None = None, part: Part | None = None) -> Context:
    part = part or design.whole[screen.block]
    shown, sides = part.shown, sides_of(design, screen, part)
    if not sides:
        return Context(design.words, row or {}, {}, {}, shown, screen.rotation)
    letters = dict(zip(SIDES, design.words["side_letters"].split(), strict=False))
    captions = {side: f"{_caption(design, screen, part, sides)} {letters.get(side, side)}" for side in sides}
    if part.replies == 1:
        captions = {SIDES[0]: _caption(design, screen, part, sides)}
    # The compared columns come together, where the first of them is listed.
    order = dict.fromkeys(one for column in shown for one in (sides.values() if column in sides.values() else [column]))
    return Context(design.words, row or {}, sides, captions, tuple(order), screen.rotation)


def _caption(design: Design, screen: Screen, part: Part, sides: Mapping[str, str]) -> str:
    given = next((question.side_caption for question in design.asked[screen.block] if question.compares_texts), None)
    usual = design.words["talk_side" if part.replies else "side"]
    return given or design.blocks[screen.block].captions.get(sides[SIDES[0]]) or usual


def sides_of(design: Design, screen: Screen, part: Part) -> dict[str, str]:
    """Give the column on each side, by letter. It is empty unless the page compares texts, or shows a chat."""
    if part.replies:
        return dict(zip(SIDES, REPLIES[: part.replies], strict=False))
    columns = design.compared_in(screen.block)
    if part.step and not set(columns) <= set(part.shown):
        return {}
    turn = screen.rotation % (len(columns) or 1)
    return dict(zip(SIDES, columns[turn:] + columns[:turn], strict=False))


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether one answer was right, for the page of feedback after it."""

    label: str
    answer: str
    correct: bool


@dataclass(frozen=True)
class Page:
    kind: str  # instructions, trial, survey, chat, reveal, done or closed
    step: int = 0  # What `submit` must name to move on from this page.
    position: int = 0
    progress: int = 0  # This screen's number among `total`. A second try at a screen has a new position, but not this.
    total: int = 0
    share: float = 0  # How much of this screen is done, if it has several pages.
    last: bool = False
    text: str = ""  # The researcher's Markdown. Each `{answer.NAME}` stays in it, so that no answer is read as such.
    fills: Fills = ()  # What those stand for.
    instructions: str = ""  # What was read earlier, to read again.
    notice: str = ""
    stimuli: tuple[Stimulus, ...] = ()
    fields: tuple[Field, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    media: tuple[Media, ...] = ()  # The images and clips in `text`.
    play_to_end: bool = False
    wait_seconds: int = 0  # How much longer the person must stay before they can move on.
    talk: Talk | None = None

    @property
    def filled_text(self) -> str:
        return fill(self.text, dict(self.fills))

    @cached_property
    def stimulus_hash(self) -> str:
        """Equal for two pages exactly when they show and ask the same, whoever sees them and however far along."""
        shown = [DISPLAYS[stimulus.display].hashed(stimulus) for stimulus in self.stimuli]
        more = [media.digest for media in self.media] + ["play to the end"] * self.play_to_end
        more += [repr(self.talk.turns)] if self.talk else []
        return digest([self.filled_text, shown, [field.content for field in self.fields], *more])[:16]

    @cached_property
    def clips(self) -> dict[int, Media]:
        """The stimuli that are played, by their place among all."""
        shown = (DISPLAYS[stimulus.display].media(stimulus) for stimulus in self.stimuli)
        return {place: media for place, media in enumerate(shown) if media and media.kind == "audio"}


def displays_in(design: Design, block: str) -> dict[str, str]:
    """The name of each shown column's display: one that claims it, or else the study's choice, or else text."""
    claimed = {column: name for name, display in DISPLAYS.items() for column in display.claims(design, block)}
    chosen = design.items.display
    return {column: claimed.get(column) or chosen.get(column, "text") for column in design.blocks[block].shown}


def stimuli_of(design: Design, screen: Screen, row: Row, part: Part) -> Iterator[Stimulus]:
    """The shown cells, in the order of the page."""
    block, context = design.blocks[screen.block], context_of(design, screen, None, part)
    displays = displays_in(design, screen.block)
    side_of = {column: side for side, column in context.sides.items()}
    for column in context.shown:
        if side := side_of.get(column):
            stimulus = Stimulus(row[column], context.captions[side], side)
        else:
            stimulus = Stimulus(row[column], block.captions.get(column, ""), "", column in block.disclose, column)
        alt, language = row.get(design.items.alt.get(column, ""), ""), design.items.code_language.get(column, "")
        yield replace(stimulus, display=displays[column], alt=alt, language=row.get(language, language))

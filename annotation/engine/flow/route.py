"""The pages of one attempt, and the move from each to the next. People, previews, simulations and models share it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from annotation.engine.flow.answers import Answer
from annotation.engine.flow.page import Page, Verdict, asked_on
from annotation.engine.flow.script import INSTRUCTIONS, Script
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked

RowOf = Callable[[str], Row]  # Finds an item's columns by its key.


class Step(NamedTuple):
    """One page that the plan allows. An answer can skip steps and never adds one, so a step's number is stable."""

    kind: Literal["instructions", "screen", "reveal"]
    screen: int  # The screen that it shows, follows or leads up to, counted from 0.
    instructions: str  # The file of the latest instructions.
    try_number: int = 1


class State(NamedTuple):
    """An attempt's screens and steps, and how far it has got."""

    screens: Sequence[Screen]
    steps: Sequence[Step]
    enforces_checks: bool = True  # Without it, as for a model, a check has one try and ends nothing.
    step: int = 0  # The number of the current step. Past the last, the attempt is over.
    answered: int = 0  # How many screens were answered, counting each try.
    answers: Sequence[Answer] = ()  # To the latest screen.
    screened_out: bool = False

    @property
    def is_over(self) -> bool:
        return self.step >= len(self.steps)

    @property
    def has_screens_left(self) -> bool:
        """Whether anything is left to answer. A reveal page may still follow the last answer."""
        return any(self.steps[number].kind == "screen" for number in range(self.step, len(self.steps)))

    @property
    def current(self) -> Step:
        return self.steps[self.step]

    @property
    def screen(self) -> Screen:
        return self.screens[self.current.screen]


def start(script: Script, arm: str, screens: Sequence[Screen], enforces_checks: bool = True) -> State:
    """The state on an attempt's first page."""
    return State(screens, tuple(_steps(script, arm, screens)), enforces_checks)


def advance(script: Script, state: State, answers: Sequence[Answer] = ()) -> State:
    """The state after the current page, given its answers. Passing a check skips its other tries."""
    following = state.step + 1
    if state.is_over or state.current.kind != "screen":
        return state._replace(step=following)
    after_tries = following
    while after_tries < len(state.steps) and state.steps[after_tries].try_number > 1:
        after_tries += 1
    is_gate = state.enforces_checks and script.design.blocks[state.screen.block].check in ("screener", "comprehension")
    state = state._replace(answered=state.answered + 1, answers=answers)
    if not is_gate or all(answer.correct is not False for answer in answers):
        return state._replace(step=after_tries)
    if following < after_tries:
        return state._replace(step=following)
    return state._replace(step=len(state.steps), screened_out=True)


def page_of(script: Script, state: State, row_of: RowOf) -> Page:
    """The page to show in this state."""
    if state.is_over:
        return Page("done", text=script.words["screened_out" if state.screened_out else "done"])
    step, screen = state.current, state.screen
    instructions = script.filled.get(step.instructions, "")
    if step.kind == "instructions":
        page, instructions = Page("instructions", text=instructions, media=script.media_in(instructions)), ""
    else:
        page = script.page(screen, row_of(screen.item) if screen.item else {})
    if step.kind == "reveal":
        asked = asked_on(script.design, screen, row_of(screen.item) if screen.item else {})
        scored = (pair for pair in zip(asked, state.answers, strict=False) if pair[1].correct is not None)
        page = replace(page, kind="reveal", fields=(), verdicts=tuple(_verdict(*pair) for pair in scored))
    return replace(
        page,
        step=state.step,
        position=state.answered + (step.kind != "reveal"),
        progress=step.screen + 1,
        total=len(state.screens),
        last=state.step == len(state.steps) - 1,
        instructions=instructions,
        notice=script.words["try_again"] if step.try_number > 1 else "",
    )


def _steps(script: Script, arm: str, screens: Sequence[Screen]) -> Iterator[Step]:
    """List the steps. The study's instructions come after any screener, and a block's own before its first screen."""
    main = next((a.instructions for a in script.design.arm if a.name == arm and a.instructions), INSTRUCTIONS)
    read, latest = set(), ""
    for index, screen in enumerate(screens):
        block = script.design.blocks[screen.block]
        for name in ("" if block.check == "screener" else main, block.instructions):
            if name and name in script.texts and name not in read:
                read.add(latest := name)
                yield Step("instructions", index, latest)
        tries = block.tries if block.check == "comprehension" else 1
        yield from (Step("screen", index, latest, number) for number in range(1, tries + 1))
        if block.reveals_in(arm):
            yield Step("reveal", index, latest)


def _verdict(asked: Asked, answer: Answer) -> Verdict:
    label = f"{asked.field.label} {asked.field.part}".strip()
    return Verdict(label, asked.question.in_words(asked, answer.answer), bool(answer.correct))

"""The pages of one attempt, and the move from each to the next. People, previews, simulations and models share it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from types import MappingProxyType
from typing import Literal, NamedTuple

from annotation.engine.flow.answers import Answer
from annotation.engine.flow.conditions import Known, about_item, fills_for, holds, recalled, still_asked, updated
from annotation.engine.flow.page import Page, Verdict, asked_on, context_of
from annotation.engine.flow.script import INSTRUCTIONS, Script
from annotation.engine.flow.talk import Said, talk_of
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked
from annotation.engine.questions.chat import Chat
from annotation.engine.spec.parts import Part
from annotation.engine.spec.schema import Design
from studytext.placeholders import fill

RowOf = Callable[[str], Row]  # Finds an item's columns by its key.
ASKING = ("screen", "chat")


class Step(NamedTuple):
    """One page that the plan allows. An answer can skip steps and never adds one, so a step's number is stable."""

    kind: Literal["instructions", "screen", "chat", "reveal"]
    screen: int  # The screen that it shows, follows or leads up to, counted from 0.
    instructions: str  # The file of the latest instructions.
    try_number: int = 1
    part: int = 0  # Which of its block's parts it shows.
    turn: int = 0  # In a chat, how many messages the person has sent.


class State(NamedTuple):
    """An attempt's screens and steps, and how far it has got."""

    screens: Sequence[Screen]
    steps: Sequence[Step]
    enforces_checks: bool = True  # Without it, as for a model, a check has one try and ends nothing.
    step: int = 0  # The number of the current step. Past the last, the attempt is over.
    answered: int = 0  # How many screens were answered, counting each try.
    answers: Sequence[Answer] = ()  # To the latest screen.
    screened_out: bool = False
    known: Known = MappingProxyType({})  # Those of the earlier answers that anything depends on.
    skipped: Sequence[Step] = ()  # The pages with questions that the latest move passed over.

    @property
    def is_over(self) -> bool:
        return self.step >= len(self.steps)

    @property
    def has_screens_left(self) -> bool:
        """Whether anything is left to answer. A reveal page may still follow the last answer."""
        return any(self.steps[number].kind in ASKING for number in range(self.step, len(self.steps)))

    @property
    def current(self) -> Step:
        return self.steps[self.step]

    @property
    def screen(self) -> Screen:
        return self.screens[self.current.screen]

    def known_on(self, step: Step | None = None) -> Known:
        """The earlier answers as a step reads them: by default, the current one. Instructions are about no item."""
        step = step or self.current
        return self.known if step.kind == "instructions" else about_item(self.known, self.screens[step.screen].item)


def start(script: Script, arm: str, screens: Sequence[Screen], enforces_checks: bool = True) -> State:
    """The state on an attempt's first page. If a condition or a model must act first, a page to start comes before."""
    steps = tuple(_steps(script, arm, screens))
    if steps and _needs_a_move(script.design, screens[0], steps[0]):
        steps = (Step("instructions", 0, ""), *steps)
    return State(screens, steps, enforces_checks)


def part_of(script: Script, state: State, step: Step | None = None) -> Part:
    """The part of its screen that a step shows: by default, the current one."""
    step = step or state.current
    return script.design.parts[state.screens[step.screen].block][step.part]


def advance(script: Script, state: State, answers: Sequence[Answer] = (), row: Row | None = None) -> State:
    """The state after the current page, given its answers and its item.

    Passing a check skips its other tries. In a chat, no answer means another message, and an answer ends the chat.
    """
    following = state._replace(step=state.step + 1, skipped=())
    if state.is_over or state.current.kind not in ASKING or (state.current.kind == "chat" and not answers):
        return _past_skipped(script, following)
    following = following._replace(answered=state.answered + 1, answers=answers)
    if script.recalled:
        fields = zip(asked_on(script.design, state.screen, row, part_of(script, state)), answers, strict=False)
        given = (recalled(asked, state.screen, answer.answer, answer.is_asked) for asked, answer in fields)
        following = following._replace(known=updated(state.known, given))
    beyond = following.step
    while beyond < len(state.steps) and _repeats(state.steps[beyond], state.current):
        beyond += 1
    is_gate = state.enforces_checks and script.design.blocks[state.screen.block].check in ("screener", "comprehension")
    if not is_gate or all(answer.correct is not False for answer in answers):
        return _past_skipped(script, following._replace(step=beyond))
    return following if following.step < beyond else following._replace(step=len(state.steps), screened_out=True)


def _repeats(later: Step, current: Step) -> bool:
    """Whether a step is another try at the current check, or a further turn of the current chat."""
    return later.try_number > 1 or (current.kind == "chat" and later.turn > current.turn)


def _past_skipped(script: Script, state: State) -> State:
    """Move on to the first page whose conditions hold. A question that is passed over is known to have no answer."""
    while script.design.has_conditions and not state.is_over and not _is_due(script, state, step := state.current):
        part = part_of(script, state)
        is_whole_chat_skipped = part.chat is not None and not _is_open(script, state, step)
        if (step.kind == "chat" and not step.turn) or (step.kind == "screen" and not is_whole_chat_skipped):
            fields = asked_on(script.design, state.screen, None, part)
            blanks = [recalled(asked, state.screen, is_asked=False) for asked in fields]
            state = state._replace(known=updated(state.known, blanks), skipped=(*state.skipped, *[step] * bool(blanks)))
        state = state._replace(step=state.step + 1)
    return state


def _is_due(script: Script, state: State, step: Step) -> bool:
    screen, part = state.screens[step.screen], part_of(script, state, step)
    block = script.design.blocks[screen.block]
    if step.kind == "instructions":
        items = (one.item for one in state.screens[step.screen :] if one.block == block.name)
        return step.instructions != block.instructions or any(
            holds(block.when, about_item(state.known, item)) for item in items
        )
    if step.kind == "reveal":
        own = (one for one in state.steps[: state.step] if one.screen == step.screen and one.kind == "screen")
        return any(_is_due(script, state, one) for one in own)
    asks = not part.questions or any(still_asked(asked_on(script.design, screen, None, part), state.known_on(step)))
    return asks and _is_open(script, state, step)


def _is_open(script: Script, state: State, step: Step) -> bool:
    """Whether the conditions of a step's block, and its own, hold."""
    block, part = script.design.blocks[state.screens[step.screen].block], part_of(script, state, step)
    if part.needs_chat and not latest_chat(script, state._replace(step=state.steps.index(step))):
        return False
    return holds(block.when, known := state.known_on(step)) and holds(part.when, known)


def page_of(script: Script, state: State, row_of: RowOf, said: Sequence[Said] = ()) -> Page:
    """The page to show in this state. `said` has the messages of the chat that it shows, if any."""
    if state.is_over:
        ending = script.words["screened_out" if state.screened_out else "done"]
        return Page("done", text=ending, fills=fills_for(state.known, script.debrief))
    step, screen = state.current, state.screen
    instructions, row = script.filled.get(step.instructions, ""), row_of(screen.item) if screen.item else {}
    if step.kind == "instructions":
        page, instructions = Page("instructions", text=instructions, media=script.media_in(instructions)), ""
    else:
        page = _reveal(script, state, row) if step.kind == "reveal" else content_of(script, state, row, said)
    return replace(
        page,
        step=state.step,
        position=state.answered + (step.kind != "reveal"),
        progress=step.screen + 1,
        total=len(state.screens),
        share=round(step.part / len(script.design.parts[screen.block]), 2),
        last=state.step == len(state.steps) - 1,
        instructions=instructions,
        fills=fills_for(state.known_on(), page.text, instructions) if script.recalled else (),
        notice=script.words["try_again"] if step.try_number > 1 else "",
    )


def content_of(script: Script, state: State, row: Row, said: Sequence[Said] = ()) -> Page:
    """What the current page shows and asks, given the earlier answers. While a reply is awaited, it is the chat."""
    part = part_of(script, state)
    page = script.page(state.screen, row, part)
    if script.recalled:
        asked = still_asked(asked_on(script.design, state.screen, row, part), known := state.known_on())
        page = replace(page, fields=tuple(one.field for one in asked), fills=fills_for(known, page.text))
    if not (chat := chat_shown(script, state)):
        return page
    talk = talk_of(chat, said, context_of(script.design, state.screen, row, part).captions, part.is_chat)
    if talk.is_waiting and not part.is_chat:
        own = next(step for step in state.steps[state.step :] if step.kind == "chat")
        page = content_of(script, state._replace(step=state.steps.index(own, state.step)), row, said)
    return replace(page, talk=talk)


def chat_shown(script: Script, state: State) -> Chat | None:
    """Find the chat whose messages the current page shows: its own, or the latest on its screen."""
    if state.is_over or state.current.kind not in ASKING or not part_of(script, state).replies:
        return None
    return latest_chat(script, state)


def latest_chat(script: Script, state: State) -> Chat | None:
    """Find the last chat that the current screen has had so far, and that no condition skipped."""
    back = (state.steps[number] for number in range(state.step, -1, -1))
    own = takewhile(lambda step: step.screen == state.current.screen and step.kind in ASKING, back)
    parts, current = (part_of(script, state, step) for step in own), part_of(script, state)
    return current.chat or next((part.chat for part in parts if part.chat and holds(part.when, state.known_on())), None)


def _reveal(script: Script, state: State, row: Row) -> Page:
    block, whole = script.design.blocks[state.screen.block], script.design.whole[state.screen.block]
    # Not the columns of its steps, which an arm or a condition may have kept from this person.
    always = replace(whole, step=len(block.step), shown=tuple(dict.fromkeys(block.show + block.disclose)), questions=())
    scored = {answer.question: answer for answer in state.answers if answer.correct is not None}
    asked = (one for one in asked_on(script.design, state.screen, row) if one.stored_as in scored)
    verdicts = tuple(_verdict(one, scored[one.stored_as], state.known_on()) for one in asked)
    return replace(script.page(state.screen, row, always), kind="reveal", verdicts=verdicts)


def _steps(script: Script, arm: str, screens: Sequence[Screen]) -> Iterator[Step]:
    """List the steps. The study's instructions come after any screener, and a block's own before its first screen."""
    main = next((a.instructions for a in script.design.arm if a.name == arm and a.instructions), INSTRUCTIONS)
    read, latest = set[object](), ""
    for index, screen in enumerate(screens):
        block = script.design.blocks[screen.block]
        # The instructions of a block that may be skipped stay with that block.
        own, lasting = (block.instructions, None) if block.when else (None, block.instructions)
        for name in ("" if block.check == "screener" else main, lasting):
            if name and name in script.texts and name not in read:
                read.add(latest := name)
                yield Step("instructions", index, latest)
        if own and own not in read and (block.name, own) not in read:
            read.add((block.name, own))
            yield Step("instructions", index, own)
        first = Step("screen", index, own or latest)
        tries = block.tries if block.check == "comprehension" else 1
        for step in _pages([part for part in script.design.parts[block.name] if part.runs_in(arm)], first):
            yield from (step._replace(try_number=number) for number in range(1, tries + 1))
        if block.reveals_in(arm):
            yield first._replace(kind="reveal")


def _pages(parts: Sequence[Part], first: Step) -> Iterator[Step]:
    """List one screen's steps. A chat has one for each message, each turn's questions, and its end."""
    for part in parts:
        if not (chat := part.chat):
            yield first._replace(part=part.number or 0)
        elif part.is_chat:
            each_turn = next((one for one in parts if one.chat is chat and not one.is_chat), None)
            for turn in range(chat.turns[1] + 1):
                if each_turn and (turn or chat.opening):
                    yield first._replace(part=each_turn.number or 0, turn=turn)
                yield first._replace(kind="chat", part=part.number or 0, turn=turn)


def _needs_a_move(design: Design, screen: Screen, step: Step) -> bool:
    """Whether a page cannot be the first, since conditions are tested and models are called when one is left."""
    block = design.blocks[screen.block]
    if step.kind == "instructions":
        return bool(block.when) and step.instructions == block.instructions
    part = design.parts[screen.block][step.part]
    all_depend = bool(part.questions) and all(question.when for question in part.questions)
    return bool(block.when or part.when or all_depend or (part.chat and part.chat.opening))


def _verdict(asked: Asked, answer: Answer, known: Known) -> Verdict:
    label = f"{asked.field.label} {asked.field.part}".strip()
    words = asked.question.in_words(asked, answer.answer)
    return Verdict(fill(label, dict(fills_for(known, label))), words, bool(answer.correct))

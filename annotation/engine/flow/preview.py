"""One slot's pages, as its person would get them. Nothing is stored: each request names the page that it answers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil

from annotation.engine.flow.answers import read_answers
from annotation.engine.flow.conditions import Known, Recalled, recalled
from annotation.engine.flow.page import Page, asked_on
from annotation.engine.flow.route import ASKING, RowOf, State, Step, advance, chat_shown, page_of, part_of, start
from annotation.engine.flow.script import Script
from annotation.engine.flow.talk import Sample
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import SIDES, Sent
from annotation.llm.scripted import scripted_reply
from studytext.matching import fold

SAMPLE_MESSAGE = "(The person's message)"


class Preview:
    """`given` has the cells of the earlier answers that later pages depend on, by their stored names."""

    def __init__(
        self, script: Script, arm: str, screens: Sequence[Screen], row_of: RowOf, given: Mapping[str, str] | None = None
    ) -> None:
        self.script, self.screens, self.row_of, self.given = script, screens, row_of, dict(given or {})
        self.steps = start(script, arm, screens).steps

    def contents(self) -> list[tuple[int, str]]:
        """List the number and title of each page that can be opened without answering the one before."""
        titles = {
            number: "Instructions" if step.kind == "instructions" else self._title(step)
            for number, step in enumerate(self.steps)
            if step.kind != "reveal" and step.try_number == 1 and step.turn <= (step.kind == "screen")
        }
        return [*titles.items(), (len(self.steps), "The end")]

    def find(self, block: str = "", question: str = "") -> int | None:
        """Find the first page of a block, or the first that asks a question."""
        for number, step in enumerate(self.steps):
            if step.kind in ASKING:
                own = self.screens[step.screen].block
                if own == block or any(
                    one.name == question for one in self.script.design.parts[own][step.part].questions
                ):
                    return number
        return None

    def page(self, number: int) -> Page:
        """The page with this number, even if a condition would skip it."""
        return self._shown(self._at(number))

    def sample(self, number: int) -> Page:
        """The page with all its questions, and with `{answer.NAME}` as it is written."""
        state, page = self._at(number), self.page(number)
        if state.is_over or state.current.kind not in ASKING:
            return replace(page, fills=())
        whole = self.script.page(state.screen, self._row(state), part_of(self.script, state))
        own = {field.name: field.when for field in page.fields}
        return replace(page, fields=tuple(replace(one, when=own.get(one.name, ())) for one in whole.fields), fills=())

    def after(self, number: int, sent: Sent) -> Page:
        """The page that follows this answer, which is added to `given`. Raises InvalidAnswers."""
        state, answers = self._at(number), []
        if state.is_over:
            return self._shown(state)
        if state.current.kind in ASKING:
            part, design = part_of(self.script, state), self.script.design
            if not part.is_chat:
                answers = read_answers(design, state.screen, self._row(state), sent, (), part, state.known)
            elif part.chat and ("finish" in sent or state.current.turn == part.chat.turns[1]):
                counted = {part.chat.name: [str(state.current.turn)]}
                answers = read_answers(design, state.screen, self._row(state), counted, (), part, state.known)
        state = advance(self.script, state, answers, self._row(state))
        self.given = {name: one.cell for name, one in state.known.items() if self.script.recalls(name)}
        return self._shown(state)

    def _shown(self, state: State) -> Page:
        """A chat has scripted replies. Nothing is sent to a model, and nothing that was typed is kept."""
        said: list[Sample] = []
        if chat := chat_shown(self.script, state):
            sent = state.current.turn if part_of(self.script, state).chat else chat.turns[0]
            for turn in range(not chat.opening, sent + 1):
                said += [Sample(turn, "", SAMPLE_MESSAGE)] * bool(turn)
                said += [Sample(turn, side, scripted_reply(side, turn)) for side in SIDES[: chat.at_once]]
        page = page_of(self.script, state, self.row_of, said)
        is_asking = not state.is_over and state.current.kind in ASKING
        return replace(page, wait_seconds=ceil(part_of(self.script, state).min_seconds)) if is_asking else page

    def _at(self, number: int) -> State:
        """The state at this step, as if each earlier page had been answered once."""
        state = State(self.screens, self.steps, step=number, known=self._known(number))
        if state.is_over:
            return state
        earlier = (step for step in self.steps[:number] if step.kind == "screen" and step.try_number == 1)
        return state._replace(answered=sum(1 for _ in earlier) - (state.current.try_number > 1))

    def _known(self, number: int) -> Known:
        known: dict[str, Recalled] = {}
        latest = {self.screens[step.screen].block: self.screens[step.screen] for step in self.steps[:number]}
        for screen in latest.values() if self.given else ():
            for asked in asked_on(self.script.design, screen, self.row_of(screen.item) if screen.item else {}):
                with suppress(KeyError, ValueError):  # The address may have been edited.
                    known |= recalled(asked, screen, self.given[fold(asked.stored_as)])
        return known

    def _row(self, state: State) -> Row:
        return self.row_of(state.screen.item) if state.screen.item else {}

    def _title(self, step: Step) -> str:
        screen = self.screens[step.screen]
        part = self.script.design.parts[screen.block][step.part]
        about = [screen.block, screen.item and f"item {screen.item}", part.step and f"step {part.step}"]
        about.append((part.chat and ("chat" if part.is_chat else "after a turn")) or "")
        return f"Screen {step.screen + 1}: {', '.join(str(one) for one in about if one)}"

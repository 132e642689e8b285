"""One slot's pages, as its person would get them. Nothing is stored: each request names the page that it answers."""

from collections.abc import Sequence

from annotation.engine.flow.answers import read_answers
from annotation.engine.flow.page import Page
from annotation.engine.flow.route import RowOf, State, advance, page_of, start
from annotation.engine.flow.script import Script
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Sent


class Preview:
    def __init__(self, script: Script, arm: str, screens: Sequence[Screen], row_of: RowOf) -> None:
        self.script, self.screens, self.row_of = script, screens, row_of
        self.steps = start(script, arm, screens).steps

    def contents(self) -> list[tuple[int, str]]:
        """List the number and title of each page that can be opened without answering the one before."""
        titles = {
            number: "Instructions" if step.kind == "instructions" else self._title(step.screen)
            for number, step in enumerate(self.steps)
            if step.kind != "reveal" and step.try_number == 1
        }
        return [*titles.items(), (len(self.steps), "The end")]

    def page(self, number: int) -> Page:
        return page_of(self.script, self._at(number), self.row_of)

    def after(self, number: int, sent: Sent) -> Page:
        """The page that follows this answer. Raises InvalidAnswers."""
        state, answers = self._at(number), []
        if not state.is_over and state.current.kind == "screen":
            row = self.row_of(state.screen.item) if state.screen.item else {}
            answers = read_answers(self.script.design, state.screen, row, sent)
        return page_of(self.script, advance(self.script, state, answers), self.row_of)

    def _at(self, number: int) -> State:
        """The state at this step, as if each earlier screen had been answered once."""
        state = State(self.screens, self.steps, step=number)
        if state.is_over:
            return state
        return state._replace(answered=state.current.screen + (state.current.kind == "reveal"))

    def _title(self, index: int) -> str:
        screen = self.screens[index]
        return f"Screen {index + 1}: {screen.block}" + (f", item {screen.item}" if screen.item else "")

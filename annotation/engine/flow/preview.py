"""One slot's pages, as its person would get them. Nothing is stored: each request names the page that it answers."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from annotation.engine.flow.answers import Answer, Sent, read_answers
from annotation.engine.flow.page import Field, Page, Verdict
from annotation.engine.flow.script import Script
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen


class Preview:
    def __init__(self, script: Script, arm: str, screens: Sequence[Screen], row_of: Callable[[str], Row]) -> None:
        self.script, self.screens, self.row_of = script, screens, row_of
        self.steps = script.steps(arm, screens)

    def contents(self) -> list[tuple[int, str]]:
        """The pages that can be opened without an answer to the one before, by step."""
        titles = {
            number: "Instructions" if step.kind == "instructions" else self._title(step.screen)
            for number, step in enumerate(self.steps)
            if step.kind != "reveal" and step.try_number == 1
        }
        return [*titles.items(), (len(self.steps), "The end")]

    def page(self, number: int, answers: Sequence[Answer] = ()) -> Page:
        """`answers` are those just given, which a page of feedback is about."""
        if number >= len(self.steps):
            return Page("done", text=self.script.words["done"])
        step = self.steps[number]
        screen, instructions = self.screens[step.screen], self.script.filled.get(step.instructions, "")
        if step.kind == "instructions":
            page = Page("instructions", text=instructions)
        else:
            notice = self.script.words["try_again"] if step.try_number > 1 else ""
            page = replace(self.script.page(screen, self._row(screen)), instructions=instructions, notice=notice)
        if step.kind == "reveal":
            scored = [pair for pair in zip(page.fields, answers, strict=False) if pair[1].correct is not None]
            page = replace(page, kind="reveal", fields=(), verdicts=tuple(_verdict(*pair) for pair in scored))
        place = step.screen + 1
        last = number == len(self.steps) - 1
        return replace(page, step=number, position=place, progress=place, total=len(self.screens), last=last)

    def after(self, number: int, sent: Sent) -> Page:
        """The page that follows this answer. Raises InvalidAnswers."""
        if number >= len(self.steps) or self.steps[number].kind != "screen":
            return self.page(number + 1)
        index = self.steps[number].screen
        screen = self.screens[index]
        answers = read_answers(self.script.design, screen, self._row(screen), sent)
        retries = sum(step.kind == "screen" and step.screen == index for step in self.steps[number + 1 :])
        is_gate = self.script.design.blocks[screen.block].check in ("screener", "comprehension")
        if is_gate and any(answer.correct is False for answer in answers):
            return self.page(number + 1) if retries else Page("done", text=self.script.words["screened_out"])
        return self.page(number + 1 + retries, answers)

    def _row(self, screen: Screen) -> Row:
        return self.row_of(screen.item) if screen.item else {}

    def _title(self, index: int) -> str:
        screen = self.screens[index]
        return f"Screen {index + 1}: {screen.block}" + (f", item {screen.item}" if screen.item else "")


def _verdict(field: Field, answer: Answer) -> Verdict:
    labels = {option.value: option.label for option in field.options}
    given = ", ".join(json.loads(answer.answer)) if field.many else labels.get(answer.side, answer.answer)
    return Verdict(f"{field.label} {field.part}".strip(), given, bool(answer.correct))

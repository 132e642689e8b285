"""Finds where a study file refers to an answer, and which question each reference means."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from annotation.engine.flow.conditions import answers_named_in, source_of
from annotation.engine.flow.page import asked_on
from annotation.engine.flow.script import DEBRIEF, INSTRUCTIONS, Script
from annotation.engine.planning.plan import Screen
from annotation.engine.questions import Question
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.studyfile import NAME
from studytext.matching import fold


class Source(NamedTuple):
    question: Question
    block: str


Sources = Mapping[str, Source]  # By folded stored name.
NONE: Sources = MappingProxyType({})


class Reference(NamedTuple):
    place: str  # Where it is written.
    name: str  # The stored name that it gives.
    wanted: tuple[str, ...] | None  # A condition's answers. None for a placeholder.
    arm: str
    block: str  # Whose pages depend on it.
    source: Source | None  # None if nothing of that name is asked before it in this arm.
    is_on_same_page: bool = False


def references(script: Script) -> Iterator[Reference]:
    """List each reference once for each arm that meets it, in the order of the study."""
    for arm in script.design.arm_names if script.recalled else ():
        yield from _InArm(script, arm).references()


def blocks_needed(script: Script) -> dict[str, set[str]]:
    """For each block that depends on answers to other blocks, name those."""
    found: dict[str, set[str]] = {}
    for one in references(script):
        if one.source and one.source.block != one.block:
            found.setdefault(one.block, set()).add(one.source.block)
    return found


def blocks_beyond_models(script: Script) -> set[str]:
    """Name the blocks with a chat, and those that depend on one of them or on an earlier wave, however indirectly."""
    design, needs = script.design, blocks_needed(script)
    from_earlier = (one.block for one in references(script) if design.is_follow_up and one.block and not one.source)
    found = {*design.chats, *from_earlier}
    while more := {block for block, needed in needs.items() if needed & found} - found:
        found |= more
    return found


class _InArm:
    def __init__(self, script: Script, arm: str) -> None:
        self.script, self.design, self.arm = script, script.design, arm
        self.asked: dict[str, Source] = {}

    def references(self) -> Iterator[Reference]:
        design, texts = self.design, self.script.texts
        blocks = [block for block in design.block if block.runs_in(self.arm)]
        unread = next((one.instructions for one in design.arm if one.name == self.arm), None) or INSTRUCTIONS
        for host in (block for block in blocks if block.mix_into not in [one.name for one in blocks]):
            before = self.asked
            # A block that is mixed into another can come anywhere among its screens, so neither can rely on the other.
            for block in (host, *(one for one in blocks if one.mix_into == host.name)):
                self.asked, so_far = dict(before), self.asked
                if block.check != "screener":
                    yield from self._in_text(unread, texts.get(unread, ""), block)
                    unread = ""
                yield from self._in_block(block)
                self.asked = {**so_far, **self.asked}
        yield from self._in_text(DEBRIEF, texts.get(DEBRIEF, ""), None)

    def _in_block(self, block: Block) -> Iterator[Reference]:
        place = f'{NAME}, block "{block.name}"'
        yield from self._in_condition(place, block.when, block)
        yield from self._in_text(block.instructions or "", self.script.texts.get(block.instructions or "", ""), block)
        yield from self._in_text(f"{place}, text", block.text, block)
        begun = set[int]()
        for part in (part for part in self.design.parts[block.name] if part.runs_in(self.arm)):
            if part.step and part.step not in begun:
                begun.add(part.step)
                step = block.step[part.step - 1]
                yield from self._in_condition(f"{place}, step {part.step}", step.when, block)
                yield from self._in_text(f"{place}, step {part.step}, text", step.text, block)
            on_page: dict[str, Source] = {}
            for asked in asked_on(self.design, Screen(block.name), None, part):
                question, where = asked.question, f'{NAME}, question "{asked.question.name}"'
                yield from self._in_condition(where, question.when, block, asked.about, on_page)
                for setting, text in question.templates.items():
                    yield from self._in_text(f"{where}, {setting}", text, block)
                on_page[fold(asked.stored_as)] = Source(question, block.name)
            self.asked |= on_page

    def _in_condition(
        self, place: str, when: Mapping[str, tuple[str, ...]], block: Block, about: str = "", on_page: Sources = NONE
    ) -> Iterator[Reference]:
        known = {**self.asked, **on_page}
        for name, wanted in when.items():
            stored = source_of(name, about, known)
            yield Reference(f"{place}, when", name, wanted, self.arm, block.name, known.get(stored), stored in on_page)

    def _in_text(self, place: str, text: str, block: Block | None) -> Iterator[Reference]:
        for name in answers_named_in(text):
            yield Reference(place, name, None, self.arm, block.name if block else "", self.asked.get(name))

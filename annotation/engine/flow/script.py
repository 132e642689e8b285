"""A design with its texts, and the steps that they make of one person's screens."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from annotation.engine.displays import DISPLAYS
from annotation.engine.flow.fields import asked_on
from annotation.engine.flow.page import Page, stimuli_of
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.spec.schema import Design
from studytext.placeholders import fill

CONSENT, INSTRUCTIONS, DEBRIEF = "consent.md", "instructions.md", "debrief.md"


class Step(NamedTuple):
    kind: Literal["instructions", "screen", "reveal"]
    screen: int  # The screen that it shows, follows or leads up to, counted from 0.
    instructions: str  # The file of the latest instructions.
    try_number: int = 1


@dataclass(frozen=True)
class Terms:
    """All that a person agrees to: the study's consent text, and what every study discloses. Its repr is hashed."""

    facts: tuple[str, ...]  # The time and the pay.
    consent: str  # Markdown.
    heading: str
    disclosures: tuple[str, ...]
    time_limit: str

    @property
    def text(self) -> str:
        """As Markdown, in the order of the page."""
        facts = "\n".join(f"- {fact}" for fact in self.facts)
        return "\n\n".join([facts, self.consent.strip(), f"## {self.heading}", *self.disclosures, self.time_limit])


@dataclass(frozen=True)
class Script:
    design: Design
    texts: Mapping[str, str]

    @cached_property
    def facts(self) -> dict[str, str]:
        """The values that a text or phrase can name in braces, so that it cannot drift from the study file."""
        pay = self.design.pay
        amounts = {name: self._money(getattr(pay, name)) for name in ("base", "per_correct", "screen_out")}
        return amounts | {"minutes": f"{self.design.minutes:g}", "time_limit": f"{self.design.hold_minutes:g}"}

    def _money(self, amount: Decimal) -> str:
        pay, (whole, cents) = self.design.pay, f"{amount:.2f}".split(".")
        parts = {"amount": pay.format(amount), "whole": whole, "cents": cents, "currency": pay.currency}
        return fill(self.design.words["money"], parts)

    @cached_property
    def words(self) -> dict[str, str]:
        return {name: fill(phrase, self.facts) for name, phrase in self.design.words.items()}

    @cached_property
    def filled(self) -> dict[str, str]:
        return {name: fill(text, self.facts) for name, text in self.texts.items()}

    @property
    def consent(self) -> str:
        return self.filled.get(CONSENT, self.words["consent"])

    @cached_property
    def terms(self) -> Terms:
        design, words = self.design, self.words
        stated = {"about_minutes": True, "payment": design.pay.base, "bonus": design.pay.per_correct}
        asked = (question for block in design.block if block.enabled for question in design.asked[block.name])
        cookie, sent_to_model = not design.shared_computers, any(question.is_sent_to_a_model for question in asked)
        disclosed = {"recorded": True, "cookie": cookie, "sent_to_model": sent_to_model, "may_withdraw": True}
        facts, disclosures = (tuple(words[name] for name in each if each[name]) for each in (stated, disclosed))
        return Terms(facts, self.consent, words["recorded_title"], disclosures, words["time_limit"])

    @cached_property
    def consent_hash(self) -> str:
        """A hash of all that a person agrees to: the text, the pay and the time."""
        return hashlib.sha256(repr((self.terms, self.facts)).encode()).hexdigest()[:16]

    @property
    def debrief(self) -> str:
        return self.filled.get(DEBRIEF, "")

    def steps(self, arm: str, screens: Sequence[Screen]) -> list[Step]:
        """The study's instructions come after any screener, and a block's own before its first screen."""
        main = next((a.instructions for a in self.design.arm if a.name == arm and a.instructions), INSTRUCTIONS)
        steps, read, latest = [], set(), ""
        for index, screen in enumerate(screens):
            block = self.design.blocks[screen.block]
            for name in ("" if block.check == "screener" else main, block.instructions):
                if name and name in self.texts and name not in read:
                    read.add(latest := name)
                    steps.append(Step("instructions", index, latest))
            tries = block.tries if block.check == "comprehension" else 1
            steps += [Step("screen", index, latest, number) for number in range(1, tries + 1)]
            if block.reveals_in(arm):
                steps.append(Step("reveal", index, latest))
        return steps

    def page(self, screen: Screen, row: Row) -> Page:
        """A screen's content, which does not depend on who sees it or when."""
        block = self.design.blocks[screen.block]
        return Page(
            kind="trial" if block.shown else "survey",
            text=fill(block.text, self.facts),
            stimuli=tuple(
                DISPLAYS[one.display].prepare(one, row, self) for one in stimuli_of(self.design, screen, row)
            ),
            fields=tuple(asked.field for asked in asked_on(self.design, screen, row)),
        )

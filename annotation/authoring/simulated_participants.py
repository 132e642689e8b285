"""Scripted participants. They differ in skill and speed, and some rush or give up."""

from dataclasses import dataclass
from random import Random

from annotation.engine.flow.answers import Sent
from annotation.engine.flow.page import Asked, asked_on, sides_of
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.keys import right_answers
from annotation.engine.spec.schema import Design

SPEEDERS, DROP_OUTS, SKIPS = 0.08, 0.1, 0.5
NO_ERRORS, LEAKS = 0.05, 0.08  # Of their critiques.
TEXT = "This is a simulated answer, and no person wrote it. "


@dataclass(frozen=True)
class Actor:
    rng: Random
    seed: int
    skill: float  # The chance of knowing an answer. Otherwise they guess.
    pace: float  # Their time, as a share of the time that the study states.
    leniency: float  # What they add to each rating, as a share of the scale.
    stamina: float  # The share of their screens that they answer.

    @classmethod
    def draw(cls, seed: int, number: int) -> "Actor":
        rng = Random(f"{seed}/actor/{number}")
        rushes, quits = rng.random() < SPEEDERS, rng.random() < DROP_OUTS
        skill = 0.05 if rushes else rng.betavariate(7, 2)
        pace = rng.uniform(0.05, 0.2) if rushes else 0.8 * rng.lognormvariate(0, 0.3)
        return cls(rng, seed, skill, pace, rng.gauss(0, 0.08), rng.random() if quits else 1)

    def seconds(self, design: Design, screens: int) -> float:
        return design.minutes * 60 / screens * self.pace * self.rng.lognormvariate(0, 0.3)

    def answers(self, design: Design, screen: Screen, row: Row) -> Sent:
        return {asked.field.name: self._answer(design, screen, row, asked) for asked in asked_on(design, screen, row)}

    def _answer(self, design: Design, screen: Screen, row: Row, asked: Asked) -> list[str]:
        question, field, block = asked.question, asked.field, design.blocks[screen.block]
        if field.optional and self.rng.random() < SKIPS:
            return []
        # What everyone shares about an item, so that raters agree more than chance and some items are harder.
        shared = Random(f"{self.seed}/{screen.item}/{asked.stored_as}")
        knows = self.rng.random() < self.skill ** (0.3 if block.check else shared.lognormvariate(0, 0.6))
        right = right_answers(question, question.all_keys.get(block.score), row)
        if field.critique and field.name == "location":  # The last option finds no error, and is seldom chosen.
            return [self.rng.choice(field.options[-1:] if self.rng.random() < NO_ERRORS else field.options[:-1]).value]
        if field.critique and field.name == "suggestion" and self.rng.random() < LEAKS:
            return [f"{TEXT}The answer is {row['answer']}.".ljust(field.min_length, ".")[: field.max_length]]
        if field.kind == "text":
            text = right[0] if right and knows else TEXT * (1 + field.min_length // (len(TEXT) - 1))
            return [text.ljust(field.min_length, ".")[: field.max_length]]
        if not knows:
            return [self.rng.choice(field.options).value]
        chosen = right or (self._opinion(tuple(question.scale) or question.answers, field.kind, shared),)
        side_of = {column: side for side, column in sides_of(design, screen).items()} if field.kind == "pick" else {}
        return [side_of.get(answer, answer) for answer in (chosen if field.many else chosen[:1])]

    def _opinion(self, answers: tuple[str, ...], kind: str, shared: Random) -> str:
        if kind != "likert":
            return shared.choice(answers)
        level = shared.betavariate(3, 2) + self.leniency + self.rng.gauss(0, 0.1)
        return answers[max(0, min(len(answers) - 1, int(level * len(answers))))]

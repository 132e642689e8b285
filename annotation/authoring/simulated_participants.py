"""Scripted participants. They differ in skill and speed, and some rush or give up."""

from dataclasses import dataclass
from random import Random

from annotation.engine.flow.page import asked_on
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked, Mind, Sent
from annotation.engine.spec.schema import Design

SPEEDERS, DROP_OUTS, SKIPS = 0.08, 0.1, 0.5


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
        sent, skips = {}, dict[str, bool]()
        for asked in asked_on(design, screen, row):
            if (whole := asked.field.group or asked.field.name) not in skips:
                skips[whole] = asked.field.optional and self.rng.random() < SKIPS
            sent[asked.field.name] = [] if skips[whole] else self._answer(design, screen, asked)
        return sent

    def _answer(self, design: Design, screen: Screen, asked: Asked) -> list[str]:
        question, block = asked.question, design.blocks[screen.block]
        # What everyone shares about an item, so that raters agree more than chance and some items are harder.
        shared = Random(f"{self.seed}/{screen.item}/{asked.stored_as}")
        knows = self.rng.random() < self.skill ** (0.3 if block.check else shared.lognormvariate(0, 0.6))
        right = question.right_answers(question.all_keys.get(block.score), asked.context.row)
        topic = f"{self.seed}/{screen.item}/{question.name}"
        return question.simulate(asked, Mind(self.rng, shared, knows, right, self.leniency, topic))

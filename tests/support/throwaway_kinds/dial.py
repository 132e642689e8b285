"""A kind of question that the app does not have: a number between two ends, with decimals."""

import re
from dataclasses import replace

from annotation.engine.questions import Question
from annotation.engine.questions.base import Fault, Unusable


class Dial(Question):
    """A number between two ends."""

    template = "dial.html"
    level = "interval"

    low: float = 0.0
    """The lowest answer."""
    high: float = 1.0
    """The highest answer."""

    @property
    def ends(self):
        return self.low, self.high

    def check(self):
        yield from super().check()
        if self.low >= self.high:
            yield Fault("low", "is not below high", "Lower it.")

    def field(self, name, part, context):
        return replace(super().field(name, part, context), settings=(("low", self.low), ("high", self.high)))

    def parse(self, asked, values):
        if (
            len(values) != 1
            or not re.fullmatch(r"-?\d+(\.\d+)?", values[0])
            or not self.low <= float(values[0]) <= self.high
        ):
            raise Unusable(f"Give a number from {self.low:g} to {self.high:g}.")
        return float(values[0])

    def value_of(self, cell):
        return float(cell) if cell else None

    @classmethod
    def prompt(cls, field):
        return super().prompt(field) + "\nReply with a number from {low:g} to {high:g}.".format(**dict(field.settings))

    @classmethod
    def read_reply(cls, field, reply):
        return re.findall(r"-?\d+(?:\.\d+)?", reply)[:1]

    @classmethod
    def any_answer(cls, field):
        return [str(dict(field.settings)["low"])]

    def simulate(self, asked, mind):
        return [f"{(mind.shared if mind.knows else mind.own).uniform(self.low, self.high):.2f}"]

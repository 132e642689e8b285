"""What the kinds share that are answered by choosing among options."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

from pydantic import JsonValue

from annotation.engine.problems import quoted
from annotation.engine.questions.base import Asked, Context, Fault, Field, Level, Mind, Option, Question, Unusable
from annotation.engine.questions.keys import UnknownAnswer
from annotation.llm.exchange import one_of, schema_of
from annotation.llm.replies import read_choice
from studytext.matching import fold, same_value
from studytext.values import Label, Text


class Closed(Question):
    """A question whose `answers` can be listed."""

    level: ClassVar[Level | None] = "nominal"

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        if twice := repeated(self.answers):
            yield Fault("options", f"{quoted(twice)} is offered twice", "Make each differ by more than letter case.")
        if any("\n" in option or "\r" in option for option in self.answers):
            yield Fault("options", "an option holds a line break", "Keep each on one line, and put more in hints.")

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        chosen = [option.value for option in asked.field.options if option.value in values]
        if not chosen or len(chosen) != len(values) or (len(chosen) > 1 and not self.takes_many):
            raise Unusable(asked.context.words["choose_one"])
        return [*chosen] if self.takes_many else chosen[0]

    def spell(self, value: str) -> list[str]:
        known = {str(number): option for option, number in self.option_values.items()}
        known |= {fold(answer): answer for answer in self.answers}
        if fold(value) in known:
            return [known[fold(value)]]
        if found := same_value(value, known):
            return [known[found]]
        # Several answers come apart by ; or |, or as a list in JSON's quotes or in Python's, as pandas writes one.
        parts = re.split(r"""[;|]|["'],""", value.strip().strip("[]"))
        spelt = [same_value(part, known) or same_value(fold(part).strip(" \"'"), known) for part in parts]
        if all(spelt):
            return [known[part] for part in spelt if part]
        raise UnknownAnswer(value)

    def in_words(self, asked: Asked, cell: str) -> str:
        labels = {option.value: option.label for option in asked.field.options}
        return ", ".join(labels.get(value, value) for value in map(self.as_sent(asked), self.answers_in(cell)))

    def as_sent(self, asked: Asked) -> Callable[[str], str]:
        """Give the function that turns an answer into the value of its option in the form."""
        return str

    @classmethod
    def prompt(cls, field: Field) -> str:
        options = (f"- {o.label} ({o.hint})" if o.hint else f"- {o.label}" for o in field.options)
        which = "every option that applies, separated by commas" if field.many else "exactly one of the options"
        return "\n".join((super().prompt(field), "Options:", *options, f"Reply with {which}, and nothing else."))

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any]:
        option = one_of(list(dict.fromkeys(option.label for option in field.options)))
        return schema_of(answer={"type": "array", "items": option, "minItems": 1} if field.many else option)

    @classmethod
    def read_reply(cls, field: Field, reply: str) -> Sequence[str]:
        return read_choice(reply, {option.value: option.label for option in field.options}, field.many) or ()

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        if not mind.knows:
            return [mind.own.choice(asked.field.options).value]
        chosen = mind.right or (self.opinion(asked, mind),)
        return list(map(self.as_sent(asked), chosen if self.takes_many else chosen[:1]))

    def opinion(self, asked: Asked, mind: Mind) -> str:
        """Choose for a simulated participant who does not guess, where there is no key."""
        return mind.shared.choice(self.answers)


class WithOptions(Closed):
    """A question whose options the study file lists."""

    fewest_options: ClassVar[int] = 2

    options: tuple[Label, ...] = ()
    """The answers to choose from."""
    hints: tuple[Text, ...] = ()
    """A line for each option."""

    @property
    def answers(self) -> tuple[str, ...]:
        return self.options

    def check(self) -> Iterator[Fault]:
        if len(self.answers) < self.fewest_options:
            yield Fault("options", "needs two options or more", 'Write them as options = ["Yes", "No"].')
        yield from super().check()
        if len(self.hints) not in (0, len(self.answers)):
            yield Fault("hints", f"needs one entry for each of the {len(self.answers)} options", "Add or remove some.")

    def offered(self, context: Context) -> tuple[Option, ...]:
        return tuple(map(Option, self.options, self.options, self.hints or [""] * len(self.options)))


def repeated(names: Iterable[str], form: Callable[[str], str] = fold) -> list[str]:
    """List the names that come more than once: by default, whatever their letter case."""
    names = list(names)
    counts = Counter(map(form, names))
    return list({form(name): name for name in names if counts[form(name)] > 1}.values())

"""The `feedback` kind of question: a critique of a rationale, asked as four ordinary questions."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from annotation.engine.checks.lint import CHECKS
from annotation.engine.flow.page import Page
from annotation.engine.flow.script import Script
from annotation.engine.problems import Findings
from annotation.engine.questions import KINDS, Question
from annotation.engine.questions.base import Asked, Context, Fault, Field, Mind, Option, Unusable, dotted
from annotation.engine.questions.choice import Choice
from annotation.engine.questions.closed import WithOptions
from annotation.engine.questions.text import LONGEST_ANSWER, SIMULATED, FreeText, MaxLength, MinLength, check_lengths
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from annotation.llm.exchange import Message
from annotation.rationales.critique import ISSUES, MISSING, NO_ERROR, label_of, read_critique
from annotation.rationales.design.settings import rationales_of, shows_rationale
from annotation.rationales.examples import Example, Gold, ShownPart
from annotation.rationales.prompting import Prompter
from annotation.rationales.templates import templates_of

NO_ERRORS, LEAKS = 0.05, 0.08  # The shares of simulated critiques that find no error, and that give the answer away.


class Feedback(WithOptions):
    """[A critique of a rationale](rationales.md#the-repair-screen). Stores its four parts, as `NAME.PART`.

    Its `options` replace the usual kinds of error, and its lengths limit the description and the suggestion.
    """

    level = None
    holds_free_text = True
    is_sent_to_a_model = True
    fewest_options = 0
    parts = {"location": "nominal", "issue": "nominal", "description": None, "suggestion": None}
    unseen = FreeText.unseen

    min_length: MinLength = 0
    max_length: MaxLength = LONGEST_ANSWER

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        yield from check_lengths(self.min_length, self.max_length)

    def ask(self, context: Context) -> Iterator[Asked]:
        for part in self._parts(context):
            field = replace(part.field(part.name, "", context), kind_class=Feedback, group=self.name)
            yield Asked(field, part, dotted(self.name, part.name), context)

    def _parts(self, context: Context) -> Iterator[Question]:
        """The first has the question's own label, and offers the steps of the item's rationale."""
        words, places = context.words, (*json.loads(context.row.get("steps", "[]")), MISSING, NO_ERROR)
        ticked: dict[str, Any] = {"kind": self.kind, "many": True}
        issues: dict[str, Any] = {"options": self.options or ISSUES, "hints": self.hints}
        written: dict[str, Any] = {"kind": self.kind, "min_length": self.min_length, "max_length": self.max_length}
        yield _Location(name="location", label=self.label, help=self.help, options=places, **ticked)
        yield _Ticked(name="issue", label=words["issue_label"], **issues, **ticked)
        for name, kind in (("description", FreeText), ("suggestion", _Suggestion)):
            yield kind(name=name, label=words[f"{name}_label"], help=words[f"{name}_help"], **written)

    @classmethod
    def own_conversation(cls, page: Page, script: Script) -> Sequence[Message]:
        """Ask a model for all four parts at once. It is given what the page shows a person, and nothing else."""
        name, shown = _shown(page)
        example = Example("", shown["passage"], shown["question"], Gold(((shown["answer"],),)))
        return Prompter(templates_of(script.texts)).critic(example, name, shown["rationale"], shown["model_answer"])

    @classmethod
    def read_group(cls, field: Field, reply: str, page: Page, script: Script) -> Mapping[str, Sequence[str]]:
        format_name, shown = _shown(page)
        critique = read_critique(reply, templates_of(script.texts).formats[format_name].parse(shown["rationale"]))
        said = {name: getattr(critique, name) for name in cls.parts} if critique else {}
        return {name: [part] if isinstance(part, str) else part for name, part in said.items() if part}


class _Ticked(Choice):
    """Its options are stored the same way in every language."""

    def offered(self, context: Context) -> tuple[Option, ...]:
        return tuple(replace(one, label=label_of(one.value, context.words)) for one in super().offered(context))


class _Location(_Ticked):
    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        if NO_ERROR in values and len(values) > 1:
            raise Unusable(asked.context.words["no_error_alone"])
        return super().parse(asked, values)

    def excuses(self, values: Sequence[str]) -> Sequence[str]:
        """Whoever finds no error has none to describe."""
        return list(Feedback.parts)[1:] if NO_ERROR in values else ()

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        return [mind.own.choice(self.answers[-1:] if mind.own.random() < NO_ERRORS else self.answers[:-1])]


class _Suggestion(FreeText):
    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        if mind.own.random() < LEAKS:
            return [self.fitted(f"{SIMULATED}The answer is {asked.context.row['answer']}.")]
        return super().simulate(asked, mind)


def _shown(page: Page) -> tuple[str, dict[str, str]]:
    """Give the rationale's format, and the text of each column."""
    name = next(one.data.format for one in page.stimuli if isinstance(one.data, ShownPart))
    return name, defaultdict(lambda: "(not shown)", {one.column: one.text for one in page.stimuli})


def is_critique(field: Field) -> bool:
    """Tell whether a field is one of the four parts."""
    return field.kind_class is Feedback


def check_blocks(design: Design, findings: Findings) -> None:
    for block, asked in design.asked.items():
        place, feedback = f'{NAME}, block "{block}"', [one for one in asked if isinstance(one, Feedback)]
        if feedback and not shows_rationale(design, block):
            add = '"rationale" to show' if rationales_of(design) else "a [rationales] section to the study file"
            findings.error(f"{place}, show", "it asks for feedback, but shows no rationale", f"Add {add}.")
        if len(feedback) > 1:
            findings.error(f"{place}, ask", "it has two feedback questions", "Keep one.")
        for question in asked if feedback else ():
            if question not in feedback and question.name in Feedback.parts:
                what = f'"{question.name}" is also the name of a part of its feedback question'
                findings.error(f"{place}, ask", what, "Rename that question.")
            if question in feedback and (question.optional or question.all_keys):
                what = "a feedback question cannot be optional, or have a key"
                remedy = 'Remove that: "no error found" is always offered.'
                findings.error(f'{NAME}, question "{question.name}"', what, remedy)


KINDS["feedback"] = Feedback
CHECKS.append(check_blocks)

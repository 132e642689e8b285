"""A model as the critic of a rationale. It is given what the page shows a person, and nothing else."""

from collections import defaultdict
from collections.abc import Sequence

from annotation.engine.displays import StudyTexts
from annotation.engine.flow.page import Page
from annotation.llm.exchange import Message
from annotation.rationales.examples import Example, Gold, ShownPart
from annotation.rationales.feedback import Critique, read_critique
from annotation.rationales.prompting import Prompter
from annotation.rationales.templates import templates_of


def critic_messages(page: Page, study: StudyTexts) -> Sequence[Message]:
    """Ask for all four parts of a critique at once."""
    name, shown = _shown(page)
    example = Example("", shown["passage"], shown["question"], Gold(((shown["answer"],),)))
    prompter = Prompter(templates_of(study.texts))
    return prompter.critic(example, name, shown["rationale"], shown["model_answer"]).messages


def critique_in(reply: str, page: Page, study: StudyTexts) -> Critique | None:
    name, shown = _shown(page)
    return read_critique(reply, templates_of(study.texts).formats[name].parse(shown["rationale"]))


def _shown(page: Page) -> tuple[str, dict[str, str]]:
    """The rationale's format, and the text of each column."""
    name = next(one.data.format for one in page.stimuli if isinstance(one.data, ShownPart))
    return name, defaultdict(lambda: "(not shown)", {one.column: one.text for one in page.stimuli})

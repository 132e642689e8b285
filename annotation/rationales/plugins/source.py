"""Registers `[rationales]` as a source of items, with its rules, its phrases and what the analysis needs of it."""

import re
from collections.abc import Sequence
from pathlib import Path

from analysis.data.traits import ItemSource
from analysis.sections.rationales import FORMAT_ORDER
from annotation.engine.checks import lint
from annotation.engine.planning import sources
from annotation.engine.planning.items import Item
from annotation.engine.problems import Findings
from annotation.engine.spec import hashing, phrases
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from annotation.rationales.design import material, settings
from annotation.rationales.design.pools import WAITING
from annotation.rationales.design.settings import MADE_COLUMNS, USUAL_LIMITS, rationales_of
from studytext.matching import fold

FEEDBACK_PHRASES = {
    "rationale_title": "Explanation",
    "passage_caption": "Passage",
    "question_caption": "Question",
    "answer_caption": "Correct answer",
    "model_answer_caption": "The model's answer",
    "rationale_caption": "The model's explanation",
    "as_written": "Show the text as the model wrote it",
    "quotes_marked": "Highlighted words are quoted in the explanation.",
    "scroll_for_more": "Scroll it for more ↓",
    "branch_taken": "taken",
    "click_steps": "Click each step that has an error.",
    "click_or_choose": "Click the steps in the explanation, or choose them here.",
    "worked_example": "See a worked example of this format",
    "good_sample": "Helpful",
    "poor_sample": "Less helpful",
    "samples": "See a helpful and a less helpful sample",
    "step": "Step {number}",
    "subquestion": "Q{number}",
    "branch_yes": "Q{number}-Yes",
    "branch_no": "Q{number}-No",
    "whole_rationale": "Whole rationale",
    "step_missing": "A step is missing",
    "no_error": "No error found",
    "no_error_alone": "Please choose either “No error found” or the faulty steps, and not both.",
    "issue_label": "What kind of error is it?",
    "issue_insufficient": "Insufficient information",
    "issue_irrelevant": "Irrelevant information",
    "issue_incorrect": "Incorrect inference",
    "issue_misread": "Misread context",
    "issue_other": "Other",
    "description_label": "Describe the error",
    "description_help": "Point to details of the explanation, the question and the passage.",
    "suggestion_label": "How should the explanation be changed?",
    "suggestion_help": "Say what to look for, add or correct, without stating the correct answer.",
    "leak_warning": "“{words}” may give the answer away. Can you lead the model to it instead? You can still continue.",
}


def check_rationales(design: Design, findings: Findings) -> None:
    for block in design.block:
        if rationales_of(design) and not (block.draw and block.draw.file):
            for key in sorted({"answer", "answers"}.intersection(block.named_in_show).difference(block.disclose)):
                remedy = f'Take it out, or to show it on purpose add disclose = ["{key}"].'
                findings.error(f'{NAME}, block "{block.name}", show', f'"{key}" is the reference answer', remedy)
    if not (settings := rationales_of(design)):
        return
    if design.items.join:
        findings.error(f"{NAME}, items, join", "a study of rationales has one table of examples", "Remove join.")
    if settings.model and not re.fullmatch(r"\s*\w+\s*:.*\S.*", settings.model):
        what = f'"{settings.model}" names no backend'
        findings.error(f"{NAME}, rationales, model", what, 'Write it as "openai:NAME", "hf:NAME" or "SERVER:NAME".')
    usual = USUAL_LIMITS["rationale_tokens"]
    if min(settings.rationale_tokens or usual, usual) >= settings.context_tokens:
        what = "a reply would fill it, and leave no room for the prompt"
        findings.error(f"{NAME}, rationales, context_tokens", what, "Raise it, or lower rationale_tokens.")


def _model_decides(design: Design, items: Sequence[Item], columns: Sequence[str]) -> bool:
    """Once a model has answered, it has also decided which examples are kept, and so every column's values."""
    if not (settings := rationales_of(design)) or settings.file:
        return False
    written = set(MADE_COLUMNS) - {"example", "format"}
    return items[0].columns["model_answer"] != WAITING or not written.isdisjoint(map(fold, columns))


sources.register(
    sources.ItemSource(
        section="rationales",
        description="Makes the items from [a model's rationales](rationales.md) for the questions in `[items]`.",
        settings=settings.Rationales,
        unseen=("model", "control", *settings.USUAL_LIMITS),
        read_rows=material.read_examples,
        read_material=material.read_material,
        codebook=ItemSource(units=["example"], by={"format": FORMAT_ORDER}),
        decides=_model_decides,
    )
)
hashing.ORDER["rationales"] = (
    "file model columns several formats wrong keep new_people exemplars most_exemplars temperature rationale_tokens"
    " use_cut_off answer_tokens context_tokens parameters"
)
lint.CHECKS.append(check_rationales)
phrases.register(FEEDBACK_PHRASES, Path(settings.__file__).with_name("translations"), section="rationales")

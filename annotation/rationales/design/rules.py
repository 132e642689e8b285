"""Rules that tie `[rationales]` and `feedback` questions to the rest of a study file."""

import re

from annotation.engine.problems import Findings
from annotation.engine.spec.schema import Block, Design
from annotation.engine.spec.studyfile import NAME
from annotation.rationales.design.settings import USUAL_LIMITS, rationales_of, shows_rationale


def check_rationales(design: Design, findings: Findings) -> None:
    for block in design.block:
        if design.feedback_in(block.name):
            _check_feedback(design, block, findings)
        if rationales_of(design) and not (block.draw and block.draw.file):
            for key in sorted({"answer", "answers"}.intersection(block.show).difference(block.disclose)):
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


def _check_feedback(design: Design, block: Block, findings: Findings) -> None:
    place, asked = f'{NAME}, block "{block.name}"', design.asked[block.name]
    if not shows_rationale(design, block.name):
        remedy = (
            'Add "rationale" to show.' if rationales_of(design) else "Add a [rationales] section to the study file."
        )
        findings.error(f"{place}, show", "it asks for feedback, but shows no rationale", remedy)
    if sum(question.kind == "feedback" for question in asked) > 1:
        findings.error(f"{place}, ask", "it has two feedback questions", "Keep one.")
    for question in asked:
        if question.name in ("location", "issue", "description", "suggestion") and question.kind != "feedback":
            what = f'"{question.name}" is also the name of a part of its feedback question'
            findings.error(f"{place}, ask", what, "Rename that question.")
        if question.kind == "feedback" and (question.optional or question.all_keys):
            what = "a feedback question cannot be optional, or have a key"
            findings.error(
                f'{NAME}, question "{question.name}"', what, 'Remove that: "no error found" is always offered.'
            )

"""Rules that tie `[rationales]` to the rest of a study file."""

import re

from annotation.engine.problems import Findings
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from annotation.rationales.design.settings import USUAL_LIMITS, rationales_of


def check_rationales(design: Design, findings: Findings) -> None:
    for block in design.block:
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

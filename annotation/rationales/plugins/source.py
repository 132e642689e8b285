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
from annotation.rationales.design.phrases import FEEDBACK_PHRASES
from annotation.rationales.design.pools import WAITING
from annotation.rationales.design.settings import MADE_COLUMNS, USUAL_LIMITS, rationales_of
from studytext.matching import fold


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
        unseen=("model", *settings.USUAL_LIMITS),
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

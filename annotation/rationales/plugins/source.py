"""Registers `[rationales]` as a source of items, with its phrases."""

from pathlib import Path

from annotation.engine.checks import lint
from annotation.engine.planning import sources
from annotation.engine.spec import hashing, phrases
from annotation.rationales.design import material, rules, settings
from annotation.rationales.design.phrases import FEEDBACK_PHRASES

sources.register(
    sources.ItemSource(
        section="rationales",
        description="Makes the items from [a model's rationales](rationales.md) for the questions in `[items]`.",
        settings=settings.Rationales,
        unseen=("model", *settings.USUAL_LIMITS),
        read_rows=material.read_examples,
        read_material=material.read_material,
    )
)
hashing.ORDER["rationales"] = (
    "file model columns several formats wrong keep new_people exemplars most_exemplars temperature rationale_tokens"
    " use_cut_off answer_tokens context_tokens parameters"
)
lint.CHECKS.append(rules.check_rationales)
phrases.register(FEEDBACK_PHRASES, Path(settings.__file__).with_name("translations"), section="rationales")

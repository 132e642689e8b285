"""What the methods paragraph says of the models that wrote, revised and judged rationales."""

from functools import partial

from analysis.data.dataset import Dataset
from analysis.sections.methods import Purpose
from analysis.sections.rationales.records import critiques, generations

LIMITS = {"rationale_tokens": "tokens for a rationale"}


def _has_answered(step: str, data: Dataset, model: str) -> bool:
    made = generations(data)
    return bool(made["correct"][(made["model"] == model) & (made["step"] == step)].notna().any())


def _has_judged(data: Dataset, model: str) -> bool:
    return bool(critiques(data)["edit_made_model"].notna().any())


PURPOSES = {
    "generate": Purpose("wrote the rationales and answers", partial(_has_answered, "answer"), LIMITS),
    "revise": Purpose("revised the rationales", partial(_has_answered, "revised_answer"), LIMITS),
    "judge": Purpose("judged the revisions", _has_judged, LIMITS),
}

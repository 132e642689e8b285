"""The `feedback` kind of question, which is asked as four ordinary ones."""

import json
from collections.abc import Mapping

from annotation.engine.planning.items import Row
from annotation.engine.spec.schema import Question
from annotation.rationales.feedback import ISSUES, MISSING, NO_ERROR

PARTS = ("location", "issue", "description", "suggestion")


def parts_of(question: Question, row: Row, words: Mapping[str, str]) -> list[Question]:
    """The first has the question's own label, and offers the steps of the rationale in `row`."""
    places = (*json.loads(row.get("steps", "[]")), MISSING, NO_ERROR)
    issues = {"options": question.options or ISSUES, "hints": question.hints}
    lengths = {"min_length": question.min_length, "max_length": question.max_length}
    parts = [
        {"kind": "choice", "many": True, "label": question.label, "help": question.help, "options": places},
        {"kind": "choice", "many": True, "label": words["issue_label"], **issues},
        *({"kind": "text", "label": words[f"{n}_label"], "help": words[f"{n}_help"], **lengths} for n in PARTS[2:]),
    ]
    return [Question.model_validate({"name": name, **part}) for name, part in zip(PARTS, parts, strict=True)]

"""Fits an example study of rationales to a researcher's own questions."""

from typing import Any

from annotation.authoring.examples import ADAPTERS, Choices, Fitted, SourceAdapter, Upload
from annotation.authoring.rewriting import inline
from annotation.engine.tables.table import refusal
from annotation.rationales.reading import read_examples
from studytext.matching import fold


def _fit(document: Any, upload: Upload, choices: Choices) -> Fitted:
    """Drop the example's rationales, which were written for its own passages. The study then waits for `generate`."""
    if choices.labels:
        raise refusal("--label", "this example scores the answers as they are written", "Remove it.")
    columns = {fold(role): column for role, column in choices.columns.items()}
    examples = read_examples(upload.name, upload.content, columns, saved=upload.saved).examples
    del document["rationales"]["file"]
    if id_column := columns.pop("id", ""):
        document["items"]["id"] = id_column
    if columns:
        document["rationales"]["columns"] = inline(columns)
    scored = "yes, no or maybe, and scored by accuracy" if examples[0].options else "spans, scored by EM and F1"
    notes = [f"The answers are {scored}.", "After studyapp load, studyapp generate writes the rationales."]
    return Fitted({}, len(examples), notes)


ADAPTERS["rationales"] = SourceAdapter(lambda settings: [settings.file], _fit)

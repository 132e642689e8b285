"""Fits an example study of rationales to a researcher's own questions."""

from collections.abc import Mapping

import tomlkit

from analysis.wording import fold
from annotation.design.adaptation import Template
from annotation.design.problems import DesignError, Problem
from annotation.design.rewriting import inline
from annotation.design.studyfile import NAME
from annotation.rationales.reading import read_examples


class QuestionsAdaptation:
    """The example's rationales were written for its own passages, so the new study waits for `generate`."""

    def __init__(
        self, template: Template, name: str, data: bytes, columns: Mapping[str, str], labels: Mapping[str, str]
    ) -> None:
        if labels:
            raise DesignError(Problem("--label", "this example scores the answers as they are written", "Remove it."))
        self.template, self.columns = template, {fold(role): column for role, column in columns.items()}
        dataset = read_examples(name, data, self.columns)
        self.table = dataset.table
        scored = (
            "yes, no or maybe, and scored by accuracy" if dataset.examples[0].options else "spans, scored by EM and F1"
        )
        self.notes = [f"The answers are {scored}.", "After studyapp load, studyapp generate writes the rationales."]

    def files(self, name: str) -> dict[str, bytes]:
        document, columns = self.template.document(), dict(self.columns)
        document["items"]["file"] = name
        del document["rationales"]["file"]
        if id_column := columns.pop("id", ""):
            document["items"]["id"] = id_column
        if columns:
            document["rationales"]["columns"] = inline(columns)
        return {NAME: tomlkit.dumps(document).encode()}

"""Fits an example study of rationales to a researcher's own questions."""

import tomlkit

from annotation.authoring.adaptation import Choices, Template, name_table
from annotation.authoring.rewriting import inline
from annotation.engine.problems import DesignError, Problem
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import Saved
from annotation.rationales.reading import read_examples
from studytext.matching import fold


class QuestionsAdaptation:
    """The example's rationales were written for its own passages, so the new study waits for `generate`."""

    def __init__(self, template: Template, name: str, data: bytes, choices: Choices, saved: Saved) -> None:
        if choices.labels:
            raise DesignError(Problem("--label", "this example scores the answers as they are written", "Remove it."))
        self.template, self.columns = template, {fold(role): column for role, column in choices.columns.items()}
        dataset = read_examples(name, data, self.columns, saved=saved)
        self.table = dataset.table
        scored = (
            "yes, no or maybe, and scored by accuracy" if dataset.examples[0].options else "spans, scored by EM and F1"
        )
        self.notes = [f"The answers are {scored}.", "After studyapp load, studyapp generate writes the rationales."]

    def files(self, name: str, saved: Saved) -> dict[str, bytes]:
        document, columns = self.template.document(), dict(self.columns)
        name_table(document["items"], name, saved)
        del document["rationales"]["file"]
        if id_column := columns.pop("id", ""):
            document["items"]["id"] = id_column
        if columns:
            document["rationales"]["columns"] = inline(columns)
        return {NAME: tomlkit.dumps(document).encode()}

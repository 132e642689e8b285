"""A display that the product does not have: one module and one template."""

from dataclasses import replace
from pathlib import Path

import pytest

from annotation.engine.displays import DISPLAYS, Display, verbatim

TEMPLATES = Path(__file__).with_name("templates")


class Shouted(Display):
    """Shows a cell in capitals. One that ends in .txt stands for that file's text."""

    template = "displays/shouted.html"

    def fault(self, cell):
        return ("it is in capitals already", "Write it in lower case.") if cell.isupper() else None

    def read_files(self, cell, folder):
        return {cell: folder.text(cell)} if cell.endswith(".txt") else {}

    def prepare(self, stimulus, row, study):
        return replace(stimulus, data=study.texts.get(stimulus.text, stimulus.text).upper())

    def for_model(self, stimulus):
        return stimulus.data

    def context(self, stimulus):
        return {"text": verbatim(stimulus.data)}


@pytest.fixture
def shouting(monkeypatch, settings):
    """Lets a study choose the display "shouted"."""
    monkeypatch.setitem(DISPLAYS, "shouted", Shouted())
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], TEMPLATES]} for engine in settings.TEMPLATES]

"""Kinds of question that the app does not have, each one module and one template."""

from pathlib import Path

import pytest

from annotation.engine.questions import KINDS
from tests.support.throwaway_kinds.bullets import Bullets
from tests.support.throwaway_kinds.dial import Dial

ADDED = {"dial": Dial, "bullets": Bullets}


@pytest.fixture
def added_kinds(monkeypatch, settings):
    for name, kind in ADDED.items():
        monkeypatch.setitem(KINDS, name, kind)
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], Path(__file__).parent]} for engine in settings.TEMPLATES]

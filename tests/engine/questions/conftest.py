from copy import deepcopy
from pathlib import Path

import pytest

from annotation.engine.questions import KINDS
from tests.engine.questions.throwaway import ADDED


@pytest.fixture
def added_kinds(monkeypatch, settings):
    """Registers the throw-away kinds, and the folder of their templates."""
    for name, kind in ADDED.items():
        monkeypatch.setitem(KINDS, name, kind)
    templates = deepcopy(settings.TEMPLATES)
    templates[0]["DIRS"].append(Path(__file__).with_name("throwaway"))
    settings.TEMPLATES = templates

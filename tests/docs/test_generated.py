import json
import tomllib

import pytest
import yaml
from django.conf import settings
from jsonschema import Draft7Validator

from annotation.engine.spec.json_schema import schema_text
from studyapp.cli import VERBS
from tests.docs.pages import SHOWN, WHOLE
from tests.support.needs import ROOT
from tools.generated import GENERATED
from tools.reference import commands

EDITOR = Draft7Validator(json.loads(schema_text()))
STUDIES = {file.parent.name: file.read_text(encoding="utf-8") for file in settings.EXAMPLES.glob("*/study.toml")}
STUDIES |= {name: SHOWN[name].text for name in WHOLE}


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: path.name)
def test_a_generated_file_is_up_to_date(path):
    assert path.read_text(encoding="utf-8") == GENERATED[path](), "Run make docs."


def test_every_argument_has_help():
    assert [(verb, a.dest) for verb in VERBS for a in commands.arguments_of(verb) if not a.help] == []


def test_every_setting_has_a_description():
    sections = EDITOR.schema["$defs"] | {"Design": EDITOR.schema}
    settings = {f"{name}.{key}": one for name in sections for key, one in sections[name].get("properties", {}).items()}

    assert {"Design.title", "Likert.rows", "Rule.within", "Rationales.wrong"} <= settings.keys()
    assert [name for name, setting in settings.items() if not setting.get("description")] == []


@pytest.mark.parametrize("name", sorted(STUDIES))
def test_the_schema_accepts_every_study_that_ships(name):
    assert [error.message for error in EDITOR.iter_errors(tomllib.loads(STUDIES[name]))] == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("people =", "poeple ="),
        ('"choice"', '"slider"'),
        ("people = 3", "people = 0"),
        ('"0.50"', '"$1"'),
        ("title", "#"),
        ('"choice"', '"text"'),
    ],
)
def test_the_schema_marks_a_mistake(right, wrong):
    assert not EDITOR.is_valid(tomllib.loads(STUDIES["labelling"].replace(right, wrong)))


def test_the_citation_is_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == project["version"]

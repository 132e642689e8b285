"""Every study file in the docs is loaded and walked, here or, with the tables beside it, by its page's commands."""

import re
import shutil
import tomllib

import pytest
from django.conf import settings
from pydantic import TypeAdapter

from annotation.authoring.simulation import simulate
from annotation.engine.compiler import compile_folder
from annotation.engine.spec import schema
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from tests.docs.pages import SHOWN, WHOLE


def example_for(text):
    """The first example that has every table that the study file names."""
    tables = re.findall(r'\bfile = "([^"]+)"', text)
    return next(f for f in sorted(settings.EXAMPLES.iterdir()) if all((f / name).exists() for name in tables))


@pytest.mark.parametrize("name", [name for name in SHOWN if name not in WHOLE])
def test_an_excerpt_is_a_section_of_a_study_file(name):
    [(section, given)] = tomllib.loads(SHOWN[name].text).items()

    read = TypeAdapter(schema.Design.model_fields[section].annotation).validate_python(given)

    [read], [given] = (read, given) if isinstance(given, list) else ([read], [given])  # As in [[question]].
    assert read.model_fields_set == set(given)


@pytest.mark.parametrize("name", [name for name in WHOLE if not SHOWN[name].file])
def test_a_whole_study_file_loads_and_can_be_finished(db, tmp_path, name):
    folder = shutil.copytree(example_for(SHOWN[name].text), tmp_path / "study")
    (folder / "study.toml").write_text(SHOWN[name].text)

    compiled = compile_folder(folder)

    assert [str(warning) for warning in compiled.warnings] == []
    assert simulate(make_rehearsal(load(compiled).study), 2)["completed"] == 2

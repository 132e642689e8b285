"""Every study file in the docs is loaded and walked, and the reference names every setting."""

import re
import shutil
import tomllib

import pytest
from django.conf import settings

from annotation.design import compile_folder, schema
from annotation.services.loading import load
from annotation.services.rehearsal import make_rehearsal
from annotation.services.simulation import simulate
from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOWN = {
    f"{page.name}-{number}": text
    for page in PAGES
    for number, text in enumerate(re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL), 1)
}
WHOLE = [name for name, text in SHOWN.items() if re.search(r"^format = ", text, re.MULTILINE)]
SECTIONS = ["Design", "Items", "Join", "Assign", "Arm", "Question", "Key", "Block", "Draw"]


def example_for(text):
    """The first example that has every table that the study file names."""
    tables = re.findall(r'\bfile = "([^"]+)"', text)
    return next(f for f in sorted(settings.EXAMPLES.iterdir()) if all((f / name).exists() for name in tables))


@pytest.mark.parametrize("name", SHOWN)
def test_every_excerpt_is_toml(name):
    assert tomllib.loads(SHOWN[name])


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_study_file_loads_and_can_be_finished(db, tmp_path, name):
    folder = shutil.copytree(example_for(SHOWN[name]), tmp_path / "study")
    (folder / "study.toml").write_text(SHOWN[name])

    compiled = compile_folder(folder)

    assert [str(warning) for warning in compiled.warnings] == []
    assert simulate(make_rehearsal(load(compiled).study), 2)["completed"] == 2


@pytest.mark.parametrize("section", SECTIONS)
def test_the_reference_names_every_setting(section):
    page = (ROOT / "docs" / "study-file.md").read_text()
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))

    assert set(getattr(schema, section).model_fields) - named <= {"answers"}  # Written as gold = "Yes".

import pytest
from django.core.management import call_command

from annotation.llm import dispatch
from tests.rationales.loop.studies import generate, scripted, write_folder
from tests.support.exports import read
from tests.support.studies import load_folder


@pytest.fixture
def model(fake_openai, monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_WAIT_SECONDS", 0)
    fake_openai.reply = scripted
    return fake_openai


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "repair")


@pytest.fixture
def loaded(db, folder):
    return load_folder(folder)


@pytest.fixture
def study(loaded, model):
    """Planned, with one place: q5, which is wrong in every format."""
    planned, _ = generate(loaded)
    model.requests.clear()
    return planned


@pytest.fixture
def exported(tmp_path_factory):
    def exported(study, table):
        call_command("export", study.slug, "--raw", "--out", out := tmp_path_factory.mktemp("export"))
        return read(out, table)

    return exported

import pytest
from django.core.management import call_command

from annotation.llm import dispatch
from tests.rationales.loop.studies import generate, questions, scripted, write_folder
from tests.support.exports import read
from tests.support.studies import load_folder, write_table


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
def study(db, folder, model, request):
    """Planned, with one place: q5, which is wrong in every format. Unless given `ALL_EXAMPLES`, it has only q6 too."""
    write_table(folder / "repair.csv", questions(6)[getattr(request, "param", slice(4, None))])
    planned, _ = generate(load_folder(folder))
    model.requests.clear()
    return planned


@pytest.fixture
def exported(tmp_path_factory):
    def exported(study, table):
        call_command("export", study.slug, "--raw", "--out", out := tmp_path_factory.mktemp("export"))
        return read(out, table)

    return exported

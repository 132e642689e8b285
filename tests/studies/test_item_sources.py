"""A throw-away source of items needs no change to the engine or to loading."""

from dataclasses import dataclass

import pytest

from annotation.core.errors import Refusal
from annotation.engine import summary
from annotation.engine.compiler import compile_folder
from annotation.engine.planning import sources
from annotation.engine.planning.items import Item
from annotation.engine.problems import DesignError
from annotation.engine.spec import schema
from annotation.engine.spec.json_schema import schema_text
from annotation.engine.tables import Table
from annotation.recruiting.recruitments import launch_link
from annotation.studies.blocking import excluded_studies
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.source_storage import STORAGES, SourceStorage
from studytext.values import Count, Section
from tests.support.studies import BLOCK, QUESTION, write_study


class Echoes(Section):
    times: Count = 2
    """How often each text is said."""
    later: bool = False
    note: str = ""


@dataclass(frozen=True)
class Echoed:
    settings: Echoes
    inputs: list[Item]
    texts = {}

    @property
    def content(self):
        return [item.columns for item in self.inputs]

    def items(self, outputs):
        made = [Item(i.key, i.columns | {"echo": i.columns["text"] * self.settings.times}) for i in self.inputs]
        return made, self.settings.later

    def outlook(self):
        return ["  Echoes    to come"]


def read_rows(folder, name, saved, raw):
    table = folder.table(name, saved)
    return Table(name, (*table.columns, "echo"), []), table.rows


def read_material(folder, settings, rows):
    return Echoed(settings, [Item(row["id"], dict(row)) for row in rows])


class Storage(SourceStorage):
    def __init__(self):
        self.calls, self.related = [], []

    def store(self, version, compiled, author):
        self.calls.append("store")

    def copy(self, source, target):
        self.calls.append("copy")

    def delete(self, version):
        self.calls.append("delete")

    def related_studies(self, version_id):
        return self.related


@pytest.fixture
def storage(monkeypatch):
    sources.register(sources.ItemSource("echoes", "Repeats each text.", Echoes, ["note"], read_rows, read_material))
    monkeypatch.setitem(STORAGES, "echoes", storage := Storage())
    yield storage
    del sources.SOURCES["echoes"], schema.Design.model_fields["echoes"]
    schema.SOURCE_SECTIONS.remove("echoes")
    schema.Design.model_rebuild(force=True)


@pytest.fixture
def echoing(storage, tmp_path):
    body = QUESTION + BLOCK.replace('"text"', '"echo"') + "[echoes]\n"
    return lambda settings="": compile_folder(write_study(tmp_path / "study", body=body + settings))


def test_its_section_is_checked_and_described_like_any_other(echoing):
    with pytest.raises(DesignError, match=r'study.toml, echoes, tims: .* Did you mean "times"'):
        echoing("tims = 3")

    assert "How often each text is said." in schema_text()


def test_its_items_are_stored_and_only_a_setting_that_people_see_makes_another_version(db, echoing):
    study = load(echoing()).study
    launch_link(study)

    assert study.version.items.get(key="1").columns["echo"] == "Sentence 1.Sentence 1."
    assert [load(echoing(edit)).change for edit in ("", 'note = "x"', "times = 3")] == ["none", "models", "version"]


def test_its_storage_follows_each_version_and_copy(db, echoing, storage):
    load(echoing())
    make_rehearsal(load(echoing("times = 3")).study)

    assert storage.calls == ["store", "store", "delete", "copy"]


def test_it_can_turn_away_the_people_of_another_study(db, echoing, storage, tmp_path):
    storage.related = [load(compile_folder(write_study(tmp_path / "other"))).study.pk]

    assert excluded_studies(load(echoing()).study, []) == storage.related


def test_a_study_whose_items_are_yet_to_be_generated_stores_its_inputs_and_cannot_be_launched(db, echoing):
    compiled = echoing("later = true")
    study = load(compiled).study

    assert "  Echoes    to come" in summary.overview(compiled)
    assert "echo" not in study.version.items.get(key="1").columns and not study.version.slots.exists()
    with pytest.raises(Refusal, match="has to write its echoes"):
        launch_link(study)

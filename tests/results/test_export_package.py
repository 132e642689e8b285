"""The export as a whole: its codebook, its folder, its snapshot and its downloads."""

import json
from concurrent.futures import ThreadPoolExecutor

import frictionless
import pytest
from django.db import connection
from django.db.models import Count

from annotation.core.errors import Refusal
from annotation.models import Event, Response
from annotation.participation.slots import claim
from annotation.results.admin.downloads import csv_download
from annotation.results.export import destination, export_study
from annotation.results.export.files import TABLES
from tests.support.exports import codebook, column, contents, read
from tests.support.studies import HEAD, answer, launch_example, load_folder, write_study
from tests.support.sweeps import sweep


@pytest.fixture
def study(launch):
    recruitment = launch(people=2, files={"consent.md": "Agreed?"})
    answer(claim(recruitment, "ann"))
    return recruitment.study


@pytest.fixture
def out(tmp_path):
    return tmp_path / "exports" / "out"


def after_the_first_table(monkeypatch, action):
    write_csv = destination.write_csv

    def write_and_act(*arguments):
        monkeypatch.setattr(destination, "write_csv", write_csv)
        rows = write_csv(*arguments)
        action()
        return rows

    monkeypatch.setattr(destination, "write_csv", write_and_act)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("example", sweep("preference", "labelling", "zero-shot", "few-shot"))
def test_an_example_exports_as_a_valid_data_package(db, out, example, raw):
    recruitment = launch_example(example)
    answer(claim(recruitment, "ann"))
    answer(claim(recruitment, "bo"), 1)

    counts = export_study(recruitment.study, out, raw=raw, identifiers=True)

    report = frictionless.validate(out / "datapackage.json")
    assert report.valid, report.flatten(["type", "message"])
    assert len(report.tasks) == len(counts) >= 9
    assert len(read(out)) == counts["responses.csv"] == Response.objects.count()


def test_a_changed_table_fails_validation(study, out):
    export_study(study, out)
    (out / "responses.csv").write_bytes((out / "responses.csv").read_bytes().replace(b"Yes", b"Yep"))

    assert frictionless.validate(out / "datapackage.json").flatten(["type"]) == [["hash-count"]]


def test_a_later_export_of_the_same_data_has_the_same_bytes(clock, study, out, tmp_path):
    export_study(study, out, identifiers=True)
    clock.advance(days=1)
    export_study(study, tmp_path / "later", identifiers=True)

    assert contents(out) == contents(tmp_path / "later")


def test_exporting_again_leaves_nothing_stale_and_keeps_the_researchers_files(study, out, tmp_path):
    export_study(study, out, identifiers=True)
    theirs = {"notes.R": b"mine", "study/notes.txt": b"mine too"}
    for name, content in theirs.items():
        (out / name).write_bytes(content)
    other = load_folder(write_study(tmp_path / "other"))

    export_study(other, out)

    export_study(other, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh") | theirs
    assert not {"identifiers.csv", "study/consent.md"}.intersection(contents(out))


@pytest.mark.parametrize("name", ["responses.csv", "identifiers.csv", "datapackage.json", "study/study.toml"])
def test_a_file_that_no_export_wrote_is_never_overwritten(study, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("{}")

    with pytest.raises(Refusal, match=f"would overwrite {name.split('/')[0]}"):
        export_study(study, out, identifiers=True)

    assert contents(out) == {name: b"{}"}
    assert not Event.objects.filter(subject="study").exists()


def test_an_edited_codebook_cannot_have_other_files_removed(study, out):
    export_study(study, out)
    kept = [out / "notes.R", out.parent / "thesis.tex"]
    for path in kept:
        path.write_text("mine")
    edited = codebook(out)
    edited["studyapp"]["files"] += [{"path": path} for path in ("notes.R", "study/../../thesis.tex", str(kept[1]))]
    (out / "datapackage.json").write_text(json.dumps(edited))

    export_study(study, out)

    assert all(path.exists() for path in kept)


@pytest.mark.parametrize(("name", "cause"), [("file", "is a file"), ("file/out", "Cannot write the export")])
def test_a_place_that_cannot_be_a_folder_is_refused(study, tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(Refusal, match=cause):
        export_study(study, tmp_path / name)


def test_an_interrupted_export_has_no_codebook_and_the_next_one_mends_it(study, out, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    export_study(study, out)
    whole = contents(out)
    after_the_first_table(monkeypatch, interrupt)

    with pytest.raises(KeyboardInterrupt):
        export_study(study, out)
    assert set(contents(out)) == {"responses.csv", "export-incomplete.json"}

    export_study(study, out)
    assert contents(out) == whole


def test_people_go_on_answering_during_an_export_and_every_file_is_of_one_moment(
    transactional_db, study, out, monkeypatch
):
    def take_part():
        answer(claim(study.recruitments.get(), "bo"))
        connection.close()

    with ThreadPoolExecutor() as pool:
        after_the_first_table(monkeypatch, lambda: pool.submit(take_part).result(timeout=30))
        export_study(study, out)

    assert list(study.assignments.values_list("state").annotate(Count("pk"))) == [("completed", 2)]
    for name in ("responses.csv", "participants.csv", "payments.csv"):
        assert len(set(column(out, "participant", name))) == 1
    assert getattr(connection, "transaction_mode", "IMMEDIATE") == "IMMEDIATE"


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("name", ["responses.csv", "participants.csv", "payments.csv"])
def test_a_download_is_the_exported_file(study, out, name, raw):
    export_study(study, out, raw=raw)
    download = csv_download(study, TABLES[name], raw=raw, for_viewer=False)

    with download.file_to_stream:
        assert download.getvalue() == (out / name).read_bytes()


def test_a_download_holds_no_transaction_and_can_be_closed_early(transactional_db, study, django_assert_num_queries):
    download = csv_download(study, TABLES["responses.csv"], raw=True, for_viewer=False)

    assert not connection.in_atomic_block
    with django_assert_num_queries(0):
        assert next(iter(download)).startswith(b"study,")
        download.close()


def test_planned_levels_are_those_of_the_rows_that_where_assigns(launch, out):
    items = [{"id": n, "text": f"Text {n}.", "label": "Yes", "wave": wave} for n, wave in enumerate(["1.0", "2.0"])]
    head = HEAD + 'assign = { where = { wave = "1" } }\nanalysis = { by = ["wave"] }\n'

    export_study(launch(items=items, head=head).study, out)

    assert codebook(out)["studyapp"]["versions"][0]["levels"] == {"wave": ["1.0"]}

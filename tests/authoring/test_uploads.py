"""How an uploaded table is read, and that no upload can harm the web process."""

import os
import sys
import time

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.authoring import archive, isolation
from annotation.authoring.isolation import isolated
from annotation.engine.problems import DesignError
from annotation.models import Draft
from benchmarks.limits import sparse_json
from tests.admin.browsing import NEW, Fields, draft_url, send, upload_folder, upload_table
from tests.admin.pages import words
from tests.engine.workbooks import ods, ods_row, ods_with_stray_cell
from tests.support.studies import write_study

POLISH = "Żółw śpi.\nKot też śpi.\n".encode("cp1250")


def texts(page):
    return [item.columns["text"] for item in page.context["checked"].compiled.items.values()]


@pytest.fixture
def new_helper():
    isolation.stop()
    yield
    isolation.stop()


def test_a_table_is_read_again_with_an_encoding_and_a_header_which_the_study_file_keeps(console):
    setup = upload_table(console, "list.txt", POLISH)
    assert 'read as Windows-1252, which gives "¯ó³w"' in words(setup) and "seems to be no header" in words(setup)

    refused = send(console, setup, reread="", encoding="utf-8")
    setup = send(console, refused, reread="", encoding="cp1250", header="text")

    assert 'this is not text in "utf-8"' in words(refused)
    assert "list.txt has 2 rows" in words(setup) and 'words such as "Żółw"' in words(setup)
    assert texts(send(console, setup)) == ["Żółw śpi.", "Kot też śpi."]


def test_a_table_that_needs_its_encoding_to_be_read_at_all_can_bring_it(console):
    data = "text\n猫が寝る。\n".encode("shift-jis")
    assert "name its encoding" in words(upload_table(console, "a.csv", data))

    form = {"table": SimpleUploadedFile("a.csv", data), "encoding": "shift-jis"}

    assert texts(send(console, console.post(reverse(NEW), form, follow=True))) == ["猫が寝る。"]


def test_a_draft_whose_table_can_no_longer_be_read_says_why(console):
    upload_table(console, "a.ods", ods(ods_row("text") + ods_row("a")))
    Draft.objects.update(upload=ods(ods_with_stray_cell()))

    assert "more than 10,000,000 cells" in words(console.get(draft_url("setup"), follow=True))


def test_a_stray_cell_is_refused_with_the_limit(console):
    assert "more than 10,000,000 cells" in words(upload_table(console, "a.ods", ods(ods_with_stray_cell())))
    assert not Draft.objects.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps the helper's memory")
def test_an_upload_that_exhausts_memory_is_refused_and_the_next_one_works(console, monkeypatch, new_helper):
    monkeypatch.setattr(isolation, "MOST_MEMORY", 200_000_000)

    assert "more than 200 MB of memory" in words(upload_table(console, "a.jsonl", sparse_json(3_000).encode()))
    assert "has 1 row" in words(upload_table(console, "a.csv", b"text\na\n"))


def test_work_that_aborts_or_never_ends_costs_only_the_helper(monkeypatch):
    with pytest.raises(DesignError, match="the limit in the browser"):
        isolated("a.ods", os.abort)
    assert isolated("a.csv", os.getpid) == isolated("b.csv", os.getpid) != os.getpid()
    monkeypatch.setattr(isolation, "MOST_SECONDS", 0.1)
    with pytest.raises(DesignError, match=r"0\.1 seconds"):
        isolated("a.ods", time.sleep, 600)


def test_a_fault_in_our_own_code_is_not_blamed_on_the_file():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        isolated("a.csv", divmod, 1, 0)


def test_items_that_would_be_vast_once_stored_are_refused(console, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_FOLDER_BYTES", 5_000)
    folder = write_study(tmp_path / "pilot", items=[{"id": "1", "text": "é" * 1_000, "label": "Yes"}])
    assert "to store, which is the limit in the browser" in words(upload_folder(console, folder))


def test_the_editor_holds_no_more_text_than_it_can_send(console, tmp_path):
    folder = write_study(tmp_path / "pilot", files={f"notes{n}.md": "a" * 900_000 for n in range(3)})

    page = send(console, upload_folder(console, folder))

    assert page.status_code == 200 and "text:study.toml" in Fields(page).values
    assert [name for name, *_ in page.context["tables"]] == ["items.csv", "notes2.md"]

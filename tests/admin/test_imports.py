"""Importing a table in the console."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.importing import uploaded
from annotation.models import Import, Job
from tests.admin.browsing import Fields
from tests.admin.pages import body
from tests.support.jobs import drain

VOTES = (
    "judge,<b>topic</b>,left,right,winner\n"
    + "ann,t1,x,y,left\nbo,t1,y,x,left\nann,t2,x,y,tie\nbo,t2,y,x,right\ngpt-4o,t2,x,y,left\n"
)


@pytest.fixture
def upload(console):
    def upload(content=VOTES, name="votes.csv"):
        table = SimpleUploadedFile(name, content.encode())
        return console.post(reverse("admin:annotation_import_new"), {"table": table}, follow=True)

    return upload


def url(page="change"):
    return reverse(f"admin:annotation_import_{page}", args=[Import.objects.get().pk])


def choose(console, page, **changes):
    values = {name: value for name, value in Fields(page).values.items() if name != "mapping"}
    return console.post(url(), values | changes, follow=True)


def test_an_upload_goes_through_its_guessed_columns_to_a_report(console, upload):
    page = upload()
    guessed = [Fields(page).values[name] for name in ("column0", "column1", "column2", "column4", "models")]
    assert guessed == [["RATER"], ["ITEM"], ["SIDE"], ["WINNER"], ["gpt-4o"]] and "<b>" not in body(page)

    assert "A worker is building" in body(choose(console, page))
    choose(console, page)
    assert Job.objects.count() == 1
    drain()

    assert "5 rows by 2 raters and 1 model" in body(console.get(url()))
    assert "Leaderboards" in body(console.get(url("report-page")))
    files = ZipFile(BytesIO(console.get(url("report-zip")).getvalue()))
    assert {"results/tables/leaderboard.csv", "results/figures/leaderboard.pdf"} <= set(files.namelist())
    assert b"ann" not in files.read("results/export/responses.csv")


def test_a_mistake_in_the_mapping_is_shown_and_an_earlier_report_is_not(console, upload):
    upload()
    Import.objects.update(page=b"Earlier", outcome={"summary": "Earlier"})

    console.post(url(), {"mapping": Import.objects.get().mapping.replace('tie = ["tie"]', "")})
    drain()

    assert "votes.csv, line 4: winner gives" in body(console.get(url()))
    assert console.get(url("report-page")).status_code == 302


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"column4": "UNUSED"}, "No column holds an answer"),
        ({"column2": "UNUSED"}, "Say what was compared"),
        ({"column1": "RATER"}, "Only one column can be"),
    ],
)
def test_roles_that_make_no_question_are_refused_at_once(console, upload, changes, words):
    assert words in body(choose(console, upload(), **changes)) and not Job.objects.exists()


def test_a_file_that_is_no_table_is_refused_and_not_kept(upload):
    assert "this kind of file cannot be read" in body(upload(name="votes.pdf")) and not Import.objects.exists()


def test_work_past_the_time_limit_is_ended_and_explained(console, upload, monkeypatch):
    monkeypatch.setattr(uploaded, "MOST_SECONDS", 0)
    choose(console, upload())

    drain()

    assert "Use the command studyapp import" in body(console.get(url()))


def test_a_result_for_a_mapping_that_has_changed_is_not_kept(console, upload, monkeypatch):
    choose(console, upload())
    monkeypatch.setattr(uploaded, "_run", lambda *_: Import.objects.update(mapping="newer") and {"errors": ["Old."]})

    drain()

    assert Import.objects.get().outcome == {}


def test_deleting_removes_the_table_and_its_job(console, upload):
    choose(console, upload())

    console.post(url("discard"))

    assert not Import.objects.exists() and not Job.objects.exists()

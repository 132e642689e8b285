"""Copying and archiving studies, rehearsals, and what the console says of versions and times."""

import re
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User

from annotation.authoring import simulation
from annotation.models import Assignment, Draft, Job, Payment, Response, Study, Version
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.studies.rehearsal import make_rehearsal
from tests.access.lab import logged_in
from tests.admin.browsing import send
from tests.admin.pages import RATED, body, listed, make_study, url, words
from tests.support.jobs import drain
from tests.support.studies import HEAD, answer, first_answers


@pytest.fixture
def study(owner, tmp_path):
    return make_study(tmp_path / "pilot", owner, finishers=2, head=f'# Ours.\nslug = "pilot"\n{HEAD}')


def press(console, study, action, **sent):
    return console.post(url("study", study, action), sent, follow=True)


def settle(study):
    study.recruitments.update(state="closed")
    Payment.objects.update(state="paid")


def test_a_copy_is_a_study_of_its_own_with_no_participants(console, study):
    builder = press(console, study, "copy", title="Again", name="second")
    assert "already" in words(press(console, study, "copy", title="Other", name="pilot"))

    send(console, builder, then="load")

    copy = Study.objects.get(slug="second")
    assert (copy.title, copy.assignments.count(), copy.recruitments.count()) == ("Again", 0, 0)
    assert bytes(copy.version.files.get(name="study.toml").content).startswith(b"# Ours.")
    assert (Study.objects.get(pk=study.pk).title, study.versions.count(), Draft.objects.count()) == (
        "A small study",
        1,
        0,
    )


def test_a_study_is_archived_only_once_it_is_closed_and_paid(console, study):
    refused = words(press(console, study, "archive"))
    assert "still recruiting" in refused and "is owed" in refused
    settle(study)

    console.get(url("study"))
    press(console, study, "archive", again="")

    assert listed(console.get(url("study"))) == []
    assert listed(console.get(url("study"), {"archived": "1"})) == [study]
    assert console.get(url("study", study, "export")).status_code == 200
    assert "is archived" in words(console.get(url("study", study, "launch"), follow=True))
    press(console, study, "unarchive")
    assert listed(console.get(url("study"))) == [study]


def test_an_archived_study_comes_back_into_the_list_when_someone_is_owed_money(console, study):
    settle(study)
    press(console, study, "archive")

    Payment.objects.update(state="owed")

    assert "Archived, needs attention" in words(console.get(url("study")))


def test_asking_twice_makes_one_rehearsal_and_deleting_it_leaves_the_study_whole(console, study):
    before = [model.objects.count() for model in (Assignment, Response, Payment, Version)]
    copy, again = (simulation.start(study, 2, 0) for _ in range(2))
    drain("simulate")
    assert copy == again and copy.assignments.completers().count() == 2

    assert "is deleted" in words(press(console, copy, "delete-rehearsal"))

    assert list(Study.objects.all()) == [study]
    assert [model.objects.count() for model in (Assignment, Response, Payment, Version)] == before


def test_neither_a_study_nor_a_rehearsal_that_a_person_took_can_be_deleted(console, study):
    answer(claim(launch_link(copy := make_rehearsal(study)), "ann"))

    assert "only a rehearsal can be deleted" in words(press(console, study, "delete-rehearsal"))
    assert "may have given real answers" in words(press(console, copy, "delete-rehearsal"))
    assert Study.objects.count() == 2


def test_a_voided_person_is_not_listed_as_not_excluded(console, study):
    voided, kept = study.assignments.order_by("pk")
    Assignment.objects.filter(pk=voided.pk).update(state="voided", slot=None)

    assert listed(console.get(url("assignment"), {"excluded": "0"})) == [kept]


def test_versions_go_by_their_numbers_and_a_response_keeps_its_wording(console, owner, tmp_path):
    make_study(tmp_path / "other", owner, items=5)
    study = make_study(tmp_path / "mine", owner, finishers=1)
    make_study(tmp_path / "mine", owner, body=RATED.replace("Is it true?", "Is it so?"))

    log = words(console.get(url("study", study, "audit")))
    response = words(console.get(url("response", Response.objects.filter(question="answer").earliest("pk"))))

    assert set(re.findall(r"Version (\d+)", log)) == {"1", "2"}
    assert "Wording Is it true?" in response and "Version 1" in response and "Is it so?" not in response


def test_a_viewer_is_not_told_to_launch_or_pay(owner, study, tmp_path):
    unlaunched, viewer = make_study(tmp_path / "new", owner), User.objects.create_user("vera", is_staff=True)
    study.recruitments.update(state="closed")
    for one in (study, unlaunched):
        one.viewers.add(viewer)

    pages = [words(logged_in(viewer).get(url("study", one))) for one in (study, unlaunched)]

    assert "an owner has yet to settle up" in pages[0] and "waits for an owner" in pages[1]


def test_a_jobs_times_have_a_zone(console, study):
    simulation.start(study, 1, 0)

    for address in (url("job"), url("job", Job.objects.get(kind="simulate"))):
        times = re.findall(r"\d\d:\d\d(?::\d\d)?( UTC)?", words(console.get(address)))
        assert times and all(times)


def test_the_raw_download_does_not_escape_for_a_spreadsheet(console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner)
    answer(claim(launch_link(study), "ann"), choose=lambda page: first_answers(page) | {"why": ["=1+1"]})

    def responses(action):
        files = ZipFile(BytesIO(console.get(url("study", study, action)).getvalue()))
        return files.read(next(name for name in files.namelist() if name.endswith("responses.csv"))).decode()

    assert ",=1+1," in responses("export-raw") and ",=1+1," not in responses("export")


def test_every_card_of_a_recruiting_study_refreshes(console, study):
    page = body(console.get(url("study", study)))

    assert re.search(r'id="panel-\d+" data-live>(?:(?!id="panel-).)*<h3>Analysis', page, re.DOTALL)

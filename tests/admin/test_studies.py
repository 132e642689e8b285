import csv
import io
from zipfile import ZipFile

import pytest
from django.conf import settings

from annotation.models import Event
from annotation.participation.admin import cells
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import body, listed, make_study, url, words
from tests.support.studies import answer, load_folder


@pytest.fixture
def study(tmp_path, owner):
    """Six places, of two screens each."""
    return make_study(tmp_path / "pilot", owner, people=3)


@pytest.mark.parametrize("home", ["/", "/admin/", "/admin/annotation/"])
def test_home_is_the_studies_and_says_how_to_make_the_first(console, home):
    page = console.get(home, follow=True)

    assert page.redirect_chain[-1][0] == url("study")
    assert "Create your first study" in words(page)


def test_the_list_gives_status_and_progress(console, study):
    assert "Not launched 0 of 6 0 Launch Report Download responses" in words(console.get(url("study")))
    link = launch_link(study)
    answer(claim(link, "ann"))
    claim(link, "bo")
    claim(link, "cy")

    assert "Recruiting 1 of 6 2 Launch Report Download responses" in words(console.get(url("study")))


def test_status_tells_a_reached_limit_from_a_complete_study(console, study):
    answer(claim(launch_link(study, 1), "first"))
    assert "Limit reached 1 of 6" in words(console.get(url("study")))

    for name in "abcde":
        answer(claim(launch_link(study), name))
    assert "Complete 6 of 6" in words(console.get(url("study")))


def test_a_rehearsal_is_marked_and_listed_under_its_study(console, owner, study, tmp_path):
    newer = make_study(tmp_path / "newer", owner)
    rehearsal = make_rehearsal(study)

    page = console.get(url("study"))

    assert listed(page) == [newer, study, rehearsal]
    assert words(page).count("Rehearsal: simulated data") == 1
    assert "Rehearsal: simulated data" in words(console.get(url("study", rehearsal)))
    assert "Rehearsal: simulated data" not in words(console.get(url("study", study)))
    assert listed(console.get(url("study"), {"kind": "real"})) == [newer, study]


def test_a_studys_page_gives_progress_money_and_cells(clock, console, study):
    link = launch_link(study)
    answer(claim(link, "ann"), choose=lambda page: {"answer": ["Yes"], "sure": ["Certain"], "why": ["So."]})
    lost = claim(link, "bo")
    clock.advance(minutes=6)
    claim(link, "cy")
    clock.advance(minutes=6)
    owed = sum(payment.amount for payment in study.assignments.get(state="completed").payments.all())

    page = words(console.get(url("study", study)))

    assert "1 Completed 1 Under way 1 Dropped out 0 Screened out 0 Surplus" in page
    assert f"${owed} Owed $0.00 Paid" in page
    assert "0 Full 1 Part filled 1 Empty" in page
    assert f"{lost.cell} 0 of 3 1 100%" in page
    assert "version 1" in page


def test_launching_shows_places_cost_and_hourly_rate_first(console, study):
    page = words(console.get(url("study", study, "launch")))

    assert "Open places 6 Pay for each person $0.50 to $0.70" in page
    assert "Hourly rate $10.00 to $14.00, at 3 minutes Screen-out pay $0.15 each, on top of the cost" in page
    assert "Cost of the open places $3.00 to $4.20" in page
    assert not study.recruitments.exists()


def test_launching_twice_opens_one_link(console, study):
    console.post(url("study", study, "launch"), {"places": "4"})
    page = console.post(url("study", study, "launch"), {"places": "4"}, follow=True, headers={"Host": "localhost:81"})

    link = study.recruitments.get()
    assert (link.state, link.places) == ("open", 4)
    assert f'value="http://localhost:81/s/{link.token}/"' in body(page)
    assert Event.objects.get(subject="recruitment").actor == "olga"


@pytest.mark.parametrize("places", ["0", "-1", "2.5", "many", "9" * 30])
def test_a_bad_limit_launches_nothing(console, study, places):
    assert "errorlist" in body(console.post(url("study", study, "launch"), {"places": places}))
    assert not study.recruitments.exists()


@pytest.mark.parametrize(
    ("address", "warned"),
    [("http://127.0.0.1:8000", True), ("http://localhost", True), ("http://[::1]:80", True), ("https://a.test", False)],
)
def test_a_loopback_link_comes_with_a_warning(console, study, settings, monkeypatch, address, warned):
    monkeypatch.setattr("annotation.recruiting.proposals.answers", lambda address: True)
    settings.PUBLIC_URL = address
    launch_link(study)

    for page in ("launch", "change"):
        assert ("works on this computer only" in words(console.get(url("study", study, page)))) == warned


def test_a_closed_link_reopens_at_the_same_address(console, study):
    link = launch_link(study)
    assert "Close the link" in words(console.get(url("study", study)))

    page = console.post(url("study", study, "steer"), {"id": link.pk, "do": "close"}, follow=True)

    assert study.recruitments.get().state == "closed"
    assert link.token not in body(page)
    assert link.token in body(console.post(url("study", study, "launch"), follow=True))


def test_responses_download_as_a_streamed_csv(console, study):
    answer(claim(launch_link(study), "ann"))

    response = console.get(url("study", study, "responses"))

    assert response.streaming
    assert response["Content-Disposition"] == 'attachment; filename="pilot-responses.csv"'
    rows = csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig")))
    assert [row["answer"] for row in rows] == ["Yes", "Unsure", "Some words."] * 2


def test_the_zip_holds_the_whole_export_and_no_platform_id(console, study):
    answer(claim(launch_link(study), "worker-ann"))
    before = set(settings.DATA_DIR.iterdir())

    archive = ZipFile(io.BytesIO(console.get(url("study", study, "export")).getvalue()))

    assert {"pilot/participants.csv", "pilot/ratings.csv", "pilot/datapackage.json"} < set(archive.namelist())
    assert archive.read("pilot/responses.csv") == console.get(url("study", study, "responses")).getvalue()
    assert not any(b"worker-ann" in archive.read(name) for name in archive.namelist())
    assert set(settings.DATA_DIR.iterdir()) == before


def test_a_large_plans_cells_are_summarised_then_paged(console, owner, tmp_path):
    study = make_study(tmp_path / "large", owner, items=cells.ON_PAGE + 5, each=1)

    summary, listing = console.get(url("study", study)), url("study", study, "cells")

    assert "See all 205 cells" in words(summary)
    assert summary.context["cells"] == []
    assert [len(console.get(listing, {"page": page}).context["cells"]) for page in (1, 2)] == [200, 5]
    found = [name for name, _, _ in console.get(listing, {"q": "batch-20"}).context["cells"]]
    assert found == ["batch-20", *(f"batch-{number}" for number in range(200, 206))]


def test_each_arm_links_to_its_participants(console, owner):
    study = load_folder(settings.EXAMPLES / "few-shot", user=owner)
    person = claim(launch_link(study), "ann")

    arms = console.get(url("study", study)).context["arms"]

    assert len(arms) == 2
    for name, link, _ in arms:
        assert listed(console.get(link)) == ([person] if name == person.arm else [])

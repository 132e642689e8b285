from io import BytesIO
from zipfile import ZipFile

from tests.admin.pages import body, make_study, url, words
from tests.support.jobs import drain


def test_the_button_has_a_worker_build_a_report_that_the_database_keeps(console, owner, tmp_path):
    study = make_study(tmp_path / "study", owner, finishers=2)
    page = url("study", study, "report")
    assert "No report has been built yet" in words(console.get(url("study", study, "report-page"), follow=True))

    assert "is building the report" in words(console.post(page, follow=True))
    drain("report")

    assert "Open the report" in words(console.get(page)) and "has changed" not in words(console.get(page))
    report = console.get(url("study", study, "report-page"))
    assert "2 completed the study" in body(report) and "sandbox" in report["Content-Security-Policy"]
    archive = ZipFile(BytesIO(console.get(url("study", study, "report-zip")).getvalue()))
    assert archive.read("study-report/report.html") == report.content
    console.post(url("study", study, "exclude"), {"participant": study.assignments.first().pseudonym, "reason": "x"})
    assert "has changed since this report was built" in words(console.get(page))


def test_a_researcher_excludes_someone_and_tops_up_their_cell(console, owner, tmp_path):
    study = make_study(tmp_path / "study", owner, finishers=2)
    person, exclude, refill = study.assignments.first(), url("study", study, "exclude"), url("study", study, "refill")

    shown = console.post(exclude, {"participant": person.pseudonym, "reason": "a <b> c"}, follow=True)

    assert "Excluded by a researcher: a <b> c" in words(shown)
    assert "1 Usable 1 Excluded" in words(console.get(url("study", study)))
    assert "opens 1 place" in words(console.get(refill)) and "$0.50" in words(console.get(refill))
    assert "now needs 1 place" in words(console.post(refill, {"needed": "5"}, follow=True))
    assert "Opened 1 place" in words(console.post(refill, {"needed": "1"}, follow=True))
    assert study.events.filter(actor="olga", after__in=["excluded", "topped up"]).count() == 2
    undone = console.post(exclude, {"participant": person.pseudonym, "undo": ""}, follow=True)
    assert "This person is in the analysis" in words(undone)


def test_someone_in_another_study_cannot_be_excluded(console, owner, tmp_path):
    study, other = make_study(tmp_path / "study", owner), make_study(tmp_path / "other", None, finishers=1)
    person = other.assignments.get()

    refused = console.post(
        url("study", study, "exclude"), {"participant": person.pseudonym, "reason": "x"}, follow=True
    )

    assert "has no participant" in words(refused) and not person.exclusions.exists()

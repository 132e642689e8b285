"""Whatever changes a result makes the stored report out of date, and nothing else does."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from annotation.core.states import log
from annotation.models import Payment, Report
from annotation.participation import slots
from annotation.participation.slots import claim
from annotation.privacy import identities
from annotation.rationales.loop import judging
from annotation.rationales.models import Feedback, Generation
from annotation.recruiting import recruitments
from annotation.results import exclusions, reporting, stale_reports
from annotation.results.export import export_study
from annotation.results.export.files import TABLES
from annotation.results.stale_reports import fingerprint
from tests.admin.pages import body, make_study, url, words
from tests.results.helpers import rehearse
from tests.support.model_runs import runmodel
from tests.support.studies import BLOCK, QUESTION, answer, load_folder, write_study

pytestmark = pytest.mark.django_db


class Watch:
    def __init__(self, study):
        self.study, self.last = study, fingerprint(study)

    def changed(self):
        before, self.last = self.last, fingerprint(self.study)
        return before != self.last


def test_every_exported_table_is_covered():
    assert [name for name, table in TABLES.items() if not table.sources] == []


def test_people_payments_models_and_loads_each_change_it(launch, clock, fake_openai, tmp_path):
    recruitment = launch(people=3)
    watch = Watch(study := recruitment.study)

    ann, bo = claim(recruitment, "ann"), claim(recruitment, "bo")
    assert watch.changed()
    answer(bo, screens=1)
    assert watch.changed()
    answer(ann)
    assert watch.changed()
    clock.advance(minutes=11)
    assert watch.changed()
    for reason in ("One reason", "Another"):
        exclusions.exclude(ann, reason)
        assert watch.changed()
    Payment.objects.update(state="paid", paid_at=ann.started_at)
    assert watch.changed()
    runmodel(study)
    assert watch.changed()
    load_folder(write_study(tmp_path / "study", people=3, body=QUESTION + BLOCK + '[analysis]\nby = ["label"]'))
    assert watch.changed()
    study.recruitments.update(state="closed")
    identities.erase(study)
    assert watch.changed()


def test_each_judgement_and_revision_changes_it():
    watch = Watch(rehearse("rationale-repair", 2))
    feedback = Feedback.objects.exclude(revisions=None).first()

    for edit_made in (True, False):
        judging.label(feedback, "olga", edit_made, None)
        assert watch.changed()
    judging.label(feedback, "olga", False, None)
    assert not watch.changed()
    revised = Generation.objects.filter(feedback=feedback, step="revised_answer")
    revised.update(outcome="failed", answer="", correct=None, f1=None)
    assert watch.changed()
    revised.delete()
    assert watch.changed()


def test_what_changes_no_result_leaves_it(launch, clock, tmp_path):
    recruitment = launch(people=2)
    answer(claim(recruitment, "ann"))
    claim(recruitment, "bo")
    clock.advance(minutes=11)
    watch = Watch(study := recruitment.study)

    slots.expire_overdue(study)
    export_study(study, tmp_path / "out", identifiers=True)
    exclusions.refresh(study)
    recruitments.invite(recruitment, ["cy"])
    log(study, "", "synced")
    Payment.objects.update(state="queued")
    load_folder(tmp_path / "study")

    assert not watch.changed()


def test_a_stale_report_says_so_wherever_it_is_offered(admin_client, tmp_path, monkeypatch):
    study = make_study(tmp_path / "study", None, finishers=2)
    reporting.keep_report(study)
    assert reporting.is_current(study) and "out of date" not in body(
        admin_client.get(url("study", study, "report-page"))
    )

    with monkeypatch.context() as upgrade:
        upgrade.setattr(stale_reports, "source_digest", lambda: "another release")
        assert not reporting.is_current(study)
    Report.objects.update(fingerprint="")  # As 0.1.0 left it.

    assert "Out of date" in words(admin_client.get(url("study", study, "report")))
    assert "This report is out of date" in body(admin_client.get(url("study", study, "report-page")))
    download = admin_client.get(url("study", study, "report-zip"))
    archive = ZipFile(BytesIO(download.getvalue()))
    assert "study-report-out-of-date.zip" in download["Content-Disposition"]
    assert b"out of date" in archive.read("study-report/report.html")
    assert "out of date" in json.loads(archive.read("study-report/results.json"))["warnings"][0]


def test_a_change_during_the_build_leaves_the_report_stale(launch, monkeypatch):
    recruitment = launch()

    def build_while_someone_arrives(_, out, **options):
        out.mkdir()
        (out / "report.html").write_text("A report")
        claim(recruitment, "ann")

    monkeypatch.setattr(reporting, "report_study", build_while_someone_arrives)
    reporting.keep_report(recruitment.study)

    assert Report.objects.exists() and not reporting.is_current(recruitment.study)

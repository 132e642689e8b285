"""A process that goes on running while its database's contents are replaced."""

import gzip
import io
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from annotation.core import backups, jobs, leases
from annotation.core.backups import restoring
from annotation.core.database import reading
from annotation.core.db import guard
from annotation.core.db.faults import Fault, Unusable
from annotation.models import Assignment, Heartbeat, Item, Job, Response, Study, Trial, Version
from annotation.participation import slots
from annotation.studies.version_cache import forget, row_of
from tests.admin.pages import RATED
from tests.participation.views.visitor import start
from tests.production.databases import elsewhere, findings, saved
from tests.support.studies import answer, load_folder, write_study

ERASED = [{"id": "1", "text": "The erased item.", "label": "Yes"}]


@pytest.fixture
def restored_meanwhile(transactional_db):
    """Emptying the tables after the test is new work."""
    yield
    guard.current().begin_work()


def restore(backup):
    elsewhere(lambda: backups.restore(io.BytesIO(backup), replace=True)).result()


def with_another_item(backup):
    """The same row ids, for another text and another key."""
    lines = gzip.decompress(backup).replace(b"The erased item.", b"The restored item.")
    return gzip.compress(lines.replace(rb"\"label\": \"Yes\"", rb"\"label\": \"No\""))


def test_after_a_restore_a_running_server_shows_and_scores_the_restored_items(transactional_db, launch):
    link = launch(items=ERASED, people=2)
    backup = with_another_item(saved())
    assert start(link, "ann").stimuli == ["The erased item."]

    restore(backup)
    page = start(link, "bo")
    page.answer(answer="No")

    assert page.stimuli == ["The restored item."]
    assert list(Response.objects.values_list("gold", "correct", "earns_bonus")) == [("No", True, True)]


def test_work_from_before_a_restore_reads_no_snapshot_and_writes_nothing(restored_meanwhile, launch):
    ann = slots.claim(launch(items=ERASED), "ann")
    backup = with_another_item(saved())
    guard.current().begin_work()
    assert row_of(ann.version_id, "1")["label"] == "Yes"

    restore(backup)

    for attempt in (lambda: answer(ann), lambda: Study.objects.update(title="Stale"), reading().__enter__):
        with pytest.raises(Unusable, match="was replaced"):
            attempt()
    assert (Trial.objects.count(), Study.objects.get().title) == (0, "A small study")


def test_a_write_that_waits_for_a_restore_to_end_is_refused(restored_meanwhile, launch, monkeypatch):
    launch()
    backup, fill = saved(), restoring._fill
    locked, writing = threading.Event(), threading.Event()

    def fill_slowly(*arguments):
        locked.set()
        writing.wait()
        fill(*arguments)

    monkeypatch.setattr(restoring, "_fill", fill_slowly)
    guard.current().begin_work()
    study = Study.objects.get()
    restoration = elsewhere(lambda: backups.restore(io.BytesIO(backup), replace=True))
    locked.wait()
    writing.set()

    with pytest.raises(Unusable, match="was replaced"):
        Study.objects.filter(pk=study.pk).update(title="Stale")

    assert restoration.result() and Study.objects.get().title == "A small study"


def test_a_job_that_a_restore_overtakes_stops_and_leaves_the_restored_job_alone(
    restored_meanwhile, launch, clock, monkeypatch
):
    jobs.enqueue("count", launch().study_id)
    job, stopped = Job.objects.get(kind="count"), []
    monkeypatch.setattr(leases, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(leases, "is_held", lambda: Q(pk=0))  # As when the database kept its beats waiting.

    def overtaken(work):
        restore(elsewhere(saved).result())
        stopped.append(work.stop.wait(30))
        Study.objects.update(title="Stale")

    leases.perform(job.pk, lambda kind: overtaken)

    assert (stopped, Study.objects.get().title) == ([True], "A small study")
    assert list(Job.objects.filter(pk=job.pk).values_list("state", "failures")) == [("running", 0)]


def test_a_version_id_that_another_tool_has_given_to_other_items_is_read_afresh(launch, clock):
    """As after pg_restore of an earlier copy, and a new load."""
    link = launch(items=ERASED, people=2)
    start(link, "ann")
    clock.advance(hours=1)

    Version.objects.update(loaded_at=timezone.now())
    Item.objects.update(columns={"id": "1", "text": "A later item.", "label": "No"})

    assert start(link, "bo").stimuli == ["A later item."]


def test_what_a_failed_load_read_is_not_shown_for_the_next_load(db, tmp_path):
    def text_of(items):
        return row_of(load_folder(write_study(tmp_path / "study", items=items)).current_id, "1")["text"]

    with suppress(ZeroDivisionError), transaction.atomic():
        text_of(ERASED)
        raise ZeroDivisionError

    assert text_of(1) == "Sentence 1."


def test_nothing_is_written_to_an_sqlite_file_that_was_moved_away(transactional_db):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite has a file")
    Heartbeat.note(["before"])
    path = Path(connection.settings_dict["NAME"])
    moved = path.rename(path.with_suffix(".moved"))
    try:
        with pytest.raises(Unusable) as refusal:
            Heartbeat.note(["after"])
    finally:
        moved.rename(path)

    assert (refusal.value.fault, [beat.queue for beat in Heartbeat.objects.all()]) == (Fault.MOVED, ["before"])


@pytest.mark.parametrize("change", [{"text": "Another text."}, {"label": "No"}], ids=["stimulus", "key"])
def test_doctor_names_whoever_answered_for_another_item_until_they_are_voided(launch, change):
    link = launch(items=ERASED, people=2)
    answer(ann := slots.claim(link, "ann"))
    Item.objects.update(columns=ERASED[0] | change)
    forget()
    answer(bo := slots.claim(link, "bo"))

    ((level, text),) = findings("Answers")
    slots.void(ann, "Answered for another item")

    assert (level, ann.pseudonym in text, bo.pseudonym in text) == ("FAULT", True, False)
    assert text.startswith("study has 1 screen stored with another stimulus or key")
    assert [level for level, _ in findings("Answers")] == ["note"]


def test_doctor_passes_sound_answers(launch):
    link = launch(people=2, body=RATED)
    for name in ("ann", "bo"):
        answer(slots.claim(link, name))

    assert Assignment.objects.completers().count() == 2
    assert [level for level, _ in findings("Answers")] == ["ok"]

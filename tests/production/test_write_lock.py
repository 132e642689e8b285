"""Waiting for SQLite's write lock."""

import gc
import sqlite3
import threading
from contextlib import closing

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from annotation.models import Heartbeat, Job
from tests.production.databases import elsewhere


@pytest.fixture(autouse=True)
def on_sqlite(transactional_db):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL has no single write lock")


def test_the_locks_holder_can_collect_what_a_waiting_threads_failed_write_left():
    """Each would otherwise wait for the other, until the waiting thread gave up."""
    waiting = threading.Event()

    def fail_and_try_again():
        try:
            with connection.waiting_at_most(0), transaction.atomic():
                pass
        except OperationalError as error:
            error.cycle = error  # It holds its cursor, and only the collector can free it.
        connection.connection.set_trace_callback(lambda sql: sql.startswith("BEGIN") and waiting.set())
        with connection.waiting_at_most(10):
            Heartbeat.note(["waiter"])

    gc.disable()
    try:
        with transaction.atomic():
            waiter = elsewhere(fail_and_try_again)
            waiting.wait()
            gc.collect()
    finally:
        gc.enable()

    waiter.result()
    assert Heartbeat.objects.get().queue == "waiter"


def test_a_write_gives_up_when_its_patience_ends_and_works_afterwards():
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"), connection.waiting_at_most(0.05):
            Heartbeat.note(["early"])

    Heartbeat.note(["late"])

    assert Heartbeat.objects.get().queue == "late"


def test_a_single_write_that_fails_as_it_commits_lets_go_of_the_lock():
    with pytest.raises(IntegrityError):
        Job.objects.create(study_id=404, kind="count")

    elsewhere(lambda: Heartbeat.note(["other"])).result(30)
    assert (Job.objects.count(), Heartbeat.objects.count()) == (0, 1)

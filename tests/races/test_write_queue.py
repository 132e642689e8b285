"""SQLite's writers take turns."""

import fcntl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import connection, transaction

from annotation.core import batches
from annotation.core.db import write_queue
from tests.support.processes import wait_until

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL has a queue of its own"),
]


def write(name):
    Group.objects.create(name=name)
    connection.close()


def test_someone_who_is_waiting_goes_before_a_writer_that_comes_straight_back(monkeypatch):
    monkeypatch.setattr(write_queue, "PATIENCE_SECONDS", 60)
    with ThreadPoolExecutor(1) as pool:
        for turn in range(5):
            with transaction.atomic():
                assert Group.objects.count() == turn
                pool.submit(write, f"participant {turn}")
                wait_until(write_queue.is_anyone_waiting, 10)


@contextmanager
def another_process_is_next():
    with (settings.DATA_DIR / "write-queue.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


in_a_process_or_a_thread = pytest.mark.parametrize(
    "someone_is_next", [another_process_is_next, lambda: write_queue.next_in_line(0)], ids=["process", "thread"]
)


def test_only_one_thread_spends_cpu_on_watching_the_queue(monkeypatch):
    monkeypatch.setattr(write_queue, "PATIENCE_SECONDS", 60)
    try_lock, looks = write_queue._try_lock, []
    monkeypatch.setattr(write_queue, "_try_lock", lambda file: looks.append(threading.get_ident()) or try_lock(file))

    with ThreadPoolExecutor(3) as pool, another_process_is_next():
        for name in ("ann", "bo", "cy"):
            pool.submit(write, name)
        wait_until(lambda: len(looks) > 200, 30)
        watchers, written = set(looks), Group.objects.count()

    assert (len(watchers), written, Group.objects.count()) == (1, 0, 3)


@in_a_process_or_a_thread
def test_a_suspended_process_or_thread_in_the_queue_stops_nobody(monkeypatch, someone_is_next):
    monkeypatch.setattr(write_queue, "PATIENCE_SECONDS", 0.01)

    with someone_is_next():
        Group.objects.create(name="participant")

    assert Group.objects.count() == 1


@in_a_process_or_a_thread
def test_a_long_run_of_writes_pauses_only_while_others_wait_and_not_for_ever(monkeypatch, someone_is_next):
    pauses = []
    monkeypatch.setattr(write_queue.time, "sleep", pauses.append)

    list(batches.split(range(batches.MOST_ROWS)))
    assert pauses == []
    with someone_is_next():
        list(batches.split(range(batches.MOST_ROWS)))
    assert len(pauses) == write_queue.MOST_PAUSES

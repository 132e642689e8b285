"""SQLite's writers take turns."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction

from annotation.db import write_queue
from annotation.services import batches
from tests.processes import wait_until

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


def test_a_suspended_process_in_the_queue_stops_nobody(monkeypatch):
    monkeypatch.setattr(write_queue, "PATIENCE_SECONDS", 0.01)

    with write_queue.next_in_line(0):
        Group.objects.create(name="participant")

    assert Group.objects.count() == 1


def test_a_long_run_of_writes_pauses_only_while_others_wait_and_not_for_ever(monkeypatch):
    pauses = []
    monkeypatch.setattr(write_queue.time, "sleep", pauses.append)

    list(batches.split(range(batches.MOST_ROWS)))
    assert pauses == []
    with write_queue.next_in_line(0):
        list(batches.split(range(batches.MOST_ROWS)))
    assert len(pauses) == write_queue.MOST_PAUSES

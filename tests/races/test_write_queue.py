"""SQLite's writers take turns."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import connection, transaction

from annotation.services import write_queue
from tests.processes import wait_until

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL has a queue of its own"),
]


def is_anyone_waiting():
    file = os.open(settings.DATA_DIR / "write-queue.lock", os.O_RDWR)
    try:
        return not write_queue._try_lock(file)
    finally:
        os.close(file)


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
                wait_until(is_anyone_waiting, 10)


def test_a_suspended_process_in_the_queue_stops_nobody(monkeypatch):
    monkeypatch.setattr(write_queue, "PATIENCE_SECONDS", 0.01)

    with write_queue.next_in_line():
        Group.objects.create(name="participant")

    assert Group.objects.count() == 1

"""A database that is read-only, full, busy or restarted."""

import logging
import shutil
from contextlib import closing, contextmanager
from io import StringIO
from threading import Event

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.backends.signals import connection_created
from django.test import Client

from annotation.core import health
from annotation.models import Heartbeat, Response
from annotation.participation.slots import claim
from studyapp.logs import Discreet
from tests.access.lab import with_token
from tests.participation.views.visitor import start
from tests.production.databases import elsewhere, findings
from tests.support.exports import column
from tests.support.studies import answer, write_study

pytestmark = pytest.mark.usefixtures("transactional_db")


@contextmanager
def read_only():
    """For each connection that is opened meanwhile, and for good: one does not notice when this ends."""
    statement = {"sqlite": "PRAGMA query_only=ON", "postgresql": "SET default_transaction_read_only=on"}

    def forbid(connection, **_):
        connection.connection.cursor().execute(statement[connection.vendor])

    connection.close()
    connection_created.connect(forbid)
    try:
        yield
    finally:
        connection_created.disconnect(forbid)


@contextmanager
def locked():
    """Someone else is writing to the health check's own row."""
    with closing(connection.copy()) as other:
        Heartbeat.note([health.PROBE])
        other.cursor().execute("BEGIN")
        other.cursor().execute("UPDATE annotation_heartbeat SET at = at")
        yield


@pytest.fixture(autouse=True)
def own_connection(transactional_db):
    yield
    connection.close()


@pytest.fixture
def healthz(monkeypatch):
    monkeypatch.setattr(health, "monitor", health.Monitor())
    monkeypatch.setattr(health, "REUSE_SECONDS", 0)
    monkeypatch.setattr(health, "WAIT_SECONDS", 0.01)
    return lambda: Client().get("/healthz")


def run(*words):
    call_command(*map(str, words), stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


def test_doctor_and_healthz_fail_while_the_database_is_read_only(healthz):
    with read_only():
        ((level, text),), page = findings("Database"), healthz()

    assert (level, page.status_code) == ("FAULT", 503)
    assert "is read-only" in text and "is read-only" in page.text
    assert healthz().text == "ok\n"


def test_doctor_and_healthz_fail_when_sqlites_disk_is_all_but_full(healthz, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL's disk cannot be seen from here")
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=4096))

    assert (healthz().status_code, [level for level, _ in findings("Database")]) == (503, ["FAULT"])


def test_healthz_passes_a_busy_database_until_it_has_been_stuck_for_long(healthz, monkeypatch):
    with locked():
        brief = [healthz().status_code for _ in range(4)]
        monkeypatch.setattr(health, "STUCK_SECONDS", 0)
        stuck = healthz().status_code

    assert (brief, stuck, healthz().status_code) == ([200] * 4, 503, 200)


def test_healthz_does_not_wait_for_a_try_that_hangs_and_in_time_fails(healthz, monkeypatch):
    healthz()
    hanging, answered = Event(), Event()
    monkeypatch.setattr(health, "try_writing", lambda seconds: (hanging.set(), answered.wait()))
    first = elsewhere(healthz)
    hanging.wait()

    early = healthz().status_code
    monkeypatch.setattr(health, "SILENT_SECONDS", 0)
    late = healthz().status_code
    answered.set()

    assert (early, late, first.result().status_code) == (200, 503, 200)


def test_asking_healthz_again_and_again_costs_the_database_nothing(healthz, monkeypatch):
    monkeypatch.setattr(health, "REUSE_SECONDS", 3600)
    healthz()
    connection.close()

    assert {healthz().status_code for _ in range(20)} == {200}
    assert connection.connection is None


def test_on_a_read_only_database_commands_refuse_plainly_and_data_can_still_be_saved(launch, tmp_path):
    answer(claim(launch(items=1), "ann"))
    writing = [
        ("load", write_study(tmp_path / "other")),
        ("createsuperuser", "--noinput", "--username=olga", "--email=olga@example.org"),
        ("export", "study", "--out", tmp_path / "ids", "--identifiers"),  # That has to be logged.
    ]

    with read_only():
        for words in writing:
            with pytest.raises(CommandError, match="The database is read-only"):
                run(*words)
        run("export", "study", "--out", tmp_path / "out")
        run("backup", "--out", tmp_path / "saved")

    assert column(tmp_path / "out", "answer") == ["Yes"]
    assert "is whole" in run("restore", tmp_path / "saved", "--check")


def test_on_a_read_only_database_pages_refuse_plainly_and_an_answer_is_kept_for_later(launch, caplog):
    trial, api = start(launch(items=1)), with_token(User.objects.create_superuser("olga", password="secret"))
    caplog.handler.setFormatter(Discreet())

    with read_only(), caplog.at_level(logging.ERROR):
        refused = trial.answer()
        login = Client().post("/admin/login/", {"username": "olga", "password": "secret"})
        listing = api.get("/api/v1/studies/")

    assert (refused.status, login.status_code, listing.status_code) == (503, 503, 503)
    assert all("is read-only" in text for text in (login.text, listing.json()["detail"], caplog.text))
    assert "Traceback" not in caplog.text
    assert (refused.answer().kind, Response.objects.count()) == ("done", 1)


@pytest.mark.postgresql
def test_a_connection_that_postgresql_has_closed_costs_no_page(launch):
    trial = start(launch(items=1))
    pid = connection.connection.info.backend_pid
    elsewhere(lambda: connection.cursor().execute("SELECT pg_terminate_backend(%s, 5000)", [pid])).result()

    assert (trial.answer().kind, Response.objects.count()) == ("done", 1)

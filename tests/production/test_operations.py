"""Missing settings, doctor, logs, housekeeping and stopping."""

import logging
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest
from django.db import IntegrityError, OperationalError
from django.test import Client

from annotation.core.rate_limits import Rate
from annotation.models import Allowance
from annotation.participation import upkeep
from annotation.participation.slots import claim
from benchmarks.crowd import FORM, connect
from studyapp.logs import Discreet
from tests.support.exports import column
from tests.support.processes import Installation, free_port
from tests.support.studies import write_study
from tests.support.visitors import visit

TOKEN, PROLIFIC_ID, MTURK_ID = "9f" * 16, "5f3c9a17be204d68a1c0e7d2", "A2X9QK4M7PLZ1B"


def test_a_proxy_with_no_public_url_set_gets_pages_that_name_the_setting(db):
    unknown_host = Client().get("/admin/login/", headers={"Host": "study.example.org"})
    rewritten_host = Client(enforce_csrf_checks=True).post("/admin/login/", headers={"Origin": "https://example.org"})

    assert (unknown_host.status_code, rewritten_host.status_code) == (400, 403)
    assert b"STUDYAPP_PUBLIC_URL" in unknown_host.content and b"STUDYAPP_PUBLIC_URL" in rewritten_host.content


@pytest.mark.slow
def test_doctor_finds_no_fault_on_a_new_laptop(tmp_path):
    assert Installation(tmp_path, first_use=True, STUDYAPP_PUBLIC_URL="").run("doctor") == "No faults."


def test_doctor_names_every_service_that_is_down_and_no_password(tmp_path):
    away = f"user:hunter2@127.0.0.1:{free_port()}"
    done = Installation(tmp_path, DATABASE_URL=f"postgresql://{away}/lab", REDIS_URL=f"redis://{away}/0").attempt(
        "doctor"
    )

    assert done.returncode and done.stderr.startswith("3 faults")
    assert all(name in done.stderr for name in ("DATABASE_URL", "REDIS_URL", "STUDYAPP_PUBLIC_URL"))
    assert "hunter2" not in done.stdout + done.stderr


def logged(message, error=None):
    info = error and (type(error), error, error.__traceback__)
    return Discreet().format(logging.LogRecord("django.request", logging.ERROR, "", 0, "%s", (message,), info))


@pytest.mark.parametrize("secret", [TOKEN, PROLIFIC_ID, MTURK_ID])
def test_a_log_line_holds_no_token_or_platform_id(secret):
    line = logged(f"Internal Server Error: /admin/x/{secret}/", OperationalError(f"disk is full for {secret}"))

    assert secret not in line
    assert "Internal Server Error: /admin/x/…/\nTraceback" in line and "OperationalError: disk is full" in line


def test_a_logged_error_gives_its_place_and_its_kind_but_not_its_data():
    name = "ann@example.org"
    with pytest.raises(KeyError) as caught:
        try:
            raise IntegrityError(f"Key (platform_id)=({name}) already exists")
        except IntegrityError as error:
            raise KeyError(name) from error

    line = logged(f"Internal Server Error: /s/abc/?participant={name}", caught.value)

    assert name not in line and "abc" not in line
    assert all(part in line for part in ("IntegrityError", "KeyError", "test_operations.py"))


def test_tidying_frees_lapsed_holds_and_forgets_ended_counts(launch, clock):
    ann = claim(launch(), "ann")
    Rate("test", most=1, seconds=60).take()
    clock.advance(minutes=11)

    upkeep.tidy()

    ann.refresh_from_db()
    assert (ann.state, ann.slot.is_open, Allowance.objects.count()) == ("expired", True, 0)


def test_a_stop_lets_an_answer_that_is_being_stored_finish(tmp_path):
    app = Installation(tmp_path)
    app.run("load", write_study(tmp_path / "study", items=2, each=2))
    link = app.run("launch", "study", "--on", "link")

    with app.serving() as server, connect(link) as person, ThreadPoolExecutor() as pool:
        trial = visit(link).send()
        with closing(sqlite3.connect(tmp_path / "data/studyapp.sqlite3", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")  # The answer has to wait for this.
            person.request("POST", urlsplit(trial.action).path, urlencode(trial.fields), FORM)
            reply = pool.submit(person.getresponse)
            visit(link)  # By the time that this is served, the server has read the earlier request.
            server.terminate()
            time.sleep(1)
            assert not reply.done()
        assert (reply.result().status, server.wait(60)) == (200, 0)

    app.run("export", "study", "--out", "out")
    assert column(tmp_path / "out", "answer") == ["Yes"]

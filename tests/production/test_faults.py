"""One round of the fault run, a disk that fills, and a database that is busy."""

from itertools import count

import psutil
import pytest
import requests
from django.db import OperationalError, connection

from annotation.models import Job
from annotation.money import payment_approval
from benchmarks import faults
from tests.participation.views.visitor import Shown
from tests.support.exports import column
from tests.support.jobs import drain
from tests.support.processes import Installation
from tests.support.routes import BASE, BONUS
from tests.support.studies import BLOCK, WHY, write_study
from tests.support.sweeps import sweep
from tests.support.visitors import visit


@pytest.mark.parametrize(
    ("set_up", "kills"), [(faults.on_sqlite, 3), (faults.on_servers, 5)], ids=["sqlite", "servers"]
)
@pytest.mark.slow
def test_killing_each_part_under_load_loses_and_doubles_nothing(tmp_path, set_up, kills):
    if not psutil.LINUX:
        pytest.skip("it tells the server's processes apart through /proc")

    assert faults.run(tmp_path, set_up, rounds=1).startswith(f"{kills} kills, 1,500 answers")


@pytest.mark.slow
def test_with_a_full_disk_a_participant_is_told_and_keeps_what_they_typed(tmp_path):
    if not psutil.LINUX:
        pytest.skip("it limits the files of a running process, which only Linux can")
    app = Installation(tmp_path)
    app.run("load", write_study(tmp_path / "study", items=2, each=2, body=WHY + BLOCK))
    link = app.run("launch", "study", "--on", "link")

    def limit_files(size):
        for child in psutil.Process(server.pid).children():
            child.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    with app.serving() as server:
        trial = visit(link).send()
        limit_files(0)
        refused = requests.post(trial.action, trial.fields | {"why": "Typed with care."})
        limit_files(psutil.RLIM_INFINITY)
        page = Shown(refused)
        again = requests.post(trial.action, page.hidden | page.texts)

    assert (refused.status_code, page.texts) == (503, {"why": "Typed with care."})
    assert "not saved yet" in page.text
    assert Shown(again).position == "2"
    app.run("export", "study", "--out", "out")
    assert column(tmp_path / "out", "answer") == ["Typed with care."]


@pytest.mark.parametrize("nth", sweep(4, 1, 2, 3))
def test_a_busy_database_loses_no_payment_and_sends_none_twice(transactional_db, route, clock, nth):
    """The four moves are the start and the end of sending the base pay, and of sending the bonus."""
    worker, moves = route.open().accept("AW1").submit(), count(1)
    route.sync()
    payment_approval.release(route.study)

    def busy_once(execute, sql, *rest):
        if sql.startswith('UPDATE "annotation_payment"') and next(moves) == nth:
            raise OperationalError("database is locked")
        return execute(sql, *rest)

    with connection.execute_wrapper(busy_once):
        drain("pay", check=False)
    assert Job.objects.get(kind="pay").failures == 1
    for _ in range(3):
        clock.advance(minutes=4)
        drain("pay", "sync")

    assert (sorted(worker.received), worker.ledger) == (sorted([BASE, BONUS]), {"base": "paid", "bonus": "paid"})

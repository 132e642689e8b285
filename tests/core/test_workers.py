"""Real workers and commands, killed or interrupted in the middle of a run."""

import csv
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import psutil
import pytest

from tests.support.fake_openai import FakeOpenAI
from tests.support.model_runs import number_in
from tests.support.processes import Installation, kill_tree, wait_until
from tests.support.studies import write_study

ITEMS, BEFORE_THE_GATE, AT_ONCE = 40, 12, 4
RUN = ("runmodel", "study", "--model", "openai:fake", "--concurrency", AT_ONCE)


class GatedModel(FakeOpenAI):
    """Always right. After its first few replies it keeps every call waiting, until the gate is opened."""

    def __init__(self):
        super().__init__(self._reply)
        self.gate, self.passes = threading.Event(), threading.Semaphore(BEFORE_THE_GATE)

    def _reply(self, body):
        if not self.passes.acquire(blocking=False):
            self.gate.wait(300)
        return "Yes" if number_in(body) % 2 else "No"

    def holds_calls(self):
        return len(self.requests) == BEFORE_THE_GATE + AT_ONCE

    def was_asked_everything(self):
        return len({number_in(body) for body in self.requests}) == ITEMS


@pytest.fixture
def model():
    with GatedModel() as fake:
        yield fake
        fake.gate.set()


def installed(tmp_path, model, **settings):
    app = Installation(tmp_path, **model.environment, **settings)
    app.run("load", write_study(tmp_path / "study", items=ITEMS, people=3, each=1))
    return app


def exported(app, name):
    with (app.folder / "out" / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_finishes_with_one_answer_each(app, model):
    def run_is_done():
        app.run("export", "study", "--out", "out")
        return [run["state"] for run in exported(app, "runs.csv")] == ["done"]

    wait_until(model.was_asked_everything, 180)
    wait_until(run_is_done)
    answers = exported(app, "responses.csv")
    assert Counter(row["item"] for row in answers) == {str(number): 1 for number in range(1, ITEMS + 1)}
    assert {(row["outcome"], row["correct"]) for row in answers} == {("answered", "1")}


def calling(model, processes):
    """Which of these processes has the run."""
    port = int(model.url.split(":")[2].partition("/")[0])
    (found,) = [p for p in processes if any(c.raddr and c.raddr.port == port for c in p.net_connections("tcp"))]
    return found


@pytest.mark.slow
def test_a_run_finishes_after_the_embedded_worker_is_killed(tmp_path, model):
    app = installed(tmp_path, model)
    with app.serving() as server:
        app.run(*RUN, "--background")
        wait_until(model.holds_calls)

        calling(model, psutil.Process(server.pid).children(recursive=True)).kill()
        model.gate.set()

        assert_finishes_with_one_answer_each(app, model)
    assert len(model.requests) <= ITEMS + 2 * AT_ONCE  # Only calls in flight, or not yet stored, are made again.


@pytest.mark.slow
def test_a_run_finishes_on_the_other_worker_when_one_is_killed(tmp_path, model, postgresql_url, redis_url):
    app = installed(tmp_path, model, DATABASE_URL=postgresql_url, REDIS_URL=redis_url)
    with ExitStack() as stack:
        workers = []
        for name in ("first", "second"):
            command = [sys.executable, "-m", "celery", "-A", "studyapp", "worker", "--hostname", name]
            workers.append(subprocess.Popen(command, cwd=tmp_path, env=app.env))
            stack.callback(kill_tree, workers[-1])
        app.run(*RUN, "--background")
        wait_until(model.holds_calls)

        calling(model, [psutil.Process(worker.pid) for worker in workers]).kill()
        model.gate.set()

        assert_finishes_with_one_answer_each(app, model)
        assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert len(model.requests) <= ITEMS + 2 * AT_ONCE


@pytest.mark.slow
def test_a_command_stopped_by_ctrl_c_resumes_and_pays_for_no_call_twice(tmp_path, model):
    app = installed(tmp_path, model)
    with app.running(*RUN, stderr=subprocess.PIPE, text=True) as command:
        wait_until(model.holds_calls)

        command.send_signal(signal.SIGINT)
        model.latency = 1  # So that the run cannot end before the command has seen the signal.
        model.gate.set()

        said = command.communicate(timeout=90)[1]
        assert command.returncode == 130
    assert "Run the same command to resume" in said
    assert "Traceback" not in said
    assert not model.was_asked_everything()

    model.latency = 0
    app.run(*RUN)

    assert_finishes_with_one_answer_each(app, model)
    assert len(model.requests) == ITEMS

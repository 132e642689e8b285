"""Kills each part in turn, under load, and checks that nothing is lost: python -m benchmarks.faults [--rounds N]

Measured, with 6,000 answers each and nothing lost or doubled: on SQLite 12 kills, 72 turns of chats and 1,303 requests
sent again; on PostgreSQL and Redis with two web processes 20 kills, 240 turns and 1,841 requests sent again.
"""

import argparse
import re
import secrets
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPException
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.chat import write_chat
from benchmarks.crowd import EACH, connect, fetch, write_study
from tests.support.exports import read
from tests.support.fake_openai import FakeOpenAI, Pieces
from tests.support.processes import Installation, free_port, kill_tree, wait_for_health, wait_until
from tests.support.servers import Server, postgresql, redis_server
from tests.support.visitors import Visited

PEOPLE, AT_ONCE, ITEMS_A_ROUND = 3, 20, 500
TALKERS, TURNS = 10, 3
THINK_SECONDS, ANSWERS_BETWEEN_KILLS, PATIENCE_SECONDS = 0.3, 40, 120
NOTE = '[[question]]\nname = "note"\nkind = "text"\nlabel = "Why?"\n'
JOBS = "from annotation.models import Job; print(*set(Job.objects.values_list('state', flat=True)))"
Kill = Callable[[], object]


class Crowd:
    """People who keep coming until the study is full, and send a page again when it fails, as its script does."""

    def __init__(self, entry: str, ports: Sequence[int]) -> None:
        self.entry, self.ports, self.numbers = entry, ports, count()
        self.acknowledged: list[str] = []  # Each answer's text is its own.
        self.retries, self.hurry = 0, threading.Event()

    def come(self) -> None:
        while self._take_part(f"p{next(self.numbers)}") == "done":
            pass

    def _take_part(self, name: str) -> str:
        page = self._send(f"{self.entry}?participant={name}")
        while page.action:
            self.hurry.wait(THINK_SECONDS)
            note = page.position and f"Note {name[1:]}.{page.position}"
            page = self._send(page.action, page.fields | ({"note": note} if note else {}))
            self.acknowledged += [note] if note else []
        return page.kind

    def _send(self, url: str, fields: dict[str, str] | None = None) -> Visited:
        deadline, turn = time.monotonic() + PATIENCE_SECONDS, len(self.acknowledged) % len(self.ports)
        for port in cycle([*self.ports[turn:], *self.ports[:turn]]):
            try:
                with connect(f"http://127.0.0.1:{port}") as server:
                    return fetch(server, url, fields)
            except (OSError, HTTPException):
                if time.monotonic() > deadline:
                    break
                self.retries += 1
                time.sleep(0.2)
        raise TimeoutError("The server did not come back.")


class Talkers(Crowd):
    """People in a chat with two models. Each reply repeats the conversation, so a lost or doubled turn shows in it."""

    def __init__(self, entry: str, ports: Sequence[int]) -> None:
        super().__init__(entry, ports)
        self.seen: set[str] = set()  # Each whole reply that a page showed.

    def come(self) -> None:
        while not self.hurry.is_set():
            assert self._take_part(f"t{next(self.numbers)}") == "done"

    def _take_part(self, name: str) -> str:
        page = self._send(f"{self.entry}?participant={name}")
        page = self._send(page.action, page.fields)
        for turn in range(TURNS):
            page = self._send(page.action, page.fields | {"message": (message := f"n{name[1:]}.{turn}")})
            self.acknowledged.append(message)
            while "data-waiting" in page.html:
                time.sleep(THINK_SECONDS)
                page = self._send(page.action)
            self.seen.update(re.findall(r"<p>(Heard .*)</p>", page.html))
        return self._send(page.action, page.fields).kind


def reply_to(body: dict[str, Any]) -> object:
    if not body.get("stream"):
        return "Yes"
    heard = " ".join(one["content"] for one in body["messages"] if one["role"] == "user")
    return Pieces(time.sleep(0.3) or piece for piece in ("Heard ", heard, f" as {secrets.token_hex(4)}"))


class Part:
    """A process of ours, which is started again as a service manager would."""

    def __init__(self, stack: ExitStack, app: Installation, *words: str, port: int = 0) -> None:
        self.app, self.port = app, port
        self.command = [*app.program, "serve", "--port", str(port)] if port else [sys.executable, "-m", *words]
        self.start()
        stack.callback(self.kill)

    def start(self) -> None:
        with (self.app.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.app.folder, env=self.app.env, stdout=log, stderr=log)
        if self.port:
            wait_for_health(self.process, self.port)

    def kill(self) -> None:
        kill_tree(self.process)

    def kill_child(self, web: bool) -> None:
        """Kill the web process, or both workers. `serve` itself replaces these."""

        def find() -> list[psutil.Process]:
            children = [p for p in psutil.Process(self.process.pid).children() if p.status() != psutil.STATUS_ZOMBIE]
            return [p for p in children if any(t.startswith("tokio") for t in _thread_names(p)) == web]

        for child in wait_until(find):
            child.kill()


def _thread_names(process: psutil.Process) -> list[str]:
    return [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/comm")]


def restarting(part: Part | Server) -> Kill:
    return lambda: (part.kill(), time.sleep(1), part.start())


def on_sqlite(stack: ExitStack, folder: Path, settings: dict[str, str]) -> tuple[Installation, list[int], list[Kill]]:
    app = Installation(folder, **settings)
    serve = Part(stack, app, port=app.port)
    return app, [app.port], [lambda: serve.kill_child(web=True), lambda: serve.kill_child(web=False), restarting(serve)]


def on_servers(stack: ExitStack, folder: Path, settings: dict[str, str]) -> tuple[Installation, list[int], list[Kill]]:
    database, broker = stack.enter_context(postgresql(fsync=True)), stack.enter_context(redis_server())
    app = Installation(folder, DATABASE_URL=f"{database.url}/postgres", REDIS_URL=broker.url, **settings)
    first, second = (Part(stack, app, port=port) for port in (app.port, free_port()))
    worker = Part(stack, app, "celery", "-A", "studyapp", "worker")
    return app, [first.port, second.port], [restarting(part) for part in (first, worker, broker, database, second)]


def run(folder: Path, set_up: Callable[..., tuple[Installation, list[int], list[Kill]]], rounds: int) -> str:
    items = ITEMS_A_ROUND * rounds
    with ExitStack() as stack:
        model = stack.enter_context(FakeOpenAI(reply_to, 0.2))
        app, ports, kills = set_up(stack, folder, model.environment)
        app.run("load", write_study(folder / "study", items, PEOPLE, more=NOTE))
        crowd = Crowd(app.run("launch", "study", "--on", "link"), ports)
        app.run("runmodel", "study", "--model", "openai:fake", "--concurrency", 8, "--background")
        app.run("load", write_chat(folder / "chat", 10_000, at_once=2, turns=TURNS))
        talkers = Talkers(app.run("launch", "chat", "--on", "link"), ports)
        with ThreadPoolExecutor(AT_ONCE + TALKERS) as pool:
            people = [pool.submit(one.come) for one in [crowd] * AT_ONCE + [talkers] * TALKERS]
            for kill in kills * rounds:
                goal = len(crowd.acknowledged) + ANSWERS_BETWEEN_KILLS
                wait_until(lambda goal=goal: len(crowd.acknowledged) >= goal)  # So each kill is under load.
                turns = len(talkers.acknowledged)
                wait_until(lambda turns=turns: len(talkers.acknowledged) > turns)
                kill()
            crowd.hurry.set()
            talkers.hurry.set()
            model.latency = 0
            for person in people:
                person.result()
        wait_until(lambda: app.run("shell", "--no-imports", "-c", JOBS) == "done" or time.sleep(3), 300)
        app.run("export", "study", "--out", "out")
        app.run("export", "chat", "--out", "chats")
    check(folder / "out", crowd.acknowledged, items)
    check_chats(folder / "chats", talkers)
    counts = f"{len(crowd.acknowledged):,} answers, {len(talkers.acknowledged):,} turns of chats"
    return f"{len(kills) * rounds} kills, {counts}, {crowd.retries + talkers.retries:,} requests sent again"


def check_chats(export: Path, talkers: Talkers) -> None:
    rows = read(export, "messages.csv")
    assert sorted(row["text"] for row in rows if row["role"] == "user") == sorted(talkers.acknowledged)
    assert [(row["side"], row["outcome"]) for row in rows] == [(side, "answered") for side in ("", "A", "B")] * (
        len(rows) // 3
    )
    for message, *replies in zip(*[iter(rows)] * 3, strict=True):
        name, turn = message["text"].split(".")
        whole = " ".join(f"{name}.{earlier}" for earlier in range(int(turn) + 1))
        assert all(row["text"].startswith(f"Heard {whole} as ") for row in replies), "A model heard another chat."
    assert {row["text"] for row in rows if row["side"]} == talkers.seen, "A reply was changed after it was shown."


def check(export: Path, acknowledged: list[str], items: int) -> None:
    notes = [row for row in read(export) if row["question"] == "note"]
    people, model = ([row for row in notes if row["kind"] == kind] for kind in ("human", "model"))
    assert sorted(row["answer"] for row in people) == sorted(acknowledged), "An answer is lost or doubled."
    assert Counter(row["item"] for row in people) == {str(item): PEOPLE for item in range(items)}, "A quota is missed."
    assert sorted(int(row["item"]) for row in model if row["outcome"] == "answered") == list(range(items))
    base = [row["participant"] for row in read(export, "payments.csv") if row["kind"] == "base"]
    assert len(base) == len(set(base)) == items * PEOPLE // EACH, "Someone is not owed exactly once."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    for name, set_up in {"SQLite": on_sqlite, "PostgreSQL and Redis": on_servers}.items():
        with TemporaryDirectory() as scratch:
            print(f"{name}: {run(Path(scratch), set_up, parser.parse_args().rounds)}. Nothing lost or doubled.")

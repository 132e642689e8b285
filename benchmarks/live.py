"""The longest wait for a page while a researcher works on a live SQLite server: python -m benchmarks.live [NAME ...]

Thirty people answer over HTTP, thinking for up to 1 s before a page, in a study of 50,000 items that 50,000 people have
finished. Exits 1 if any page waits over 1 s. Measured longest waits, by command and from the admin: 0.02 s with no
work, 0.07 and 0.13 s in a rehearsal of 1,000 people on 10 screens, 0.29 and 0.28 s in a load of 100,000 items, and 0.50
and 0.68 s while an item of the live study is reworded.

Three writes still grow with the study, because each has to be whole: an edit moves everyone who has taken part,
payments are released or marked as paid all together, and each file of a study's folder is stored as one value.
"""

import random
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests

from benchmarks.crowd import EACH, connect, fetch, write_study
from tests.support.processes import Installation

PEOPLE, MOST_THINKING_SECONDS, LONGEST_WAIT_SECONDS = 30, 1, 1
REHEARSED, SCREENS_EACH, LOADED_ITEMS = 1_000, 10, 100_000
LIVE_ITEMS, LIVE_FINISHERS, PEOPLE_PER_ITEM = 50_000, 50_000, 6
PASSWORD = "only-for-this-benchmark"


class Crowd:
    """People who answer until they are told to stop. Whoever finishes is followed by someone new."""

    def __init__(self, entry: str) -> None:
        self.entry, self.numbers, self.stop = entry, count(), threading.Event()
        self.waits: list[float] = []

    def answer(self, seat: int) -> None:
        """Raises on any reply that is not a page."""
        rng = random.Random(seat)
        while not self.stop.is_set():
            url, fields = f"{self.entry}?participant=p{next(self.numbers)}", None
            with connect(url) as server:
                while url and not self.stop.wait(rng.uniform(0, MOST_THINKING_SECONDS)):
                    began = time.perf_counter()
                    page = fetch(server, url, fields)
                    self.waits.append(time.perf_counter() - began)
                    assert page.kind != "full", "The study is full."
                    url, fields = None if page.kind == "done" else page.action, page.fields

    @contextmanager
    def answering(self) -> Iterator[None]:
        self.waits.clear()
        self.stop.clear()
        with ThreadPoolExecutor(PEOPLE) as pool:
            people = [pool.submit(self.answer, seat) for seat in range(PEOPLE)]
            try:
                yield
            finally:
                self.stop.set()
        for person in people:
            person.result()


class Admin:
    """A researcher's browser."""

    def __init__(self, app: Installation) -> None:
        self.app, self.session = app, requests.Session()
        self.session.trust_env = False
        self.send(f"{app.url}/admin/login/", username="researcher", password=PASSWORD)

    def send(self, url: str, files: Any = None, **fields: object) -> requests.Response:
        """Open the page, and send its form."""
        form = self.session.get(url)
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form.text))
        reply = self.session.post(url, hidden | fields, files=files)
        assert reply.ok, f"{url} gave HTTP {reply.status_code}."
        return reply

    def load(self, folder: Path, outcome: str) -> None:
        archive = Path(shutil.make_archive(str(folder), "zip", folder))
        upload = {"table": (archive.name, archive.read_bytes())}
        editor = self.send(f"{self.app.url}/admin/annotation/draft/new/", upload).url
        assert outcome in self.send(editor.replace("/change/", "/load/")).text, "The folder was not loaded."

    def rehearse(self, study_id: int) -> None:
        page = f"{self.app.url}/admin/annotation/study/{study_id}/simulate/"
        copy = self.send(page, participants=REHEARSED, seed=0).url.split("/")[-3]
        wait = f"from benchmarks.filling import wait_for_job; wait_for_job({copy}, 'simulate')"
        self.app.run("shell", "--no-imports", "-c", wait)


def edited(folder: Path, bridge: int) -> Path:
    """Rewords one item, so that nearly everyone who has finished is carried into the new version."""
    items = folder / "items.csv"
    items.write_text(items.read_text().replace(f"Bridge {bridge} will be rebuilt.", f"Bridge {bridge} stays shut."))
    return folder


def prepare(app: Installation) -> str:
    """Returns the live study's entry link. That study has the id 1, and the one to rehearse has 2."""
    app.run("createsuperuser", "--noinput", "--username", "researcher", "--email", "")
    app.run("load", write_study(app.folder / "live", LIVE_ITEMS, PEOPLE_PER_ITEM))
    entry = app.run("launch", "live", "--on", "link")
    app.run("shell", "--no-imports", "-c", f"from benchmarks.filling import fill; fill({LIVE_FINISHERS * EACH})")
    app.run("load", write_study(app.folder / "pilot", REHEARSED, SCREENS_EACH, SCREENS_EACH))
    return entry


def tasks(app: Installation, admin: Admin) -> dict[str, Callable[[], object]]:
    def large(name: str) -> Path:
        return write_study(app.folder / name, LOADED_ITEMS, 3)

    return {
        "nothing": lambda: time.sleep(5),
        "rehearsal, by command": lambda: app.run("simulate", "pilot", "--participants", REHEARSED),
        "rehearsal, in the admin": lambda: admin.rehearse(2),
        "load, by command": lambda: app.run("load", large("large")),
        "load, in the admin": lambda: admin.load(large("uploaded"), "The study is created"),
        "edit, by command": lambda: app.run("load", edited(app.folder / "live", 1)),
        "edit, in the admin": lambda: admin.load(edited(app.folder / "live", 2), "This is now version"),
    }


def measure(folder: Path, names: list[str]) -> float:
    """Returns the longest wait of all. `names` keeps the tasks that have one of these words."""
    app = Installation(folder, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    crowd, longest = Crowd(prepare(app)), 0.0
    with app.serving(stdout=subprocess.DEVNULL):
        for name, task in tasks(app, Admin(app)).items():
            if names and not any(word in name for word in names):
                continue
            began = time.perf_counter()
            with crowd.answering():
                task()
            waits, seconds = sorted(crowd.waits), time.perf_counter() - began
            figures = f"median wait {waits[len(waits) // 2]:.3f} s, longest {waits[-1]:.2f} s"
            print(f"{name}: took {seconds:.0f} s, {len(waits):,} pages, {figures}", flush=True)
            longest = max(longest, waits[-1])
    return longest


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if measure(Path(scratch), sys.argv[1:]) > LONGEST_WAIT_SECONDS:
            sys.exit(f"A page waited over {LONGEST_WAIT_SECONDS} s.")

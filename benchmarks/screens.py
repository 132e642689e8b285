"""The cost of a page for people with 20, 200 and 2,000 screens, on SQLite: python -m benchmarks.screens"""

import statistics
import subprocess
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crowd import connect, fetch, receive, write_study
from tests.support.processes import Installation
from tests.support.visitors import Visited

SCREENS = (20, 200, 2_000)
PAGES, WARM_UP = 600, 20


def waits(entry: str) -> Iterator[float]:
    """The wait for each screen that follows an answer, in ms. Whoever finishes is followed by someone new."""
    for number in count():
        with connect(entry) as server:
            consent = fetch(server, f"{entry}?participant=p{number}")
            page = fetch(server, consent.action, consent.fields)
            while page.kind == "trial":
                began = time.perf_counter()
                received = receive(server, page.action, page.fields)
                ms = 1000 * (time.perf_counter() - began)
                if (page := Visited(*received)).kind == "trial":
                    yield ms
            assert page.kind == "done", f"A participant stopped at the page {page.kind}."


def measure(app: Installation) -> dict[int, float]:
    """The median wait, by the number of screens. The studies take turns, so that all meet the same noise."""
    entries = []
    for screens in SCREENS:
        slug = app.run("load", write_study(app.folder / f"screens-{screens}", max(SCREENS), 1, screens))
        entries.append(app.run("launch", slug, "--on", "link"))
    with app.serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        rounds = list(islice(zip(*map(waits, entries), strict=True), WARM_UP, WARM_UP + PAGES))
    return dict(zip(SCREENS, map(statistics.median, zip(*rounds, strict=True)), strict=True))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        medians = measure(Installation(Path(scratch)))
    for screens, ms in medians.items():
        print(f"{screens:,} screens: {ms:.2f} ms a page, which is {ms / medians[SCREENS[0]]:.2f} times the first")

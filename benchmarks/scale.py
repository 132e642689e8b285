"""Loading, serving, exporting and reporting on a very large study, on SQLite: python -m benchmarks.scale"""

import os
import statistics
import subprocess
import time
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crowd import take_part, write_study
from tests.support.processes import Installation

ITEMS, EACH, ANSWERS = 100_000, 20, 1_000_000  # With as many people for an item as items for a person.
PEOPLE_TIMED = 200
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def timed(app: Installation, *words: object) -> tuple[float, float]:
    """Seconds, and the command's peak memory in MB."""
    began = time.perf_counter()
    with app.running(*words, **QUIET) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert not status, f"This failed: {words}"
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def loaded(folder: Path, items: int, people: int, each: int) -> tuple[Installation, float]:
    folder.mkdir()
    app = Installation(folder)
    app.run("migrate")
    return app, timed(app, "load", write_study(folder / "study", items, people, each))[0]


def filled(app: Installation, answers: int) -> str:
    """Returns the entry link."""
    link = app.run("launch", "study", "--on", "link")
    app.run("shell", "--no-imports", "-c", f"from benchmarks.filling import fill; fill({answers})")
    return link


def page_costs(links: list[str]) -> list[float]:
    """The mean wait for a page, in ms. People alternate between the servers, so that both meet the same noise."""
    numbers = count()
    rounds = [[take_part(f"{link}?participant={next(numbers)}") for link in links] for _ in range(PEOPLE_TIMED + 10)]
    return [1000 * statistics.mean(chain(*people)) for people in zip(*rounds[10:], strict=True)]


def measure(folder: Path) -> None:
    small, large = (loaded(folder / f"load-{items}", items, 3, 5)[1] for items in (ITEMS // 10, ITEMS))
    print(f"load: {ITEMS:,} items in {large:.1f} s, which is {large / small:.1f} times that of {ITEMS // 10:,}")

    empty, full = loaded(folder / "empty", 100, 50, EACH)[0], loaded(folder / "full", ITEMS, EACH, EACH)[0]
    links = [empty.run("launch", "study", "--on", "link"), filled(full, ANSWERS)]
    seconds, megabytes = timed(full, "export", "study", "--out", "out")
    print(f"export: {ANSWERS:,} answers to {ITEMS:,} items in {seconds:.1f} s, with {megabytes:.0f} MB at the peak")
    seconds, megabytes = timed(full, "report", "study", "--out", "report")
    print(f"report, with its own export: {seconds:.1f} s, with {megabytes:.0f} MB at the peak")

    with empty.serving(**QUIET), full.serving(**QUIET):
        few, many = page_costs(links)
    print(f"A page: {few:.2f} ms in an empty study, and {many:.2f} ms in that one: {many / few:.2f} times")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure(Path(scratch))

"""Time of `studyapp report` on the zero-shot example with simulated people, and on several times as many.

Then what long stimuli add to a report's memory, and what each further question adds to its time.

    python -m benchmarks.report [--times N]

It works in a temporary data directory, on SQLite unless DATABASE_URL names an empty PostgreSQL database.

Measured: 8.1 s for 582 people, and 12.8 s for 5,820. Peak memory is 319 MB with 10 MB of items, and 294 MB with short
ones. From 4 to 44 rating questions of four systems, each adds 0.093 s with 200 answers and 0.146 s with 2,000, as the
median of five runs.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEOPLE = 582
MANAGE = Path(__file__).parents[1] / "manage.py"
RATED = """format = 1
title = "Ratings"
minutes = 5
items = { file = "items.csv", id = "id" }
assign = { people = PEOPLE, items_per_person = 10 }
block = [{ name = "main", show = ["text"] }]
analysis = { by = ["system"] }
"""
RATING = """[[question]]
name = "q{number}"
kind = "likert"
label = "How good is it in way {number}?"
options = ["1", "2", "3", "4", "5"]
"""


def studyapp(*arguments: object) -> str:
    command = [sys.executable, str(MANAGE), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip().rpartition("\n")[2]


def rehearse(folder: Path, times: int) -> str:
    studyapp("new", folder, "--from", "zero-shot")
    file = folder / "study.toml"
    file.write_text(file.read_text().replace("people = 3", f"people = {3 * times}"))
    return studyapp("simulate", studyapp("load", folder), "--participants", PEOPLE * times)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rated(folder: Path, outputs: int, people: int, questions: int, length: int = 50) -> str:
    """Rehearse a study of 4 systems, in which each output gets so many people, and each person 10 outputs."""
    folder.mkdir()
    asked = "".join(RATING.format(number=number) for number in range(questions))
    (folder / "study.toml").write_text(RATED.replace("PEOPLE", str(people)) + asked)
    rows = (f"{n},s{n % 4},{n // 4},{f'Text {n:03}. ' * (length // 10)}\n" for n in range(outputs))
    (folder / "items.csv").write_text("id,system,document,text\n" + "".join(rows))
    return studyapp("simulate", studyapp("load", folder), "--participants", outputs * people // 10)


def cost(slug: str, out: Path) -> tuple[float, float]:
    """Give a report's seconds, and its peak MB."""
    command, began = [sys.executable, str(MANAGE), "report", slug, "--out", str(out)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert not status, f"This failed: {command}"
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        os.environ["STUDYAPP_DATA_DIR"] = str(root / "data")
        for times in (1, parser.parse_args().times):
            slug = rehearse(root / f"zero-shot-{times}", times)
            began, used = time.perf_counter(), processor_seconds()
            studyapp("report", slug, "--out", root / f"report-{times}")
            took = f"{time.perf_counter() - began:.1f} s, of which {processor_seconds() - used:.1f} s on the processor"
            print(f"{PEOPLE * times:,} people: {took}", flush=True)
        short, long = (cost(rated(root / f"text-{n}", 200, 10, 4, n), root / "out")[1] for n in (50, 50_000))
        print(f"With 10 MB of items: {long:.0f} MB at the peak, against {short:.0f} MB with short ones", flush=True)
        for outputs, people in ((40, 5), (200, 10)):
            slugs = [rated(root / f"asks-{outputs}-{n}", outputs, people, n) for n in (4, 44)]
            rounds = [[cost(slug, root / "out")[0] for slug in slugs] for _ in range(5)]
            each = statistics.median((many - few) / 40 for few, many in rounds)
            print(f"Each question from 4 to 44, with {outputs * people:,} answers to each: {each:.3f} s", flush=True)


if __name__ == "__main__":
    main()

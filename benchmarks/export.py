"""Time and peak memory of `studyapp export` on a large study of generated answers.

    python benchmarks/export.py [--answers N] [--items N] [--each N]

It works in a temporary data directory, on SQLite unless DATABASE_URL names an empty PostgreSQL database.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

STUDY = """format = 1
title = "Export benchmark"
minutes = 5
items = {{ file = "items.csv", id = "id" }}
assign = {{ people = 1, items_per_person = {each} }}
analysis.exclude.speeder = {{ faster_than = "mean - sd" }}

[[question]]
name = "answer"
kind = "choice"
label = "Does it follow?"
options = ["Yes", "No"]
gold = {{ column = "label" }}

[[block]]
name = "main"
show = ["premise", "hypothesis"]
"""
START = datetime(2026, 1, 1, tzinfo=UTC)


def write_study(folder: Path, items: int, each: int) -> None:
    folder.mkdir()
    (folder / "study.toml").write_text(STUDY.format(each=each))
    premise = "The council met on Tuesday, and after a long debate it voted to rebuild bridge number"
    rows = (f'{n},"{premise} {n}.",Bridge {n} will be rebuilt.,{("Yes", "No")[n % 2]}\n' for n in range(items))
    (folder / "items.csv").write_text("id,premise,hypothesis,label\n" + "".join(rows))


def fill(answers: int) -> None:
    """Rows are inserted directly, because a million submits would take far longer than the export."""
    import django

    django.setup()
    from django.db import transaction

    from annotation.models import Study

    study, rng = Study.objects.get(), random.Random(0)
    slots = list(study.version.slots.order_by("rank"))
    with transaction.atomic():
        for number in range(-(-answers // len(slots[0].screens))):
            add_person(study, slots[number % len(slots)], number, rng)


def add_person(study: Any, slot: Any, number: int, rng: random.Random) -> None:
    from annotation.models import Participant, Response, Trial

    now = START + timedelta(seconds=number)
    person = Participant.objects.create(platform="prolific", platform_id=f"{rng.getrandbits(96):024x}")
    place = {"version": study.version, "cell": slot.cell, "screens": slot.screens, "state": "completed"}
    attempt = study.assignments.create(participant=person, started_at=now, shown_at=now, finished_at=now, **place)
    trials = []
    for position, (block, item, *_) in enumerate(slot.screens, 1):
        ms = rng.randint(800, 30_000)
        shown, now = now, now + timedelta(milliseconds=ms)
        times = {"shown_at": shown, "answered_at": now, "response_ms": ms, "client_ms": ms - 90}
        screen = {"position": position, "block": block, "item": item, "stimulus_hash": f"{int(item):016x}"}
        trials.append(Trial(assignment=attempt, **screen, **times))
    Response.objects.bulk_create(
        Response(trial=trial, question="answer", answer="Yes", gold="Yes", correct=True)
        for trial in Trial.objects.bulk_create(trials)
    )


def run(*arguments: str | Path) -> tuple[float, Any]:
    """Each step has a process of its own, so that the export's peak memory is its own."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"This step failed: {arguments}")
    return time.perf_counter() - start, usage


def measure(folder: Path, options: argparse.Namespace) -> None:
    os.environ.update(STUDYAPP_DATA_DIR=str(folder / "data"), DJANGO_SETTINGS_MODULE="studyapp.settings")
    manage = Path(__file__).parent.parent / "manage.py"
    write_study(folder / "large", options.items, options.each)
    run(manage, "load", folder / "large")
    run(__file__, "--fill", "--answers", str(options.answers))
    seconds, usage = run(manage, "export", "large", "--out", folder / "out")
    with (folder / "out" / "responses.csv").open("rb") as file:
        print(f"{sum(1 for _ in file) - 1:,} answers to {options.items:,} items, {file.tell() / 1e6:.0f} MB of CSV")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{seconds:.1f} s elapsed, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {megabytes:.0f} MB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1_000_000)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--each", type=int, default=50, help="answers from each person")
    parser.add_argument("--fill", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        fill(options.answers)
        return
    with tempfile.TemporaryDirectory(prefix="studyapp-benchmark-") as folder:
        measure(Path(folder), options)


if __name__ == "__main__":
    main()

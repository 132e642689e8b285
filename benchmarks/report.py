"""Time of `studyapp report` on the zero-shot example with simulated people, and on several times as many.

    python -m benchmarks.report [--times N]

It works in a temporary data directory, on SQLite unless DATABASE_URL names an empty PostgreSQL database.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEOPLE = 582
MANAGE = Path(__file__).parents[1] / "manage.py"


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


if __name__ == "__main__":
    main()

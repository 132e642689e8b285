"""A launch-day burst on SQLite and on PostgreSQL, beside oTree: python -m benchmarks.burst [--otree PROGRAM]"""

import argparse
import json
import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crowd import EACH, WARM_UP, burst, write_study
from tests.support.exports import read
from tests.support.processes import Installation, free_port, kill_tree, wait_until
from tests.support.servers import postgresql
from tests.support.visitors import fetch

ITEMS = 100


def on_studyapp(folder: Path, people: int, at_once: int, serve: str = "serve", **settings: str) -> dict[str, float]:
    """Fails on any reply that is not a page, and if the export misses an answer."""
    app, answers = Installation(folder, **settings), (people + WARM_UP) * EACH
    app.run("load", write_study(folder / "study", ITEMS, -(-answers // ITEMS)))
    entry = app.run("launch", "study", "--on", "link")
    with app.serving(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        figures = burst(server.pid, entry, people, at_once)
    app.run("export", "study", "--out", "out")
    assert len(read(folder / "out")) == answers, "The export does not hold every answer once."
    return figures


def on_postgresql(folder: Path, people: int, at_once: int) -> dict[str, float]:
    with postgresql(fsync=True) as server:
        return on_studyapp(folder, people, at_once, "serve --processes 2", DATABASE_URL=f"{server.url}/postgres")


def on_otree(folder: Path, people: int, at_once: int, program: Path) -> dict[str, float]:
    def is_up() -> object:
        with suppress(OSError):
            return fetch(f"http://{address}/api/otree_version").read()

    shutil.copytree(Path(__file__).parent / "otree", folder, dirs_exist_ok=True)
    (folder / "_static").mkdir()
    address = f"127.0.0.1:{free_port()}"
    env = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}", "OTREE_PRODUCTION": "1", "HOME": str(folder)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with ExitStack() as stack:
        stack.callback(
            kill_tree, server := subprocess.Popen([program, "prodserver", address], cwd=folder, env=env, **quiet)
        )
        wait_until(is_up)
        wanted = json.dumps({"session_config_name": "nli", "num_participants": people + WARM_UP})
        made = json.load(fetch(f"http://{address}/api/sessions", wanted.encode()))
        return burst(server.pid, made["session_wide_url"], people, at_once)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--otree", type=lambda path: Path(path).absolute())
    parser.add_argument("--participants", type=int, default=300)
    parser.add_argument("--at-once", type=int, default=200)
    options = parser.parse_args()
    targets = {"SQLite": on_studyapp, "PostgreSQL": on_postgresql}
    if options.otree:
        targets["oTree"] = lambda *given: on_otree(*given, options.otree)
    results = {}
    for name, target in targets.items():
        with TemporaryDirectory() as folder:
            results[name] = target(Path(folder), options.participants, options.at_once)
        print(f"{name}: {', '.join(f'{value:,.1f} {what}' for what, value in results[name].items())}")
    for what in ("CPU ms each", "p95 wait ms") if options.otree else ():
        print(f"oTree against SQLite, {what}: {results['oTree'][what] / results['SQLite'][what]:.1f} times")


if __name__ == "__main__":
    main()

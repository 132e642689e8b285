"""How close `runmodel` comes to the rate that a slow server allows: python -m benchmarks.gateway"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.fake_openai import FakeOpenAI
from tests.support.processes import Installation

LATENCY_SECONDS, AT_ONCE = 0.2, 32
COMMAND = ("runmodel", "study", "--model", "openai:fake", "--concurrency", AT_ONCE)
STUDY = """format = 1
title = "Gateway benchmark"
minutes = 1
items = { file = "items.csv", id = "id" }
assign = { people = 1, items_per_person = 1 }
question = [{ name = "answer", kind = "choice", label = "Is it true?", options = ["Yes", "No"] }]
block = [{ name = "main", show = ["text"] }]
"""


def measure(folder: Path, calls: int) -> None:
    replied_at: list[float] = []

    def reply(body: object) -> str:
        replied_at.append(time.monotonic())
        return "Yes"

    with FakeOpenAI(reply, LATENCY_SECONDS) as server:
        app = Installation(folder, **server.environment)
        app.run("load", _write_study(folder / "study", calls))
        ideal, whole = calls / AT_ONCE * LATENCY_SECONDS, _seconds(app)
        calling = replied_at[-1] - replied_at[0] + LATENCY_SECONDS
        print(f"{len(server.requests):,} calls, at most {server.peak} at once. The ideal is {ideal:.1f} s.")
        print(f"From the first call to the last reply: {calling:.1f} s, {ideal / calling:.1%} of the ideal rate.")
        print(f"The whole command: {whole:.1f} s, {ideal / whole:.1%} of the ideal rate.")
        server.requests.clear()
        print(f"A rerun: {_seconds(app):.1f} s, {len(server.requests)} calls.")


def _write_study(folder: Path, items: int) -> Path:
    folder.mkdir()
    (folder / "study.toml").write_text(STUDY)
    (folder / "items.csv").write_text("id,text\n" + "".join(f"{n},Sentence {n}.\n" for n in range(items)))
    return folder


def _seconds(app: Installation) -> float:
    start = time.monotonic()
    app.run(*COMMAND)
    return time.monotonic() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=6_400)
    with TemporaryDirectory() as folder:
        measure(Path(folder), parser.parse_args().calls)

"""Many people in live chats at once, during a model run: python -m benchmarks.chat [--people N] [--pause SECONDS]

Each person behaves as the page's script does: they send a message, and ask for the reply five times a second.

200 people take five turns each, and 2 to 6 s to write a message. A fake model streams each reply over 2 s. Meanwhile a
model run keeps 8 calls going, and one person a second takes another study. Measured, in seconds beyond the model's own:

    Options       Runs   A turn: median   p95            Other chat pages: p95   The other study: p95
    None          5      0.09 to 0.20     0.24 to 0.46   0.03 to 0.17            0.03 to 0.09
    --pause 0     3      1.1 to 1.4       1.5 to 1.7     0.9 to 1.2              0.9 to 1.3
    --at-once 2   2      0.4 to 0.8       1.8 to 2.8     0.7 to 0.9              0.6 to 0.8

The last two are more than two cores keep up with. Turns are then slower, and none is lost.
"""

import argparse
import asyncio
import multiprocessing
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode, urlsplit

from benchmarks.crowd import take_part, write_study
from tests.support.exports import read
from tests.support.fake_openai import FakeOpenAI, Pieces
from tests.support.processes import Installation

MODEL_SECONDS, PIECES, TURNS, POLL_SECONDS = 2, 20, 5, 0.2
STUDY = """format = 1
title = "A chat"
minutes = 5
assign = {{ people = {people} }}

[[question]]
name = "talk"
kind = "chat"
label = "Talk."
models = ["openai:first", "openai:second"]
at_once = {at_once}
system = "Be brief."
turns = {turns}

[[block]]
name = "main"
"""
HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')


def write_chat(folder: Path, people: int, at_once: int = 1, turns: int = TURNS) -> Path:
    folder.mkdir()
    (folder / "study.toml").write_text(STUDY.format(people=people, at_once=at_once, turns=turns))
    return folder


def _reply(body: dict[str, Any]) -> object:
    """A chat's reply of 100 words takes 2 s, and a model run's answer 0.2 s."""
    if not body.get("stream"):
        return time.sleep(0.2) or "Yes"
    began, words = time.monotonic(), f"words for **{body['messages'][-1]['content']}** and more "
    ends = (began + MODEL_SECONDS * (piece + 1) / PIECES for piece in range(PIECES))
    return Pieces(time.sleep(max(0, end - time.monotonic())) or words for end in ends)


def _serve_model(pipe: Any) -> None:
    with FakeOpenAI(_reply) as fake:
        pipe.send(fake.environment)
        pipe.recv()
        pipe.send(sum(not body.get("stream") for body in fake.requests))


@contextmanager
def model() -> Iterator[Any]:
    """The fake has a process of its own, so that the crowd does not slow it."""
    ours, theirs = multiprocessing.Pipe()
    (process := multiprocessing.Process(target=_serve_model, args=[theirs], daemon=True)).start()
    try:
        yield ours
    finally:
        process.kill()


class Person:
    def __init__(self, entry: str, name: str, pause: float) -> None:
        self.entry, self.name, self.pause, self.rng = urlsplit(entry), name, pause, Random(name)
        self.turns: list[float] = []
        self.pages: list[float] = []

    async def chat(self) -> None:
        await asyncio.sleep(self.rng.uniform(0, MODEL_SECONDS + self.pause))
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.entry.port)
        page = await self._page(path := f"{self.entry.path}?participant={self.name}")
        page = await self._page(path, dict(HIDDEN.findall(page)))
        path = re.findall(r'data-url="([^"]+)"', page)[0]
        for turn in range(TURNS):
            await asyncio.sleep(self.rng.uniform(0.5, 1.5) * self.pause)
            began = time.perf_counter()
            page = await self._page(path, dict(HIDDEN.findall(page)) | {"message": f"{self.name}-{turn}"})
            page = await self._await_reply(path, page)
            self.turns.append(time.perf_counter() - began - MODEL_SECONDS)
        assert 'data-page="done"' in await self._page(path, dict(HIDDEN.findall(page)) | {"finish": "1"})
        self.writer.close()

    async def _await_reply(self, path: str, page: str) -> str:
        step = dict(HIDDEN.findall(page))["_step"]
        while progress := re.findall(r'data-progress="([^"]+)"', page):
            await asyncio.sleep(POLL_SECONDS)
            page = await self._request(f"{path}?_since={step}.{progress[0]}") or page
        return page

    async def _page(self, path: str, fields: dict[str, str] | None = None) -> str:
        began = time.perf_counter()
        page = await self._request(path, fields)
        self.pages.append(time.perf_counter() - began)
        return page

    async def _request(self, path: str, fields: dict[str, str] | None = None) -> str:
        body, form = urlencode(fields or {}), "Content-Type: application/x-www-form-urlencoded"
        start = f"{'POST' if fields else 'GET'} {path} HTTP/1.1\r\nHost: {self.entry.netloc}\r\n{form}"
        self.writer.write(f"{start}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        head = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower()
        assert head[9:12] in ("200", "204"), head
        return (await self.reader.readexactly(int([*re.findall(r"content-length: (\d+)", head), 0][0]))).decode()


async def crowd(entry: str, other: str, people: int, pause: float) -> dict[str, list[float]]:
    """Meanwhile, a person takes another study each second."""
    everyone, others = [Person(entry, f"p{number}", pause) for number in range(people)], []
    chats = asyncio.gather(*(person.chat() for person in everyone))
    while not chats.done():
        others.append(asyncio.create_task(asyncio.to_thread(take_part, f"{other}?participant=o{len(others)}")))
        await asyncio.sleep(1)
    await chats
    return {
        "added to a turn": [added for person in everyone for added in person.turns],
        "a chat's other pages": [wait for person in everyone for wait in person.pages],
        "another study's pages": [wait for waits in await asyncio.gather(*others) for wait in waits],
    }


def run(folder: Path, people: int, pause: float, at_once: int) -> str:
    with model() as fake:
        app = Installation(folder, **fake.recv())
        app.run("load", write_chat(folder / "chat", people, at_once))
        app.run("load", write_study(folder / "other", 20_000, 1))
        links = [app.run("launch", name, "--on", "link") for name in ("chat", "other")]
        app.run("runmodel", "other", "--model", "openai:fake", "--concurrency", 8, "--background")
        with app.serving(stdout=subprocess.DEVNULL):
            time.sleep(10)  # For the model run to get going.
            times = asyncio.run(crowd(*links, people, pause))
        fake.send("stop")
        calls = fake.recv()
    app.run("export", "chat", "--out", "out")
    outcomes = [row["outcome"] for row in read(folder / "out", "messages.csv")]
    assert outcomes == ["answered"] * people * TURNS * (1 + at_once), "A turn is lost or doubled."
    assert 0 < calls < 20_000, "The model run did not last as long as the chats."
    figures = (f"{what} {statistics.median(own):.2f} s, p95 {_p95(own):.2f} s" for what, own in times.items())
    return f"{'; '.join(figures)}; the model run made {calls:,} calls"


def _p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--pause", type=float, default=4, help="mean seconds between a reply and the next message")
    parser.add_argument("--at-once", type=int, default=1, help="models side by side")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(run(Path(scratch), options.people, options.pause, options.at_once))

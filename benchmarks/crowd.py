"""A crowd of participants over HTTP, and the study that they take."""

import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urljoin, urlsplit

import psutil

from tests.support.visitors import Visited

EACH, WARM_UP = 5, 20
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
STUDY = """format = 1
title = "Does the second sentence follow?"
minutes = 3
time_limit_minutes = 120
pay = {{ base = "0.50", per_correct = "0.10" }}
items = {{ file = "items.csv", id = "id" }}
assign = {{ people = {people}, items_per_person = {each} }}
analysis.exclude.speeder = {{ faster_than = "mean - sd" }}

[[question]]
name = "answer"
kind = "choice"
label = "Does the second sentence follow from the first?"
options = ["Yes", "No"]
gold = {{ column = "label" }}
{more}
[[block]]
name = "main"
show = ["premise", "hypothesis"]
"""


def write_study(folder: Path, items: int, people: int, each: int = EACH, more: str = "") -> Path:
    folder.mkdir()
    (folder / "study.toml").write_text(STUDY.format(people=people, each=each, more=more))
    premise = "The council met on Tuesday, and after a long debate it voted to rebuild bridge number"
    rows = (f'{n},"{premise} {n}.",Bridge {n} will be rebuilt.,{("Yes", "No")[n % 2]}\n' for n in range(items))
    (folder / "items.csv").write_text("id,premise,hypothesis,label\n" + "".join(rows))
    return folder


def connect(url: str) -> "closing[HTTPConnection]":
    return closing(HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=120))


def fetch(server: HTTPConnection, url: str, fields: dict[str, str] | None = None) -> Visited:
    """Follows redirects. Any other status than 200 raises ConnectionError."""
    return Visited(*receive(server, url, fields))


def receive(server: HTTPConnection, url: str, fields: dict[str, str] | None = None) -> tuple[str, str]:
    """As `fetch`, but gives the address and the HTML, which takes no time to parse."""
    path = urlsplit(url)._replace(scheme="", netloc="").geturl()
    server.request("GET" if fields is None else "POST", path, None if fields is None else urlencode(fields), FORM)
    reply = server.getresponse()
    html = reply.read().decode()
    if target := reply.getheader("Location"):
        return receive(server, urljoin(url, target))
    if reply.status != 200:
        raise ConnectionError(f"HTTP {reply.status}")
    return url, html


def take_part(url: str) -> list[float]:
    """One participant on one connection, with no time to think. Returns the wait for each page, in seconds."""
    waits, fields = [], None
    with connect(url) as server:
        while True:
            began = time.perf_counter()
            page = fetch(server, url, fields)
            waits.append(time.perf_counter() - began)
            if page.kind == "done":
                return waits
            assert page.action, f"A participant stopped at the page {page.kind}."
            url, fields = page.action, page.fields


def burst(server_pid: int, entry: str, people: int, at_once: int) -> dict[str, float]:
    """CPU and memory count the server and every process under it."""

    def total(measure: Callable[[psutil.Process], float]) -> float:
        return sum(map(measure, [server := psutil.Process(server_pid), *server.children(recursive=True)]))

    def send(numbers: Iterable[int]) -> list[float]:
        links = (f"{entry}{'&' if '?' in entry else '?'}participant=p{number}" for number in numbers)
        return [wait for person in pool.map(take_part, links) for wait in person]

    with ThreadPoolExecutor(at_once) as pool:
        send(range(-WARM_UP, 0))
        cpu, began = total(_cpu_seconds), time.perf_counter()
        waits = send(range(people))
    return {
        "participants a second": people / (time.perf_counter() - began),
        "CPU ms each": 1000 * (total(_cpu_seconds) - cpu) / people,
        "p95 wait ms": 1000 * statistics.quantiles(waits, n=20)[-1],
        "memory MB": total(lambda process: process.memory_full_info().pss) / 1e6,
    }


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])

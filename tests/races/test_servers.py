"""Crowds, over HTTP, on real `studyapp serve` processes."""

import csv
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from threading import Barrier

import pytest

from tests.support.processes import Installation, free_port
from tests.support.studies import write_study
from tests.support.visitors import Visited, visit


def at_once(action, pages):
    start = Barrier(len(pages))

    def act(page):
        start.wait()
        return action(page)

    with ThreadPoolExecutor(len(pages)) as pool:
        return list(pool.map(act, pages))


@pytest.fixture(params=["two servers on PostgreSQL", "one server on SQLite"])
def site(request, tmp_path):
    """The installation, and its study's entry URL on each server. The servers must log no error."""
    shared = "PostgreSQL" in request.param
    app = Installation(tmp_path, **({"DATABASE_URL": request.getfixturevalue("postgresql_url")} if shared else {}))
    app.run("load", write_study(tmp_path / "study", items=10, people=3, each=1))
    entry, urls = app.run("launch", "study", "--on", "link"), []
    with (tmp_path / "log").open("w") as log, ExitStack() as servers:
        for _ in range(2 if shared else 1):
            servers.enter_context(app.serving(port=(port := free_port()), stderr=log))
            urls.append(entry.replace(app.url, f"http://127.0.0.1:{port}"))
        yield app, urls
    assert "Traceback" not in (tmp_path / "log").read_text()


def exported(app, name):
    with (app.folder / "out" / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_fifty_people_at_once_give_ten_items_three_answers_each(site):
    app, urls = site
    consents = [visit(f"{url}?participant=person-{n}") for n, url in enumerate(islice(cycle(urls), 50))]
    assert {page.kind for page in consents} == {"consent"}

    pages = at_once(Visited.send, consents)

    assert Counter(page.kind for page in pages) == {"trial": 30, "full": 20}
    trials = [page for page in pages if page.kind == "trial"]
    assert len({page.action.split("/")[2] for page in trials}) == len(urls)

    # Everyone answers together, and the first of them ten times over.
    assert {page.kind for page in at_once(Visited.send, trials + trials[:1] * 9)} == {"done"}

    app.run("export", "study", "--out", "out")
    assert list(Counter(row["item"] for row in exported(app, "responses.csv")).values()) == [3] * 10
    assert [row["state"] for row in exported(app, "participants.csv")] == ["completed"] * 30
    assert Counter(row["kind"] for row in exported(app, "payments.csv")) == {"base": 30, "bonus": 15}

"""Participants on the real server, which is stopped, killed and put under a path."""

import csv
import re
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.browser.participant import go_on, press
from tests.support.processes import Installation, kill_tree
from tests.support.studies import BLOCK, WHY, write_study


@pytest.fixture
def app(tmp_path):
    app = Installation(tmp_path)
    app.run("load", write_study(tmp_path / "study", items=2, each=2, body=WHY + BLOCK))
    return app


@pytest.mark.slow
def test_no_answer_is_lost_when_the_server_is_stopped_or_killed(app, open_tab):
    tab, link = open_tab(), app.run("launch", "study", "--on", "link", "--yes")
    with app.serving() as server:
        tab.goto(link)
        go_on(tab)
        tab.get_by_label("Why?").fill("Saved just before a power cut.")
        go_on(tab)
        kill_tree(server)
    with app.serving() as server:
        tab.reload()
        expect(tab.locator("main")).to_have_attribute("data-position", "2")
        tab.get_by_label("Why?").fill("Sent while the server was down.")
        server.terminate()
        server.wait(60)
    press(tab)

    expect(tab.get_by_role("status")).to_contain_text("not saved yet")
    expect(tab.get_by_label("Why?")).to_have_value("Sent while the server was down.")
    expect(tab.get_by_text("completion code")).to_have_count(0)
    with app.serving():
        expect(tab.get_by_text("completion code")).to_be_visible(timeout=30_000)
    app.run("export", "study", "--out", "out")
    with (app.folder / "out/responses.csv").open(encoding="utf-8-sig", newline="") as file:
        answers = [row["answer"] for row in csv.DictReader(file)]
    assert answers == ["Saved just before a power cut.", "Sent while the server was down."]


def test_every_address_respects_the_public_path(app):
    app.env["STUDYAPP_PUBLIC_URL"] = f"{app.url}/lab"
    link = app.run("launch", "study", "--on", "link", "--yes")

    def behind_proxy(url, body=None):
        with urllib.request.urlopen(url.replace("/lab/", "/"), body) as reply:
            return reply.read().decode()

    with app.serving():
        consent = behind_proxy(f"{link}?participant=ann")
        agreed = re.search(r'name="_consent" value="(\w+)"', consent)[1]
        trial = behind_proxy(f"{link}?participant=ann", f"_consent={agreed}".encode())

    addresses = re.findall(r'(?:href|src|action|data-url)="(/\w+/\w+)', consent + trial)
    assert set(addresses) == {"/lab/static", "/lab/s", "/lab/p"}

"""A researcher and a participant, each in a browser of their own, against the real server."""

import csv

import pytest
from django.conf import settings
from playwright.sync_api import expect

from tests.support.needs import public_data
from tests.support.processes import Installation

PASSWORD = "a long pass phrase"
OWN_ITEMS = settings.EXAMPLES / "labelling" / "items.tsv"


def log_in(tab, address):
    tab.goto(address)
    tab.get_by_label("Username").fill("rita")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Log in").click()


def launch_and_copy_link(tab):
    tab.get_by_role("link", name="Does the second sentence follow?").click()
    tab.get_by_role("link", name="Launch", exact=True).first.click()
    expect(tab.get_by_text("$10.00 to $20.00, at 3 minutes")).to_be_visible()
    tab.get_by_role("button", name="Launch with a link").click()
    tab.get_by_role("button", name="Copy", exact=True).click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    return tab.evaluate("navigator.clipboard.readText()")


def take_part(tab, link):
    """Returns the texts and the answer of each trial."""
    tab.goto(f"{link}?participant=ann")
    given = []
    while (kind := tab.locator("main").get_attribute("data-page")) != "done":
        assert kind in ("consent", "trial")
        if kind == "trial":
            choice = "No" if len(given) % 2 else "Yes"
            given.append((*tab.locator("[data-stimulus]").all_text_contents(), choice))
            tab.get_by_role("radio", name=choice).check()
        page = tab.locator("main").element_handle()
        tab.locator("main form").first.locator("[type=submit]").first.click()
        page.wait_for_element_state("hidden")
    return given


def download_responses(tab):
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download responses").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("source", "items"), [("nli/glue_rte_dev.tsv", 277), (None, 30)], ids=["rte", "example"])
def test_a_study_runs_from_launch_to_csv(tmp_path, open_tab, source, items):
    table = public_data(source) if source else OWN_ITEMS
    studyapp = Installation(tmp_path, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    studyapp.run("new", "pairs", "--from", "labelling", "--items", table)
    studyapp.run("load", "pairs")
    studyapp.run("createsuperuser", "--noinput", "--username", "rita", "--email", "rita@example.org")
    researcher, requested = open_tab(permissions=["clipboard-read", "clipboard-write"]), []
    researcher.on("request", lambda request: requested.append(request.url))

    with studyapp.serving():
        log_in(researcher, studyapp.url)
        given = take_part(open_tab(), launch_and_copy_link(researcher))
        researcher.reload()
        expect(researcher.get_by_role("link", name="1 Completed")).to_be_visible()
        rows = download_responses(researcher)
        researcher.get_by_role("link", name="Items", exact=True).click()
        expect(researcher.get_by_text(f"{items} items")).to_be_visible()

    with table.open(encoding="utf-8", newline="") as file:
        written = {
            (r["sentence1"], r["sentence2"]) for r in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        }
    assert len(given) in (4, 5)
    assert {trial[:2] for trial in given} <= written
    assert [(row["item.sentence1"], row["item.sentence2"], row["answer"]) for row in rows] == given
    assert all(address.startswith(studyapp.url) for address in requested)

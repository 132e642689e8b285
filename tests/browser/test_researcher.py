"""A researcher and a participant, each in a browser of their own, against the real server."""

import csv

import pytest
from django.conf import settings
from playwright.sync_api import expect

from tests.browser.researcher import PASSWORD, download_responses, launch_and_copy_link, log_in, take_part
from tests.support.needs import public_data
from tests.support.processes import Installation

OWN_ITEMS = settings.EXAMPLES / "labelling" / "items.tsv"


@pytest.mark.parametrize(("source", "items"), [("nli/glue_rte_dev.tsv", 277), (None, 30)], ids=["rte", "example"])
@pytest.mark.slow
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

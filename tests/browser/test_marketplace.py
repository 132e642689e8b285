"""From launch to pay on each platform, as `demo` offers it: a researcher and a worker, each in a browser."""

import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.processes import Installation
from tests.support.routes import ITEMS
from tests.support.studies import HEAD, write_study

PATIENT = {"timeout": 120_000}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The installation, and what it printed. Its own credentials and addresses must go unused."""
    folder = tmp_path_factory.mktemp("demo")
    studyapp = Installation(folder, PROLIFIC_API_TOKEN="unused", PROLIFIC_API_URL="unused")
    studyapp.run(
        "load", write_study(folder / "small", items=ITEMS, people=2, head=HEAD + "recruit.redirect_seconds = 1\n")
    )
    with studyapp.serving("demo --empty", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        printed = ""
        while "Password" not in printed:
            printed += process.stdout.readline()
        yield studyapp, printed


def launch(tab, demo, platform):
    studyapp, printed = demo
    tab.goto(studyapp.url)
    tab.get_by_label("Username").fill("demo")
    tab.get_by_label("Password").fill(printed.split()[-1])
    tab.get_by_role("button", name="Log in").click()
    tab.get_by_role("link", name="A small study").last.click()
    tab.get_by_role("link", name="Launch", exact=True).first.click()
    tab.get_by_role("link", name=platform).click()
    expect(tab.get_by_text(f"never on the real {platform}")).to_be_visible()
    tab.get_by_role("checkbox").check()
    tab.get_by_role("button", name=f"Launch on {platform}").click()
    marketplace = tab.get_by_role("link", name="Take part on the marketplace").get_attribute("href")
    assert marketplace in printed
    return marketplace


def get_two_of_three_right(page):
    page.locator("main[data-page=consent] [type=submit]").first.click()
    for position, choice in enumerate(["Yes", "No", "Yes"], 1):
        trial = page.locator(f"main[data-position='{position}']")
        trial.get_by_role("radio", name=choice).check()
        trial.locator("[type=submit]").first.click()


def approve_and_pay(tab):
    tab.get_by_role("link", name="Payments").first.click()
    tab.get_by_role("button", name="Sync now").click()
    expect(tab.get_by_text("Ready to pay: $0.70 to 1 person")).to_be_visible()
    tab.get_by_role("button", name="Approve and pay").click()
    expect(tab.get_by_role("link", name="$0.70 Paid")).to_be_visible(**PATIENT)


def earnings(tab, marketplace, platform):
    tab.goto(marketplace)
    return tab.get_by_role("row").filter(has_text=platform).get_by_role("cell").all_inner_texts()[2:]


@pytest.mark.slow
def test_a_hit_is_previewed_done_in_a_frame_from_another_site_and_paid(demo, open_tab):
    researcher, worker = open_tab(), open_tab()
    worker.goto(marketplace := launch(researcher, demo, "MTurk"))

    worker.get_by_role("link", name="Preview").click()
    frame = worker.frame_locator("iframe")
    expect(frame.locator("main[data-page=preview]")).not_to_contain_text("Sentence")
    worker.get_by_role("button", name="Accept the HIT").click()
    get_two_of_three_right(frame)
    assert urlsplit(worker.frames[1].url).hostname != urlsplit(worker.url).hostname
    frame.locator("main[data-page=done] [type=submit]").click()
    expect(worker.get_by_text("Submitted. Approve and pay it")).to_be_visible()
    approve_and_pay(researcher)

    assert earnings(worker, marketplace, "MTurk") == ["Approved", "$0.50", "$0.20"]


@pytest.mark.slow
def test_a_prolific_study_is_done_redirects_back_and_is_paid(demo, open_tab):
    researcher, worker = open_tab(), open_tab()
    worker.goto(marketplace := launch(researcher, demo, "Prolific"))

    worker.get_by_role("button", name="Take part").click()
    get_two_of_three_right(worker)
    worker.wait_for_url(re.compile(r"/submissions/complete\?cc=\w+"))
    expect(worker.get_by_text("Your submission is in")).to_be_visible()
    approve_and_pay(researcher)

    assert earnings(worker, marketplace, "Prolific") == ["Approved", "$0.50", "$0.20"]

"""What a researcher does in the browser."""

import csv

from playwright.sync_api import expect

PASSWORD = "a long pass phrase"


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

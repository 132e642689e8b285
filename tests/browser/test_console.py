"""The console in Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotation.authoring import archive
from tests.access.lab import furnish, logged_in
from tests.admin.browsing import draft_url, upload_table, workbook
from tests.admin.pages import every_page, url
from tests.browser.researcher import PASSWORD, download_responses, log_in, take_part
from tests.support.processes import Installation

REVIEWS = {f"Kettle {n} is a <b> café {{name}} favourite.": n % 2 for n in range(1, 7)}
PATIENT = {"timeout": 180_000}


def set_up(tab, spreadsheet):
    tab.get_by_role("link", name="Create your first study").click()
    tab.get_by_label("Your items").set_input_files(spreadsheet)
    tab.get_by_role("button", name="Continue").click()
    tab.get_by_label("Liked", exact=True).select_option("It holds the right answer")
    tab.get_by_role("button", name="Continue").click()
    tab.get_by_label("Wording", exact=True).first.fill("Is it kind?")
    tab.get_by_role("textbox", name="Options one on each line").fill("Yes\nNo")
    for row, answer in enumerate(["No", "Yes"]):
        tab.get_by_role("group", name="What the column's values mean").get_by_label("Answers").nth(row).fill(answer)
    tab.get_by_role("button", name="People and pay").click()
    for label, text in {"People for each item": "1", "Pay for each person": "0.80"}.items():
        tab.get_by_label(label, exact=True).fill(text)
    tab.get_by_role("button", name="Title and texts").click()
    tab.get_by_label("Title", exact=True).fill("Kettles")


def write_consent_and_preview(tab):
    tab.get_by_label("consent.md").fill("You are paid {base}.")
    tab.get_by_role("button", name="Preview every page").click()
    tab.wait_for_url("**/preview/")
    frame = tab.frame_locator("iframe")
    expect(frame.get_by_text("You are paid $0.80.")).to_be_visible(**PATIENT)
    frame.locator("[type=submit]").first.click()
    expect(frame.get_by_text("Is it kind?")).to_be_visible(**PATIENT)
    tab.get_by_role("link", name="Back to the draft").click()


def create_and_launch(tab):
    tab.get_by_role("button", name="Create the study").click()
    tab.get_by_role("link", name="Launch", exact=True).click()
    tab.get_by_role("button", name="Launch with a link").click()
    return tab.locator("input[readonly]").first.input_value()


@pytest.mark.slow
def test_a_spreadsheet_becomes_a_launched_study_a_csv_and_a_report_with_no_command(tmp_path, open_tab):
    (spreadsheet := tmp_path / "reviews.xlsx").write_bytes(workbook([["Review", "Liked"], *REVIEWS.items()]))
    studyapp = Installation(tmp_path, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    studyapp.run("createsuperuser", "--noinput", "--username", "rita", "--email", "rita@example.org")
    tab, faults = open_tab(), []
    tab.on("pageerror", faults.append)

    with studyapp.serving():
        log_in(tab, studyapp.url)
        set_up(tab, spreadsheet)
        write_consent_and_preview(tab)
        given = take_part(open_tab(), create_and_launch(tab))
        expect(tab.get_by_role("link", name="1 Completed")).to_be_visible(**PATIENT)  # With no reload.
        rows = download_responses(tab)
        tab.get_by_role("link", name="Report", exact=True).click()
        tab.get_by_role("button", name="Build the report").click()
        tab.get_by_role("link", name="Open the report").click(**PATIENT)
        expect(tab.get_by_role("heading", name="Kettles")).to_be_visible(**PATIENT)
        report = tab.locator("body").inner_text()

    right = [choice == ("No", "Yes")[REVIEWS[text]] for text, choice in given]
    assert sorted(text for text, _ in given) == list(REVIEWS)
    assert [(row["item.Review"], row["answer"]) for row in rows] == given
    assert [row["correct"] == "1" for row in rows] == right
    assert f"{100 * sum(right) / 6:.1f}%" in report
    assert faults == []


@pytest.fixture
def lab(live_server, tmp_path, settings):
    settings.PUBLIC_URL = live_server.url
    return furnish(tmp_path)


@pytest.fixture
def tab(open_tab, live_server, lab):
    tab = open_tab(base_url=live_server.url)
    session = logged_in(lab.owner).cookies["sessionid"].value
    tab.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    return tab


def faults_on(tab, address):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(address)
    found = Axe().run(tab, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
    faults = [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]
    faults += ["wider than a laptop"] * (tab.evaluate("document.documentElement.scrollWidth") > 1280)
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return faults + ["wider than a phone"] * (tab.evaluate("document.documentElement.scrollWidth") > 360)


@pytest.mark.slow
def test_axe_finds_nothing_serious_on_any_page_and_each_fits_a_phone(tab, lab):
    client = logged_in(lab.owner)
    pages = [*every_page(client, lab).values()]
    upload_table(client, "reviews.xlsx", workbook([["Review", "label"], *REVIEWS.items()]))

    assert {page: faults for page in [*pages, draft_url("setup")] if (faults := faults_on(tab, page))} == {}


def test_the_editor_points_at_a_faulty_line_and_guards_what_was_typed(tab, lab, monkeypatch):
    monkeypatch.setattr(archive, "MOST_UPLOAD_BYTES", 1_000_000)
    tab.goto(draft_url("files"))
    editor = tab.get_by_label("study.toml", exact=True)
    editor.fill(editor.input_value().replace("minutes = 3", "minutes = three"))
    tab.get_by_role("button", name="Save and check").click()
    tab.get_by_role("button", name="Show the line").click()
    assert editor.evaluate("area => area.value.slice(area.selectionStart, area.selectionEnd)") == "minutes = three"

    files = tab.get_by_label("Add or replace files")
    files.set_input_files({"name": "big.csv", "mimeType": "text/csv", "buffer": bytes(1_000_001)})
    assert files.evaluate("input => input.validationMessage") == "big.csv is larger than 1 MB."

    editor.press_sequentially("minutes = 4")
    with tab.expect_event("dialog") as asked:
        tab.evaluate("to => setTimeout(() => location.assign(to))", url("study"))
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()

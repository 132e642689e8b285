"""Quality signals and withdrawing, as real browsers report and show them."""

import pytest
from playwright.sync_api import expect

from annotation.models import Payment, Response
from annotation.recruiting.recruitments import entry_url
from annotation.results.export import export_study
from tests.browser.participant import PHONE, axe_findings, go_on, kind_of, scrolls_sideways
from tests.support.exports import read
from tests.support.studies import BLOCK, HEAD, WHY

PASTED = "The passage says that the harbour was closed for the whole winter, so no ship can have left it."
SHARED = "In my view the second sentence only repeats the first one in other words, and so it must be true."
THINKING_MS = 1_200


def paste(tab):
    tab.evaluate("text => navigator.clipboard.writeText(text)", PASTED)
    tab.keyboard.press("ControlOrMeta+V")


WAYS = {
    "typist": lambda tab: tab.keyboard.type("Because nothing in the text speaks against it, as far as I can tell."),
    "dictating": lambda tab: tab.keyboard.insert_text(
        "I would say yes since the weather is mentioned twice over there."
    ),
    "pasting": paste,
    "twin-a": lambda tab: tab.keyboard.type(SHARED),
    "twin-b": lambda tab: tab.keyboard.type(SHARED.replace("only", "just")),
}


def test_signals_are_exported_with_reasons_and_cost_nobody_anything(live_server, launch, open_tab, tmp_path):
    link = launch(items=1, people=6, body=WHY + BLOCK)
    for name in [*WAYS, "script"]:
        tab = open_tab(permissions=["clipboard-read", "clipboard-write"])
        tab.goto(f"{entry_url(link, live_server.url)}?participant={name}")
        expect(tab.locator("main")).to_contain_text("whether you paste text or leave the tab")
        if name == "script":
            tab.clock.install()
            tab.clock.pause_at(2e9)
        go_on(tab)
        if name == "script":
            tab.get_by_label("Why?").fill("ok")
            tab.clock.run_for(100)
            tab.wait_for_timeout(110)  # The flag takes the shorter of the browser's time and the server's.
        else:
            tab.get_by_label("Why?").focus()
            WAYS[name](tab)
            tab.wait_for_timeout(THINKING_MS)
        go_on(tab)
        assert kind_of(tab) == "done"

    export_study(link.study, out := tmp_path / "out")

    names = dict(link.assignments.values_list("pseudonym", "participant__platform_id"))
    found = {(names[row["participant"]], row["signal"]): row["reason"] for row in read(out, "flags.csv")}
    assert set(found) == {("pasting", "pasted"), ("script", "fast"), ("twin-a", "duplicate"), ("twin-b", "duplicate")}
    assert found["pasting", "pasted"].startswith(f"Pasted {len(PASTED)} characters")
    assert found["script", "fast"].startswith("Took a median of 0.10 s")
    assert {(row["state"], row["excluded"]) for row in read(out, "participants.csv")} == {("completed", "0")}
    assert Payment.objects.filter(kind="base", state="owed").count() == 6


@pytest.mark.parametrize("language", ["", 'language = "ar"\ndirection = "rtl"\n'], ids=["ltr", "rtl"])
@pytest.mark.slow
def test_withdrawing_and_asking_to_are_accessible_on_a_phone(live_server, launch, open_tab, language):
    tab, link = (
        open_tab(viewport=PHONE),
        entry_url(launch(items=2, head=HEAD + language, body=WHY + BLOCK), live_server.url),
    )

    def follow(role, name, heading):
        tab.get_by_role(role, name=name).click()
        expect(tab.get_by_role("heading", name=heading)).to_be_visible()
        assert (axe_findings(tab), scrolls_sideways(tab)) == ([], False)

    tab.goto(f"{link}?participant=ann")
    go_on(tab)
    tab.get_by_label("Why?").fill("To be erased.")
    go_on(tab)
    follow("link", "Withdraw from this study", "Withdraw from this study?")
    follow("button", "Withdraw and erase my answers", "You have withdrawn")
    assert not Response.objects.exists()

    tab.context.clear_cookies()
    tab.goto(link)
    follow("link", "Ask to withdraw", "Ask to withdraw")
    tab.get_by_label("Your id or completion code").fill("ann")
    follow("button", "Send the request", "Thank you")

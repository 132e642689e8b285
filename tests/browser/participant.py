"""What a participant does in the browser, and checks of what they see."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE, DESKTOP = {"width": 320, "height": 640}, {"width": 1280, "height": 800}


def kind_of(tab):
    return tab.locator("main").get_attribute("data-page")


def press(tab):
    tab.locator("main form button").first.click()


def go_on(tab):
    """Press the first button, and wait for another step."""
    step = tab.locator("[name=_step], [name=_consent]")
    here = f"input[name={step.get_attribute('name')}][value='{step.get_attribute('value')}']"
    press(tab)
    expect(tab.locator(here)).to_have_count(0, timeout=30_000)


def scrolls_sideways(tab):
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")


def axe_findings(tab):
    return [(found["id"], found["nodes"][0]["html"]) for found in Axe().run(tab).response["violations"]]

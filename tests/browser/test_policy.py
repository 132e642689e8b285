"""The researcher's pages under their content security policy."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.access.lab import furnish, logged_in
from tests.admin.pages import url

RECORD = (
    "addEventListener('securitypolicyviolation', (e) => console.error('blocked', e.violatedDirective, e.blockedURI))"
)


@pytest.fixture
def lab(live_server, tmp_path, settings):
    settings.PUBLIC_URL = live_server.url
    lab = furnish(tmp_path)
    type(lab.owner).objects.filter(pk=lab.owner.pk).update(is_superuser=True)
    return lab


@pytest.fixture
def tab(open_tab, live_server, lab):
    """Its `faults` are violations, script errors and requests to other hosts, which it does not let out."""
    tab = open_tab(base_url=live_server.url)
    tab.faults = []
    tab.add_init_script(RECORD)
    tab.on("console", lambda message: message.text.startswith("blocked") and tab.faults.append(message.text))
    tab.on("pageerror", lambda error: tab.faults.append(f"{tab.url}: {error}"))
    tab.route(
        lambda to: not to.startswith(live_server.url),
        lambda route: (tab.faults.append(route.request.url), route.abort()),
    )
    session = logged_in(lab.owner).cookies["sessionid"].value
    tab.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    return tab


def serious(tab):
    found = Axe().run(tab).response["violations"]
    return [violation["id"] for violation in found if violation["impact"] in ("serious", "critical")]


@pytest.mark.slow
def test_the_consoles_pages_break_no_rule_of_the_policy(tab, lab):
    own = [url("study", lab.study, name) for name in ("change", "members", "audit", "launch")]
    accounts = ["/admin/auth/user/", f"/admin/auth/user/{lab.viewer.pk}/change/", "/admin/password_change/"]
    for page in [url("study"), *own, url("response"), *accounts]:
        assert tab.goto(page).ok
        expect(tab.locator("html")).not_to_have_attribute("x-cloak", "")
    tab.context.clear_cookies()
    tab.goto("/admin/login/")
    expect(tab.get_by_role("button", name="Log in")).to_be_visible()

    assert tab.faults == []


def test_an_inline_script_is_blocked(tab):
    tab.goto(url("study"))

    with tab.expect_console_message(lambda message: message.text.startswith("blocked script-src")):
        tab.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")

    assert tab.evaluate("window.ran") is None


def test_the_api_reference_is_served_from_here_and_can_read_the_studies(tab, lab):
    tab.goto("/admin/tokens/")
    tab.get_by_role("link", name="API reference").click()
    tab.get_by_text("Your studies", exact=True).click()
    tab.get_by_role("button", name="Try it out").click()
    tab.get_by_role("button", name="Execute").click()

    expect(tab.locator(".live-responses-table")).to_contain_text(lab.study.title)
    assert tab.faults == []


@pytest.mark.slow
def test_the_pages_of_access_have_no_serious_barrier(tab, lab):
    for page in (url("study", lab.study, "members"), url("study", lab.study, "audit"), "/admin/tokens/"):
        tab.goto(page)
        assert serious(tab) == [], page

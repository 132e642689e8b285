import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import missing

# The headless shell is the same engine with no window around it, and takes far less CPU time.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        missing("Chromium is not on PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop running in this thread, which Django mistakes for async code.
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def open_tab(browser):
    """Open a page in a browser profile of its own. Takes Playwright's context options."""
    contexts = []

    def open_tab(**options):
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(30_000)
        return contexts[-1].new_page()

    yield open_tab
    for context in contexts:
        context.close()

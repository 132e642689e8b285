"""Takes the manual's screenshots and figures from a fresh demo: `make pictures`."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from annotation import features
from annotation.engine.compiler import compile_folder
from annotation.engine.flow.preview import Preview
from tools.gallery import DESIGNS, DOCS, EXAMPLES, Design, picture

IMAGES = DOCS / "images"
STUDYAPP = [sys.executable, str(DOCS.parent / "manage.py")]
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")
TALLEST_SCREEN, LEADERS = 1_000, 560  # Pixels.
VOTES = """title = "LLMFAO"
worker = "worker"
item = { prompt = "prompt" }
question = [{ name = "vote", kind = "pick", sides = ["left", "right"], tie = "tie", answer = "winner" }]
"""


def main() -> None:
    features.load("plugins")
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["STUDYAPP_DATA_DIR"] = folder
        browser = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, BROWSERS))))
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        with _demo(tab) as admin:
            for design in DESIGNS:
                _design(tab, admin, design)
            _first_study(tab, admin)
        _leaderboard(tab, Path(folder))


@contextmanager
def _demo(tab: Page) -> Iterator[str]:
    """Start the demo, log in, and wait for its examples. Gives the admin's address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with subprocess.Popen([*STUDYAPP, "demo", "--port", port], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        admin, username, password = (server.stdout.readline().split()[1] for _ in range(3))
        try:
            time.sleep(3)
            tab.goto(admin)
            tab.get_by_label("Username").fill(username)
            tab.get_by_label("Password").fill(password)
            tab.get_by_role("button", name="Log in").click()
            while tab.goto(f"{admin}annotation/study/") and "being prepared" in tab.content():
                time.sleep(5)
            yield admin
        finally:
            server.send_signal(signal.SIGINT)


def _save(png: bytes, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    Image.open(BytesIO(png)).convert("RGB").quantize(200, dither=Image.Dither.NONE).save(path, optimize=True)


def _study(tab: Page, admin: str, slug: str) -> str:
    tab.goto(f"{admin}annotation/study/?q={slug}")
    link = tab.locator("#result_list th a").filter(has=tab.locator(f".c-slug:text-matches('^{slug}( |$)')"))
    return link.first.evaluate("link => link.href").partition("change/")[0]


def _open_report(tab: Page, admin: str, example: str) -> None:
    tab.goto(f"{_study(tab, admin, f'{example}-rehearsal')}report/")
    tab.goto(tab.get_by_role("link", name="Open the report").evaluate("link => link.href"))


def _design(tab: Page, admin: str, design: Design) -> None:
    compiled = compile_folder(EXAMPLES / design.example)
    slot = compiled.plan.slots[0]
    step = Preview(compiled.script, slot.cell.arm, slot.screens, compiled.row_of).find(question=design.question)
    query = {f"answer.{name}": answer for name, answer in design.earlier} or {"whole": "1"}
    address = f"{_study(tab, admin, design.example)}preview-page/?step={step}&{urlencode(query)}"
    tab.set_viewport_size({"width": 900, "height": 500})
    tab.goto(address)
    height = min(TALLEST_SCREEN, tab.evaluate("document.documentElement.scrollHeight"))
    _save(
        tab.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 900, "height": height}), picture(design, "screen")
    )
    tab.set_viewport_size({"width": 1280, "height": 800})
    _open_report(tab, admin, design.example)
    _save(tab.locator("figure img").first.screenshot(), picture(design, "figure"))


def _first_study(tab: Page, admin: str) -> None:
    _open_report(tab, admin, "arena")
    _save(tab.screenshot(), IMAGES / "report.png")
    tab.goto(f"{_study(tab, admin, 'arena-rehearsal')}change/")
    _save(tab.screenshot(), IMAGES / "study.png")
    tab.goto(f"{admin}annotation/draft/new/")
    tab.get_by_label("Compare systems").check()
    tab.get_by_label("Your items").set_input_files(EXAMPLES / "arena" / "outputs.csv")
    _save(tab.screenshot(), IMAGES / "new-study.png")
    for page, name in (("setup", "columns"), ("change", "builder")):
        tab.get_by_role("button", name="Continue").click()
        tab.wait_for_url(f"**/{page}/")
        tab.set_viewport_size({"width": 1440, "height": 1000})
        tab.mouse.move(0, 0)
        time.sleep(1)
        _save(tab.screenshot(), IMAGES / f"{name}.png")


def _leaderboard(tab: Page, folder: Path) -> None:
    """Picture the top of the leaderboard of LLMFAO's public votes."""
    votes = Path(os.environ.get("STUDYAPP_TEST_DATA", ""), "rankings", "llmfao_votes.csv")
    if votes.exists():
        (mapping := folder / "votes.toml").write_text(VOTES)
        subprocess.run([*STUDYAPP, "report", votes, "--mapping", mapping, "--out", folder / "votes"], check=True)
        tab.goto((folder / "votes" / "report.html").as_uri())
        whole = Image.open(BytesIO(tab.locator("figure img").first.screenshot()))
        whole.crop((0, 0, whole.width, LEADERS)).save(IMAGES / "leaderboard.png", optimize=True)


if __name__ == "__main__":
    main()

"""The package as users get it: in a new environment, far from the checkout, with the runtime requirements alone."""

import csv
import re
import shutil
import subprocess
import sys
import time
from html import unescape
from urllib.parse import urljoin

import pytest
from uv import find_uv_bin

from tests.support.needs import ROOT, missing
from tests.support.processes import Installation, wait_until
from tests.support.studies import write_table
from tests.support.visitors import fetch, visit

AUTHOR = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
MARKDOWN = "**Bold** and $x^2$.\n\n```python\nprint(1)\n```"
STUDY = """format = 1
title = "Everything"
minutes = 2
items = { file = "own.csv", display = { text = "markdown", picture = "image" } }
assign = { people = 1 }
question = [
  { name = "fits", kind = "choice", label = "Does it fit?", options = ["Yes", "No"] },
  { name = "talk", kind = "chat", label = "Say why.", models = ["scripted:ash"], turns = [1, 1] },
]
block = [{ name = "main", show = ["text", "picture"] }]
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def wheel(folder):
    """Built from the source archive, so that a file missing from either shows."""
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", folder / "dist", cwd=ROOT)
    [built] = (folder / "dist").glob("*.whl")
    return built


def git_url(folder):
    """A repository of the files as they are now, so that uncommitted work is tested too."""
    if not shutil.which("git"):
        missing("git is not on PATH")
    repository = folder / "repository"
    run("git", "init", repository, cwd=folder)
    git = ["git", *AUTHOR, "--git-dir", repository / ".git", "--work-tree", ROOT]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-verify", "--message", "The working tree", cwd=ROOT)
    return f"studyapp @ git+{repository.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def app(request, tmp_path):
    uv, environment = find_uv_bin(), tmp_path / "environment"
    run(uv, "venv", "--python", sys.executable, environment, cwd=tmp_path)
    pinned = ["--constraints", "pins.txt"]
    shutil.copy(ROOT / "requirements.txt", tmp_path / "pins.txt")
    run(uv, "pip", "install", "--python", environment, *pinned, request.param(tmp_path), cwd=tmp_path)
    yield Installation(tmp_path, [environment / "bin" / "studyapp"], PYTHONPATH="")
    shutil.rmtree(environment)


def assets(url, html):
    """Fetches the styles and scripts that a page names, and returns their media types."""
    types = set()
    for path in re.findall(r'(?:href|src)="([^"]*/static/[^"]+)"', html):
        with fetch(urljoin(url, path)) as reply:
            types.add(reply.headers.get_content_type())
    return types


@pytest.mark.slow
def test_an_installed_copy_runs_a_study_with_markdown_an_image_and_a_chat(app):
    app.run("new", "mine", "--from", "images")
    picture = next((app.folder / "mine").rglob("*.png")).relative_to(app.folder / "mine")
    write_table(app.folder / "mine" / "own.csv", [{"text": MARKDOWN, "picture": picture.as_posix()}])
    (app.folder / "mine" / "study.toml").write_text(STUDY)
    slug = app.run("load", "mine")
    entry = app.run("launch", slug, "--on", "link")

    with app.serving():
        trial = visit(f"{entry}?participant=ann").send()
        while trial.kind == "instructions":
            trial = trial.send()
        assert {"text/css", "text/javascript"} <= assets(trial.url, trial.html)
        assert all(markup in trial.html for markup in ("<strong>Bold</strong>", "<math", "<pre"))
        with fetch(urljoin(trial.url, unescape(re.search(r'<img[^>]* src="([^"]+)"', trial.html)[1]))) as image:
            assert image.headers.get_content_maintype() == "image"
        chat = trial.send()
        chat.fields["message"] = "Hello."
        waiting = chat.send()
        wait_until(lambda: time.sleep(0.5) or "data-waiting" not in visit(waiting.url).html, 60)
        assert "Scripted reply" in visit(waiting.url).html
        assert visit(waiting.url).finish().kind == "done"
        with fetch(f"{app.url}/admin/") as login:
            html = login.read().decode()
        assert 'name="password"' in html
        assert {"text/css", "text/javascript"} <= assets(app.url, html)

    app.run("export", slug, "--out", "out")
    with (app.folder / "out" / "responses.csv").open(encoding="utf-8-sig", newline="") as file:
        responses = list(csv.DictReader(file))
    assert [(row["question"], row["answer"]) for row in responses] == [("fits", "Yes"), ("talk", "1")]
    assert "Hello." in (app.folder / "out" / "messages.csv").read_text(encoding="utf-8-sig")

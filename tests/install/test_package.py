"""The package as users get it: in a new environment, far from the checkout, with the runtime requirements alone."""

import csv
import re
import shutil
import subprocess
import sys
from urllib.parse import urljoin

import pytest
from uv import find_uv_bin

from tests.support.needs import ROOT, missing
from tests.support.processes import Installation
from tests.support.visitors import fetch, visit

AUTHOR = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]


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
def test_an_installed_copy_loads_serves_and_exports_a_study(app):
    app.run("new", "mine", "--from", "labelling")
    slug = app.run("load", "mine")
    entry = app.run("launch", slug, "--on", "link")

    with app.serving():
        trial = visit(f"{entry}?participant=ann").send()
        while trial.kind == "instructions":
            trial = trial.send()
        assert {"text/css", "text/javascript"} <= assets(trial.url, trial.html)
        assert trial.finish().kind == "done"
        with fetch(f"{app.url}/admin/") as login:
            html = login.read().decode()
        assert 'name="password"' in html
        assert {"text/css", "text/javascript"} <= assets(app.url, html)

    app.run("export", slug, "--out", "out")
    with (app.folder / "out" / "responses.csv").open(encoding="utf-8-sig", newline="") as file:
        responses = list(csv.DictReader(file))
    assert {(row["kind"], row["answer"]) for row in responses} == {("human", trial.fields["answer"])}

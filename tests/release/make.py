"""Writes this version's folder, through its real commands: `python -m tests.release.make`. See README.md."""

import gzip
import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import django

from tests.support.fake_openai import FakeOpenAI
from tests.support.needs import ROOT
from tests.support.processes import DATABASE, Installation
from tests.support.visitors import visit

HERE = Path(__file__).parent
STUDIES = ("every-kind", "repair")
LAPSE = """
from annotation.models import Assignment
Assignment.objects.filter(state="active").update(expires_at="2000-01-01T00:00Z")
"""
CRITICISE = """
from annotation.models import Study
from tests.rationales.loop.studies import give_feedback
give_feedback(Study.objects.get(slug="repair"))
"""


def migrations():
    files = sorted((ROOT / "annotation" / "migrations").glob("0*.py"))
    return {file.name: hashlib.sha256(file.read_text(encoding="utf-8").encode()).hexdigest() for file in files}


def run_every_kind(app, prolific):
    """Two versions, a link, a paid worker and a model. Returns the address of someone who stopped half-way."""
    from tests.rationales.loop.studies import edit

    folder = shutil.copytree(HERE / "study", app.folder / "study")
    app.run("load", folder, "--owner", "owner")
    entry = app.run("launch", "every-kind", "--on", "link", "--places", 4)
    with app.serving():
        visit(f"{entry}?participant=first").finish()
        app.run("load", edit(folder, '"0.50"', '"0.60"'))
        for name in ("second", "third"):
            visit(f"{entry}?participant={name}").finish()
        halfway = visit(f"{entry}?participant=late").send().send()
        app.run("launch", "every-kind", "--on", "prolific", "--places", 1, "--live", "--yes")
        submission = prolific.accept(prolific.studies[0].id, "a" * 24)
        last = visit(prolific.task_url(submission)).finish()
        prolific.submit(submission.id, last.html.split("complete?cc=")[1].split('"')[0])
    app.run("pay", "every-kind", "--yes")
    app.run("runmodel", "every-kind", "--model", "openai:fake")
    app.run("shell", "-c", LAPSE)
    return urlsplit(halfway.action).path


def run_repair(app):
    from tests.rationales.loop.studies import write_folder

    app.run("load", write_folder(app.folder / "repair", count=5, control=True), "--owner", "owner")
    app.run("generate", "repair", "--model", "openai:fake")
    app.run("shell", "-c", CRITICISE)
    app.run("revise", "repair")
    app.run("judge", "repair", "--model", "openai:fake")


def keep(app, out, halfway):
    for slug in STUDIES:
        app.run("export", slug, "--out", out / slug / "export")
        app.run("report", slug, "--out", "report")
        shutil.copy(app.folder / "report" / "results.json", out / slug)
    app.run("backup", "--out", out / "studyapp.backup")
    with closing(sqlite3.connect(app.folder / "data" / DATABASE)) as database:
        database.execute("VACUUM INTO ?", [str(app.folder / DATABASE)])
    (out / f"{DATABASE}.gz").write_bytes(gzip.compress((app.folder / DATABASE).read_bytes()))
    (out / "facts.json").write_text(json.dumps({"halfway": halfway, "migrations": migrations()}, indent=1) + "\n")


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from studyapp.marketplace.server import Marketplace
    from tests.rationales.loop.studies import scripted

    (out := HERE / version("studyapp")).mkdir()
    with tempfile.TemporaryDirectory() as folder, Marketplace() as market, FakeOpenAI(scripted) as model:
        fakes = {name: value for name, value in market.environment().items() if value and "MARKETPLACE" not in name}
        app = Installation(Path(folder), **fakes, **model.environment)
        app.run("createsuperuser", "--no-input", "--username", "owner", "--email", "owner@example.org")
        halfway = run_every_kind(app, market.stand_ins["prolific"])
        run_repair(app)
        keep(app, out, halfway)


if __name__ == "__main__":
    main()

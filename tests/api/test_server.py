"""The API on a real server, as a script and as a fuzzer meet it."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from django.core.management import call_command
from drf_spectacular.management.commands import spectacular

from tests.api.accounts import ACCOUNT
from tests.support.needs import ROOT
from tests.support.processes import Installation

REHEARSAL = "labelling-rehearsal"
SERVICES = ("PROLIFIC_", "AWS_", "OPENAI_", "HF_")


@pytest.fixture(scope="module")
def app(tmp_path_factory, marketplace_server):
    """Whatever it is asked to launch goes to the stand-ins."""
    app = Installation(tmp_path_factory.mktemp("api"))
    app.env = {name: value for name, value in app.env.items() if not name.startswith(SERVICES)}
    app.env |= {name: value for name, value in marketplace_server.environment().items() if value}
    app.env |= {"OPENAI_BASE_URL": f"{app.url}/no-model/", "HF_HUB_OFFLINE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    app.run("load", ROOT / "studyapp" / "examples" / "labelling")
    app.run("simulate", "labelling", "--participants", 6, "--seed", 1)
    app.run("export", REHEARSAL, "--out", "export", "--raw")
    app.env |= {"STUDYAPP_URL": app.url, "STUDYAPP_TOKEN": app.run("shell", "-c", ACCOUNT)}
    with app.serving():
        yield app


def run(app, *command):
    done = subprocess.run(command, cwd=app.folder, env=app.env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def example(language):
    *_, code = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "export.md").read_text(), re.DOTALL)
    return code.replace('"labelling"', f'"{REHEARSAL}"').replace("limit=5000", "limit=25")


def assert_accuracy_is_the_exports(app, printed):
    exported = pd.read_csv(app.folder / "export" / "responses.csv")
    assert len(exported) > 25
    shown = float(re.search(r"simulated\s+([\d.]+)", printed)[1])
    assert shown == pytest.approx(exported[exported["excluded"] == 0]["correct"].mean(), abs=1e-6)


@pytest.mark.slow
def test_the_manuals_pandas_example_gets_the_exports_accuracy(app):
    assert_accuracy_is_the_exports(app, run(app, sys.executable, "-c", example("python")))


@pytest.mark.slow
def test_the_manuals_r_example_gets_it_too(app):
    libraries = ["Rscript", "-e", "library(httr2); library(readr)"]
    if not shutil.which("Rscript") or subprocess.run(libraries, capture_output=True).returncode:
        pytest.skip("R with httr2 and readr is not installed")
    (app.folder / "read.R").write_text(example("r"))

    assert_accuracy_is_the_exports(app, run(app, "Rscript", "read.R"))


def test_the_schema_is_valid_openapi(tmp_path):
    call_command(spectacular.Command(), "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")

    assert "/api/v1/studies/{slug}/responses/" in (tmp_path / "schema.yml").read_text()


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema(app):
    (app.folder / "schemathesis.toml").write_text(f'[parameters]\n"path.slug" = "{REHEARSAL}"\n')
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{app.url}/api/v1/schema/", "--seed", "1"]
    command += ["-H", f"Authorization: Bearer {app.env['STUDYAPP_TOKEN']}", "--phases", "fuzzing", "--no-color"]
    command += ["-n", "10", "--suppress-health-check", "all"]

    printed = run(app, *command, "--checks", "not_a_server_error,response_schema_conformance")

    selected, total, tested = map(int, re.search(r"Selected: (\d+)/(\d+)\s+Tested: (\d+)", printed).groups())
    assert selected == total == tested > 10

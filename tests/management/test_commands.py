import csv
import json
import re
import urllib.request

import psutil
import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from tests.support.processes import Installation, wait_until
from tests.support.studies import BLOCK, QUESTION, load_folder, write_study


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = Installation(tmp_path_factory.mktemp("commands"))
    assert app.run("load", write_study(app.folder / "My Study", people=3)) == "my-study"
    return app


@pytest.mark.slow
def test_validate_prints_the_zero_shot_plan_as_json(app):
    facts = json.loads(app.run("validate", settings.EXAMPLES / "zero-shot", "--json"))

    assert (facts["items"], facts["cells"], facts["slots"], len(facts["warnings"])) == (194, 194, 582, 1)
    assert (facts["cost"]["least"], facts["cost"]["most"]) == ("291.00", "582.00")


def test_validate_reports_every_problem_at_once(app):
    folder = write_study(app.folder / "faulty", body=QUESTION.replace("options", "optoins") + BLOCK.replace("xt", "x"))

    done = app.attempt("validate", folder)

    assert (done.returncode, done.stdout) == (1, "")
    assert 'Did you mean "options"?' in done.stderr and 'Did you mean "text"?' in done.stderr


@pytest.mark.slow
def test_simulated_people_are_exported_from_the_rehearsal_alone(app):
    copy = app.run("simulate", "my-study", "--participants", 2)

    kinds = {}
    for slug in (copy, "my-study"):
        app.run("export", slug, "--out", slug)
        with (app.folder / slug / "responses.csv").open(encoding="utf-8-sig", newline="") as file:
            kinds[slug] = {row["kind"] for row in csv.DictReader(file)}

    assert kinds == {"my-study-rehearsal": {"simulated"}, "my-study": set()}


EACH_REFUSAL = pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["launch", "mystudy", "--on", "link"], 'Did you mean "my-study"?'),
        (["load", "nowhere"], "there is no such folder"),
        (["load", "My Study", "--owner", "nobody"], 'There is no account "nobody"'),
        (["simulate", "my-study", "--participants", "0"], "not a whole number from 1"),
        (["export", "my-study", "--out", "My Study/study.toml"], "study.toml"),
        (["serve", "--port", "99999"], "Choose another with --port"),
    ],
)


@EACH_REFUSAL
def test_a_refusal_names_its_cause(db, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    load_folder(write_study(tmp_path / "My Study"))

    with pytest.raises(CommandError, match=re.escape(cause)):
        call_command(*words)


@EACH_REFUSAL
@pytest.mark.slow
def test_a_refusal_names_its_cause_without_a_traceback(app, words, cause):
    done = app.attempt(*words)

    assert done.returncode != 0
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_serve_opens_the_launched_link_refuses_a_taken_port_and_leaves_no_process_behind(app):
    entry = app.run("launch", "my-study", "--on", "link")
    with app.serving() as server:
        with urllib.request.urlopen(entry + "?participant=ann") as page:
            assert 'data-page="consent"' in page.read().decode()
        assert "Cannot listen" in app.attempt("serve", "--port", app.port).stderr
        children = psutil.Process(server.pid).children(recursive=True)

        server.kill()

        def all_gone():
            return all(not child.is_running() or child.status() == "zombie" for child in children)

        assert children and wait_until(all_gone)

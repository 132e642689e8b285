"""What a researcher wrote by release 0.1.0's manual still runs: commands, study files, HTTP calls and Python calls.

To check these tests against that release itself, set STUDYAPP_TEST_PROGRAM to the `manage.py` of a checkout of it.
"""

import csv
import io
import json
import os
import re
import shutil
import sys
import tomllib
import zipfile

import pytest
import requests

from analysis import fleiss_kappa, krippendorff_alpha, paired_bootstrap, span_scores, speeder_cutoff
from tests.rationales.loop.studies import scripted
from tests.release.make import HERE
from tests.support.fake_openai import FakeOpenAI
from tests.support.processes import Installation
from tests.support.visitors import visit

PROGRAM = (manage := os.environ.get("STUDYAPP_TEST_PROGRAM")) and [sys.executable, manage]
TABLES = ("responses", "ratings", "feedback", "generations", "runs", "participants", "payments", "flags")
CAPS = "--model openai:fake --concurrency 2 --max-calls 500 --max-total-tokens 900000"
PASSWORD = "a long enough password"
WORKER = "a" * 24


@pytest.fixture
def app(tmp_path, marketplace, monkeypatch):
    """An installation with an account, whose platforms and model are stand-ins, in a folder of 0.1.0's inputs."""
    monkeypatch.delenv("STUDYAPP_MARKETPLACE_URL")
    shutil.copytree(HERE / "inputs", tmp_path, dirs_exist_ok=True)
    shutil.copytree(HERE / "study", tmp_path / "study")
    with FakeOpenAI(scripted) as model:
        settings = {"DJANGO_SUPERUSER_PASSWORD": PASSWORD, "STUDYAPP_SECRET_KEY": "k" * 50, "PYTHONPATH": ""}
        app = Installation(tmp_path, PROGRAM, **model.environment, **settings, OPENAI_TIMEOUT_SECONDS="60")
        run(app, "createsuperuser --no-input --username olga --email olga@example.org --database default")
        yield app


def run(app, command):
    return app.run(*command.split())


def printed(app, command):
    done = app.attempt(*command.split())
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_has(given, names):
    assert set(names.split()) <= set(given)


@pytest.mark.slow
def test_writing_a_study(app):
    pairs = "claim,guess,verdict\n" + "".join(f"A {n}.,B {n}.,{n % 2}\n" for n in range(10))
    (app.folder / "pairs.csv").write_text(pairs)
    own = "--from labelling --items pairs.csv --label 0=No 1=Yes"

    run(app, f"new mine {own} --column sentence1=claim sentence2=guess label=verdict")
    run(app, f"new shown {own} --show claim guess --column label=verdict")

    for folder in ("shown", "mine"):
        facts = json.loads(run(app, f"validate {folder} --json"))
        assert_has(facts, "items rows cells slots cost design_hash warnings")
        assert facts["items"] == 10
    assert "title" in json.loads(printed(app, "schema"))["properties"]
    assert tomllib.loads(printed(app, "phrases mine"))["phrases"]["next"]
    assert run(app, "load mine --owner olga --keep-completions") == "mine"
    run(app, "ethics mine --out packet")
    run(app, "preregister mine --out plan.md")
    assert any((app.folder / "packet").iterdir())
    assert facts["design_hash"][:8] in (app.folder / "plan.md").read_text()


@pytest.mark.slow
def test_every_setting_and_phrase_of_a_study_file(app):
    facts = json.loads(run(app, "validate every-setting --json"))
    phrases = tomllib.loads((app.folder / "phrases.toml").read_text(encoding="utf-8"))["phrases"]
    with (app.folder / "every-setting" / "study.toml").open("a", encoding="utf-8") as file:
        file.write("\n[phrases]\n" + "".join(f"{name} = {json.dumps('» ' + text)}\n" for name, text in phrases.items()))

    run(app, "load every-setting")
    copy = run(app, "simulate every-setting --participants 16 --seed 2")
    run(app, f"report {copy} --out report --by pair")
    sizes = "--effect 0.2 --people 2,4 --baseline 0.6 --item-icc 0.1 --person-icc 0.1 --excluded 0.1 --trials 10"
    declared = run(app, f"power every-setting {sizes} --only 1 --seed 1 --json")
    other = run(app, f"power every-setting {sizes} --compare prompt follow true --paired-on pair --question answer")

    assert (facts["items"], facts["cells"], facts["slots"]) == (8, 8, 16)
    assert facts["design_hash"] == "38db6a6bc663d9f509c72a1042782aa28ba180561e6443676c371d6e5002c6e3"
    used = tomllib.loads(printed(app, "phrases every-setting"))["phrases"]
    assert {used[name][0] for name in phrases.keys() & used} == {"»"}
    assert phrases.keys() <= tomllib.loads(printed(app, "phrases"))["phrases"].keys()
    assert len(read_results(app.folder / "report")["sections"]["comparisons"]["tables"]) >= 1
    assert json.loads(declared) and other


def read_results(folder):
    assert (folder / "report.html").is_file()
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_recruiting_paying_and_exporting(app, prolific):
    run(app, "load study")
    entry = run(app, "launch every-kind --on link --places 3")
    invitations = printed(app, "launch every-kind --on link --places 3 --invitations 2")
    run(app, "launch every-kind --on prolific --places 1 --live --yes")
    with app.serving("serve --host 127.0.0.1 --processes 1"):
        assert visit(f"{entry}?participant=ann").finish().kind == "done"
        submission = prolific.accept(prolific.studies[0].id, WORKER)
        last = visit(prolific.task_url(submission)).finish()
        prolific.submit(submission.id, last.html.split("complete?cc=")[1].split('"')[0])
        leaver = visit(f"{entry}?participant=bo").send()
        for address in (f"{entry}withdraw/", f"{leaver.action}withdraw/"):
            assert requests.get(address, timeout=60).status_code == 200
        assert "URL" in app.attempt("doctor").stdout
    run(app, "launch every-kind --on mturk --places 1 --yes")
    for command in ("sync every-kind", "pay every-kind --yes", "pay every-kind --payout owed.csv"):
        run(app, command)
    run(app, "pay every-kind --mark-paid")
    run(app, "export every-kind --out export --raw --identifiers")
    ann = next(row for row in rows(app.folder / "export" / "identifiers.csv") if row["platform_id"] == "ann")
    run(app, f"exclude every-kind {ann['participant']} --reason careless")
    run(app, "refill every-kind --yes")
    run(app, f"exclude every-kind {ann['participant']} --undo")
    run(app, "report export --out report")

    assert invitations.count(f"{app.url}/s/") == 3
    payments = rows(app.folder / "export" / "payments.csv")
    assert {row["platform_id"] for row in payments if row["kind"] == "base" and row["state"] == "paid"} == {
        "ann",
        WORKER,
    }
    assert read_results(app.folder / "report")["sections"]
    run(app, "backup --out lab.backup")
    run(app, "restore lab.backup --check")
    run(app, "restore lab.backup --replace --nothing-paid-since")
    run(app, "export every-kind --out again --raw --identifiers")
    assert rows(app.folder / "again" / "payments.csv") == payments


@pytest.mark.slow
def test_models_and_rationales(app):
    slug = run(app, "load rationale-settings")

    run(app, f"generate {slug} {CAPS} --limit 2 --dry-run")
    run(app, f"generate {slug} {CAPS} --limit 2")
    run(app, f"runmodel {slug} {CAPS} --dry-run")
    run(app, f"runmodel {slug} {CAPS}")
    run(app, f"revise {slug}")
    run(app, f"judge {slug} {CAPS} --dry-run")
    run(app, f"judge {slug} {CAPS}")
    run(app, f"export {slug} --out export")
    for verb in ("generate", "runmodel", "judge"):
        run(app, f"{verb} {slug} --model openai:fake --background")

    steps = [row["step"] for row in rows(app.folder / "export" / "generations.csv")]
    assert (steps.count("rationale"), steps.count("revised_rationale")) == (4, 4)
    assert len(rows(app.folder / "export" / "feedback.csv")) == 4


@pytest.mark.slow
def test_importing_a_batch(app):
    run(app, "import batch.csv --mapping mapping.toml --out old --raw --identifiers")
    run(app, "report old --out report")

    answers = [(row["question"], row["answer"], row["excluded"]) for row in rows(app.folder / "old" / "responses.csv")]
    assert {("answer", "Yes", "0"), ("ease", "4", "0"), ("better", "large", "0"), ("comment", "=Fine", "0")} < {
        *answers
    }
    assert ("ease", "2", "1") in answers
    assert len(rows(app.folder / "old" / "identifiers.csv")) == 2
    assert read_results(app.folder / "report")["sections"]


def api_session(app):
    """Logs in to the admin, and makes a token there."""
    browser = requests.Session()

    def post(path, **fields):
        browser.get(app.url + path, timeout=60)
        return browser.post(app.url + path, fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}, timeout=60)

    post("/admin/login/?next=/admin/", username="olga", password=PASSWORD)
    assert browser.get(f"{app.url}/api/v1/docs/", timeout=60).status_code == 200
    made = post("/admin/tokens/", name="script", full_access="on")
    api = requests.Session()
    api.headers["Authorization"] = "Bearer " + re.search(r"studyapp_[\w-]{20,}", made.text)[0]
    return api


@pytest.mark.slow
def test_the_rest_api(app):
    run(app, "load study --owner olga")
    with app.serving():
        api, study = api_session(app), f"{app.url}/api/v1/studies/every-kind/"

        def call(url, **body):
            reply = api.post(url, json=body, timeout=60) if body else api.get(url, timeout=60)
            assert reply.ok, reply.text
            return reply

        proposed = call(study + "launch/", on="link", places=2, live=False).json()
        opened = call(study + "launch/", on="link", places=2, confirm=True).json()["recruitment"]
        visit(opened["entry_url"] + "?participant=ann").finish()
        caps = {"model": "openai:fake", "concurrency": 1, "max_calls": 50, "max_total_tokens": 90_000}
        started = call(study + "runmodel/", **caps, confirm=True).json()
        progress, listed = call(study + "progress/").json(), call(f"{app.url}/api/v1/studies/?limit=1").json()

        assert_has(proposed["proposal"], "added facts places spends warnings")
        assert_has(opened, "entry_url on places recruitment remote_id state study venue")
        assert_has(started, "calls input_tokens most_output_tokens run")
        assert_has(progress["runs"][0], "done error failed model purpose run state total")
        assert_has(progress, "arms")
        tally = "completed dropped_out places screened_out superseded surplus under_way voided withdrawn"
        assert_has(progress["people"], tally)
        assert_has(progress["coverage"], "cells empty full partial")
        assert_has(progress["money"][0], "currency owed paid uncertain")
        assert listed == {"next": None, "results": [call(study).json()]}
        assert_has(listed["results"][0], "created_at design_hash owners rehearsal_of role slug title version viewers")
        for table in TABLES:
            header = call(f"{study}export/{table}.csv?raw=true").content.decode("utf-8-sig").splitlines()[0]
            released = (
                (HERE / "0.1.0" / "every-kind" / "export" / f"{table}.csv").read_text("utf-8-sig").splitlines()[0]
            )
            assert_has(header.split(","), released.replace(",", " "))
            assert_has(call(f"{study}{table}/?limit=1").json(), "next results")
        first = call(study + "responses/?limit=1").json()
        assert call(first["next"]).json()["results"] not in ([], first["results"])
        whole = zipfile.ZipFile(io.BytesIO(call(study + "export/?identifiers=true&raw=true").content))
        assert any(name.endswith("identifiers.csv") for name in whole.namelist())
        assert call(study + "close/", recruitment=opened["recruitment"]).json()["state"] == "closed"
        assert call(study + "recruitments/").json()[0]["state"] == "closed"
        assert "/api/v1/studies/{slug}/" in call(f"{app.url}/api/v1/schema/").text
        assert api.get(f"{app.url}/api/v1/studies/absent/", timeout=60).json()["detail"]


def test_the_python_api():
    units = [["a", "a"], ["a", "b"], ["b", "b"]]

    result = paired_bootstrap(a=[1, 1, 1, 0] * 10, b=[0, 0, 1, 0] * 10, resamples=1000, seed=0)

    assert (result.difference, result.n) == (0.5, 40)
    assert 0 < result.low < 0.5 < result.high and result.p < 0.05
    assert span_scores(prediction="the red fox", gold=["red dog"]) == (0, 0.5)
    assert fleiss_kappa(units=units) == pytest.approx(1 / 3)
    assert krippendorff_alpha(units) == krippendorff_alpha(units=units, level="nominal") == pytest.approx(4 / 9)
    assert speeder_cutoff(seconds=[10, 20, 30]) == pytest.approx(10)

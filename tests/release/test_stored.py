"""What each release stored opens whole in this one."""

import csv
import gzip
import json
from functools import reduce
from io import StringIO
from operator import getitem

import pytest
from django.core.management import call_command

from annotation.engine.compiler import compile_folder
from tests.release.make import HERE, STUDIES, migrations
from tests.support.processes import DATABASE, Installation

FINISH = """
from django.test.utils import setup_test_environment
from tests.participation.views.visitor import visit
from tests.support.routes import walk_to_the_end
setup_test_environment()
print(walk_to_the_end(visit("{halfway}")).kind)
"""
SENTENCES = {"methods", "warnings", "findings", "title", "note", "setting", "resampled", "not_defined"}
DRAWN = {"low", "high", "p", "p_holm"}
# Results that a release had wrong. CHANGELOG.md tells its users of each.
CORRECTED = {
    # Both items are ties between the key and one other option, and were counted as wrong.
    ("0.1.0", "every-kind"): {"sections/labels/tables/majorities/rows/0/accuracy": {"value": 0.5, "n": 2}},
}


@pytest.fixture(params=sorted(path.parent for path in HERE.glob("*/facts.json")), ids=lambda path: path.name)
def release(request):
    return request.param


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [json.loads(line) for line in file] if path.suffix == ".jsonl" else list(csv.DictReader(file))


def assert_kept(old, new, where=""):
    """A later release may add keys and columns, and nothing else."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{where}/{key} is gone"
            assert_kept(old[key], new[key], f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}/{index}")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


def numbers_of(results):
    """Sentences may be reworded. A limit or a p may move by the error of the random resamples that 0.1.0 drew."""
    if isinstance(results, list):
        return [numbers_of(each) for each in results]
    if not isinstance(results, dict):
        return results
    return {
        key: pytest.approx(value, abs=0.002) if key in DRAWN and isinstance(value, float) else numbers_of(value)
        for key, value in results.items()
        if key not in SENTENCES
    }


def assert_exports_as_before(app, release):
    for slug in STUDIES:
        app.run("export", slug, "--out", slug)
        old = release / slug / "export"
        for file in [*old.glob("*.csv"), old / "model_calls.jsonl"]:
            assert_kept(rows_of(file), rows_of(app.folder / slug / file.name), f"{slug}/{file.name}")


def test_its_migrations_are_unchanged(release):
    assert read_json(release / "facts.json")["migrations"].items() <= migrations().items()


def test_the_models_need_no_further_migration(db):
    out = StringIO()

    call_command("makemigrations", "--dry-run", stdout=out)

    assert out.getvalue() == "No changes detected\n"


def test_its_database_opens_and_its_work_goes_on(release, tmp_path):
    app = Installation(tmp_path, first_use=True)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / DATABASE).write_bytes(gzip.decompress((release / f"{DATABASE}.gz").read_bytes()))

    assert_exports_as_before(app, release)

    assert "Each matches the stimulus and the key" in app.attempt("doctor").stdout
    assert "Nothing has changed" in app.attempt("load", release / "every-kind" / "export" / "study").stderr
    assert app.run("runmodel", "every-kind", "--model", "openai:fake", "--dry-run").startswith("0 calls")
    assert app.run("shell", "-c", FINISH.format(**read_json(release / "facts.json"))) == "done"


def test_its_backup_is_restored(release, tmp_path, postgresql_url):
    app = Installation(tmp_path, DATABASE_URL=postgresql_url)

    app.run("restore", release / "studyapp.backup")

    assert_exports_as_before(app, release)


@pytest.mark.parametrize("slug", STUDIES)
def test_its_study_folder_is_the_same_study(release, slug):
    export = release / slug / "export"
    stored = read_json(export / "datapackage.json")["studyapp"]["versions"][-1]

    compiled = compile_folder(export / "study")

    assert (compiled.design_hash, compiled.analysis_hash) == (stored["design_hash"], stored["analysis_hash"])


@pytest.mark.parametrize("slug", STUDIES)
def test_its_export_gives_the_same_results(release, slug, tmp_path):
    call_command("report", release / slug / "export", out=tmp_path, stdout=StringIO(), stderr=StringIO())

    old, new = (read_json(folder / "results.json") for folder in (release / slug, tmp_path))
    assert set(old.pop("files")) <= set(new["files"])
    for path, value in CORRECTED.get((release.name, slug), {}).items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("/"))
        reduce(getitem, parents, old)[last] = value
    assert_kept(numbers_of(old), new)

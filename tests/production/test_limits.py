"""The limits on a plan, on requests and on an export's memory. Those on files are tested with their readers."""

import resource
import subprocess

import psutil
import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError
from annotation.models import Response
from annotation.participation.views import walking
from benchmarks import scale
from tests.participation.views.visitor import enter, start, visit
from tests.support.exports import codebook
from tests.support.processes import wait_until
from tests.support.studies import HEAD, rows, write_study
from tests.support.visitors import visit as visit_over_http

CROSSED = HEAD.replace('id = "id" }', 'id = "id", join = { file = "prompts.csv", id = "name" } }')


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"items": 2_000, "people": 1_000, "each": 1}, "2,000,000 slots.*1,000,000"),
        ({"items": 2_001}, "2,001 screens for one person.*2,000"),
        ({"items": 2_000, "people": 6_000}, "12,000,000 screens in all.*10,000,000"),
        (
            {"items": rows(20_000), "head": CROSSED, "files": {"prompts.csv": [{"name": n} for n in range(20_000)]}},
            "400,000,000 items.*1,000,000",
        ),
    ],
)
def test_a_plan_that_is_too_large_is_refused_with_its_limit_before_it_is_built(tmp_path, study, message):
    with pytest.raises(DesignError, match=message):
        compile_folder(write_study(tmp_path / "study", **study))


def test_asking_for_one_page_over_and_over_is_refused_for_a_while_and_loses_no_answer(launch, clock):
    link = launch(items=2, each=2, people=2)
    clock.advance(minutes=2)
    page = start(link)
    assert {visit(page.action).status for _ in range(walking.REPEATS.most)} == {200}

    refused = page.answer()
    assert (refused.status, refused.response["Retry-After"]) == (429, "60")
    assert "over 300 times in a minute" in refused.text
    assert start(link, "bo").answer().position == "2"
    clock.advance(minutes=1)

    assert refused.send().position == "2"
    assert Response.objects.count() == 2


def test_a_classroom_behind_one_address_is_not_throttled(launch, clock, monkeypatch):
    monkeypatch.setattr(walking.REPEATS, "most", 1)
    link = launch(items=3, each=3, people=30)

    assert {enter(link, f"pupil-{number}").to_the_end()[-1].kind for number in range(30)} == {"done"}


@pytest.mark.slow
def test_half_a_million_answers_are_exported_in_512_mb_while_people_answer(tmp_path):
    if not psutil.LINUX:
        pytest.skip("only Linux enforces this limit on memory")
    app, _ = scale.loaded(tmp_path / "app", items=100, people=5_500, each=100)
    link, out = scale.filled(app, 500_000), app.folder / "out"
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (512_000_000,) * 2)}

    with app.serving():
        with app.running("export", "study", "--out", out, stderr=subprocess.PIPE, text=True, **limited) as export:
            wait_until((out / "responses.csv").exists)
            assert visit_over_http(link).send().send().position == "2"
            assert export.poll() is None
            said = export.communicate()[1]
        assert export.returncode == 0 and "responses.csv: 500,000 rows" in said
        with (out / "responses.csv").open("rb") as file:
            assert sum(1 for _ in file) - 1 == codebook(out)["resources"][0]["rows"] == 500_000

    with app.running("export", "study", "--out", out):
        wait_until(lambda: not (out / "datapackage.json").exists())
    refusal = app.attempt("report", out, "--out", "report")
    assert refusal.returncode and "did not finish" in refusal.stderr

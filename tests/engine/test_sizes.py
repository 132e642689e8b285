"""The limits on items and screens. benchmarks/limits.py tries each limit at its real size, under a memory cap."""

import re

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.planning import items
from annotation.engine.problems import DesignError
from annotation.engine.tables.limits import LIMITS
from annotation.models import Response
from benchmarks.limits import CASES, grid
from studytext.digests import digest, digest_ending_in
from tests.engine.folders import compiled, problems, table
from tests.engine.tables.reading import read, refusal
from tests.participation.views.visitor import start
from tests.support.needs import ROOT
from tests.support.studies import BLOCK, HEAD, QUESTION, write_study

CROSSED = HEAD.replace('id = "id"', 'id = "id", join = { file = "docs.csv" }, fill = "text"')


@pytest.mark.parametrize("case", [case for case in CASES if case.is_quick], ids=lambda case: case.name)
def test_a_folder_just_past_a_limit_is_refused_with_that_limit(tmp_path, case):
    case.write(tmp_path)
    with pytest.raises(DesignError, match=case.says):
        compile_folder(tmp_path)


@pytest.mark.parametrize(("unit", "limit"), LIMITS.items())
def test_each_limit_is_in_the_benchmark_and_the_manual(unit, limit):
    assert any(f"{limit:,}" in case.says for case in CASES)
    assert re.search(f"{limit:,}|{limit / 10**6:g} MB", (ROOT / "docs" / "reference" / "limits.md").read_text("utf-8"))


@pytest.mark.parametrize(("unit", "size"), [("rows", 3), ("cells", 6), ("columns", 2), ("characters in its header", 4)])
def test_a_table_may_reach_a_limit_but_not_pass_it(monkeypatch, unit, size):
    text = "Title\n\nid,of\n" + '1,"a\nb"\n\n' * 3
    monkeypatch.setitem(LIMITS, unit, size)
    assert len(read(text).rows) == 3
    monkeypatch.setitem(LIMITS, unit, size - 1)
    assert f"more than {size - 1} {unit}" in refusal(text)


def test_the_size_of_filled_items_is_known_exactly_before_they_are_built(monkeypatch):
    study = {"head": CROSSED, "items": table("id text label / 1 {doc}+{DOC}{x} Yes / 2 plain No")}
    study["files"] = {"docs.csv": [{"doc": "a" * 50}, {"doc": "b"}]}
    size = sum(len(cell) for item in compiled(**study).items.values() for cell in item.columns.values())

    monkeypatch.setitem(LIMITS, "characters", size)
    compiled(**study)
    monkeypatch.setitem(LIMITS, "characters", size - 1)
    assert f"items, fill: this makes items of {size} characters" in problems(**study)[0]


def test_a_stored_study_opens_although_it_is_past_a_limit(tmp_path, monkeypatch):
    before = compile_folder(write_study(tmp_path))
    for unit in ("characters in one item", "answer fields", "columns"):
        monkeypatch.setitem(LIMITS, unit, 0)

    assert compile_folder(tmp_path, is_stored=True).design_hash == before.design_hash


def test_running_out_of_memory_is_a_refusal(monkeypatch):
    monkeypatch.setattr(items, "_keyed", lambda *_: bytearray(2**60))
    assert "needs more memory than is available" in problems()[0]


@pytest.mark.parametrize("entries", [[], [["1", {"text": "é]]"}]], [["1", {}], ["2", {"a": ""}]]])
def test_hashing_items_one_by_one_gives_the_hash_of_the_whole(entries):
    assert digest_ending_in([{"a": []}, {}], iter(entries)) == digest([{"a": []}, {}, entries])


def test_a_grid_of_a_thousand_rows_can_be_submitted(launch):
    assert start(launch(items=1, body=grid(1_000) + BLOCK)).answer().kind == "done"
    assert Response.objects.count() == 1_000


def test_a_request_has_room_for_the_largest_screen_that_validates(settings):
    assert LIMITS["answer fields"] + 100 <= settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
    assert LIMITS["bytes of answers"] + 100_000 <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def test_every_box_that_can_be_ticked_counts_as_a_field(monkeypatch):
    monkeypatch.setitem(LIMITS, "answer fields", 1)
    compiled()
    assert "more than 1 answer fields" in problems(body=QUESTION + "many = true\n" + BLOCK)[0]

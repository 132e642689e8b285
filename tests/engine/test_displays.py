"""What every display must do, and how a study chooses one."""

import json
import re
from dataclasses import replace
from html import unescape

import pytest
from django.conf import settings
from django.template.loader import get_template

from annotation.engine.compiler import compile_folder
from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.flow.page import Page
from annotation.engine.problems import DesignError
from annotation.modelruns.model_prompts import Transcript
from annotation.participation.views.pages import StudyPages
from annotation.participation.views.screens import render_stimulus
from tests.support import rich
from tests.support.studies import BLOCK, HEAD, QUESTION, write_study
from tests.support.throwaway_display import shouting  # noqa: F401

pytestmark = pytest.mark.usefixtures("shouting")
EVERY_DISPLAY = pytest.mark.parametrize("name", [*DISPLAYS, "shouted"])
MARKUP = '<script>a("&amp;")</script> {{ b }}\r\n  c\n'
PICK = '[[question]]\nname = "better"\nkind = "pick"\nlabel = "Which?"\ncolumns = ["text", "other"]\n'
PICK += '[[block]]\nname = "main"\nshow = ["text", "other"]\n'
FILES = {"image": [rich.image("red"), rich.image("blue")], "audio": [rich.clip(0.1), rich.clip(0.2)]}


def choosing(folder, display, cells=("one", "two"), **options):
    items = [{"id": n, "text": cell, "other": "more", "label": ("Yes", "No")[n % 2]} for n, cell in enumerate(cells)]
    head = HEAD.replace('id = "id"', f'id = "id", display = {{ {display} }}')
    return compile_folder(write_study(folder, items=items, head=head, **options))


def first_page(study, **cells):
    screen = next(screen for screen in study.plan.slots[0].screens if screen.item)
    return study.script.page(screen, {**study.items[screen.item].columns, **cells})


def example_of(name, folder):
    """A study that uses the display, and a column that has it. A display that needs other cells adds its own here."""
    if name == "rationale":
        return compile_folder(settings.EXAMPLES / "rationale-repair"), "question"
    if name in FILES:
        files = dict(zip(("first", "another cell"), FILES[name], strict=True))
        rows = [{"text": file} for file in files]
        body = rich.CHOICE + rich.block("text")
        return compile_folder(rich.write(folder, rows, body, f'display = {{ text = "{name}" }}', files)), "text"
    return choosing(folder, f'text = "{name}"', [as_cell(name, text) for text in ("one", "two")]), "text"


def as_cell(name, text):
    return json.dumps([{"role": "user", "content": text}]) if name == "chat" else text


def shown_in(page, column):
    return next(stimulus for stimulus in page.stimuli if stimulus.column == column)


@EVERY_DISPLAY
def test_its_templates_and_assets_exist(name):
    display = DISPLAYS[name]

    assert all(map(get_template, filter(None, [display.template, display.layout])))
    assert all((settings.ASSETS / "static" / asset).is_file() for asset in display.assets)
    assert all(asset.endswith((".css", ".js")) for asset in display.assets)


@EVERY_DISPLAY
def test_a_page_has_one_element_for_each_column_and_loads_its_assets(name, tmp_path):
    study, column = example_of(name, tmp_path)
    page = first_page(study, **({} if name in FILES else {column: as_cell(name, MARKUP)}))

    html = StudyPages(study.script, rehearsal=False).step(page, "/here", "")

    assert shown_in(page, column).display == name
    assert re.findall(r'<div data-stimulus data-display="(\w+)"', html) == [one.display for one in page.stimuli]
    assert all(f"/{asset}?v=" in html for asset in DISPLAYS[name].assets)
    assert "<script>" not in html.lower() and (name in FILES or "{{ b }}" in html.lower())


@EVERY_DISPLAY
def test_the_hash_and_a_models_prompt_follow_the_cell_and_nothing_hidden(name, tmp_path):
    study, column = example_of(name, tmp_path)
    changes = ({}, {"label": "changed", "id": "changed"}, {column: as_cell(name, "another cell")})
    pages = [first_page(study, **cells) for cells in changes]
    transcripts = [Transcript(study.design.models, study.script) for _ in pages]
    for transcript, page in zip(transcripts, pages, strict=True):
        transcript.show(page)

    assert pages[0] == pages[1] and hash(pages[0].stimuli) == hash(pages[1].stimuli)
    assert pages[0].stimulus_hash != pages[2].stimulus_hash
    assert transcripts[0].unread == transcripts[1].unread != transcripts[2].unread
    assert json.dumps(DISPLAYS[name].hashed(shown_in(pages[0], column)))


def test_text_is_exact():
    inside = re.fullmatch(r"<div [^>]*>(.*)</div>", render_stimulus(Stimulus(MARKUP)), re.S)[1]

    assert unescape(inside) == MARKUP and "\r" not in inside


def test_text_hashes_as_it_did_in_the_first_release():
    assert Page("trial", stimuli=(Stimulus("One.", "Caption"),)).stimulus_hash == "576687dd10b66f3c"


def test_another_display_is_another_stimulus_and_another_version(tmp_path):
    plain, shouted = choosing(tmp_path / "a", ""), choosing(tmp_path / "b", 'TEXT = "Shouted"')

    assert first_page(plain).stimulus_hash != first_page(shouted).stimulus_hash
    assert plain.design_hash != shouted.design_hash


def test_a_file_that_a_cell_names_is_frozen_with_the_version(tmp_path):
    before, after = (choosing(tmp_path, 'text = "shouted"', ["a.txt"], files={"a.txt": text}) for text in ("hi", "ho"))

    assert before.files["a.txt"] == b"hi" and before.design_hash != after.design_hash
    assert "<strong>HI</strong>" in render_stimulus(first_page(before).stimuli[0])
    assert first_page(before).stimulus_hash != first_page(after).stimulus_hash


@pytest.mark.parametrize(
    "display, cells, body, said",
    [
        ('text = "shoutd"', ["a"], None, 'items, display, text: "shoutd" is not .* Did you mean "shouted"'),
        ('text = "rationale"', ["a"], None, 'Use one of: "text", "markdown", .*"audio", "shouted"'),
        ('txt = "text"', ["a"], None, 'there is no column "txt"'),
        ('text = "shouted"', ["a", "B", "C"], None, r"items.csv, \w+ 3.* in 2 rows, .* Write it in lower case"),
        ('text = "shouted"', ["gone.txt"], None, "gone.txt: there is no such file"),
        ('text = "shouted"', ["../out.txt"], None, "outside the study folder"),
        ('text = "shouted"', ["a"], PICK, 'would tell apart the texts that question "better" compares'),
    ],
)
def test_a_display_that_cannot_be_used_is_refused(tmp_path, display, cells, body, said):
    with pytest.raises(DesignError, match=said):
        choosing(tmp_path, display, cells, body=body or QUESTION + BLOCK)


def test_compared_texts_have_their_display_and_do_not_name_their_columns(tmp_path):
    page = first_page(choosing(tmp_path, 'text = "shouted", other = "shouted"', ["one"], body=PICK))

    assert sorted((one.data, one.column) for one in page.stimuli) == [("MORE", ""), ("ONE", "")]


def test_a_display_for_a_column_that_is_never_shown_is_warned_of(tmp_path):
    assert "no block shows this column" in str(choosing(tmp_path, 'other = "shouted"').warnings)


def test_a_claimed_column_takes_no_other_display(tmp_path, monkeypatch):
    monkeypatch.setattr(DISPLAYS["shouted"], "claims", lambda design, block: ["text"])

    with pytest.raises(DesignError, match='always displayed as "shouted"'):
        choosing(tmp_path, 'text = "text"')


def test_the_page_after_an_answer_uses_neither_a_layout_nor_its_assets():
    study = compile_folder(settings.EXAMPLES / "rationale-perception")
    page = replace(first_page(study), kind="reveal", fields=())

    html = StudyPages(study.script, rehearsal=False).step(page, "/here", "")

    assert html.count("data-stimulus") == len(page.stimuli)
    assert "rationale.js" not in html and "workspace" not in html

"""The builder's forms, sent as a browser sends them."""

from decimal import Decimal
from random import Random
from typing import Literal

import pytest
from django.conf import settings

from annotation.authoring.builder import document
from annotation.authoring.builder.form import TABS, StudyForm
from annotation.authoring.scaffold import example_names
from annotation.engine.questions import KINDS
from annotation.models import Draft, Study
from annotation.studies.loading import files_of
from tests.admin.browsing import Fields, draft_url, send, upload_folder
from tests.admin.pages import body, make_study, url, words
from tests.authoring.test_goals import compiled, start
from tests.support.studies import write_study

STUDY = """format = 1
title = "Pilot"  # Shown to people.
minutes = 3

[items]
file = "items.csv"

[assign]
people = 2

# The main question.
[[question]]
name = "true"
kind = "choice"
label = "Is it true?"
options = [
  "Yes",  # The usual answer.
  "No",
]

# Only for doubters.
[[question]]
name = "why"
kind = "text"
label = "Why did you say {answer.true}?"
when = { true = "No" }

[[block]]
name = "main"
show = ["text"]

[[block.step]]
ask = ["true"]

[[block.step]]
ask = ["why"]
"""
FETCH = {"X-Requested-With": "fetch"}


@pytest.fixture
def builder(console, tmp_path):
    folder = write_study(tmp_path / "pilot")
    (folder / "study.toml").write_text(STUDY)
    upload_folder(console, folder)
    return console.get(draft_url("change"))


def stored(name="study.toml"):
    return files_of(Draft.objects.get())[name].decode()


def tab(console, at):
    return console.get(draft_url("change"), {"at": at})


def while_typing(console, page, changes):
    return console.post(draft_url("change"), Fields(page).values | changes, headers=FETCH)


def test_an_edit_changes_its_own_line_and_nothing_else(console, builder):
    send(console, builder, {"question.0.label": 'Is it "so"?', "question.0.options": "Yes\r\nNo\r\nUnsure\r\n"})

    assert stored() == STUDY.replace('"Is it true?"', r'"Is it \"so\"?"').replace('"No",\n]', '"No",\n  "Unsure",\n]')


@pytest.mark.parametrize("example", example_names(settings.EXAMPLES))
def test_opening_and_saving_the_forms_of_an_example_changes_no_byte(console, example):
    page, before = start(console, f"example:{example}"), stored()
    entries = [f"{thing}.{n}" for thing in ("question", "block") for n in range(len(document.read(before)[thing]))]

    for at in [*entries, *(name for name in page.context["form"].tabs if name not in ("question", "block"))]:
        page = send(console, page, go=at)
        assert page.context["form"].at.startswith(at)
    send(console, page)

    assert (stored(), Draft.objects.get().revision) == (before, 1)


def test_a_moved_question_takes_its_comment_along(console, builder):
    page = send(console, builder, do="down:question.0")

    assert stored().index('# Only for doubters.\n[[question]]\nname = "why"') < stored().index("# The main question.")
    assert page.context["form"].entry["name"] == "true"


def test_a_renamed_question_is_renamed_wherever_it_is_named(console, builder):
    send(console, tab(console, "texts"), {"text:debrief.md": "You said {answer.true}."})
    page = tab(console, "question.0")

    half = while_typing(console, page, {"question.0.name": "ver"}).json()
    page = send(
        console, page, {"question.0.name": "verdict", "revision": half["revision"], "known_as": half["known_as"]}
    )

    assert stored() == STUDY.replace('"true"', '"verdict"').replace("r.true", "r.verdict").replace(
        "{ true", "{ verdict"
    )
    assert stored("debrief.md") == "You said {answer.verdict}."


def test_a_name_that_is_taken_is_refused_and_the_other_edits_are_kept(console, builder):
    page = send(console, builder, {"question.0.name": "why", "question.0.label": "So?"})

    assert '"true" keeps its name' in words(page) and stored() == STUDY.replace("Is it true?", "So?")


def test_a_removal_can_be_undone_with_what_was_typed_before_it(console, builder):
    page = send(console, builder, {"question.0.label": "So?"}, do="remove:question.1")
    assert 'Removed the question "why".' in words(page) and "doubters" not in stored()

    undo = page.context["undo"]
    console.post(draft_url("change"), {"base": undo["base"], "at": undo["at"], "revision": undo["of"][1]})

    assert stored() == STUDY.replace("Is it true?", "So?")


@pytest.mark.parametrize("added", ["block", "arm", "attention", "comprehension", "screener"])
def test_what_is_added_works_at_once_and_can_be_taken_out_again(console, builder, added):
    design = compiled(send(console, builder, do=f"new:{added}")).design
    assert len(design.arm) == 2 if added == "arm" else len(design.block) == 2

    for at in ["arm.0"] * 2 if added == "arm" else [f"block.{[b.name for b in design.block].index('main') ^ 1}"]:
        send(console, tab(console, at), do=f"remove:{at}")

    assert stored() == STUDY


@pytest.mark.parametrize("kind", ["choice", "likert", "slider", "number", "text", "spans"])
def test_a_new_question_of_a_kind_is_asked_at_once(console, builder, kind):
    page = send(console, builder, {"new:kind": kind}, do="new:question")

    assert [question.kind for question in compiled(page).design.asked["main"]] == ["choice", "text", kind]
    assert page.context["form"].at == "question.2"


def test_a_new_kind_gets_a_form_from_its_own_settings(monkeypatch):
    class Dial(KINDS["slider"]):
        notches: int = 3
        face: Literal["round", "square"] = "round"

    monkeypatch.setitem(KINDS, "dial", Dial)
    form = StudyForm(STUDY.replace('"text"\nlabel', '"dial"\nlabel'), "question.1")
    inputs = {one.name: one for one in form.root.walk()}

    edited = form.edited({"question.1.notches": ["7"], "question.1.face": ["square"]}).text

    assert (inputs["question.1.notches"].placeholder, inputs["question.1.face"].offered) == ("3", ["round", "square"])
    assert 'notches = 7\nface = "square"\n' in edited


def test_a_wrong_value_is_saved_and_its_error_stands_beside_its_input(console, builder):
    page = send(console, tab(console, "pay"), {"assign.people": "two", "pay.base": "1.5"})

    assert [one.name for one in page.context["form"].root.walk() if one.messages] == ["assign.people"]
    assert [place for _, place in tab(console, "question").context["elsewhere"]] == ["pay"]
    assert compiled(send(console, page, {"assign.people": "3"})).design.pay.base == Decimal("1.50")


def test_text_stays_text(console, builder):
    nasty = '</textarea><script>"\\ \'\'\' """\r\n[pay]\r\n# no comment'

    page = send(console, builder, {"question.0.label": nasty})

    assert compiled(page).design.question[0].label == nasty.replace("\r", "")
    assert '<script>"' not in body(page) and Fields(page).values["question.0.label"] == [nasty]


def test_saving_while_typing_is_the_same_as_saving_once(console, builder):
    page, sent = tab(console, "block"), {"block.0.captions.0": "text"}
    for typed in ("C", "Cl", "Claim"):
        sent["revision"] = while_typing(console, page, sent | {"block.0.captions.0.value": typed}).json()["revision"]

    assert document.read(stored())["block"][0]["captions"] == {"text": "Claim"}


def test_an_older_window_overwrites_nothing_until_its_save_is_repeated(console, builder):
    send(console, tab(console, "pay"), minutes="9")

    assert while_typing(console, builder, {}).json()["revision"] == Fields(builder).values["revision"][0]
    assert "another window" not in words(send(console, builder, go="items"))
    assert while_typing(console, builder, {"question.0.label": "Old?"}).status_code == 409
    refused = send(console, builder, {"question.0.label": "Old?"})

    assert "another window" in words(refused) and stored() == STUDY.replace("minutes = 3", "minutes = 9")
    send(console, refused)
    assert stored() == STUDY.replace("Is it true?", "Old?")


def test_the_preview_opens_at_the_question_that_is_edited(console, builder):
    assert "Why did you say" in words(console.get(tab(console, "question.1").context["frame"]))
    assert "Is it true?" in words(console.get(tab(console, "pay").context["frame"]))


def test_a_study_file_that_is_no_toml_is_mended_as_text(console, builder):
    send(console, console.get(draft_url("files")), {"text:study.toml": "pay = ["})

    assert "Mend it here first" in words(console.get(draft_url("change"), follow=True))


def test_the_forms_edit_a_launched_study(console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner, finishers=2)
    builder = console.post(url("study", study, "edit"), follow=True)

    outlook = send(console, builder, {"question.0.label": "Is it so?"}, then="load")

    assert "This makes version 2" in words(outlook)
    assert "This is now version 2" in words(send(console, outlook)) and Study.objects.count() == 1


@pytest.mark.parametrize("example", ["advice", "few-shot", "rated-chat", "persuasion", "rationale-repair"])
def test_no_run_of_edits_loses_a_comment_or_breaks_the_forms(example):
    text, rng = (settings.EXAMPLES / example / "study.toml").read_text(), Random(example)
    comments = [line for line in text.splitlines() if line.startswith("#")]
    for _ in range(40):
        form = StudyForm(text, f"{rng.choice(list(TABS))}.{rng.randrange(3)}", ["a", "b"])
        names = [one.name for one in form.root.walk() if one.name]
        sent = {
            name: [rng.choice(["1", "0.5", "a", "a\nb", "[", "{ a = 1 }", "é \"'"])] for name in rng.sample(names, 1)
        }
        sent["do"] = [rng.choice([f"{verb}:{rng.choice(names)}" for verb in ("add", "up", "down")] + ["new:step"])]
        text = form.edited(sent).text

    assert [comment for comment in comments if comment not in text] == []

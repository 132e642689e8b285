import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.test import Client

from annotation.authoring.scaffold import example_names
from annotation.engine.compiler import compile_folder
from annotation.engine.flow.page import Page
from annotation.engine.flow.preview import Preview
from annotation.models import Study
from annotation.participation.slots import claim
from annotation.participation.walk import current, submit
from annotation.recruiting.recruitments import launch_link
from annotation.studies.version_cache import as_screens, row_of, script_of
from tests.admin.browsing import Fields, draft_url, send, upload_folder, upload_table
from tests.admin.pages import body, make_study, nothing_written, url, words
from tests.support.studies import BLOCK, QUESTION, first_answers, launch_example, write_study

WITH_CHATS = ("live-arena", "persuasion", "rated-chat")
CHECKED = f'{QUESTION}{BLOCK}check = "comprehension"\nreveal = true\n'


def kind(response):
    return re.search(r'data-page="(\w+)"', body(response))[1]


def assert_same_pages(assignment, choose):
    version = assignment.version_id
    preview = Preview(script_of(version), assignment.arm, as_screens(assignment.screens), lambda k: row_of(version, k))
    real, previewed = current(assignment), preview.page(0)
    while real.kind != "done":
        later = assignment.shown_at + timedelta(seconds=9)  # So that a clip can have ended.
        assert Page(**_content(previewed)) == Page(**_content(real))
        real, previewed = (
            submit(assignment, real.step, sent := choose(real), at=later),
            preview.after(previewed.step, sent),
        )
    assert previewed == real


def _content(page):
    """A second try has a position of its own, which nobody sees."""
    return {name: getattr(page, name) for name in Page.__dataclass_fields__ if name != "position"}


# A preview stores no message, and has no earlier wave.
ON_THEIR_OWN = [name for name in example_names(settings.EXAMPLES) if name not in (*WITH_CHATS, "persuasion-follow-up")]


@pytest.mark.parametrize("example", WITH_CHATS)
def test_a_preview_of_a_chat_goes_through_to_the_end_with_scripted_replies(example):
    study = compile_folder(settings.EXAMPLES / example)
    preview = Preview(study.script, study.plan.slots[0].cell.arm, study.plan.slots[0].screens, study.row_of)

    pages = [preview.page(0)]
    while pages[-1].kind != "done":
        pages.append(preview.after(pages[-1].step, first_answers(pages[-1])))

    replies = [reply.text for page in pages if page.talk for turn in page.talk.turns for reply in turn.replies]
    assert replies and all("Scripted reply" in reply for reply in replies)


@pytest.mark.parametrize("example", ON_THEIR_OWN)
def test_a_preview_has_the_pages_that_a_participant_gets(db, example):
    assert_same_pages(claim(launch_example(example), "ann"), first_answers)


@pytest.mark.parametrize("answers", [["No", "No"], ["No", "Yes"], ["Yes"]])
def test_a_check_gives_the_same_tries_and_ending(launch, answers):
    pending = iter(answers)

    assert_same_pages(
        claim(launch(items=1, body=CHECKED), "ann"), lambda p: {"answer": [next(pending)]} if p.fields else {}
    )


@pytest.mark.parametrize("source", ["study", "draft"])
def test_walking_through_a_preview_stores_nothing_and_takes_no_slot(console, owner, tmp_path, source):
    folder = write_study(tmp_path / "pilot", items=2, files={"instructions.md": "Read with care."})
    if source == "draft":
        upload_folder(console, folder)
        address = draft_url("preview")
    else:
        study = make_study(folder, owner, items=2, body=QUESTION + BLOCK)
        launch_link(study)
        address = url("study", study, "preview")
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(owner)

    with nothing_written():
        frame = strict.get(address).context["frame"]
        pages = [strict.get(frame)]
        for choice in ("", "", "", "Yes", "No"):
            pages.append(strict.post(frame, Fields(pages[-1]).values | {"answer": choice}))

    assert list(map(kind, pages)) == ["consent", "instructions", "trial", "trial", "trial", "done"]
    assert "aria-invalid" in body(pages[3])
    assert kind(strict.post(frame, {"_decline": "1"})) == "declined"


def test_any_cell_and_person_can_be_previewed(console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner, items=6, each=3, people=2)

    for slot in study.version.slots.all():
        for step, (_, item, _) in enumerate(slot.screens):
            chosen = {"cell": slot.cell, "person": slot.replicate, "step": step}
            frame = console.get(url("study", study, "preview"), chosen).context["frame"]
            assert f"Sentence {item}." in words(console.get(frame))


@pytest.mark.parametrize("query", [{"cell": "none\0"}, {"person": "-1", "step": "9" * 30}, {"step": "99"}])
def test_a_wrong_address_shows_the_first_person(console, owner, tmp_path, query):
    study = make_study(tmp_path / "pilot", owner)

    assert kind(console.get(console.get(url("study", study, "preview"), query).context["frame"])) == "consent"


def test_a_preview_says_what_has_yet_to_be_generated(console):
    questions = b"context,question,answer\nAnn ran. Bo sat.,Who ran?,Ann\n"
    editor = send(console, upload_table(console, "mine.csv", questions, "example:rationale-repair"))
    assert "A model has yet to write the rationales" in words(console.get(draft_url("preview")))

    send(console, editor, then="load")

    page = console.get(url("study", Study.objects.get(), "preview"), follow=True)
    assert "no cells until its rationales are generated" in words(page)

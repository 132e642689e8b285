"""Any cell of a draft or a study, on the participants' own pages. It takes no slot and stores nothing."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.csrf import csrf_exempt

from annotation.authoring import drafts
from annotation.authoring.admin.draft_page import DraftPage
from annotation.core.errors import Refusal
from annotation.core.web import whole_number
from annotation.engine.compiler import Compiled
from annotation.engine.flow.answers import InvalidAnswers
from annotation.engine.flow.page import Page
from annotation.engine.flow.preview import Preview
from annotation.engine.media import served_copy
from annotation.models import Draft, Study
from annotation.participation import progress
from annotation.participation.admin.cells import natural
from annotation.participation.views import media
from annotation.participation.views.pages import StudyPages
from annotation.participation.views.responses import respond
from annotation.studies.admin.actions import StudyAction
from annotation.studies.version_cache import as_screens, row_of, script_of

CELLS_IN_MENU = 1_000
CODE = "PREVIEW"
EVERY_QUESTION = "whole"  # In an address: also show what depends on earlier answers.
GIVEN, LONGEST_CARRIED = "answer.", 500
# A participant's form has no CSRF token, and here it needs none, since nothing is stored.
as_participant_page = method_decorator([csrf_exempt, xframe_options_sameorigin], name="dispatch")


class Chosen(NamedTuple):
    cell: str
    person: int
    preview: Preview

    @property
    def query(self) -> str:
        return urlencode({"cell": self.cell, "person": self.person})


def in_study(request: HttpRequest, study: Study) -> Chosen | None:
    """Preview the slot that the address names, or else the first."""
    (cell, person), slots = _asked(request), study.version.slots.order_by("rank")
    if not (slot := slots.filter(cell=cell, replicate__lte=person).last() or slots.first()):
        return None
    preview = Preview(
        script_of(slot.version_id),
        slot.arm,
        as_screens(slot.screens),
        partial(row_of, slot.version_id),
        _given(request),
    )
    return Chosen(slot.cell, slot.replicate, preview)


def in_folder(request: HttpRequest, compiled: Compiled) -> Chosen:
    (cell, person), slots = _asked(request), compiled.plan.slots
    slot = next((slot for slot in reversed(slots) if slot.cell.name == cell and slot.replicate <= person), slots[0])
    preview = Preview(compiled.script, slot.cell.arm, slot.screens, compiled.row_of, _given(request))
    return Chosen(slot.cell.name, slot.replicate, preview)


def address_of(draft: Draft, compiled: Compiled, thing: str, name: str) -> str:
    """Give the address of the page that shows a question, a block or an arm. Otherwise it is of the first items."""
    firsts = {slot.cell.arm: slot for slot in reversed(compiled.plan.slots)}
    slots = sorted(firsts.values(), key=lambda slot: (slot.cell.arm != name, slot is not compiled.plan.slots[0]))
    with_items = (screen.block for screen in slots[0].screens if screen.item)
    for wanted in ({thing: name} if thing in ("question", "block") else {}, {"block": next(with_items, "")}):
        for slot in slots:
            if (
                step := Preview(compiled.script, slot.cell.arm, slot.screens, compiled.row_of).find(**wanted)
            ) is not None:
                return f"{frame_of(draft)}?{urlencode({'cell': slot.cell.name, 'step': step, EVERY_QUESTION: 1})}"
    return f"{frame_of(draft)}?{urlencode({'cell': slots[0].cell.name, 'step': 0})}"


def frame_of(draft: Draft) -> str:
    return reverse("admin:annotation_draft_preview-page", args=[draft.pk])


class PreviewStudy(StudyAction):
    name = "preview"
    label = "Preview as a participant"
    for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        if not (chosen := in_study(request, self.study)):
            made = script_of(self.study.version.pk).design.source_section
            raise Refusal(f"This study has no cells until its {made} are generated.")
        cells = progress.cell_names(self.study)[: CELLS_IN_MENU + 1]
        return self.render("Preview", **_controls(request, chosen, list(cells), StudyFrame.url(self.study)))


@as_participant_page
class StudyFrame(StudyAction):
    """It also serves the images and clips of every version, which participants' transcripts show."""

    name = "preview-page"
    for_viewers = True
    read_only_methods = ("GET", "HEAD", "POST")  # Posting only turns the page.

    def get(self, request: HttpRequest) -> HttpResponse:
        if media.is_asked_for(request):
            scripts = map(script_of, self.study.versions.order_by("-number").values_list("pk", flat=True))
            return media.send(request, media.asked_among(request, (one for s in scripts for one in s.media.values())))
        if not (chosen := in_study(request, self.study)):
            raise Http404
        return _frame(request, chosen)

    post = get


class PreviewDraft(DraftPage):
    name = "preview"

    def get(self, request: HttpRequest) -> HttpResponse:
        compiled = self.compiled()
        cells = [cell.name for cell in compiled.plan.cells[: CELLS_IN_MENU + 1]]
        frame = frame_of(self.draft)
        awaited = compiled.design.source_section if compiled.needs_generation else ""
        return self.render("Preview", awaited=awaited, **_controls(request, in_folder(request, compiled), cells, frame))


@as_participant_page
class DraftFrame(DraftPage):
    name = "preview-page"

    def get(self, request: HttpRequest) -> HttpResponse:
        if not (compiled := drafts.check(self.draft).compiled):
            raise Http404
        if media.is_asked_for(request):
            asked = media.asked_among(request, compiled.media_files.values())
            names = (name for name, one in compiled.media_files.items() if one == asked)
            return media.send(request, asked, lambda: served_copy(compiled.files[next(names)]))
        return _frame(request, in_folder(request, compiled))

    post = get


def _controls(request: HttpRequest, chosen: Chosen, cells: Sequence[str], frame: str) -> dict[str, Any]:
    contents, step = chosen.preview.contents(), whole_number(request.GET.get("step", ""))
    step = step if step in dict(contents) else None
    return {
        "chosen": chosen,
        "unknown_cell": _asked(request)[0] not in ("", chosen.cell),
        "cells": natural(cells) if len(cells) <= CELLS_IN_MENU else None,
        "people": chosen.preview.script.design.assign.people,
        "contents": contents,
        "step": step,
        "frame": f"{frame}?{chosen.query}" + ("" if step is None else f"&step={step}"),
    }


def _frame(request: HttpRequest, chosen: Chosen) -> HttpResponse:
    preview, url, form = chosen.preview, _address(request, chosen), request.POST
    pages, answered = StudyPages(preview.script, False), whole_number(form.get("_step", ""))
    if "_decline" in form:
        return respond(pages.message("declined", "declined"))
    if "_stop" in form:
        return respond(pages.step(Page("done", text=pages.words["talk_reported"]), url, CODE))
    if answered is None:
        step = 0 if request.method == "POST" else whole_number(request.GET.get("step", ""))
        page_at = preview.sample if EVERY_QUESTION in request.GET and request.method == "GET" else preview.page
        return respond(pages.consent(url) if step is None else pages.step(page_at(step), url, CODE))
    sent = dict(form.lists())
    try:
        page = preview.after(answered, sent)
        return respond(pages.step(page, _address(request, chosen), CODE))
    except InvalidAnswers as invalid:
        return respond(pages.step(preview.page(answered), url, CODE, sent=sent, errors=invalid.errors))


def _address(request: HttpRequest, chosen: Chosen) -> str:
    """The address carries the answers that later pages depend on, since nothing is stored."""
    given = {GIVEN + name: cell[:LONGEST_CARRIED] for name, cell in chosen.preview.given.items()}
    return f"{request.path}?{chosen.query}" + f"&{urlencode(given)}" * bool(given)


def _given(request: HttpRequest) -> dict[str, str]:
    carried = ((name, cell) for name, cell in request.GET.dict().items() if name.startswith(GIVEN))
    return {name.removeprefix(GIVEN): cell.replace("\0", "") for name, cell in carried}


def _asked(request: HttpRequest) -> tuple[str, int]:
    return request.GET.get("cell", "").replace("\0", ""), whole_number(request.GET.get("person", "")) or 1

"""A participant's own address: shows the page that they are on, and takes its answers."""

import logging
from copy import copy
from dataclasses import replace
from typing import Any

from django import db
from django.http import HttpRequest, HttpResponse, QueryDict

from annotation.design.answers import InvalidAnswers
from annotation.design.page import Page
from annotation.models import Assignment
from annotation.services import walk
from annotation.views.exits import allow_exit, exit_of
from annotation.views.pages import pages_of
from annotation.views.responses import address, not_found, participant_view, respond

logger = logging.getLogger(__name__)


@participant_view
def walk_on(request: HttpRequest, token: str) -> HttpResponse:
    try:
        assignment = Assignment.objects.get(token=token)
    except Assignment.DoesNotExist:
        return not_found(request)
    if request.method == "POST":
        return _answer(assignment, request.POST)
    if request.method == "GET":
        walk.note_reload(assignment)
    return _show(assignment, walk.current(assignment), seen=True)


def _answer(assignment: Assignment, form: QueryDict) -> HttpResponse:
    step, sent, before = _count(form, "_step"), dict(form.lists()), copy(assignment)
    signals = walk.Signals(*(_count(form, name) for name in ("_client_ms", "_tab_leaves", "_pasted_chars")))
    try:
        page = walk.submit(assignment, -1 if step is None else step, sent, signals)
    except InvalidAnswers as invalid:
        return _show(before, walk.current(before), seen=True, sent=sent, errors=invalid.errors)
    except db.Error:
        if step != before.step:
            raise
        logger.exception("An answer could not be saved")
        page = replace(walk.current(before), notice=pages_of(before.version_id).words["server_error"])
        return _show(before, page, status=503, seen=True, sent=sent)
    if "_retry" in form:
        # An earlier try may have arrived and lost only its reply. That is no second answer, and needs no notice.
        return _show(assignment, walk.current(assignment))
    return _show(assignment, page, seen=step != before.step)


def _show(assignment: Assignment, page: Page, status: int = 200, **state: Any) -> HttpResponse:
    url = address("p", assignment.token)
    way = exit_of(assignment) if page.kind in ("done", "closed") else None
    html = pages_of(assignment.version_id).step(page, url, assignment.code, way=way, **state)
    return allow_exit(respond(html, status), assignment.submit_to)


def _count(form: QueryDict, name: str) -> int | None:
    """None for anything but a whole number that every database column can hold."""
    text = form.get(name, "")
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 9 else None

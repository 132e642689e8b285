"""A participant's own address: shows the page that they are on, and takes its answers."""

import logging
from copy import copy
from dataclasses import replace
from typing import Any

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict

from annotation.design.answers import InvalidAnswers
from annotation.design.page import Page
from annotation.models import Assignment, statements
from annotation.services import walk
from annotation.services.rates import LocalRate
from annotation.views.exits import allow_exit, exit_of
from annotation.views.pages import StudyPages, pages_of
from annotation.views.responses import address, not_found, pages_at, participant_view, respond, withdrawal_address

ENDINGS = ("done", "closed")
REPEATS = LocalRate(most=300, seconds=60)  # Of one person's page. Moving on is never limited.

logger = logging.getLogger(__name__)


@participant_view
def walk_on(request: HttpRequest, token: str) -> HttpResponse:
    if not (assignment := statements.first(Assignment, token=token)):
        return not_found(request)
    pages = pages_at(token, assignment.version_id)
    if seconds := REPEATS.take((token, assignment.step)):
        html = pages.too_often(request.get_full_path(), dict(request.POST.lists()), REPEATS.most)
        return respond(html, 429, {"Retry-After": str(seconds)})
    if request.method == "POST":
        return _answer(request, assignment)
    if request.method == "GET":
        walk.note_reload(assignment)
    return show(request, assignment, walk.current(assignment), seen=True)


def _answer(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    form = request.POST
    step, sent, before = _count(form, "_step"), dict(form.lists()), copy(assignment)
    signals = walk.Signals(*(_count(form, name) for name in ("_client_ms", "_tab_leaves", "_pasted_chars")))
    try:
        page = walk.submit(assignment, -1 if step is None else step, sent, signals)
    except InvalidAnswers as invalid:
        return show(request, before, walk.current(before), seen=True, sent=sent, errors=invalid.errors)
    except db.Error:
        if step != before.step:
            raise
        logger.exception("An answer could not be saved")
        page = replace(walk.current(before), notice=pages_of(before.version_id).words["server_error"])
        return show(request, before, page, status=503, seen=True, sent=sent)
    if "_retry" in form:
        # An earlier try may have arrived and lost only its reply. That is no second answer, and needs no notice.
        return show(request, assignment, walk.current(assignment))
    return show(request, assignment, page, seen=step != before.step)


def show(request: HttpRequest, assignment: Assignment, page: Page, status: int = 200, **state: Any) -> HttpResponse:
    """With their private address, which can erase the attempt."""
    pages, token = pages_at(assignment.token, assignment.version_id), assignment.token
    if assignment.state != Assignment.State.WITHDRAWN:
        pages = pages.linking(withdraw_url=withdrawal_address("p", token), origin=_origin(request))
    return _respond(pages, assignment, page, address("p", token), status, **state)


def show_ending(assignment: Assignment, page: Page, ask_url: str) -> HttpResponse:
    """For someone who came back with only the id, which others can know. It leaves out the private address."""
    return _respond(pages_of(assignment.version_id).linking(ask_url=ask_url), assignment, page, "", 200)


def _respond(
    pages: StudyPages, assignment: Assignment, page: Page, url: str, status: int, **state: Any
) -> HttpResponse:
    if assignment.state == Assignment.State.WITHDRAWN:
        html = pages.withdrawn(url, exit_of(assignment), bool(assignment.finished_at))
    else:
        way = exit_of(assignment) if page.kind in ENDINGS else None
        html = pages.step(page, url, assignment.code, way=way, **state)
    return allow_exit(respond(html, status), assignment.submit_to)


def _origin(request: HttpRequest) -> str:
    """Only ever shown as text, to whoever sent this request."""
    if settings.PUBLIC_URL:
        return str(settings.PUBLIC_URL.removesuffix(settings.FORCE_SCRIPT_NAME or ""))
    return f"{request.scheme}://{host}" if (host := request.META.get("HTTP_HOST")) else ""


def _count(form: QueryDict, name: str) -> int | None:
    """None for anything but a whole number that every database column can hold."""
    text = form.get(name, "")
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 9 else None

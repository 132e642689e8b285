"""Shows the page that a participant is on, takes its answers, and gives the way back to the platform."""

import hashlib
import logging
from dataclasses import dataclass, replace
from typing import Any

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse

from annotation.core.rate_limits import LocalRate
from annotation.core.web import whole_number
from annotation.engine.flow.answers import InvalidAnswers
from annotation.engine.flow.page import Page
from annotation.engine.platforms import PLATFORMS, Arrival, Ending, Exit
from annotation.models import Assignment, Participant, statements
from annotation.participation import walk
from annotation.participation.views import media
from annotation.participation.views.pages import StudyPages
from annotation.participation.views.responses import (
    address,
    not_found,
    pages_at,
    participant_view,
    respond,
    withdrawal_address,
)
from annotation.studies.version_cache import script_of
from studytext.placeholders import fill
from studytext.platforms import LINK

ENDINGS = ("done", "closed")
REPEATS = LocalRate(most=300, seconds=60)  # Of one person's page. Moving on is never limited.

logger = logging.getLogger(__name__)


def exit_of(assignment: Assignment) -> Exit:
    """Build the way back for an attempt that has ended. Until then, no page holds a code."""
    recruitment = assignment.recruitment
    if recruitment is None or (recruitment.is_link and not recruitment.rules):
        return Exit(code=assignment.code if assignment.finished_at else "")
    person = assignment.participant.platform_id if assignment.participant else ""
    who = Arrival(person, assignment.submission_id, assignment.listing_id, assignment.submit_to)
    platform = PLATFORMS[recruitment.recruiter]
    if assignment.finished_at is None:
        withdrew = assignment.state == Assignment.State.WITHDRAWN
        return platform.exit(recruitment, "declined" if withdrew else "turned_away", who)
    screened = assignment.was_screened_out
    ending: Ending = "screened_out" if screened else "completed"
    return platform.exit(recruitment, ending, who, assignment.code, is_paid=screened and assignment.payments.exists())


def allow_exit(response: HttpResponse, way: Exit | None) -> HttpResponse:
    """Let the page's form be sent to the platform."""
    if way and way.fields:
        policy, own = response["Content-Security-Policy"], "form-action 'self'"
        response["Content-Security-Policy"] = policy.replace(own, f"{own} {way.form_action}")
    return response


@participant_view
def walk_on(request: HttpRequest, token: str) -> HttpResponse:
    assignment = statements.first(Assignment, token=token)
    return AttemptView(request, assignment).respond() if assignment else not_found(request)


@dataclass
class AttemptView:
    """An attempt at its private address or, with `entry_url`, for someone who came back with only its id.

    They can go on answering at the entry link. They see no earlier answer, and can only ask to withdraw.
    """

    request: HttpRequest
    assignment: Assignment
    entry_url: str = ""
    ask_url: str = ""

    @property
    def url(self) -> str:
        return self.entry_url or address("p", self.assignment.token)

    @property
    def pages(self) -> StudyPages:
        return pages_at(self.assignment.token, self.assignment.version_id)

    def respond(self) -> HttpResponse:
        request, assignment, pages = self.request, self.assignment, self.pages
        if media.is_asked_for(request):
            own = {} if assignment.state == Assignment.State.WITHDRAWN else pages.script.media_by_digest
            return media.send(request, own.get(request.GET[media.PARAMETER]))
        if seconds := REPEATS.take((assignment.token, assignment.step, bool(self.entry_url))):
            html = pages.unavailable(request, fill(pages.words["too_often"], {"most": str(REPEATS.most)}))
            return respond(html, 429, {"Retry-After": str(seconds)})
        if request.method == "POST":
            return self._answer()
        if request.method == "GET":
            walk.note_reload(assignment)
        return self.show(walk.current(assignment), seen=True)

    def _answer(self) -> HttpResponse:
        form, assignment = self.request.POST, self.assignment
        step, sent, before = whole_number(form.get("_step")), dict(form.lists()), dict(vars(assignment))
        is_current = step == assignment.step
        counts = {name: whole_number(form.get(f"_{name}")) for name in walk.Signals._fields if name != "plays"}
        signals = walk.Signals(plays=[whole_number(times) for times in form.getlist("_plays")], **counts)
        try:
            page = walk.submit(assignment, -1 if step is None else step, sent, signals)
        except InvalidAnswers as invalid:
            return self.show(walk.current(assignment), seen=True, sent=sent, errors=invalid.errors)
        except db.Error:
            if not is_current:
                raise
            logger.exception("An answer could not be saved")
            vars(assignment).update(before)  # As the transaction was rolled back.
            page = replace(walk.current(assignment), notice=self.pages.words["server_error"])
            return self.show(page, status=503, seen=True, sent=sent)
        just_answered = is_current and not page.notice
        if "_retry" in form:
            # An earlier try may have arrived and lost only its reply. That is no second answer, and needs no notice.
            return self.show(walk.current(assignment), just_answered=just_answered)
        return self.show(page, just_answered=just_answered, seen=not is_current)

    def show(self, page: Page, status: int = 200, just_answered: bool = False, **state: Any) -> HttpResponse:
        assignment, pages = self.assignment, self.pages.linking(**self._links(page))
        if self.entry_url and page.verdicts and not just_answered:
            page = replace(page, verdicts=(), notice=pages.words["already_answered"])
        way = exit_of(assignment) if page.kind in ENDINGS else None
        if way and assignment.state == Assignment.State.WITHDRAWN:
            html = pages.withdrawn(self.url, way, bool(assignment.finished_at))
        else:
            html = pages.step(page, self.url, assignment.code, way=way, **state)
        return allow_exit(respond(html, status), way)

    def _links(self, page: Page) -> dict[str, str]:
        assignment, links = self.assignment, {"draft_key": _draft_key(self.assignment)}
        if page.kind in ENDINGS or page.step == 0:
            links["own_id"] = _own_id(assignment)
        if assignment.state == Assignment.State.WITHDRAWN:
            return links
        if self.entry_url:
            return links | {"ask_url": self.ask_url}
        return links | {"withdraw_url": withdrawal_address("p", assignment.token), "origin": _origin(self.request)}


def _draft_key(assignment: Assignment) -> str:
    """The name under which a browser keeps unsent answers. Blank where it must forget them with the tab."""
    if script_of(assignment.version_id).design.shared_computers:
        return ""
    return hashlib.sha256(assignment.token.encode()).hexdigest()[:16]


def _own_id(assignment: Assignment) -> str:
    """The id of someone who came by a link, and may not know it. Blank for anyone else."""
    person = statements.first(Participant, pk=assignment.participant_id, platform=LINK)
    return person.platform_id if person else ""


def _origin(request: HttpRequest) -> str:
    """The scheme and host of this server. It is only shown as text, to whoever sent this request."""
    if settings.PUBLIC_URL:
        return str(settings.PUBLIC_URL.removesuffix(settings.FORCE_SCRIPT_NAME or ""))
    return f"{request.scheme}://{host}" if (host := request.META.get("HTTP_HOST")) else ""

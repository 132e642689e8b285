"""Shows the page that a participant is on, takes its answers, and gives the way back to the platform."""

import hashlib
import logging
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from annotation.core.rate_limits import LocalRate
from annotation.core.web import whole_number
from annotation.engine.flow.answers import InvalidAnswers, cleaned
from annotation.engine.flow.page import Page
from annotation.engine.flow.talk import Talk
from annotation.engine.platforms import PLATFORMS, Arrival, Ending, Exit
from annotation.engine.questions.base import Sent
from annotation.engine.questions.text import LONGEST_ANSWER
from annotation.models import Assignment, Message, Participant, statements
from annotation.participation import chats, walk
from annotation.participation.trials import Signals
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
from annotation.studies import waves
from annotation.studies.version_cache import script_of
from studytext.placeholders import fill
from studytext.platforms import LINK

ENDINGS = ("done", "closed")
SINCE = "_since"  # Names the step and the `Talk.progress` that the page's script has.
POLLS = LocalRate(most=3_000, seconds=60)  # Of a page whose reply is awaited.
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

    They can go on answering at the entry link. They can only ask to withdraw, and are shown no earlier answer.
    A page that repeats one, or shows a chat, does so only if the id cannot be guessed.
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
        if self.entry_url and pages.script.design.chats and not self._is_private and walk.shows_chat(assignment):
            return respond(pages.linking(ask_url=self.ask_url).message("closed", "talk_private"))
        page = self._current() if request.method != "POST" else None
        if page and page.talk and page.talk.is_waiting:
            return self._refused_by(POLLS) or self._while_waiting(page, page.talk)
        if refusal := self._refused_by(REPEATS):
            return refusal
        if page is None:
            return self._report() if "_stop" in request.POST else self._answer()
        is_poll = SINCE in request.GET
        if request.method == "GET" and not (page.talk or is_poll):  # Looking for a reply is no reload.
            walk.note_reload(assignment)
        return self.show(page, seen=not is_poll)

    def _refused_by(self, limit: LocalRate) -> HttpResponse | None:
        if not (seconds := limit.take((self.assignment.token, self.assignment.step, bool(self.entry_url)))):
            return None
        html = self.pages.unavailable(self.request, fill(self.pages.words["too_often"], {"most": str(limit.most)}))
        return respond(html, 429, {"Retry-After": str(seconds)})

    def _while_waiting(self, page: Page, talk: Talk) -> HttpResponse:
        """The page's script says what it has, and is sent only what is newer. Anyone else gets the whole page."""
        step, _, progress = self.request.GET.get(SINCE, "").partition(".")
        if step == str(page.step):
            return respond("", 204) if progress == talk.progress else respond(self.pages.so_far(talk, self.url))
        if not (rendered := _waiting_page(self.url, page.step, talk.waiting_since, talk.turns[-1], talk.is_retrying)):
            rendered.append(self.show(page, seen=True).content.decode())
        return respond(rendered[0])

    @property
    def _is_private(self) -> bool:
        """Whether the id that they came back with is one that nobody could guess."""
        return bool(self.assignment.participant and not self.assignment.participant.has_guessable_id)

    def _current(self) -> Page:
        page = walk.current(self.assignment)
        if page.talk and page.talk.waiting_since and timezone.now() - page.talk.waiting_since > chats.LONGEST_WAIT:
            chats.give_up_waiting(self.assignment, walk.chat_so_far(self.assignment))
            self.assignment.refresh_from_db()
            return walk.current(self.assignment)
        return page

    def _report(self) -> HttpResponse:
        form, said = self.request.POST, walk.chat_so_far(self.assignment)
        if reply := next((one for one in said if one.side and f"{one.turn}{one.side}" == form.get("_report")), None):
            chats.report(self.assignment, reply, "".join(cleaned([form.get("_report_why", "")]))[:LONGEST_ANSWER])
        return self.show(walk.current(self.assignment))

    def _answer(self) -> HttpResponse:
        form, assignment = self.request.POST, self.assignment
        step, sent, before = whole_number(form.get("_step")), dict(form.lists()), dict(vars(assignment))
        is_current = step == assignment.step
        counts = {name: whole_number(form.get(f"_{name}")) for name in Signals._fields if name != "plays"}
        signals = Signals(plays=[whole_number(times) for times in form.getlist("_plays")], **counts)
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
        if self._was_not_sent(step, sent):
            return self.show(replace(page, notice=self.pages.words["talk_not_sent"]), seen=True, sent=sent)
        if "_retry" in form:
            # An earlier try may have arrived and lost only its reply. That is no second answer, and needs no notice.
            return self.show(walk.current(assignment), just_answered=just_answered)
        return self.show(page, just_answered=just_answered, seen=not is_current)

    def _was_not_sent(self, step: int | None, sent: Sent) -> bool:
        """Whether a message lost to another tab's. A second press of the same one needs no notice."""
        typed = cleaned(sent.get("message", ()))
        if not (typed and script_of(self.assignment.version_id).design.chats) or "finish" in sent:
            return False
        steps = walk.state_of(self.assignment).steps
        if step is None or step >= len(steps) or steps[step].kind != "chat":
            return False
        turn = {"screen": steps[step].screen, "turn": steps[step].turn + 1}
        return not statements.count(Message, assignment=self.assignment.pk, side="", text=typed[0], **turn)

    def show(self, page: Page, status: int = 200, just_answered: bool = False, **state: Any) -> HttpResponse:
        assignment, pages = self.assignment, self.pages.linking(**self._links(page))
        if self.entry_url and page.verdicts and not just_answered:
            page = replace(page, verdicts=(), notice=pages.words["already_answered"])
        if self.entry_url and pages.script.recalled and not self._is_private:
            page = walk.with_answers_hidden(assignment, page)
        if self.entry_url and page.talk and not self._is_private:
            return respond(pages.message("closed", "talk_private"))
        way = exit_of(assignment) if page.kind in ENDINGS else None
        if way and assignment.state == Assignment.State.WITHDRAWN:
            in_part = any(one.state != Assignment.State.WITHDRAWN for one in waves.back_from(assignment))
            html = pages.withdrawn(self.url, way, bool(assignment.finished_at), in_part)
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


@lru_cache(maxsize=1024)
def _waiting_page(*state: Hashable) -> list[str]:
    """A page's entry in a cache, which is empty until it is rendered. It is asked for more often than it changes."""
    return []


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

"""The entry link: preview, consent, and the claim of a slot."""

import secrets
from dataclasses import astuple

from django.http import HttpRequest, HttpResponse
from django.utils.http import urlencode

from annotation.design.page import Page
from annotation.models import Assignment, Invitation, Recruitment, Study, statements
from annotation.recruiters.doors import Arrival
from annotation.services import slots, walk
from annotation.services.recruiting import is_usable_id
from annotation.views.exits import allow_exit, door_of
from annotation.views.pages import StudyPages
from annotation.views.responses import (
    address,
    not_found,
    pages_at,
    participant_view,
    respond,
    see_other,
    withdrawal_address,
)
from annotation.views.walking import ENDINGS, show, show_ending

REFUSALS = {
    slots.Full: ("full", "full"),
    slots.Closed: ("closed", "closed"),
    slots.AlreadyTookPart: ("closed", "repeat"),
    slots.Excluded: ("closed", "excluded"),
}


@participant_view
def enter(request: HttpRequest, token: str) -> HttpResponse:
    recruitment, arrival = _arriving(request, token)
    if recruitment is None:
        return not_found(request)
    pages = _pages(token, recruitment)
    if arrival is None:
        return respond(pages.preview())
    if not arrival.platform_id:
        return see_other(_entry_address(request, token, participant=secrets.token_hex(8)))
    if not all(map(is_usable_id, astuple(arrival))):
        return respond(pages.message("closed", "bad_link"), 400)
    return allow_exit(_Visit(request, token, recruitment, arrival).answer(), arrival.submit_to)


def _arriving(request: HttpRequest, token: str) -> tuple[Recruitment | None, Arrival | None]:
    if recruitment := statements.first(Recruitment, token=token):
        recruitment.study = statements.get(Study, pk=recruitment.study_id)
        return recruitment, door_of(recruitment).arrival(request.GET.dict())
    for invitation in Invitation.objects.select_related("recruitment__study").filter(token=token):
        return invitation.recruitment, Arrival(invitation.platform_id)
    return None, None


def _entry_address(request: HttpRequest, token: str, **changes: str) -> str:
    return f"{address('s', token)}?{urlencode(request.GET.dict() | changes)}".removesuffix("?")


def _pages(token: str, recruitment: Recruitment) -> StudyPages:
    return pages_at(token, recruitment.study.current_id).linking(ask_url=withdrawal_address("s", token))


class _Visit:
    def __init__(self, request: HttpRequest, token: str, recruitment: Recruitment, arrival: Arrival) -> None:
        self.request, self.recruitment, self.arrival = request, recruitment, arrival
        self.token, self.action, self.pages = token, _entry_address(request, token), _pages(token, recruitment)

    def answer(self) -> HttpResponse:
        agrees = self.request.method == "POST" and "_decline" not in self.request.POST
        try:
            return self._start() if agrees else self._invite()
        except slots.TurnedAway as refusal:
            way = door_of(self.recruitment).exit("turned_away", self.arrival)
            return respond(self.pages.message(*REFUSALS[type(refusal)], way=way))

    def _invite(self) -> HttpResponse:
        """Stores nothing about a new person."""
        if assignment := slots.find(self.recruitment, self.arrival.platform_id):
            slots.come_back(assignment, self.arrival)
            return self._ending(assignment, walk.current(assignment)) or see_other(address("p", assignment.token))
        if self.request.method == "POST":
            way = door_of(self.recruitment).exit("declined", self.arrival)
            return respond(self.pages.message("declined", "declined", way=way))
        self._check_room()
        return respond(self.pages.consent(self.action))

    def _check_room(self) -> None:
        try:
            slots.check_room(self.recruitment, self.arrival.platform_id)
        except slots.Full:
            if self.recruitment.is_link:
                raise
            slots.note_arrival(self.recruitment, self.arrival)
            slots.check_room(self.recruitment, self.arrival.platform_id)

    def _start(self) -> HttpResponse:
        consent = self.request.POST.get("_consent", "")
        try:
            person = slots.claim(self.recruitment, self.arrival.platform_id, consent_hash=consent, arrival=self.arrival)
        except slots.VersionChanged:
            self.recruitment.study.refresh_from_db()
            return respond(_pages(self.token, self.recruitment).consent(self.action, changed=True))
        slots.come_back(person, self.arrival)
        page = walk.current(person)
        return self._ending(person, page) or show(self.request, person, page, seen=person.step > 0)

    def _ending(self, assignment: Assignment, page: Page) -> HttpResponse | None:
        return show_ending(assignment, page, withdrawal_address("s", self.token)) if page.kind in ENDINGS else None

"""The entry link: preview, consent, the claim of a slot, and the way back into an attempt."""

import hashlib
import secrets
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import get_script_prefix
from django.utils.http import urlencode

from annotation.core.rate_limits import Rate
from annotation.engine.platforms import PLATFORMS, Arrival, Ending, Exit, is_usable_id
from annotation.models import Assignment, Invitation, Recruitment, Study, statements
from annotation.models.people import is_guessable
from annotation.participation import slots, walk
from annotation.participation.views import media
from annotation.participation.views.pages import StudyPages
from annotation.participation.views.responses import (
    address,
    not_found,
    pages_at,
    participant_view,
    respond,
    see_other,
    withdrawal_address,
)
from annotation.participation.views.walking import AttemptView
from annotation.studies import waves
from annotation.studies.version_cache import script_of
from studytext.placeholders import fill
from studytext.platforms import LINK

COOKIE_AGE = timedelta(days=180)  # The consent page says six months.
REFUSALS = {
    slots.Full: ("full", "full"),
    slots.Closed: ("closed", "closed"),
    slots.AlreadyTookPart: ("closed", "repeat"),
    slots.Excluded: ("closed", "excluded"),
    slots.NotAFinisher: ("closed", "wave_not_for_you"),
}
GUESSES = Rate("follow-up ids", most=30, seconds=600)  # Of short ids that a follow-up does not know.


@participant_view
def enter(request: HttpRequest, token: str) -> HttpResponse:
    recruitment, arrival = _arriving(request, token)
    if recruitment is None:
        return not_found(request)
    if media.is_asked_for(request):
        return _media(request, recruitment, arrival)
    if arrival is None:
        return respond(_pages(token, recruitment).preview())
    if not all(map(is_usable_id, vars(arrival).values())):
        return respond(_pages(token, recruitment).message("closed", "bad_link"), 400)
    return _Visit(request, token, recruitment, arrival).answer()


def _media(request: HttpRequest, recruitment: Recruitment, arrival: Arrival | None) -> HttpResponse:
    """Send what the consent page shows to anyone with the link, and anything else only to someone in the study."""
    script = script_of(recruitment.study.current_id)
    in_consent = media.asked_among(request, script.media_in(script.consent))
    person = arrival.platform_id if arrival and is_usable_id(arrival.platform_id) else ""
    if not in_consent and person and (assignment := slots.find(recruitment, person)):
        return AttemptView(request, assignment).respond()
    return media.send(request, in_consent)


def _arriving(request: HttpRequest, token: str) -> tuple[Recruitment | None, Arrival | None]:
    if recruitment := statements.first(Recruitment, token=token):
        recruitment.study = statements.get(Study, pk=recruitment.study_id)
        return recruitment, PLATFORMS[recruitment.recruiter].arrival(recruitment, request.GET.dict())
    for invitation in Invitation.objects.select_related("recruitment__study").filter(token=token):
        return invitation.recruitment, Arrival(invitation.platform_id)
    return None, None


def _pages(token: str, recruitment: Recruitment) -> StudyPages:
    return pages_at(token, recruitment.study.current_id).linking(ask_url=withdrawal_address("s", token))


class _Visit:
    def __init__(self, request: HttpRequest, token: str, recruitment: Recruitment, arrival: Arrival) -> None:
        self.request, self.token, self.recruitment, self.study = request, token, recruitment, recruitment.study
        self.pages = _pages(token, recruitment)
        # A secret in each consent form. A form that is sent twice leads to the same attempt, with no cookie.
        self.key = request.POST.get("_key") or secrets.token_hex(16)
        self.remembered = _remembered(request, self.study)
        self.earlier_ids = _earlier_ids(request, self.study)
        self.has_id = bool(arrival.platform_id)
        self.arrival = arrival if self.has_id else replace(arrival, platform_id=self._id_without_one())
        # By an invitation, or by the browser in which they took an earlier wave.
        self.is_proven = token != recruitment.token or self.earlier_ids.get(self.arrival.platform_id, False)

    def answer(self) -> HttpResponse:
        agrees = self.request.method == "POST" and not self.request.POST.keys() & {"_decline", "_step"}
        try:
            return self._stop_guessing() or (self._start() if agrees else self._invite())
        except slots.TurnedAway as refusal:
            return respond(self._explain(refusal))

    def _explain(self, refusal: slots.TurnedAway) -> str:
        pages, way = self.pages, self._exit("turned_away")
        if isinstance(refusal, slots.NotYet):
            text = fill(pages.words["wave_not_yet"], {"when": waves.in_words(refusal.opens_at)})
            said = {"heading": pages.words["wave_not_yet_title"], "text": text}
            return pages.render("participation/message.html", "closed", **said, **pages.way_out(way))
        if isinstance(refusal, slots.NotAFinisher) and not (self.has_id or self.is_proven):
            return pages.render("recruiting/who.html", "closed", action=address("s", self.token))
        return pages.message(*REFUSALS[type(refusal)], way=way)

    def _stop_guessing(self) -> HttpResponse | None:
        """Guard the start of a follow-up, where a short id alone would take someone's place."""
        person, study = self.arrival.platform_id, self.study
        if not study.follows_id or self.is_proven or not is_guessable(LINK, person):
            return None
        if slots.find(self.recruitment, person):
            return None
        if waves.is_by_invitation(study):
            return respond(self.pages.message("closed", "wave_own_link", way=self._exit("turned_away")))
        if seconds := GUESSES.take(study.slug):
            return respond(self.pages.message("closed", "wave_wait"), 429, {"Retry-After": str(seconds)})
        if slots.earlier_attempt(study, person):
            GUESSES.give_back(study.slug)
        return None

    def _id_without_one(self) -> str:
        """Find or make an id for a visitor. It stays out of the address, which people copy to one another."""
        person = self.remembered.participant if self.remembered else None
        return person.platform_id if person else next(iter(self.earlier_ids), f"guest-{self._key_digest('id')[:12]}")

    def _key_digest(self, *purpose: object) -> str:
        return hashlib.sha256(ascii((self.key, *purpose)).encode()).hexdigest()

    def _invite(self) -> HttpResponse:
        """Show the consent page, or resume an attempt. Nothing is stored about a new person."""
        if assignment := slots.find(self.recruitment, self.arrival.platform_id):
            return self._resume(assignment)
        if "_decline" in self.request.POST:
            return respond(self.pages.message("declined", "declined", way=self._exit("declined")))
        self._check_room()
        return respond(self.pages.consent(self._address(), self.key))

    def _check_room(self) -> None:
        try:
            slots.check_room(self.recruitment, self.arrival.platform_id)
        except slots.Full:
            if self.recruitment.is_link:
                raise
            slots.note_arrival(self.recruitment, self.arrival)
            slots.check_room(self.recruitment, self.arrival.platform_id)

    def _start(self) -> HttpResponse:
        person, agreed = self.arrival.platform_id, self.request.POST.get("_consent", "")
        token = self._key_digest("token", self.study.pk, person)[:32]
        try:
            assignment = slots.claim(
                self.recruitment,
                person,
                consent_hash=agreed,
                arrival=self.arrival,
                token=token,
                by_id_alone=not self.is_proven,
            )
        except slots.VersionChanged:
            self.study.refresh_from_db()
            return respond(_pages(self.token, self.recruitment).consent(self._address(), self.key, changed=True))
        if assignment.token != token or assignment.step > 0:
            return self._resume(assignment)
        return _remember(AttemptView(self.request, assignment).show(walk.current(assignment)), self.study, assignment)

    def _resume(self, assignment: Assignment) -> HttpResponse:
        """Continue an attempt. Only someone who has more than its id is sent to its private address."""
        slots.come_back(assignment, self.arrival)
        is_known = assignment == self.remembered or self.is_proven
        if is_known and "_step" not in self.request.POST:
            return see_other(address("p", assignment.token))
        here = self._address() if self.has_id else self._address(participant=self.arrival.platform_id)
        view = AttemptView(self.request, assignment, here, ask_url=withdrawal_address("s", self.token))
        return view.respond()

    def _address(self, **changes: str) -> str:
        return f"{address('s', self.token)}?{urlencode(self.request.GET.dict() | changes)}".removesuffix("?")

    def _exit(self, ending: Ending) -> Exit:
        return PLATFORMS[self.recruitment.recruiter].exit(self.recruitment, ending, self.arrival)


def _remembered(request: HttpRequest, study: Study) -> Assignment | None:
    """The attempt at this study that this browser's cookie names. An id proves nothing, as others can guess it."""
    token = request.COOKIES.get(_cookie_name(study), "")
    if not token.isalnum() or not _uses_cookies(study):
        return None
    return statements.first(Assignment, token=token, study=study.pk)


def _earlier_ids(request: HttpRequest, study: Study) -> dict[str, bool]:
    """The ids under which this browser took earlier waves, the latest first, and whether each is proven its own."""
    earlier = waves.earlier_waves(study) if study.follows_id and _uses_cookies(study) else ()
    found: dict[str, bool] = {}
    for attempt in filter(None, (_remembered(request, wave) for wave in earlier)):
        if person := attempt.participant:
            found[person.platform_id] = found.get(person.platform_id) or not attempt.is_unverified
    return found


def _remember(response: HttpResponse, study: Study, assignment: Assignment) -> HttpResponse:
    """Set the cookie. Only entry links are sent it, and never from another site's frame or form."""
    if _uses_cookies(study):
        name, path, secure = _cookie_name(study), f"{get_script_prefix()}s/", settings.SESSION_COOKIE_SECURE
        response.set_cookie(name, assignment.token, COOKIE_AGE, path=path, secure=secure, httponly=True, samesite="Lax")
    return response


def _uses_cookies(study: Study) -> bool:
    return not script_of(study.current_id).design.shared_computers


def _cookie_name(study: Study) -> str:
    """Name the cookie by a hash of the slug, because the slug may say what the study is testing."""
    return f"attempt-{hashlib.sha256(study.slug.encode()).hexdigest()[:12]}"

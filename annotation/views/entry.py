"""The entry link: consent, and the claim of a slot."""

import secrets
import unicodedata

from django.http import HttpRequest, HttpResponse
from django.utils.http import urlencode

from annotation.models import Participant, Recruitment
from annotation.services import slots, walk
from annotation.views.pages import StudyPages, pages_of
from annotation.views.responses import address, not_found, participant_view, respond, see_other

LONGEST_ID = Participant._meta.get_field("platform_id").max_length or 0
REFUSALS = {
    slots.Full: ("full", "full"),
    slots.Closed: ("closed", "closed"),
    slots.AlreadyTookPart: ("closed", "repeat"),
}


@participant_view
def enter(request: HttpRequest, token: str) -> HttpResponse:
    try:
        recruitment = Recruitment.objects.select_related("study").get(token=token)
    except Recruitment.DoesNotExist:
        return not_found(request)
    pages, platform_id = pages_of(recruitment.study.current_id), _platform_id(request)
    if not platform_id:
        return see_other(_entry_address(request, token, participant=secrets.token_hex(8)))
    if len(platform_id) > LONGEST_ID or any(unicodedata.category(letter) == "Cc" for letter in platform_id):
        return respond(pages.message("closed", "bad_link"), 400)
    try:
        agrees = request.method == "POST" and "_decline" not in request.POST
        return (_start if agrees else _invite)(request, recruitment, platform_id, pages)
    except slots.TurnedAway as refusal:
        return respond(pages.message(*REFUSALS[type(refusal)]))


def _platform_id(request: HttpRequest) -> str:
    return request.GET.get("participant", "").strip()


def _entry_address(request: HttpRequest, token: str, **changes: str) -> str:
    return f"{address('s', token)}?{urlencode(request.GET.dict() | changes)}"


def _invite(request: HttpRequest, recruitment: Recruitment, platform_id: str, pages: StudyPages) -> HttpResponse:
    """Stores nothing."""
    if assignment := slots.find(recruitment, platform_id):
        return see_other(address("p", assignment.token))
    if request.method == "POST":
        return respond(pages.message("declined", "declined"))
    slots.check_room(recruitment)
    return respond(pages.consent(_entry_address(request, recruitment.token)))


def _start(request: HttpRequest, recruitment: Recruitment, platform_id: str, pages: StudyPages) -> HttpResponse:
    try:
        assignment = slots.claim(recruitment, platform_id, consent_hash=request.POST.get("_consent", ""))
    except slots.VersionChanged:
        recruitment.study.refresh_from_db()
        pages = pages_of(recruitment.study.current_id)
        return respond(pages.consent(_entry_address(request, recruitment.token), changed=True))
    page, url = walk.current(assignment), address("p", assignment.token)
    return respond(pages_of(assignment.version_id).step(page, url, assignment.code, seen=assignment.step > 0))

"""Withdrawing: at once from a private address, or as a request from the entry link."""

from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from annotation.engine.platforms import is_usable_id
from annotation.models import Assignment, Recruitment, Study
from annotation.participation import walk
from annotation.participation.views.pages import StudyPages
from annotation.participation.views.responses import (
    address,
    not_found,
    pages_at,
    participant_view,
    respond,
    withdrawal_address,
)
from annotation.participation.views.walking import AttemptView
from annotation.privacy import withdrawal
from annotation.studies import waves

COVERS_ALL = "wave_withdraw"


@participant_view
def withdraw(request: HttpRequest, token: str) -> HttpResponse:
    if not (assignment := Assignment.objects.filter(token=token).exclude(kind=Assignment.Kind.MODEL).first()):
        return not_found(request)
    pages = pages_at(token, assignment.version_id)
    pages = _covering_waves(pages, assignment.study, "wave_withdraw_asks" if assignment.is_unverified else COVERS_ALL)
    if request.method == "POST" and "_withdraw" in request.POST:
        withdrawal.withdraw(assignment, reason="by the participant", is_verified=not assignment.is_unverified)
    if assignment.state == Assignment.State.WITHDRAWN:
        return AttemptView(request, assignment).show(walk.current(assignment))
    return respond(pages.withdraw(withdrawal_address("p", token), address("p", token), bool(assignment.finished_at)))


@participant_view
def ask_to_withdraw(request: HttpRequest, token: str) -> HttpResponse:
    """Take a request to withdraw. The reply is the same whether or not the id took part."""
    entrances = Recruitment.objects.select_related("study")
    if not (recruitment := entrances.filter(token=token).first() or entrances.filter(invitations__token=token).first()):
        return not_found(request)
    pages = _covering_waves(pages_at(token, recruitment.study.current_id), recruitment.study)
    action = withdrawal_address("s", token)
    if request.method != "POST":
        return respond(pages.ask(action))
    if not ((given := request.POST.get("id", "").strip()) and is_usable_id(given)):
        return respond(pages.ask(action, "ask_missing"))
    if withdrawal.is_shared_code(recruitment.study, given):
        return respond(pages.ask(action, "ask_shared_code"))
    withdrawal.ask(recruitment.study_id, given)
    return respond(pages.message("closed", "asked"))


def _covering_waves(pages: StudyPages, study: Study, phrase: str = COVERS_ALL) -> StudyPages:
    """Where a study has waves, have the pages say what a withdrawal does to the others."""
    if len(waves.all_waves(study)) == 1:
        return pages
    more = {name: format_html("{} {}", pages.words[name], pages.words[phrase]) for name in ("withdraw", "ask")}
    return pages.linking(words=pages.frame["words"] | more)

"""A study's recruitments: the link with its QR code and invitations, and the listings on platforms."""

import io
from typing import Any

import segno
from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from annotation.core.errors import Refusal
from annotation.core.states import log
from annotation.core.web import local_address, whole_number
from annotation.engine.platforms import PLATFORMS
from annotation.models import Recruitment, Study
from annotation.money import budgets, ledger
from annotation.money.payouts import spreadsheet
from annotation.recruiting import follow_ups, mismatches, recruitments, screen_outs
from annotation.recruiting.admin.launching import Launch
from annotation.recruiting.admin.payments import DownloadPayout, Payments
from annotation.recruiting.admin.settling import Settle
from annotation.recruiting.offers import LISTED
from annotation.recruiting.platforms.addresses import is_loopback, marketplace_url
from annotation.studies import waves
from annotation.studies.admin.actions import Section, StudyAction, add_section, attachment, refusals_on
from studytext.wording import counted, money

State = Recruitment.State
TONES = {"open": "live", "unknown": "warning", "failed": "warning", "paused": "warning"}
OUTCOMES = {
    "open": "It is open again.",
    "paused": "It is paused. People who are under way can finish.",
    "closed": "It is closed. People who are under way can finish.",
    "draft": "The schedule is cancelled, and the study is a draft again.",
}
INVITATIONS_ON_PAGE = 100


def link_of(study: Study) -> Recruitment | None:
    return next((found for found in study.recruitments.all() if found.is_link), None)


class Steer(StudyAction):
    name = "steer"

    def post(self, request: HttpRequest) -> HttpResponse:
        chosen = get_object_or_404(self.study.recruitments, pk=whole_number(request.POST.get("id")))
        match request.POST.get("do"):
            case "pause":
                recruitments.pause(chosen, self.actor)
            case "resume":  # The form holds the total of paid screen-outs that its button stood for.
                recruitments.resume(chosen, self.actor, whole_number(request.POST.get("screen_outs")))
            case "close":
                recruitments.close(chosen, self.actor)
            case _:
                raise Http404
        return self.done(OUTCOMES[chosen.state])


class DownloadQrCode(StudyAction):
    name = "qr"

    def get(self, request: HttpRequest) -> HttpResponse:
        if not (link := link_of(self.study)):
            raise Http404
        segno.make_qr(recruitments.entry_url(link, local_address(request))).save(png := io.BytesIO(), "png", scale=16)
        return attachment(png.getvalue(), f"{self.study.slug}-qr.png", "image/png")


class InvitationForm(forms.Form):
    ids = forms.CharField(
        required=False,
        label="Ids of your own",
        widget=forms.Textarea({"rows": 4}),
        help_text="One on each line, such as student numbers. They appear in the payout file.",
    )
    count = forms.IntegerField(
        required=False, min_value=1, label="Or a number", help_text="Unnamed links are added until there are so many."
    )


class Invitations(StudyAction):
    name = "invitations"

    def get(self, request: HttpRequest) -> HttpResponse:
        follow_ups.require_ownership(self.study, self.actor)
        if "csv" in request.GET:
            header = ("platform_id", "link", "used", *["opens_at"] * bool(self.study.follows_id))
            table = spreadsheet([header, *self._rows()])
            return attachment(table, f"{self.study.slug}-invitations.csv")
        return self._page(InvitationForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        follow_ups.require_ownership(self.study, self.actor)
        form, link = InvitationForm(request.POST), link_of(self.study)
        with refusals_on(form):
            if link is None:
                raise Refusal("Launch the study with a link first. You need not give anyone the open link.")
            if form.is_valid():
                ids, count = form.cleaned_data["ids"].splitlines(), form.cleaned_data["count"] or 0
                recruitments.invite(link, ids, count, self.actor)
                return self.reload()
        return self._page(form)

    def _page(self, form: InvitationForm) -> HttpResponse:
        rows = self._rows()
        return self.render("Invitations", form=form, rows=rows[:INVITATIONS_ON_PAGE], count=len(rows))

    def _rows(self) -> list[tuple[str, ...]]:
        if not (link := link_of(self.study)) or not (invitations := recruitments.invitations_of(link)):
            return []
        log(self.study, "", "identifiers exported", actor=self.actor, reason="the invitations")
        used = set(
            (self.study if self.study.follows_id else link).assignments.values_list(
                "participant__platform_id", flat=True
            )
        )
        local = local_address(self.request)
        return [
            (
                one.platform_id,
                recruitments.entry_url(one, local),
                "yes" if one.platform_id in used else "no",
                *([waves.in_words(opens_at)] if opens_at else []),
            )
            for one, opens_at in invitations
        ]


def panel(request: HttpRequest, study: Study) -> str:
    context = {
        "study": study,
        "listings": [_listing(found) for found in ledger.listings_of(study)],
        "copies": study.rehearsals.filter(recruitments__remote_id__gt="").distinct().order_by("pk"),
        "marketplace": marketplace_url(),
        **_link(request, link_of(study)),
    }
    return render_to_string("recruiting/admin/study_recruiting.html", context, request)


def _link(request: HttpRequest, link: Recruitment | None) -> dict[str, Any]:
    if link is None or link.state == State.CLOSED:
        return {}
    url = recruitments.entry_url(link, local_address(request))
    code = segno.make_qr(url).svg_inline(scale=3, border=3, light="#fff", title="QR code of the entry link")
    return {"link": link, "entry_url": url, "qr": mark_safe(code), "loopback": is_loopback(url)}


def _listing(found: Recruitment) -> dict[str, Any]:
    facts = {
        "Places": f"{found.places or 0:,}",
        "Submitted there": f"{found.submissions.filter(status__in=budgets.TAKING_A_PLACE).count():,}",
        "Reward": found.reward and money(found.reward, found.currency),
        "Paid screen-outs": f"{screen_outs.used(found):,} of {found.screen_outs:,} used" if found.screen_outs else "",
        "Eligibility": f"People must {found.eligibility}" if found.eligibility else "Anyone",
        "Id on the platform": found.remote_id,
        "Last sync": found.synced_at,
    }
    is_live = found.venue != Recruitment.Venue.SANDBOX
    again = f"{Launch.url(found.study)}?on={found.recruiter}&mode={'live' if is_live else 'trial'}"
    if found.state not in (State.OPEN, State.ENDED):
        again += f"&places={_places_on_route(found)}"
    notice = "" if found.state == State.FAILED else mismatches.notice(found)  # That one is its problem.
    shown = {"row": found, "tone": TONES.get(found.state, ""), "facts": facts, "again": again, "notice": notice}
    return shown | {"platform": PLATFORMS[found.recruiter]} | _resume_button(found)


def _resume_button(found: Recruitment) -> dict[str, Any]:
    """Label the Resume button, with any money that it commits."""
    if not screen_outs.have_run_out(found):
        return {"resume": "Resume", "screen_outs": found.screen_outs}
    added = max(1, recruitments.more_screen_outs(found))
    cost = money(found.screen_out * added, found.currency)
    label = f"Resume with {counted(added, 'more screen-out')} (up to {cost})"
    return {"resume": label, "screen_outs": screen_outs.used(found) + added}


def _places_on_route(found: Recruitment) -> int:
    """Add up the places of this listing and the others on its route, because a launch asks for their total."""
    same = found.study.recruitments.filter(recruiter=found.recruiter, venue=found.venue)
    return sum(one.places or 0 for one in same if one == found or one.state in LISTED)


ACTIONS = [Launch, Steer, DownloadQrCode, Invitations, Payments, Settle, DownloadPayout]
add_section(Section(20, "Recruit and pay", ACTIONS, panel))

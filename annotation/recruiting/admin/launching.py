"""The page that says what a launch would cost, and asks for confirmation."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from annotation.core.web import local_address
from annotation.engine.platforms import PLATFORMS, Platform
from annotation.models import Recruitment, Study
from annotation.recruiting import screen_outs
from annotation.recruiting.launching import FOR_EACH, launch
from annotation.recruiting.platforms.addresses import is_loopback, marketplace_url
from annotation.recruiting.proposals import Proposal, propose
from annotation.recruiting.recruitments import public_address
from annotation.studies import waves
from annotation.studies.admin.actions import StudyAction, refusals_on
from studytext.platforms import LINK

TRIALS = {"draft": "A draft, which nobody can take yet", "sandbox": "The sandbox, where no real money moves"}
LIVE = "Live, which spends real money"
PLACES = (
    "In all on this route, counting earlier launches. Give a few to check that it works, and launch again for the rest."
)
LIMIT = "The most people who may come through this link, counting those who have. Empty fills every place."
INVITE = (
    "Someone whose id could be guessed, such as a name or a student number, then needs their own link or the browser "
    "that they used before. Without this, whoever gives that id can start in their place."
)


class LaunchForm(forms.Form):
    places = forms.IntegerField(required=False, min_value=1, max_value=10_000_000, help_text=PLACES)
    mode = forms.ChoiceField(required=False, widget=forms.RadioSelect)
    invite = forms.BooleanField(required=False, label="Make an invitation for each finisher", help_text=INVITE)
    checked = forms.BooleanField(required=False, label="I have checked the places and the cost")

    def __init__(self, study: Study, platform: Platform, data: Any) -> None:
        super().__init__(data)
        if not (platform.is_link and study.follows_id) or waves.is_by_invitation(study):
            del self.fields["invite"]
        if platform.is_link:
            self.fields["places"].label, self.fields["places"].help_text = "Limit (optional)", LIMIT
        if platform.is_link or marketplace_url():
            del self.fields["mode"]
        else:
            modes = [("trial", TRIALS[platform.trial]), ("live", LIVE)]
            self.fields["mode"].choices = modes  # type: ignore[attr-defined]

    @property
    def request(self) -> tuple[int | None, bool]:
        """The places, and whether it is live."""
        return self.cleaned_data["places"], self.cleaned_data.get("mode", "live") == "live"


class Launch(StudyAction):
    name = "launch"
    label = "Launch"
    in_list = True
    when_archived = False

    @property
    def platform(self) -> Platform:
        return PLATFORMS.get(self.request.GET.get("on", ""), PLATFORMS[LINK])

    def get(self, request: HttpRequest) -> HttpResponse:
        link = self.study.recruitments.filter(recruiter=LINK).first() if self.platform.is_link else None
        start = {"mode": "trial", "places": link and link.places, "invite": not link} | request.GET.dict()
        form = LaunchForm(self.study, self.platform, start)
        return self._page(form, self._propose(form))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = LaunchForm(self.study, self.platform, request.POST)
        proposal = self._propose(form)
        if proposal and "update" not in request.POST and self._is_confirmed(form, proposal):
            with refusals_on(form):
                asked = (self.platform.name, proposal.places, form.request[1], self.actor, local_address(request))
                return self._launched(launch(self.study, *asked, FOR_EACH * form.cleaned_data.get("invite", 0)))
        return self._page(form, proposal)

    def _propose(self, form: LaunchForm) -> Proposal | None:
        with refusals_on(form):
            if form.is_valid():
                return propose(self.study, self.platform.name, *form.request, local_address(self.request), self.actor)
        return None

    def _is_confirmed(self, form: LaunchForm, proposal: Proposal) -> bool:
        """Whether the box is ticked, and the launch still has the terms and at most the cost that were shown."""
        if self.platform.is_link or not proposal.added:
            return True
        most, _, terms = self.request.POST.get("quoted", "").partition("|")
        if terms != proposal.terms or not re.fullmatch(r"[0-9]{1,15}\.[0-9]{2}", most):
            form.add_error(None, "Nothing was launched, because the terms have changed. Check them, and confirm again.")
        elif proposal.most > Decimal(most):
            messages.info(self.request, "That costs more than the page showed. Check the new cost, and launch.")
            return False
        elif not form.cleaned_data["checked"]:
            form.add_error("checked", "Tick this box to launch.")
        return not form.errors

    def _launched(self, recruitment: Recruitment) -> HttpResponse:
        if recruitment.by_invitation:
            said = "The link is open. Download the invitations, and send each person their own."
        elif recruitment.is_link:
            said = "The link is open. Copy it, and send it to your participants."
        elif recruitment.state == Recruitment.State.DRAFT:
            said = f"The draft is on {self.platform.label}. Launch it as live to publish it."
        else:
            said = f"The study is {recruitment.state} on {self.platform.label}."
        return self.done(f"{said} {screen_outs.bonus_note(recruitment)}".strip(), recruitment.study)

    def _page(self, form: LaunchForm, proposal: Proposal | None) -> HttpResponse:
        form.data = dict(form.data.items()) | {"checked": ""}
        return self.render(
            "Check and launch",
            form=form,
            proposal=proposal,
            quoted=proposal and f"{proposal.most:.2f}|{proposal.terms}",
            platform=self.platform,
            routes=PLATFORMS.values(),
            marketplace=marketplace_url(),
            loopback=self.platform.is_link and is_loopback(public_address(local_address(self.request))),
        )

"""Recruiting with a link."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.request import validate_host
from django.template.loader import render_to_string

from annotation.admin.actions import StudyAction
from annotation.design.recruiting import Pay
from annotation.models import Recruitment, Study
from annotation.models.people import Platform
from annotation.services import recruiting
from annotation.services.errors import Refusal
from annotation.services.frozen import script_of
from annotation.services.quotes import Span, quote

LOOPBACK = [".localhost", "127.0.0.1", "::1"]


def link_of(study: Study) -> Recruitment | None:
    return next((found for found in study.recruitments.all() if found.recruiter == Platform.LINK), None)


def open_link(study: Study) -> Recruitment | None:
    link = link_of(study)
    return link if link and link.state == Recruitment.State.OPEN else None


def link_context(request: HttpRequest, study: Study) -> dict[str, Any]:
    link, local = open_link(study), f"{request.scheme}://{request.get_host()}"
    return {
        "link": link,
        "entry_url": link and recruiting.entry_url(link, local),
        "loopback": validate_host(urlsplit(settings.PUBLIC_URL or local).hostname or "", LOOPBACK),
    }


class LaunchForm(forms.Form):
    places = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=10_000_000,
        label="Limit (optional)",
        label_suffix="",
        help_text="The most people who may take a place through this link, counting those who already have.",
    )


class LaunchLink(StudyAction):
    name = "launch"
    label = "Launch with a link"
    primary = in_list = True

    @classmethod
    def offered(cls, study: Study) -> bool:
        return open_link(study) is None

    def get(self, request: HttpRequest) -> HttpResponse:
        link = link_of(self.study)
        return self._confirmation(LaunchForm(initial={"places": link and link.places}))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = LaunchForm(request.POST)
        if not form.is_valid():
            return self._confirmation(form)
        try:
            recruiting.launch_link(self.study, form.cleaned_data["places"], self.actor)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
            return self._confirmation(form)
        messages.success(request, "The link is open. Copy it, and send it to your participants.")
        return self.back()

    def _confirmation(self, form: LaunchForm) -> HttpResponse:
        design, price = script_of(self.study.current_id).design, quote(self.study)
        facts = {
            "Open places": f"{price.places:,}",
            "Pay for each person": _span(design.pay, price.each),
            "Hourly rate": f"{_span(design.pay, price.hourly)}, at {design.minutes:g} minutes",
            "Cost of the open places": _span(design.pay, price.total),
        }
        shown = {"form": form, "facts": facts, "price": price, "pay": design.pay}
        return self.render("Check and launch", **shown, **link_context(self.request, self.study))


class CloseLink(StudyAction):
    name = "close"
    label = "Close the link"
    posts = True

    @classmethod
    def offered(cls, study: Study) -> bool:
        return open_link(study) is not None

    def post(self, request: HttpRequest) -> HttpResponse:
        if link := open_link(self.study):
            recruiting.close(link, self.actor)
            messages.success(request, "The link is closed. People who are under way can still finish.")
        return self.back()


ACTIONS: list[type[StudyAction]] = [LaunchLink, CloseLink]


def panel(request: HttpRequest, study: Study) -> str:
    return render_to_string("admin/console/study_link.html", {"study": study, **link_context(request, study)}, request)


def _span(pay: Pay, amounts: Span) -> str:
    return " to ".join(map(pay.format, dict.fromkeys(amounts)))

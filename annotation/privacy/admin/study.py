"""Withdrawals, erasing identities, and the packet for a review board."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from annotation.core.admin import markup
from annotation.core.errors import Refusal
from annotation.models import Assignment, Study
from annotation.privacy import identities, withdrawal
from annotation.privacy.ethics import Review
from annotation.privacy.ethics_packet import packet
from annotation.studies import waves
from annotation.studies.admin.actions import Section, StudyAction, add_section, attachment
from annotation.studies.owners import is_owner
from studytext.wording import counted

MOST_LISTED = 200


class Withdrawals(StudyAction):
    """Lists the requests. With `who`, as `withdrawal.named` reads it, it asks to confirm their withdrawal."""

    name = "withdrawals"
    label = "Withdraw a participant"

    def get(self, request: HttpRequest) -> HttpResponse:
        sought = request.GET.get("who", "").replace("\0", "").strip()
        people = withdrawal.named(self.study, sought) if sought else withdrawal.requests(self.study)
        found = people.select_related("participant").defer("screens")[:MOST_LISTED]
        has_waves = len(waves.all_waves(self.study)) > 1
        return self.render(
            "Withdrawals", sought=sought, people=[(one, markup.link(one)) for one in found], has_waves=has_waves
        )

    def post(self, request: HttpRequest) -> HttpResponse:
        people = self.study.assignments.exclude(kind=Assignment.Kind.MODEL)
        person = people.filter(pseudonym=request.POST.get("who", "").replace("\0", "")).first()
        if person and "dismiss" in request.POST:
            withdrawal.dismiss(person, self.actor)
            messages.success(request, f"The request is dismissed. The answers of {person} are kept.")
        elif person and "sure" in request.POST:
            withdrawal.withdraw(person, self.actor, "confirmed by a researcher")
            messages.success(request, f"{person} is withdrawn. Their answers are erased, and their pay stands.")
        else:
            messages.error(request, "Nothing was erased. Find the person, and tick the box to confirm.")
        return self.reload()


class EraseIdentities(StudyAction):
    name = "erase-identities"
    label = "Erase identities"

    def get(self, request: HttpRequest) -> HttpResponse:
        state = {"people": identities.count(self.study), "obstacles": identities.obstacles(self.study)}
        return self.render("Erase identities", **state, follow_ups=identities.unlaunched_follow_ups(self.study))

    def post(self, request: HttpRequest) -> HttpResponse:
        if request.POST.get("slug", "").strip().lower() != self.study.slug:
            raise Refusal(f"Nothing was erased. To confirm, type {self.study.slug}.")
        erased = identities.erase(self.study, self.actor, "give_up" in request.POST)
        return self.done(f"Erased the ids of {counted(erased, 'person', 'people')}.")

    def refused(self) -> HttpResponse:
        return self.reload()


class DownloadEthics(StudyAction):
    name = "ethics"
    label = "Download the ethics packet"
    for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        page = packet(Review.of(self.study))["ethics.html"]
        return attachment(page, f"{self.study.slug}-ethics.html", "text/html; charset=utf-8")


def panel(request: HttpRequest, study: Study) -> str:
    """Point to the requests that wait at this study, and at those of its other waves that the reader owns."""
    own = (wave for wave in waves.all_waves(study) if wave == study or is_owner(request.user, wave))
    counts = ((wave, withdrawal.requests(wave).count()) for wave in own)
    waiting = [(count, Withdrawals.url(wave), "" if wave == study else wave.slug) for wave, count in counts if count]
    return render_to_string("privacy/admin/study_withdrawals.html", {"waiting": waiting}) if waiting else ""


def participant_panel(request: HttpRequest, assignment: Assignment) -> str:
    if assignment.kind != Assignment.Kind.HUMAN:
        return ""
    context = {"person": assignment, "url": Withdrawals.url(assignment.study)}
    return render_to_string("privacy/admin/participant_consent.html", context)


add_section(Section(70, "People and privacy", [DownloadEthics, Withdrawals, EraseIdentities], panel, participant_panel))

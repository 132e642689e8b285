"""What a study follows and what follows it, and who has come back."""

from collections import Counter
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.core.admin import markup
from annotation.models import Assignment, Recruitment, Study
from annotation.recruiting.follow_ups import Cohort, Finisher
from annotation.studies import waves
from annotation.studies.admin.actions import Section, add_section
from studytext.grouping import group_by
from studytext.platforms import LINK

STANDINGS = ("Not yet due", "Due", "Began, did not finish", "Finished")
UNSHARED = (
    "The report leaves out an earlier wave, because not every owner and viewer of this study may see it. "
    "Add them to that study as viewers."
)


def panel(request: HttpRequest, study: Study) -> str:
    visible = Study.objects.visible_to(request.user)
    later = [markup.link(one) for one in visible.filter(follows=study).order_by("slug")]
    cohort = Cohort.of(study) if study.follows_id else None
    if not (cohort or later):
        return ""
    context: dict[str, Any] = {"study": study, "later": later}
    if cohort and visible.filter(pk=cohort.earlier.pk).exists():
        awaited = [one for one in cohort.people if not one.state]
        context |= {"earlier": markup.link(cohort.earlier), "standings": STANDINGS, "rows": _by_arm(cohort.people)}
        context["next"] = next((waves.in_words(one.opens_at) for one in awaited if not one.is_due), "")
        context["warnings"] = list(cohort.shortage_warnings(awaited))
        if study.recruitments.filter(recruiter=LINK, state=Recruitment.State.OPEN).exists():
            context["warnings"] += cohort.guessing_warnings(awaited)
        if waves.visible_waves(study, waves.members_of(study)) != waves.earlier_waves(study):
            context["warnings"].append(UNSHARED)
    return render_to_string("recruiting/admin/study_waves.html", context, request)


def _by_arm(people: list[Finisher]) -> list[tuple[str, list[int]]]:
    arms = sorted(group_by((one for one in people if one.arm), lambda one: one.arm).items())
    counts = ((name, Counter(map(_standing, own))) for name, own in [*arms, ("Everyone", people)])
    return [(name, [own.total(), *(own[standing] for standing in STANDINGS)]) for name, own in counts]


def _standing(one: Finisher) -> str:
    not_yet, due, began, finished = STANDINGS
    if one.state:
        return finished if one.state in Assignment.COUNTABLE else began
    return due if one.is_due else not_yet


add_section(Section(25, "Recruit and pay", panel=panel, for_viewers=True))

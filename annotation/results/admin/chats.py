"""A study's live chats: what they have cost, and their transcripts as they come."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from annotation.core.admin import markup
from annotation.models import Assignment, Message, Study
from annotation.money import chat_budget
from annotation.results.chat_masking import masks_for
from annotation.results.masking import masker_of
from annotation.studies.admin.actions import Section, StudyAction, add_section
from annotation.studies.version_cache import script_of
from studytext.grouping import group_by

PEOPLE_ON_PAGE = 10
Outcome, State = Message.Outcome, Assignment.State
VIEWS = {
    "": "All",
    State.ACTIVE.value: "Under way",
    State.REPORTED.value: "Reported",
    State.MODEL_FAILED.value: "Failed",
}


class Transcript(NamedTuple):
    link: str
    state: str
    messages: list[Message]


def transcripts(study_id: int, people: Iterable[Assignment]) -> list[Transcript]:
    """Give each chat of these people, masked as in an export."""
    known = {person.pk: person for person in people}
    messages = list(Message.objects.filter(assignment__in=known).order_by("pk"))
    masks = masks_for(known, masker_of(study_id)) if messages else {}
    for one in messages:
        one.text, one.error, one.report = masks[one.assignment_id]([one.text, one.error, one.report])
    theirs = group_by(messages, lambda one: one.assignment_id)
    return [
        Transcript(markup.link(person, person.pseudonym), person.get_state_display(), own)
        for pk, person in known.items()
        for own in group_by(theirs.get(pk, []), lambda one: (one.screen, one.question)).values()
    ]


class ReadChats(StudyAction):
    name = "chats"
    for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        view = chosen if (chosen := request.GET.get("state", "")) in VIEWS else ""
        people = self.study.assignments.filter(Q(state=view) if view else Q()).defer("screens")
        latest = people.annotate(latest=Max("messages__pk")).exclude(latest=None).order_by("-latest")
        page = Paginator(latest, PEOPLE_ON_PAGE).get_page(request.GET.get("page"))
        return self.render("Chats", views=VIEWS, view=view, page=page, chats=transcripts(self.study.pk, page))


def panel(request: HttpRequest, study: Study) -> str:
    replies = Message.objects.filter(assignment__study=study).exclude(side="")
    has_chats = bool(script_of(study.current_id).design.chats)
    if not (has_chats or replies.exists()):
        return ""
    counts: dict[str, Any] = dict(replies.values_list("outcome").annotate(Count("pk")))
    budget, is_launched = chat_budget.budget_of(study.pk), study.recruitments.exists()
    context = {
        "given": counts.get(Outcome.ANSWERED, 0) + counts.get(Outcome.TRUNCATED, 0),
        "waiting": counts.get(Outcome.WAITING, 0),
        "spent": budget.meter.words(budget.spent),
        "cap": budget.meter.words(budget.cap) if is_launched and has_chats else "",
        "obstacle": chat_budget.obstacle(study.pk) if is_launched and has_chats else "",
        "url": ReadChats.url(study),
        "study": study,
    }
    return render_to_string("results/admin/study_chats.html", context, request)


def participant_panel(request: HttpRequest, assignment: Assignment) -> str:
    chats = transcripts(assignment.study_id, [assignment])
    return render_to_string("results/admin/participant_chats.html", {"chats": chats}) if chats else ""


add_section(Section(35, "Results", [ReadChats], panel, participant_panel, for_viewers=True))

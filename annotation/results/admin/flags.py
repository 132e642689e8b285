"""Quality flags on the console's pages."""

from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.core.admin import markup
from annotation.models import Assignment, Flag, Study
from annotation.studies.admin.filters import Filter
from annotation.studies.admin.sections import Section, add_section


def flagged(**which: str) -> Exists:
    return Exists(Flag.objects.filter(assignment=OuterRef("pk"), **which))


class FlagFilter(Filter):
    title = parameter_name = "flag"
    options = [("any", "Any"), *Flag.Signal.choices]

    def narrow(self, rows: QuerySet[Any], chosen: str) -> QuerySet[Any]:
        return rows.filter(flagged() if chosen == "any" else flagged(signal=chosen))


def panel(request: HttpRequest, study: Study) -> str:
    people = dict(Flag.objects.filter(assignment__study=study).values_list("signal").annotate(Count("pk")))
    rows = [
        (label, people[signal], markup.list_url("assignment", study, flag=signal))
        for signal, label in Flag.Signal.choices
        if signal in people
    ]
    return render_to_string("results/admin/study_flags.html", {"rows": rows}) if rows else ""


def participant_panel(request: HttpRequest, assignment: Assignment) -> str:
    flags = assignment.flags.select_related("other").defer("other__screens").order_by("signal")
    rows = [(flag, flag.other and markup.link(flag.other, "Compare")) for flag in flags]
    return render_to_string("results/admin/participant_flags.html", {"rows": rows}) if rows else ""


add_section(Section(60, "Results", [], panel, participant_panel, for_viewers=True))

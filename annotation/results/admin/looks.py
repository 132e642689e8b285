"""The panel of a study's planned looks. It shows no result, since an interim one could sway what is done next."""

from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from analysis.data.plan import OUTCOMES
from annotation.engine.platforms import PLATFORMS
from annotation.recruiting import approvals
from annotation.studies.admin.actions import Section, add_section
from annotation.studies.version_cache import design_of


def panel(request: HttpRequest, study: Any) -> str:
    if not (design := design_of(study.version)).analysis.looks:
        return ""
    cells, taken = study.version.slots.filter(replicate=1).count(), {look.number: look for look in study.looks.all()}
    rows = [
        {"number": number, "people": people, "places": people * cells, "look": (look := taken.get(number))}
        | {"outcome": OUTCOMES[look.outcome].capitalize() if look else ""}
        for number, people in enumerate(design.stages, 1)
    ]
    approved = [(PLATFORMS[one.recruiter].label, one.places) for one in study.approvals.all()]
    context = {"rows": rows, "approved": approved, "problems": approvals.problems(study) if study.owned else []}
    return render_to_string("results/admin/study_looks.html", context, request)


add_section(Section(45, "Results", panel=panel, for_viewers=True))

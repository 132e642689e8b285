"""Everything that can be done to a study, and the parts that other modules add to its pages."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

from django.http import HttpRequest

from annotation.authoring.admin import designing
from annotation.modelruns.admin import runs
from annotation.models import Assignment
from annotation.participation.admin.cells import Cells
from annotation.privacy.admin import privacy
from annotation.rationales.admin import rationales
from annotation.recruiting.admin import recruiting
from annotation.results.admin import flags, results
from annotation.results.admin.downloads import DownloadExport, DownloadIdentified, DownloadResponses
from annotation.studies.admin.actions import StudyAction
from annotation.studies.admin.audit import AuditLog
from annotation.studies.admin.owners import EditMembers

# Each module, and the heading that its buttons go under. It has `ACTIONS`, its pages and buttons, and may have a
# `panel` and a `participant_panel`. Those are for owners, unless it sets `PANEL_FOR_VIEWERS`.
SUBJECTS: dict[ModuleType, str] = {
    designing: "Design",
    recruiting: "Recruit and pay",
    rationales: "Models",
    runs: "Models",
    results: "Results",
    flags: "Results",
    privacy: "People and privacy",
}
HEADINGS: dict[type[StudyAction], str] = {
    **{
        action: getattr(action, "group", heading) for subject, heading in SUBJECTS.items() for action in subject.ACTIONS
    },
    **dict.fromkeys([DownloadResponses, DownloadExport, DownloadIdentified, Cells], "Results"),
    **dict.fromkeys([EditMembers, AuditLog], "People and privacy"),
}
ACTIONS = list(HEADINGS)
LABELS: dict[type[StudyAction], str] = {
    DownloadIdentified: "Download with platform ids (logged)",
    EditMembers: "Change owners and viewers",
    AuditLog: "Audit log",
}


@dataclass(frozen=True)
class Button:
    label: str
    url: str
    heading: str
    posts: bool
    in_list: bool


def buttons_of(study: Any) -> dict[str, Button]:
    """Those that this researcher can use now, by name. It makes no query."""
    allowed = (action for action in ACTIONS if _label(action) and (study.owned or action.for_viewers))
    return {
        action.name: Button(_label(action), action.url(study), HEADINGS[action], _posts(action), action.in_list)
        for action in allowed
        if action.offered(study)
    }


def study_panels(request: HttpRequest, study: Any) -> list[str]:
    return [subject.panel(request, study) for subject in _shown("panel", study.owned)]


def participant_panels(request: HttpRequest, assignment: Assignment, owned: bool) -> list[str]:
    return [subject.participant_panel(request, assignment) for subject in _shown("participant_panel", owned)]


def _label(action: type[StudyAction]) -> str:
    return action.label or LABELS.get(action, "")


def _posts(action: type[StudyAction]) -> bool:
    return action.posts or not hasattr(action, "get")


def _shown(part: str, owned: bool) -> list[ModuleType]:
    return [one for one in SUBJECTS if hasattr(one, part) and (owned or getattr(one, "PANEL_FOR_VIEWERS", False))]

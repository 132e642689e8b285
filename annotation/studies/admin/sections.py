"""The registry of what features add to a study's page: routes, buttons and panels."""

from bisect import insort
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.http import HttpRequest

from annotation.models import Assignment
from annotation.studies.admin.actions import StudyAction


@dataclass(frozen=True)
class Section:
    order: int  # Buttons and panels with a lower number come first.
    heading: str  # The buttons of sections with the same heading are shown together.
    actions: Sequence[type[StudyAction]] = ()
    panel: Callable[[HttpRequest, Any], str] | None = None  # Renders HTML for the study's page, or "".
    participant_panel: Callable[[HttpRequest, Assignment], str] | None = None
    for_viewers: bool = False  # Whether viewers see the panels too. Each action has its own setting.


SECTIONS: list[Section] = []


def add_section(section: Section) -> None:
    """Register a section. Call it from any module of a feature's `admin` package."""
    insort(SECTIONS, section, key=attrgetter("order"))


def all_actions() -> list[type[StudyAction]]:
    return [action for section in SECTIONS for action in section.actions]


def visible_sections(is_owner: bool) -> list[Section]:
    return [section for section in SECTIONS if is_owner or section.for_viewers]

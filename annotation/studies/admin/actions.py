"""The base of every page and button of one study, and the registry of what features add to a study's page."""

from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.contrib import messages
from django.db.models import Model
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views import View

from annotation.core.errors import Refusal
from annotation.models import Assignment, Study
from annotation.studies.owners import is_owner, require_owner
from annotation.studies.version_cache import require_not_archived


class StudyAction(View):
    """A subclass listed in a `Section` gets a route, the access check and, with a label, a button.

    `get` shows or downloads, and only `post` may change anything. A `Refusal` from either is shown as an error.
    """

    name: str  # Of its route, and the last part of its URL.
    label = ""
    in_list = False  # Whether the study's row in the list has the button too.
    for_viewers = False  # Whether they may `get` it: it shows no platform id and no entry URL. Only owners may `post`.
    when_archived = True  # Whether an archived study has it too.
    read_only_methods: Sequence[str] = ("GET", "HEAD")

    model_admin: Any = None
    study: Study
    returns_to: Model | None = None  # The row on whose page it ends, even after a refusal, if not the study.

    @classmethod
    def offered(cls, study: Study) -> bool:
        """Whether to show the button. The list asks this for each row, so it must make no query."""
        return True

    @classmethod
    def url(cls, study: Study) -> str:
        return reverse(f"admin:annotation_study_{cls.name}", args=[study.pk])

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.study = self.model_admin.find(request, kwargs["pk"])
        if not (self.for_viewers and request.method in self.read_only_methods):
            require_owner(request.user, self.study)
        is_shut = bool(self.study.archived_at) and not self.when_archived
        try:
            if is_shut:
                require_not_archived(self.study)
            return super().dispatch(request)
        except Refusal as refusal:
            messages.error(request, str(refusal))
            return self.back() if is_shut else self.refused()

    def refused(self) -> HttpResponse:
        """Return the page that shows a refusal."""
        return self.back()

    @property
    def actor(self) -> str:
        return self.request.user.get_username()

    @property
    def is_viewer(self) -> bool:
        return not is_owner(self.request.user, self.study)

    def render(self, title: str, **context: Any) -> HttpResponse:
        page = {"title": title, "study": self.study, **context}
        feature = type(self).__module__.split(".")[1]
        return self.model_admin.render(self.request, f"{feature}/admin/{self.name}.html", page)

    def back(self, row: Model | None = None) -> HttpResponse:
        """Go to the page of this row, or else the one that the action returns to."""
        row = row or self.returns_to or self.study
        return redirect(f"admin:annotation_{row._meta.model_name}_change", row.pk)

    def done(self, message: str, row: Model | None = None) -> HttpResponse:
        """Report a success, and go `back`."""
        messages.success(self.request, message)
        return self.back(row)

    def reload(self) -> HttpResponse:
        return redirect(self.url(self.study))


def attachment(content: bytes | str, name: str, kind: str = "text/csv; charset=utf-8") -> HttpResponse:
    return HttpResponse(content, kind, headers={"Content-Disposition": content_disposition_header(True, name)})


@contextmanager
def refusals_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """End the block at a `Refusal`, and add it to the form's errors."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(field, str(refusal))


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

"""The base of every page of one draft."""

from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views import View

from annotation.authoring import drafts
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.problems import DesignError
from annotation.models import Draft

HAS_ERRORS = "The draft is saved, but it has errors. Mend them first."
ENDED, MOST_ENDED = "ended_drafts", 20


class DraftPage(View):
    """A subclass listed in `DraftAdmin.pages` gets a route. Only the draft's author finds it. Refusals are shown."""

    name: str  # Of its route, and the last part of its URL.

    model_admin: Any = None
    draft: Draft

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            self.draft = self.model_admin.find(request, kwargs["pk"])
        except Http404:
            if str(kwargs["pk"]) not in request.session.get(ENDED, {}):
                raise
            return self._ended(request.session[ENDED][str(kwargs["pk"])])
        if not self.draft.revision and self.name not in ("setup", "discard"):
            return self.go("setup")
        try:
            return super().dispatch(request)
        except (Refusal, DesignError) as error:  # Even a table that was read before can time out on a busy server.
            messages.error(request, str(error))
            return self.back() if self.draft.revision else self.go("discard")

    def note_end(self, draft_id: int, study_id: int | None = None) -> None:
        """Remember what became of a draft, for the pages of it that the browser's history still holds."""
        latest = list(self.request.session.get(ENDED, {}).items())[-MOST_ENDED:]
        self.request.session[ENDED] = dict(latest) | {str(draft_id): study_id}

    def _ended(self, study_id: int | None) -> HttpResponse:
        study = self.model_admin.studies(self.request).filter(pk=study_id).first()
        context = {"title": "This draft is now a study" if study else "This draft is gone", "made": study}
        response = self.model_admin.render(self.request, "authoring/admin/draft_ended.html", context)
        response.status_code = HTTPStatus.OK if self.request.method == "GET" else HTTPStatus.GONE
        return response

    def compiled(self) -> Compiled:
        if not (compiled := drafts.check(self.draft).compiled):
            raise Refusal(HAS_ERRORS)
        return compiled

    def render(self, title: str, template: str = "", **context: Any) -> HttpResponse:
        page = {"title": title, "draft": self.draft, **context}
        return self.model_admin.render(self.request, f"authoring/admin/draft_{template or self.name}.html", page)

    def go(self, page: str) -> HttpResponse:
        return redirect(f"admin:annotation_draft_{page}", self.draft.pk)

    def back(self) -> HttpResponse:
        return self.go("change")

"""The base of every page of one draft."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views import View

from annotation.authoring import drafts
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.problems import DesignError
from annotation.models import Draft


class DraftPage(View):
    """A subclass listed in `DraftAdmin.pages` gets a route. Only the draft's author finds it. Refusals are shown."""

    name: str  # Of its route, and the last part of its URL.

    model_admin: Any = None
    draft: Draft

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.draft = self.model_admin.find(request, kwargs["pk"])
        if not self.draft.revision and self.name not in ("setup", "discard"):
            return self.go("setup")
        try:
            return super().dispatch(request)
        except (Refusal, DesignError) as error:  # Even a table that was read before can time out on a busy server.
            messages.error(request, str(error))
            return self.back() if self.draft.revision else self.go("discard")

    def compiled(self) -> Compiled:
        if not (compiled := drafts.check(self.draft).compiled):
            raise Refusal("The draft is saved, but it has errors. Mend them first.")
        return compiled

    def render(self, title: str, template: str = "", **context: Any) -> HttpResponse:
        page = {"title": title, "draft": self.draft, **context}
        return self.model_admin.render(self.request, f"authoring/admin/draft_{template or self.name}.html", page)

    def go(self, page: str) -> HttpResponse:
        return redirect(f"admin:annotation_draft_{page}", self.draft.pk)

    def back(self) -> HttpResponse:
        return self.go("change")

"""The list of a researcher's drafts, and the routes of each."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from annotation.authoring import archive, drafts
from annotation.authoring.admin.building import Builder
from annotation.authoring.admin.draft_page import DraftPage
from annotation.authoring.admin.editing import Files, Load
from annotation.authoring.admin.previews import DraftFrame, PreviewDraft
from annotation.authoring.admin.starting import NewDraft, Setup
from annotation.authoring.goals import GOALS
from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Draft
from annotation.studies.admin.actions import attachment
from annotation.studies.admin.records import RecordAdmin, column
from annotation.studies.loading import files_of


def zipped(name: str, files: Mapping[str, bytes]) -> HttpResponse:
    return attachment(archive.pack(name, files), f"{name}.zip", "application/zip")


class Download(DraftPage):
    name = "download"

    def get(self, request: HttpRequest) -> HttpResponse:
        return zipped(self.draft.name, files_of(self.draft))


class Discard(DraftPage):
    name = "discard"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("Discard this draft?")

    def post(self, request: HttpRequest) -> HttpResponse:
        self.note_end(self.draft.pk)
        self.draft.delete()
        if "again" in request.POST and self.draft.study:
            return redirect("admin:annotation_draft_change", drafts.from_study(request.user, self.draft.study).pk)
        messages.success(request, "The draft is discarded.")
        return redirect("admin:annotation_draft_changelist")


@admin.register(Draft, site=site)
class DraftAdmin(RecordAdmin):
    in_sidebar = (15, "Drafts", "edit_note")
    pages = (Builder, Files, Setup, PreviewDraft, DraftFrame, Load, Download, Discard)
    change_list_template = "authoring/admin/drafts.html"
    when_empty = "A study that you are still writing waits here. Only you see it."
    list_display = ("name", "origin", "saved")
    ordering = ("-saved_at",)
    saved = column("saved", "saved_at", markup.moment)

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("new/", NewDraft.as_view(model_admin=self), "new")]

    def get_queryset(self, request: Any) -> QuerySet[Draft]:
        """List the user's drafts, less any copy of a study that they can no longer open."""
        reachable = Q(study=None) | Q(study__in=self.studies(request).values("pk"))
        return Draft.objects.filter(reachable, author=request.user).select_related("study").defer("upload")

    @admin.display(description="started from")
    def origin(self, draft: Draft) -> str:
        if draft.study:
            return markup.origin(draft.study)
        start = goal.title if (goal := GOALS.get(draft.choices.get("goal", ""))) else draft.example
        return markup.text(" with ".join(filter(None, [start, draft.upload_name])) or "A study folder")

"""A researcher's imported tables, and the pages of each. Only whoever uploaded a table finds it."""

from dataclasses import replace
from io import BytesIO
from pathlib import PurePath
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.text import slugify
from django.views import View

from annotation.authoring import archive
from annotation.authoring.admin import uploads
from annotation.authoring.admin.saved_form import SavedForm
from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.engine.problems import DesignError
from annotation.engine.tables import SUFFIXES
from annotation.importing import uploaded
from annotation.importing.admin.forms import MappingForm, RolesForm
from annotation.models import Import, Job
from annotation.results.admin.study import REPORT_POLICY
from annotation.studies.admin.records import RecordAdmin, column

CHANGE = "admin:annotation_import_change"


class NewImport(View):
    model_admin: Any = None

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page()

    def post(self, request: HttpRequest) -> HttpResponse:
        if "table" not in request.FILES:
            return self._page(["Choose a table."])
        try:
            upload = replace(uploads.read(request.FILES["table"]), saved=SavedForm(request.POST).saved)
            return redirect(CHANGE, uploaded.begin(request.user, upload).pk)
        except DesignError as error:
            return self._page(error.problems)

    def _page(self, errors: Any = ()) -> HttpResponse:
        limits = {"most_bytes": archive.MOST_UPLOAD_BYTES, "most_mb": archive.MOST_UPLOAD_BYTES // 10**6}
        form = {"saved_form": SavedForm(self.request.POST or None), "suffixes": ",".join(SUFFIXES), "errors": errors}
        context = {"title": "Import ratings", **limits, **form}
        return self.model_admin.render(self.request, "importing/admin/new.html", context)


class ImportPage(View):
    name: str  # Of its route, and the last part of its URL.
    model_admin: Any = None
    row: Import

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.row = self.model_admin.find(request, kwargs["pk"])
        return super().dispatch(request)

    def render(self, **context: Any) -> HttpResponse:
        page = {"title": self.row.name, "row": self.row, **context}
        return self.model_admin.render(self.request, f"importing/admin/{self.name}.html", page)


class Choose(ImportPage):
    name = "change"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page()

    def post(self, request: HttpRequest) -> HttpResponse:
        if "mapping" in request.POST:
            if not (typed := MappingForm(request.POST)).is_valid():
                return self._page(mapping_form=typed)
            uploaded.request_report(self.row, typed.cleaned_data["mapping"], {"by_hand": True})
            return redirect(CHANGE, self.row.pk)
        form = RolesForm(request.POST, self.row.choices)
        try:
            if form.is_valid():
                mapping = uploaded.mapping_for(self.row, **form.cleaned_data)
                uploaded.request_report(self.row, mapping, form.cleaned_data | {"by_hand": False})
                return redirect(CHANGE, self.row.pk)
        except DesignError as error:
            form.add_error(None, str(error))
        return self._page(form=form)

    def _page(self, **forms: Any) -> HttpResponse:
        job, row = uploaded.job_of(self.row), self.row
        row.refresh_from_db(fields=["outcome"])  # After the job, which may have ended in between.
        state = {"building": job and job.state in Job.PENDING, "error": job and job.error}
        blank = {"form": RolesForm(None, row.choices), "mapping_form": MappingForm(initial={"mapping": row.mapping})}
        return self.render(**state, **blank | forms)


class ReadReport(ImportPage):
    name = "report-page"

    def get(self, request: HttpRequest) -> HttpResponseBase:
        page = bytes(self.row.page)
        return HttpResponse(page, headers={"Content-Security-Policy": REPORT_POLICY}) if page else self._back()

    def _back(self) -> HttpResponse:
        return redirect(CHANGE, self.row.pk)


class DownloadReport(ReadReport):
    name = "report-zip"

    def get(self, request: HttpRequest) -> HttpResponseBase:
        content, name = bytes(self.row.archive), f"{slugify(PurePath(self.row.name).stem) or 'imported'}-results.zip"
        return FileResponse(BytesIO(content), as_attachment=True, filename=name) if content else self._back()


class Delete(ImportPage):
    name = "discard"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render(title=f"Delete {self.row.name}?")

    def post(self, request: HttpRequest) -> HttpResponse:
        uploaded.delete(self.row)
        messages.success(request, "The table and its report are deleted.")
        return redirect("admin:annotation_import_changelist")


@admin.register(Import, site=site)
class ImportAdmin(RecordAdmin):
    in_sidebar = (17, "Imports", "upload_file")
    pages = (Choose, ReadReport, DownloadReport, Delete)
    change_list_template = "importing/admin/list.html"
    when_empty = (
        "Upload ratings, votes or rankings that you collected elsewhere, and get their report. Only you see it."
    )
    list_display = ("name", "result", "saved")
    ordering = ("-saved_at",)
    result = column("result", "outcome", lambda outcome: outcome.get("summary", "No report yet"), sorts=False)
    saved = column("saved", "saved_at", markup.moment)

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("new/", NewImport.as_view(model_admin=self), "new")]

    def get_queryset(self, request: Any) -> QuerySet[Import]:
        return Import.objects.filter(author=request.user).defer("table", "page", "archive")

"""A study's data: as files, or a page of a table at a time."""

from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import Input, PageQuery, Pager, StudyView, described, page_of
from annotation.api.guards import EXPORTS
from annotation.results.admin.downloads import csv_download, zip_download
from annotation.results.export.files import TABLES
from annotation.results.export.selection import Place, read_page
from annotation.results.export.table import Table

TYPES = {"integer": "integer", "number": "number"}


class TableQuery(Input):
    raw = serializers.BooleanField(default=False, help_text="Escape nothing. For a script, not for a spreadsheet.")


class ExportQuery(TableQuery):
    identifiers = serializers.BooleanField(
        default=False, help_text="Add platform ids, and mask no contact details. Owners only, and logged."
    )


class AnyAccept(DefaultContentNegotiation):
    """The address names the file's type, so `Accept: text/csv` is no reason to refuse. Errors are JSON."""

    def select_renderer(self, request: Request, renderers: list, format_suffix: str | None = None) -> tuple:
        return renderers[0], renderers[0].media_type


class Download(StudyView):
    for_viewers = True
    rate = EXPORTS
    content_negotiation_class = AnyAccept


class Export(Download):
    @described(
        "export", "exports", OpenApiTypes.BINARY, "application/zip", summary="Everything", parameters=[ExportQuery]
    )
    def get(self, request: Request, slug: str) -> FileResponse:
        """The folder that `studyapp export` writes, as a zip."""
        options = ExportQuery.read(request.query_params)
        if options["identifiers"]:
            self.require_owner()
        return zip_download(self.study, request.user, **options, for_viewer=self.is_viewer, actor=self.actor)


class ExportTable(Download):
    NAME = OpenApiParameter("file", str, "path", enum=list(TABLES))

    @described("export_table", "exports", str, "text/csv", summary="One table", parameters=[NAME, TableQuery])
    def get(self, request: Request, slug: str, file: str) -> FileResponse:
        """The whole table as it is at one moment, without platform ids."""
        if file not in TABLES:
            raise NotFound(f"There is no such table. Choose one of {', '.join(TABLES)}.")
        options = TableQuery.read(request.query_params)
        return csv_download(self.study, TABLES[file], for_viewer=self.is_viewer, **options)


class Rows(StudyView):
    for_viewers = True
    table: Table

    def get(self, request: Request, slug: str) -> Response:
        pager = Pager(request)
        return pager.respond(*read_page(self.study, self.table, Place(*pager.place or ()), pager.limit, self.is_viewer))


def stem(table: Table) -> str:
    return table.name.removesuffix(".csv")


def rows_view(table: Table) -> Any:
    name = stem(table).title().replace("_", "")
    row = extend_schema_field(_row_schema(table), f"{name}Row")(type(name, (serializers.Field,), {}))
    words = {"summary": f"The rows of {table.name}", "description": table.description}
    page = page_of(name, serializers.ListField(child=row()))
    entry = described(f"list_{stem(table)}", "data", page, parameters=[PageQuery], **words)
    view: Any = type(name, (Rows,), {"table": table})
    return extend_schema_view(get=entry)(view).as_view()


def _row_schema(table: Table) -> dict[str, Any]:
    """Describe a row's fixed columns. Further ones, such as `item.NAME`, depend on the study."""
    columns = {
        column.name: {"type": TYPES.get(column.type, "string"), "nullable": True, "description": column.description}
        for column in table.columns
    }
    return {"type": "object", "properties": columns, "required": list(columns), "additionalProperties": True}

"""The export's tables, a page at a time."""

from typing import Any

from drf_spectacular.utils import extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, described
from annotation.api.paging import PageQuery, Pager, page_of
from annotation.results.export.selection import Place, read_page
from annotation.results.export.table import Table

TYPES = {"integer": "integer", "number": "number"}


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

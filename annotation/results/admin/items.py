"""The rows of a study's tables."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import F, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Item
from annotation.results.admin.listing import ExportedList
from annotation.results.export.selection import ITEMS
from annotation.studies.admin.filters import StudyFilter, by_condition
from annotation.studies.admin.records import column

COLUMNS_IN_LIST = 5
VERSIONS = [("current", "Current"), ("earlier", "Earlier")]
CURRENT = Q(version=F("version__study__current"))


def columns_of(item: Item) -> list[tuple[str, str]]:
    """List an item's cells in the table's order, which PostgreSQL does not keep in a JSON object."""
    return [(name, item.columns[name]) for name in item.version.columns if name in item.columns]


@admin.register(Item, site=site)
class ItemAdmin(ExportedList):
    study_path = "version__study"
    in_sidebar = (50, "Items", "table_rows")
    detail_template = "results/admin/item.html"
    when_empty = "Each row of a study's tables appears here once the study is loaded."
    list_display = ("item", "content", "origin", "version_number")
    list_filter = (
        StudyFilter,
        by_condition("version", lambda age: CURRENT if age == "current" else ~CURRENT, VERSIONS),
    )
    search_fields = ("key",)
    search_help_text = "Search ids and text"
    ordering = ("-version_id", "pk")
    export_table = ITEMS
    export_key = {"version": "version__number", "item": "key"}

    item = column("Item", "key")
    version_number = column("version", "version__number", int)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Item]:
        return super().get_queryset(request).select_related("version__study").defer("version__design", "version__texts")

    def get_search_results(self, request: HttpRequest, rows: QuerySet[Item], term: str) -> tuple[QuerySet[Item], bool]:
        """Search keys and cells. Those are JSON, in which SQLite escapes accented letters and PostgreSQL does not."""
        if not term:
            return rows, False
        plain, escaped = (json.dumps(term, ensure_ascii=escape)[1:-1] for escape in (False, True))
        found = Q(key__icontains=term) | Q(stored__icontains=plain) | Q(stored__icontains=escaped)
        return rows.alias(stored=Cast("columns", TextField())).filter(found), False

    def detail(self, request: HttpRequest, row: Item) -> dict[str, Any]:
        study = row.version.study
        version = markup.version(row.version, study)
        return {
            "title": f"Item {row.key}",
            "study": study,
            "facts": {"Study": markup.origin(study), "Version": version, "Drawn from": row.source},
            "columns": columns_of(row),
            "responses_url": markup.list_url("response", study, item=row.key),
        }

    def content(self, item: Item) -> str:
        filled = [(name, markup.excerpt(value)) for name, value in columns_of(item) if value not in ("", item.key)]
        pairs = format_html_join("", "<dt>{}</dt><dd>{}</dd>", filled[:COLUMNS_IN_LIST])
        return format_html('<dl class="c-pairs">{}</dl>', pairs)

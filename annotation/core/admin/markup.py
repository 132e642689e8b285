"""Small pieces of HTML. Each escapes what it is given."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.timezone import localtime

from annotation.models import Assignment, Study, Version

EXCERPT = 160


def text(value: str) -> str:
    """Show a text with its spaces and line breaks, and in its own direction."""
    return format_html('<span class="c-text" dir="auto">{}</span>', value) if value else ""


def excerpt(value: str) -> str:
    return text(value if len(value) <= EXCERPT else f"{value[:EXCERPT]}…")


def moment(at: datetime) -> str:
    """Write a time with its zone, as a template does."""
    return date_format(localtime(at), "DATETIME_FORMAT")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:,}\N{NO-BREAK SPACE}min " * bool(minutes) + f"{rest}\N{NO-BREAK SPACE}s"


def badge(label: str, tone: str = "") -> str:
    return format_html('<span class="c-badge" data-tone="{}">{}</span>', tone, label)


def link(row: Any, label: Any = None) -> str:
    url = reverse(f"admin:annotation_{row._meta.model_name}_change", args=[row.pk])
    return format_html('<a class="c-link" href="{}">{}</a>', url, label or row)


def list_url(model: str, study: Study, **filters: str) -> str:
    return f"{reverse(f'admin:annotation_{model}_changelist')}?{urlencode({'study': study.slug, **filters})}"


def version(taken: Version, study: Study) -> str:
    """Give a version's number in its study, and the current one's if that is another."""
    return f"{taken.number}" if taken.pk == study.current_id else f"{taken.number} (now {study.version.number})"


def origin(study: Study, assignment: Assignment | None = None) -> str:
    """A link to a row's study, with a mark unless the row is a real person's or a real study's."""
    if assignment and assignment.kind != Assignment.Kind.HUMAN:
        mark = badge(assignment.get_kind_display(), "rehearsal")
    else:
        mark = badge("Rehearsal", "rehearsal") if study.is_rehearsal else ""
    return format_html('<span class="c-origin">{} {}</span>', link(study), mark)

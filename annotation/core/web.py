"""Reads values from a request, and sends a download."""

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header


def whole_number(text: str | None) -> int | None:
    """Read a number of up to nine digits, which fits any integer column. None for anything else."""
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 10 else None


def local_address(request: HttpRequest) -> str:
    return f"{request.scheme}://{request.get_host()}"


def attachment(content: bytes | str, name: str, kind: str = "text/csv; charset=utf-8") -> HttpResponse:
    return HttpResponse(content, kind, headers={"Content-Disposition": content_disposition_header(True, name)})

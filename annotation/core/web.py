"""Reads values from a request."""

from django.http import HttpRequest


def whole_number(text: str | None) -> int | None:
    """Read a number of up to nine digits, which fits any integer column. None for anything else."""
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 10 else None


def local_address(request: HttpRequest) -> str:
    return f"{request.scheme}://{request.get_host()}"

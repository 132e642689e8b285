"""Serves images and clips. Each is asked for at its page's own address, so it reaches only those who get that page."""

import logging
import os
import re
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import IO

from django.http import HttpRequest, HttpResponse

from annotation.core import media_storage
from annotation.engine.media import Media

PARAMETER = "_media"
RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
LONGEST_PART = 4_000_000  # Bytes, of a range that names no end. A browser asks again for the rest.
HEADERS = {
    "Accept-Ranges": "bytes",
    "Cache-Control": "private, max-age=86400, immutable",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}

logger = logging.getLogger(__name__)


def address_at(page: str, digest: str) -> str:
    return f"{page}{'&' if '?' in page else '?'}{PARAMETER}={digest}"


def is_asked_for(request: HttpRequest) -> bool:
    return request.method != "POST" and PARAMETER in request.GET


def asked_among(request: HttpRequest, allowed: Iterable[Media]) -> Media | None:
    return next((media for media in allowed if media.digest == request.GET[PARAMETER]), None)


def send(request: HttpRequest, media: Media | None, read: Callable[[], bytes] | None = None) -> HttpResponse:
    """Send a file, or the range of it that is asked for. `read` gives one that is not stored."""
    if media is None:
        return HttpResponse(status=404)
    try:
        with BytesIO(read()) if read else media_storage.open_served(media.digest) as file:
            return _part_of(file, request.headers.get("Range", ""), media.type)
    except media_storage.Lost as lost:
        logger.error("%s", lost)
        return HttpResponse(status=503)


def _part_of(file: IO[bytes], wanted: str, content_type: str) -> HttpResponse:
    size, headers = file.seek(0, os.SEEK_END), dict(HEADERS)
    start, end = 0, size
    if (asked := RANGE.fullmatch(wanted)) and any(asked.groups()):  # Anything else may be answered with the whole.
        first, last = asked.groups()
        start = int(first) if first else max(0, size - int(last))
        end = min(size, int(last) + 1 if last else start + LONGEST_PART) if first else size
        if start >= end:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    file.seek(start)
    headers["Content-Length"] = str(end - start)
    status = 206 if "Content-Range" in headers else 200
    return HttpResponse(file.read(end - start), content_type, status=status, headers=headers)

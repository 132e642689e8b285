"""What every participant response has in common, and the pages that belong to no study."""

import logging
from collections.abc import Callable
from functools import lru_cache, wraps

from django import db
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import get_script_prefix

from annotation.participation.views.pages import Pages, StudyPages, pages_of

View = Callable[..., HttpResponse]
METHODS = ("GET", "HEAD", "POST")
HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    # Not no-store, under which the Back button loses what was typed.
    "Cache-Control": "private, no-cache",
    # The address is the participant's only credential.
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow",
    "X-Content-Type-Options": "nosniff",
    # No frame-ancestors: recruiting platforms show a study in a frame.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "media-src 'self'; form-action 'self'; base-uri 'none'"
    ),
}

logger = logging.getLogger(__name__)


def respond(html: str, status: int = 200, headers: dict[str, str] | None = None) -> HttpResponse:
    content = html.encode()
    headers = HEADERS | {"Content-Length": str(len(content))} | (headers or {})
    return HttpResponse(content, status=status, headers=headers)


def see_other(url: str) -> HttpResponse:
    return HttpResponseRedirect(url, status=303, headers=HEADERS)


def address(route: str, token: str) -> str:
    return f"{get_script_prefix()}{route}/{token}/"


def withdrawal_address(route: str, token: str) -> str:
    return f"{address(route, token)}withdraw/"


def pages_at(token: str, version_id: int | None) -> StudyPages:
    """The version's pages. They are remembered by token, to explain a database fault in the study's language."""
    pages = _recent(token)["pages"] = pages_of(version_id)
    return pages


@lru_cache(maxsize=10_000)
def _recent(token: str) -> dict[str, Pages]:
    return {"pages": Pages()}


def not_found(request: HttpRequest) -> HttpResponse:
    return respond(Pages().message("closed", "not_found"), 404)


def participant_view(view: View) -> View:
    """Answers a fault with a page that a participant can act on."""

    @wraps(view)
    def guarded(request: HttpRequest, token: str) -> HttpResponse:
        if request.method not in METHODS:
            return HttpResponseNotAllowed(METHODS)
        try:
            return view(request, token)
        except RequestDataTooBig:
            return respond(_recent(token)["pages"].message("closed", "too_large"), 413)
        except db.Error:
            # Django closes a broken connection when the request ends, so the next one starts afresh.
            logger.exception("The database failed while serving a participant")
            return respond(_recent(token)["pages"].unavailable(request), 503)

    return guarded

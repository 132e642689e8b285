"""What every participant response has in common, and the pages that belong to no study."""

import logging
from collections.abc import Callable
from functools import wraps

from django import db
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import get_script_prefix

from annotation.views.pages import Pages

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
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
        "form-action 'self'; base-uri 'none'"
    ),
}

logger = logging.getLogger(__name__)


def respond(html: str, status: int = 200) -> HttpResponse:
    content = html.encode()
    return HttpResponse(content, status=status, headers=HEADERS | {"Content-Length": str(len(content))})


def see_other(url: str) -> HttpResponse:
    return HttpResponseRedirect(url, status=303, headers=HEADERS)


def address(route: str, token: str) -> str:
    return f"{get_script_prefix()}{route}/{token}/"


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
            return respond(Pages().message("closed", "too_large"), 413)
        except db.Error:
            # Django closes a broken connection when the request ends, so the next one starts afresh.
            logger.exception("The database failed while serving a participant")
            return respond(Pages().unavailable(request.get_full_path(), dict(request.POST.lists())), 503)

    return guarded

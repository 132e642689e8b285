from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve

Handler = Callable[[HttpRequest], HttpResponseBase]


def participant_routes(get_response: Handler) -> Handler:
    """Answers participants ahead of all other middleware: their pages use no cookies, and may be shown in a frame."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(("/p/", "/s/", "/healthz")):
            return get_response(request)
        match = resolve(request.path_info, "annotation.views.urls")
        return match.func(request, **match.kwargs)

    return middleware

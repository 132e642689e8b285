"""Middleware that sets the content policy, serves participants early, and handles an HTTPS proxy."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.http.request import split_domain_port, validate_host
from django.urls import resolve

from annotation.participation.views.responses import HEADERS

Handler = Callable[[HttpRequest], HttpResponseBase]
LOOPBACK = [".localhost", "127.0.0.1", "[::1]"]
POLICY = "Content-Security-Policy"
# unfold's pages run on Alpine, which evaluates its attributes, and they set their colours in a <style>.
RESEARCHER_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def _is_participants(request: HttpRequest) -> bool:
    return request.path_info.startswith(("/p/", "/s/", "/healthz"))


def content_policy(get_response: Handler) -> Handler:
    """Give a content security policy to each response that has none. It is outermost, to cover error pages."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.setdefault(POLICY, HEADERS[POLICY] if _is_participants(request) else RESEARCHER_POLICY)
        return response

    return middleware


def participant_routes(get_response: Handler) -> Handler:
    """Answers participants ahead of Django's middleware: their pages need no session, and may be shown in a frame."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not _is_participants(request):
            return get_response(request)
        match = resolve(request.path_info, "annotation.urls")
        return match.func(request, **match.kwargs)

    return middleware


def assume_https(get_response: Handler) -> Handler:
    """With an https public URL, only a request that the proxy marks as plain HTTP is redirected.

    Otherwise a proxy that marks nothing would loop for ever, and a laptop behind a tunnel would lose its own address.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if settings.SECURE_SSL_REDIRECT and "HTTP_X_FORWARDED_PROTO" not in request.META:
            request.META["HTTP_X_FORWARDED_PROTO"] = "https"
            host = request.get_host()
            is_loopback = validate_host(split_domain_port(host)[0], LOOPBACK)
            if is_loopback and request.META.get("HTTP_ORIGIN") == f"http://{host}":
                request.META["HTTP_ORIGIN"] = f"https://{host}"
        return get_response(request)

    return middleware

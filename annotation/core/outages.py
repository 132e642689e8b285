"""Middleware that starts the database guard for each request, and explains a database fault."""

import logging
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.template.loader import render_to_string

from annotation.core.db import guard
from annotation.core.db.faults import explain, fault_of

logger = logging.getLogger(__name__)


class DatabaseMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        guard.current().begin_work()
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Answer a fault in the admin or the API with a 503. Participants get a page that keeps their answer."""
        if not (fault := fault_of(error)):
            return None
        logger.error("%s", explain(error))
        if request.path_info.startswith("/api/"):
            return JsonResponse({"detail": fault.value}, status=503)
        return HttpResponse(render_to_string("503.html", {"reason": fault.value}), status=503)

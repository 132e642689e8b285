"""The WSGI application, and what makes it cheap to serve a crowd of participants."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse

os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.settings"
_django = get_wsgi_application()

LONGEST_TURN_SECONDS = 0.05
# On PostgreSQL, threads are worth their cost: one computes while another waits for the database.
TAKES_TURNS = settings.DATABASES["default"]["ENGINE"].endswith("sqlite3")
_turn, _turn_began = threading.Lock(), 0.0


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Serve a request. Under a public path such as /lab, it makes no difference whether the proxy strips that."""
    if (prefix := settings.FORCE_SCRIPT_NAME) and f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
        environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix)
    with in_turn() if TAKES_TURNS and environ["PATH_INFO"].startswith(("/p/", "/s/")) else nullcontext():
        response = _django(environ, start_response)
        if not isinstance(response, HttpResponse):  # A stream, or a file in the server's own wrapper.
            return response
        response.close()
        return list(response)  # The server sends a list in one piece, and streams anything else.


@contextmanager
def in_turn() -> Iterator[None]:
    """Let one thread at a time serve a participant, while the others sleep.

    SQLite takes one writer at a time anyway, and threads that run together spend CPU on passing Python's lock around.
    Nobody waits behind a turn that has gone on for too long, such as one with a slow upload.
    """
    global _turn_began
    if has_turn := _turn.acquire(timeout=max(0, _turn_began + LONGEST_TURN_SECONDS - time.monotonic())):
        _turn_began = time.monotonic()
    try:
        yield
    finally:
        if has_turn:
            _turn.release()

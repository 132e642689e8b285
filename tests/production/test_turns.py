"""On SQLite, a web process serves its participants one at a time, unless one of them is slow."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from wsgiref.util import FileWrapper

import pytest
from django.conf import settings
from django.http import HttpResponse, StreamingHttpResponse

from studyapp import wsgi


@pytest.fixture
def serve(monkeypatch):
    """Send a request to a path, and have this function stand for Django."""
    monkeypatch.setattr(wsgi, "TAKES_TURNS", True)
    monkeypatch.setattr(wsgi, "_django", lambda environ, _: environ["view"]() or HttpResponse("page"))
    monkeypatch.setattr(HttpResponse, "close", lambda self: None)  # It would look at the database.
    return lambda path, view: wsgi.application({"PATH_INFO": path, "view": view}, None)


def test_participants_are_served_one_at_a_time(serve, monkeypatch):
    monkeypatch.setattr(wsgi, "LONGEST_TURN_SECONDS", 600)
    events = []

    def view():
        events.append("in")
        time.sleep(0.01)
        events.append("out")

    serve("/p/first/", lambda: None)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(serve, ["/p/a/", "/s/b/"] * 4, [view] * 8)) == [[b"page"]] * 8

    assert events == ["in", "out"] * 8


@pytest.mark.parametrize(("slow", "longest"), [("/p/slow/", 0.01), ("/admin/", 600)])
def test_neither_a_slow_participant_nor_a_researcher_holds_a_participant_up(serve, monkeypatch, slow, longest):
    monkeypatch.setattr(wsgi, "LONGEST_TURN_SECONDS", longest)
    began, other_was_served = threading.Event(), threading.Event()

    def stay():
        began.set()
        assert other_was_served.wait(30)

    with ThreadPoolExecutor(1) as pool:
        staying = pool.submit(serve, slow, stay)
        began.wait()
        serve("/p/other/", other_was_served.set)
        staying.result()


def test_a_download_is_still_streamed(serve):
    download = StreamingHttpResponse(iter([b"a", b"b"]))

    assert serve("/admin/", lambda: download) is download


def test_a_file_is_served_where_the_server_wraps_files(transactional_db, rf):
    """As runserver does. Django then returns the server's wrapper, and no response of its own."""
    environ = rf.get("/static/participant/study.css").environ | {"wsgi.file_wrapper": FileWrapper}

    body = wsgi.application(environ, lambda status, headers: None)

    with body.filelike:
        assert b"".join(body) == (settings.ASSETS / "static/participant/study.css").read_bytes()

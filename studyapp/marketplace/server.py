"""Every platform's stand-in, and their pages for workers, behind one loopback port."""

import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, Field, create_model

from studyapp.marketplace.exchange import Reply, Request
from studyapp.marketplace.pages.routes import Site
from studyapp.marketplace.pages.visits import Visit
from studyapp.marketplace.stand_in import StandIn
from studytext.platforms import LISTING_NAMES

HOST = "127.0.0.1"
LARGEST_BODY = 1_000_000
# No platform may lack one, or `demo` would reach the real thing.
STAND_INS: dict[str, type[StandIn]] = {
    name: import_module(f"{__package__}.{name}.pages").STAND_IN for name in LISTING_NAMES
}
_FIELDS: dict[str, Any] = {
    name: (kind.records_type, Field(default_factory=kind.records_type)) for name, kind in STAND_INS.items()
}
Records = create_model("Records", **_FIELDS)


class Marketplace(ThreadingHTTPServer):
    """Serves in a thread for the length of a `with` block."""

    request_queue_size = 128

    def __init__(self, records: BaseModel | None = None) -> None:
        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        # To a browser, localhost and 127.0.0.1 are different sites, as a platform and a study are.
        self.worker_url = f"http://localhost:{self.server_port}"
        self.study_origin = ""  # Where workers are sent, when the studies have moved since their launch.
        self.lock = threading.RLock()
        self.records = records or Records()
        self.stand_ins = {name: kind(self.url, getattr(self.records, name)) for name, kind in STAND_INS.items()}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def environment(self) -> dict[str, str | None]:
        """The variables that point the clients here, and hide real credentials from them. None means unset."""
        direct = ",".join(filter(None, [HOST, "localhost", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
        theirs = {name: value for each in self.stand_ins.values() for name, value in each.environment().items()}
        return theirs | {"STUDYAPP_MARKETPLACE_URL": self.worker_url, "no_proxy": direct}

    def answer(self, request: Request) -> Reply:
        with self.lock:
            for stand_in in self.stand_ins.values():
                if stand_in.is_api_call(request):
                    return stand_in.answer(request)
            return Site(self.stand_ins).answer(Visit(request, self.worker_url, self.study_origin))


class Handler(BaseHTTPRequestHandler):
    server: Marketplace
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def respond(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            self.send_error(413)
            return
        parts, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, parts.path, dict(parse_qsl(parts.query)), headers, self.rfile.read(int(length)))
        self.send(self.server.answer(request))

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": str(len(reply.body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, format: str, *args: Any) -> None:
        pass

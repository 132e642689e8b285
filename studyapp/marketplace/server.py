"""Both platforms, and their pages for workers, behind one loopback port."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from studyapp.marketplace.exchange import Reply, Request
from studyapp.marketplace.mturk import market as mturk_market
from studyapp.marketplace.mturk.api import MTurk
from studyapp.marketplace.pages import routes
from studyapp.marketplace.pages.visits import Site
from studyapp.marketplace.prolific import market as prolific_market
from studyapp.marketplace.prolific.api import PREFIX, TOKEN, Prolific

HOST = "127.0.0.1"
LARGEST_BODY = 1_000_000


@dataclass
class Records:
    mturk: mturk_market.Records = field(default_factory=mturk_market.Records)
    prolific: prolific_market.Records = field(default_factory=prolific_market.Records)


class Marketplace(ThreadingHTTPServer):
    """Serves in a thread for the length of a `with` block."""

    request_queue_size = 128

    def __init__(self, records: Records | None = None) -> None:
        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        # To a browser, localhost and 127.0.0.1 are different sites, as a platform and a study are.
        self.worker_url = f"http://localhost:{self.server_port}"
        self.study_origin = ""  # Where workers are sent, when the studies have moved since their launch.
        self.lock = threading.RLock()
        self.records = records or Records()
        self.mturk, self.prolific = MTurk(self.url, self.records.mturk), Prolific(self.url, self.records.prolific)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def environment(self) -> dict[str, str | None]:
        """The variables that point the clients here, and hide real credentials from them. None means unset."""
        unset = ["PROLIFIC_WORKSPACE", "PROLIFIC_PROJECT", *(name for name in os.environ if name.startswith("AWS_"))]
        direct = ",".join(filter(None, [HOST, "localhost", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
        return dict.fromkeys(unset) | {
            "STUDYAPP_MARKETPLACE_URL": self.worker_url,
            "PROLIFIC_API_URL": self.url + PREFIX,
            "PROLIFIC_API_TOKEN": TOKEN,
            "MTURK_SUBMIT_URL": self.url,
            "AWS_ENDPOINT_URL_MTURK": self.url,
            "AWS_ACCESS_KEY_ID": "REHEARSAL",
            "AWS_SECRET_ACCESS_KEY": "rehearsal",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": direct,
        }

    def answer(self, request: Request) -> Reply:
        with self.lock:
            if "x-amz-target" in request.headers:
                return self.mturk.answer(request)
            if request.path.startswith(PREFIX):
                return self.prolific.answer(request)
            return routes.answer(Site(self.mturk, self.prolific, self.worker_url, self.study_origin), request)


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

"""A fake of OpenAI's chat completions on a loopback port, for tests and benchmarks.

Set `reply` to a function that is given a request's body and returns the model's text, or one of the faults below.
`tests.support.fake_providers` makes it behave as one provider does.
As a pytest plugin, this gives the fixture `fake_openai`.
"""

import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-fake-0123456789abcdefghij"


@dataclass(frozen=True)
class Http:
    """Any response at all. A body that is not bytes is sent as JSON."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Completion:
    text: str | None
    finish_reason: str = "stop"
    refusal: str | None = None
    thought: int = 0  # Tokens of hidden reasoning.
    counts_thought: bool = True  # False if they are only in the total.
    tokens: tuple = ()  # For logprobs: each token's probability and its rivals', with its own first.


@dataclass(frozen=True)
class Silence:
    """No response: the connection is closed after this long."""

    seconds: float


@dataclass(frozen=True)
class Pieces:
    """A reply that is streamed as its pieces come, which may block. With no `finish_reason`, it breaks off."""

    pieces: object
    finish_reason: str | None = "stop"
    refusal: str | None = None


def error(status, message="Something went wrong.", *, code=None, type=None, param=None, headers=None):
    return Http(status, {"error": {"message": message, "type": type, "param": param, "code": code}}, headers or {})


def rate_limit(retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return error(429, "Rate limit reached.", code="rate_limit_exceeded", type="requests", headers=headers)


def no_quota():
    return error(429, "You exceeded your current quota.", code="credit_balance_exhausted", type="insufficient_quota")


def bad_key():
    return error(401, f"Incorrect API key provided: {KEY}.", code="invalid_api_key", type="invalid_request_error")


def cut_off(text=""):
    return Completion(text, "length")


def refusal(text="I cannot help with that."):
    return Completion(None, refusal=text)


def stall(seconds=600):
    return Silence(seconds)


def drop():
    return Silence(0)


def prompt(body):
    """The text of a request's last message."""
    return body["messages"][-1]["content"]


class FakeOpenAI:
    """Serves inside a `with` block. `reply` is called in the request's own thread, so it may block."""

    def __init__(self, reply=lambda body: "Yes", latency=0.0):
        self.reply, self.latency = reply, latency
        self.streams = True  # False for a server that ignores the request for a stream.
        self.requests, self.headers = [], []
        self.at_once = self.peak = 0
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.environment = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, body, headers):
        """Returns None for no response."""
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.at_once += 1
            self.peak = max(self.peak, self.at_once)
        try:
            self._closed.wait(self.latency)
            return self._response(body, self.reply(body))
        finally:
            with self._lock:
                self.at_once -= 1

    def _response(self, body, reply):
        if isinstance(reply, Silence):
            self._closed.wait(reply.seconds)
            return None
        if isinstance(reply, Http):
            return reply
        if isinstance(reply, Pieces):
            return reply
        if body.get("stream") and self.streams:
            whole = reply if isinstance(reply, Completion) else Completion(reply)
            return Pieces([whole.text or ""], whole.finish_reason, whole.refusal)
        return Http(200, _completion(body, reply if isinstance(reply, Completion) else Completion(reply)))


def _completion(body, reply):
    read = sum(len(message["content"]) // 4 + 1 for message in body["messages"])
    written = len(reply.text or "") // 4 + 1
    message = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    weighed = [[{"token": token, "logprob": math.log(p)} for token, p in rivals.items()] for rivals in reply.tokens]
    logprobs = {"content": [rivals[0] | {"top_logprobs": rivals} for rivals in weighed]} if weighed else None
    counted = written + reply.thought * reply.counts_thought
    return {
        "id": "chatcmpl-fake",
        "object": "chat.completion",
        "model": f"{body['model']}-served",
        "choices": [{"index": 0, "finish_reason": reply.finish_reason, "message": message, "logprobs": logprobs}],
        "usage": {"prompt_tokens": read, "completion_tokens": counted, "total_tokens": read + written + reply.thought},
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Tests kill clients in mid-call.
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        content = self.rfile.read(length)
        if self.path != "/v1/chat/completions":
            self._send(Http(404, b"404 page not found"))
        elif len(content) == length and (
            response := self.server.fake.respond(body := json.loads(content), self.headers)
        ):
            self._stream(body, response) if isinstance(response, Pieces) else self._send(response)
        else:
            self.close_connection = True

    def _stream(self, body, reply):
        def event(data):
            line = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

        def delta(finish_reason=None, **said):
            event({"model": f"{body['model']}-served", "choices": [{"delta": said, "finish_reason": finish_reason}]})

        self.wfile.write(b"HTTP/1.1 200 Fake\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
        text = ""
        for piece in reply.pieces:
            text += piece
            delta(content=piece)
        if not reply.finish_reason:
            self.close_connection = True
            return
        delta(reply.finish_reason, refusal=reply.refusal)
        if "stream_options" in body:
            event({"choices": [], "usage": _completion(body, Completion(text))["usage"]})
        event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, response):
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(content), **response.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {response.status} Fake\r\n{head}\r\n".encode() + content)


@pytest.fixture
def fake_openai(monkeypatch, tmp_path):
    # The fake speaks plain HTTP, and each new client would take 30 ms to read the machine's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with FakeOpenAI() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake

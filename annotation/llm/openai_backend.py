"""Chat completions from OpenAI or a compatible server, through the official client."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from annotation.llm.exchange import Reply, Request, storable
from annotation.llm.openai_errors import Problem, reply_to
from annotation.llm.openai_reply import read_completion
from annotation.llm.openai_request import Body, RequestWriter, as_sent, wants_schema
from annotation.llm.openai_server import DEFAULT_SERVER, server_from_environment
from annotation.llm.openai_stream import Assembly
from annotation.llm.reasoning import without_thinking

if TYPE_CHECKING:
    from openai import APIConnectionError, OpenAI

CONNECT_SECONDS = 10
SHORTEST_TIMEOUT_SECONDS = 120
TOKENS_PER_SECOND = 10  # A slow server's. Giving up on a long reply too soon would pay for it again.
LONGEST_KEPT_PAGE = 2000


class OpenAIBackend:
    ranks = False
    takes_media = True
    batch_size = 1
    most_at_once = 256

    def __init__(self, name: str, server: str) -> None:
        self.server = server_from_environment(server)
        self.identity = self.server.url
        self.writer = RequestWriter(name, self.server.provider)
        self._lock = threading.Lock()
        self._client: OpenAI | None = None

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._complete(request) for request in requests]

    def _complete(self, request: Request) -> Reply:
        body = self.writer.body(request)
        reply = self._ask(request, body)
        notes, said = [*self.writer.departures(request, body), reply.note], without_thinking(reply.text).strip()
        if wants_schema(request) and reply.outcome == "replied" and said and "{" not in said:
            notes.append("The server does not apply a JSON schema, so replies were read as text.")
        return replace(
            reply,
            sent=storable(body, self.server.hide),
            error=self.server.with_own_variables(reply.error),
            note="\n".join(filter(None, notes)),
        )

    def prepare(self) -> "OpenAI":
        from openai import Omit, OpenAI

        server = self.server
        # The client would take these from the environment, and they belong to the default server alone.
        unsent = () if server.name == DEFAULT_SERVER else ("OpenAI-Organization", "OpenAI-Project")
        headers: dict[str, Any] = {**server.headers, **dict.fromkeys(unsent, Omit())}
        with self._lock:
            self._client = self._client or OpenAI(
                api_key=server.key,
                base_url=server.url,
                default_query=server.query,
                default_headers=headers,
                max_retries=0,
            )
            return self._client

    def _ask(self, request: Request, body: Body) -> Reply:
        from openai import APIConnectionError, APIStatusError, Timeout

        seconds = self.server.timeout_seconds or max(SHORTEST_TIMEOUT_SECONDS, request.max_tokens // TOKENS_PER_SECOND)
        options: Any = {"timeout": Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))}
        try:
            # `chat.completions.create` would spend more time on converting types than on all the rest.
            sent = json.dumps(body | {"messages": as_sent(request)}).encode()
            if request.on_text and body.get("stream"):
                raw = self._streamed(sent, options, Assembly(request.on_text))
            else:
                raw = _parse(self.prepare().post("/chat/completions", content=sent, cast_to=bytes, options=options))
        except APIStatusError as error:
            response = error.response
            return self._rejected(request, body, response.status_code, _parse(response.content), response.headers)
        except APIConnectionError as error:
            return self._unanswered(error, seconds)
        if isinstance(raw, dict) and raw.get("error") and not raw.get("choices"):
            return self._rejected(request, body, 200, raw, {})
        if reply := read_completion(request, raw := storable(raw, self.server.hide)):
            self.writer.after_success(request, body)
            return reply
        advice = "The server's reply is not a chat completion. Check OPENAI_BASE_URL, which usually ends in /v1."
        return Reply("failed", raw=_shortened(raw), error=advice, remedy="retry")

    def _streamed(self, sent: bytes, options: Any, assembly: Assembly) -> Any:
        """Read a stream as one completion. A server that ignores the request for a stream sends one whole."""
        import httpx2
        from openai import APIError, Stream

        post = partial(self.prepare().post, "/chat/completions", content=sent, cast_to=object, options=options)
        with post(stream=True, stream_cls=Stream[object]) as stream:
            try:
                if "event-stream" not in stream.response.headers.get("content-type", ""):
                    return _parse(stream.response.read())
                assembly.take(stream)
            except (APIError, httpx2.HTTPError, ValueError) as error:
                if isinstance(problem := getattr(error, "body", None), dict) and not assembly.text:
                    return {"error": problem}
        return assembly.completion

    def _rejected(self, request: Request, body: Body, status: int, raw: Any, headers: Mapping[str, str]) -> Reply:
        raw = _shortened(storable(raw, self.server.hide_in_error))
        problem = Problem.read(status, raw)
        if request.media and problem.refuses_media:
            shown = " and ".join(sorted({"clips" if "seconds" in one else "images" for one in request.media}))
            advice = f"The study has {shown}, and this model does not take them. Choose one that does."
            return Reply("failed", raw=raw, error=problem.explained(advice), remedy="stop")
        reply = reply_to(problem, headers)
        if reply.outcome == "failed" and not reply.is_over_limit:
            reply = self.writer.after_refusal(request, body, problem, reply)
        return replace(reply, raw=raw)

    def _unanswered(self, error: "APIConnectionError", seconds: float) -> Reply:
        import httpx2

        url, cause = self.server.url, error.__cause__
        # Other errors quote the request's headers, and so are not repeated.
        detail = storable(str(cause), self.server.hide_in_error) if isinstance(cause, httpx2.ConnectError) else ""
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            advice = "Check OPENAI_BASE_URL and the network, and that the server is running."
            return Reply("failed", error=f"Could not connect to {url}. {advice} {detail}".strip(), remedy="reconnect")
        if isinstance(cause, httpx2.TimeoutException):
            advice = "If the server is just slow, raise OPENAI_TIMEOUT_SECONDS or make fewer calls at once."
            return Reply("failed", error=f"Timed out after {seconds:g} s. {advice}", remedy="retry")
        return Reply("failed", error=f"The connection to {url} broke before the reply was whole.", remedy="retry")


def _parse(content: bytes) -> Any:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _shortened(raw: Any) -> Any:
    """Shorten a proxy's error page. Call it after hiding secrets, so that no half of one is left."""
    return raw[:LONGEST_KEPT_PAGE] if isinstance(raw, str) else raw

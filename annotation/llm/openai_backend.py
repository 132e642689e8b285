"""Chat completions from OpenAI or a compatible server, through the official client."""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from annotation.llm.exchange import Reply, Request, estimate_tokens
from annotation.llm.openai_errors import Problem, reply_to
from annotation.llm.openai_server import server_from_environment
from annotation.llm.storable import storable

if TYPE_CHECKING:
    from openai import APIConnectionError, OpenAI

REASONING_ALLOWANCE = 4096  # max_completion_tokens counts hidden reasoning as well as the reply.
CONNECT_SECONDS = 10
LONGEST_KEPT_PAGE = 2000
MOST_TOKENS = 10**8  # No true count is larger, and a false one must not overflow a column.


class OpenAIBackend:
    ranks = False
    batch_size = 1
    most_at_once = 256

    def __init__(self, name: str) -> None:
        self.name = name
        self.server = server_from_environment()
        self.identity = self.server.url
        self._refused: set[str] = set()  # The parameters that this model has turned down so far.
        self._lock = threading.Lock()
        self._client: OpenAI | None = None

    def most_output_tokens(self, request: Request) -> int:
        body = self._body(request)
        return _count(body.get("max_completion_tokens", body.get("max_tokens"))) or request.max_tokens

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._complete(request) for request in requests]

    def _complete(self, request: Request) -> Reply:
        body = self._body(request)
        reply = self._ask(request, body)
        note = " ".join(filter(None, [*_departures(request, body), reply.note]))
        return replace(reply, sent=storable(body, self.server.hide), note=note)

    def _body(self, request: Request) -> dict[str, Any]:
        body = self._limit(request)
        if request.temperature is not None and ("temperature" not in self._refused or _chose(request, "temperature")):
            body["temperature"] = request.temperature
        if self.server.is_openai:
            body["store"] = False  # Otherwise the account's settings decide whether participants' words are kept.
        return {**body, **request.parameters, "model": self.name, "messages": list(request.messages)}

    def _limit(self, request: Request) -> dict[str, Any]:
        """max_tokens comes first because Ollama ignores the newer name without a word."""
        if "max_completion_tokens" in request.parameters:
            return {}
        if "max_tokens" not in self._refused:
            return {"max_tokens": request.max_tokens}
        exact = _chose(request, "max_tokens") or request.parameters.get("reasoning_effort") == "none"
        return {"max_completion_tokens": request.max_tokens + (0 if exact else REASONING_ALLOWANCE)}

    def _connect(self) -> "OpenAI":
        from openai import OpenAI, Timeout

        server = self.server
        with self._lock:
            self._client = self._client or OpenAI(
                api_key=server.key,
                base_url=server.url,
                default_query=server.query,
                default_headers=server.headers,
                timeout=Timeout(server.timeout_seconds, connect=min(server.timeout_seconds, CONNECT_SECONDS)),
                max_retries=0,
            )
            return self._client

    def _ask(self, request: Request, body: dict[str, Any]) -> Reply:
        from openai import APIConnectionError, APIStatusError

        try:
            # `chat.completions.create` would spend more time on converting types than on all the rest.
            content = self._connect().post("/chat/completions", content=json.dumps(body).encode(), cast_to=bytes)
        except APIStatusError as error:
            response = error.response
            return self._rejected(request, body, response.status_code, _parse(response.content), response.headers)
        except APIConnectionError as error:
            return self._unanswered(error)
        raw = _parse(content)
        if isinstance(raw, dict) and raw.get("error") and not raw.get("choices"):
            return self._rejected(request, body, 200, raw, {})
        return _read(request, storable(raw, self.server.hide))

    def _rejected(
        self, request: Request, body: dict[str, Any], status: int, raw: Any, headers: Mapping[str, str]
    ) -> Reply:
        raw = _kept(storable(raw, self.server.hide_in_error))
        problem = Problem.read(status, raw)
        blamed = next((name for name in body if name not in ("model", "messages") and problem.blames(name)), None)
        reply = reply_to(problem, headers)
        if blamed and reply.outcome == "failed":
            reply = self._adapt(request, problem, blamed)
        return replace(reply, raw=raw)

    def _adapt(self, request: Request, problem: Problem, name: str) -> Reply:
        too_large = re.search("too large|at most|less than|maximum", problem.message)
        renames = name == "max_tokens" and name not in request.parameters and not too_large
        if renames or (name == "temperature" and not _chose(request, name)):
            self._refused.add(name)
            return Reply("failed", error=problem.explained(f"The model does not take {name}."), remedy="adapt")
        advice = f"The model refuses the setting {name}. Change or remove it in study.toml, or choose another model."
        return Reply("failed", error=problem.explained(advice), remedy="stop")

    def _unanswered(self, error: "APIConnectionError") -> Reply:
        import httpx2

        url, cause = self.server.url, error.__cause__
        # Other errors quote the request's headers, and so are not repeated.
        detail = storable(str(cause), self.server.hide_in_error) if isinstance(cause, httpx2.ConnectError) else ""
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            advice = "Check OPENAI_BASE_URL and the network, and that the server is running."
            return Reply("failed", error=f"Could not connect to {url}. {advice} {detail}".strip(), remedy="reconnect")
        if isinstance(cause, httpx2.TimeoutException):
            advice = "If the server is just slow, raise OPENAI_TIMEOUT_SECONDS or make fewer calls at once."
            return Reply("failed", error=f"Timed out after {self.server.timeout_seconds:g} s. {advice}", remedy="retry")
        return Reply("failed", error=f"The connection to {url} broke before the reply was whole.", remedy="retry")


def _chose(request: Request, name: str) -> bool:
    return name in request.insists_on or name in request.parameters


def _departures(request: Request, body: dict[str, Any]) -> list[str]:
    notes = []
    if request.temperature is not None and "temperature" not in body:
        notes.append("The model refuses a temperature, so it used its own and its replies may vary.")
    if not _chose(request, "max_completion_tokens") and body.get("max_completion_tokens", 0) > request.max_tokens:
        notes.append(f"The model refuses max_tokens, so it was allowed {REASONING_ALLOWANCE} more tokens to reason in.")
    return notes


def _parse(content: bytes) -> Any:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _kept(raw: Any) -> Any:
    """A proxy's error page can be long. It is cut after its secrets are hidden, so that no half of one is left."""
    return raw[:LONGEST_KEPT_PAGE] if isinstance(raw, str) else raw


def _read(request: Request, raw: Any) -> Reply:
    match raw:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            reply = _said(message, choice.get("finish_reason"))
        case {"choices": [{"finish_reason": "content_filter"}, *_]}:
            reply = _said({}, "content_filter")
        case _:
            error = "The server's reply is not a chat completion. Check OPENAI_BASE_URL, which usually ends in /v1."
            return Reply("failed", raw=_kept(raw), error=error, remedy="retry")
    model = raw.get("model")
    return _with_usage(request, replace(reply, raw=raw, served_model=model[:200] if isinstance(model, str) else ""))


def _said(message: dict[str, Any], finish_reason: Any) -> Reply:
    text = _text(message.get("content"))
    if refusal := _text(message.get("refusal")):
        return Reply("refused", refusal, error="The model refused to answer.")
    if finish_reason in ("content_filter", "refusal"):
        return Reply("refused", text or "", error="The provider's content filter stopped the reply.")
    if finish_reason in ("length", "max_tokens", "model_length"):
        return Reply("truncated", text or "", error="The reply was cut off. Raise max_tokens.")
    if finish_reason in ("tool_calls", "function_call"):
        return Reply("failed", error="The model called a tool instead of answering.")
    if text is None or not message or finish_reason in ("error", "abort", "insufficient_system_resource"):
        return Reply("failed", error="The server gave up on the reply, or sent one with no text.", remedy="retry")
    return Reply("replied", text)


def _text(content: Any) -> str | None:
    """None if it has no shape that a message's content may have."""
    if isinstance(content, list):
        parts = [part.get("text") for part in content if isinstance(part, dict) and part.get("type") == "text"]
        return "".join(part for part in parts if isinstance(part, str))
    return "" if content is None else content if isinstance(content, str) else None


def _with_usage(request: Request, reply: Reply) -> Reply:
    """A cap on tokens must hold even where the server does not count them."""
    usage = reply.raw["usage"] if isinstance(reply.raw.get("usage"), dict) else {}
    read, written = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    return replace(
        reply,
        input_tokens=request.estimated_input_tokens if read is None else read,
        output_tokens=estimate_tokens(reply.text) if written is None else written,
        note="The server did not count the tokens, so they are estimated." if None in (read, written) else "",
    )


def _count(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and 0 <= value <= MOST_TOKENS else None

"""Words a request for one chat server, and learns from its refusals which of our own additions to leave out.

A closed question gets a JSON schema that allows only its options. The schema is left out with `question = false` or
`json_schema = false`, under a limit of less than 64 tokens, and where `parameters` has a grammar, a format, `stop` or
`logit_bias` of its own. The prompt is the same either way. A single choice also asks for `logprobs`.

If the server refuses `max_tokens`, the limit is sent as `max_completion_tokens`. If it refuses `temperature`, the
schema or `logprobs`, that is left out, unless the study set it. A refusal of anything that the study set stops the run.
"""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from annotation.llm.exchange import LIMIT_PARAMETERS, Clip, Image, Reply, Request
from annotation.llm.openai_errors import Problem
from annotation.llm.openai_server import Provider

Body = dict[str, Any]
TOP_LOGPROBS = 20  # The most that OpenAI gives.
# Parameters with which a study shapes the reply itself. A stop sequence or a bias could break a reply in JSON.
SHAPING = {
    *("response_format", "grammar", "json_schema", "structured_outputs", "guided_choice", "guided_json", "tools"),
    *("stop", "logit_bias"),
}
LEAST_JSON_TOKENS = 64  # A lower limit was chosen for a bare label, and JSON around it could be cut off.


class RequestWriter:
    """Writes the bodies of requests. What the study set is always sent. Safe to call from several threads."""

    def __init__(self, model: str, provider: Provider) -> None:
        self.model, self.provider = model, provider
        self._accepted: set[str] = set()  # Parameters of requests that the server took.
        self._refused: set[str] = set()
        self._suspected: set[str] = set()  # Left out on trial, after a refusal that named none.
        self._cleared: set[str] = set()  # Leaving these out did not help.

    def body(self, request: Request) -> Body:
        left_out = self._refused | self._suspected
        body = {name: value for name, value in self._additions(request).items() if name not in left_out}
        body |= {"top_logprobs": TOP_LOGPROBS} if "logprobs" in body else {}
        body |= {"temperature": request.temperature} if "temperature" in request.insists_on else {}
        body |= self._limit(request) | dict(self.provider.terms)
        for name, value in request.parameters.items():
            both_tables = isinstance(value, dict) and isinstance(self.provider.terms.get(name), dict)
            body[name] = body[name] | value if both_tables else value
        return body | {"model": self.model, "messages": list(request.messages)}

    def after_success(self, request: Request, body: Body) -> None:
        self._accepted = self._accepted | set(body)
        self._refused = self._refused | (self._suspected & (set(self._additions(request)) - set(body)))

    def after_refusal(self, request: Request, body: Body, problem: Problem, reply: Reply) -> Reply:
        """`reply`, unless a parameter is the cause: then one that asks again without it, or that stops the run."""
        # Some servers quote the whole request in an error, so one that was taken before is not the cause.
        untried = [name for name in body if name not in (*self._accepted - {"response_format"}, "model", "messages")]
        ours = [name for name in self._additions(request) if name in untried]
        name = next((n for n in ours if problem.blames(n) or (n != "temperature" and problem.names(n))), "")
        blamed = name or next((name for name in untried if problem.blames(name)), "")
        if name or (blamed == "max_tokens" and blamed not in request.parameters):
            self._refused = self._refused | {blamed}
            error = problem.explained(f"The model does not take {blamed}, so it was asked in another way.")
            return Reply("failed", error=error, remedy="adapt", thinks=not name)
        if blamed:
            advice = "Change or remove it in study.toml, or choose another model."
            error = problem.explained(f"The model refuses the setting {blamed}. {advice}")
            return Reply("failed", error=error, remedy="stop")
        if any(map(problem.blames, LIMIT_PARAMETERS)):
            return replace(reply, is_over_limit=True)
        return (problem.is_vague and self._try_without(ours, problem)) or reply

    def departures(self, request: Request, body: Body) -> Iterator[str]:
        """List where this call's record would mislead: settings that did not apply, and text that may be kept."""
        provider, who = self.provider, self.provider.name
        if "temperature" not in body:
            yield "The model refuses a temperature, so it used its own and its replies may vary."
        if isinstance(heat := body.get("temperature"), int | float) and heat > provider.highest_temperature:
            yield f"{who} lowers the temperature to {provider.highest_temperature:g}."
        if ignored := [name for name in request.parameters if name in provider.ignores]:
            yield f"{who} ignores {', '.join(ignored)}."
        is_strict = provider.is_strict and _holds(body, provider.terms, "require_parameters")
        if not is_strict and (unsure := [name for name in request.parameters if name not in ignored]):
            yield f"{who} does not confirm that it applied {', '.join(unsure)}."
        if provider.domains and not (provider.terms and _holds(body, provider.terms, "store", "data_collection")):
            yield f"{who} may store the prompts: that depends on its terms and the account's settings."

    def _additions(self, request: Request) -> Body:
        """What we ask for although the study did not, the least needed first."""
        added: Body = {"logprobs": True} if request.options else {}
        if request.on_text and "stream" not in self._refused | self._suspected:
            added["stream_options"] = {"include_usage": True}
        added |= {"stream": True} if request.on_text else {}
        if wants_schema(request):
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            added["response_format"] = {"type": "json_schema", "json_schema": schema}
        if "temperature" not in request.insists_on:
            added["temperature"] = request.temperature
        return {k: v for k, v in added.items() if k not in request.parameters and k not in self.provider.ignores}

    def _limit(self, request: Request) -> Body:
        """Name the token limit. max_tokens is tried first, because Ollama silently ignores the newer name."""
        if "max_completion_tokens" in set(request.parameters) - set(self.provider.ignores):
            return {}
        return {"max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": request.max_tokens}

    def _try_without(self, ours: list[str], problem: Problem) -> Reply | None:
        """Leaves out one addition after another. If none helps, it puts them back."""
        doubtful = (name for name in ours if name not in self._accepted | self._cleared)
        if suspect := next((name for name in doubtful if name != "temperature" or problem.has_no_route), ""):
            self._suspected = self._suspected | {suspect}
            error = problem.explained(f"The call was rejected, so it was made again without {suspect}.")
            return Reply("failed", error=error, remedy="adapt")
        self._suspected, self._cleared = set(), self._cleared | self._suspected
        return None


def as_sent(request: Request) -> list[Body]:
    """Write the messages with their images and clips in full. A call's record has only their digests."""

    def part(given: str | Image | Clip) -> Body:
        if isinstance(given, str):
            return {"type": "text", "text": given}
        assert request.read_media
        encoded = b64encode(request.read_media(given["digest"])).decode()
        if given["type"].startswith("audio/"):
            sound = {"data": encoded, "format": given["type"].removeprefix("audio/")}
            return {"type": "input_audio", "input_audio": sound}
        return {"type": "image_url", "image_url": {"url": f"data:{given['type']};base64,{encoded}"}}

    return [
        {"role": message["role"], "content": list(map(part, message.get("parts", ()))) or message["content"]}
        for message in request.messages
    ]


def wants_schema(request: Request) -> bool:
    return bool(request.schema) and request.max_tokens >= LEAST_JSON_TOKENS and not SHAPING & set(request.parameters)


def _holds(body: Any, terms: Any, *names: str) -> bool:
    """Whether the study's parameters left these of our terms as they were."""
    return isinstance(body, dict) and all(
        _holds(body.get(name), value, *names) if isinstance(value, dict) else name not in names or body[name] == value
        for name, value in terms.items()
    )

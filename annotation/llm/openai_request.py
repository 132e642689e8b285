"""Words a request for one chat server, and learns from its refusals which of our own additions to leave out."""

from collections.abc import Iterator
from typing import Any

from annotation.llm.exchange import Reply, Request
from annotation.llm.openai_errors import Problem
from annotation.llm.providers import Provider

Body = dict[str, Any]
TOP_LOGPROBS = 20  # The most that OpenAI gives.
# Parameters with which a study shapes the reply itself.
SHAPING = {"response_format", "grammar", "json_schema", "structured_outputs", "guided_choice", "guided_json", "tools"}


class RequestWriter:
    """What the study set is always sent. Safe to call from several threads."""

    def __init__(self, model: str, provider: Provider) -> None:
        self.model, self.provider = model, provider
        self._refused: set[str] = set()  # Parameters that the server turned down by name.
        self._suspected: set[str] = set()  # Those left out after a refusal that named none.
        self._is_settled = False  # Whether such a refusal is known to have another cause.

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

    def settle(self) -> None:
        """Call it when the server has taken a request."""
        self._is_settled = True

    def after_refusal(self, request: Request, body: Body, problem: Problem, reply: Reply) -> Reply:
        """`reply`, unless a parameter is the cause: then one that asks again without it, or that stops the run."""
        ours = [name for name in self._additions(request) if name in body]
        blamed = next((name for name in body if name not in ("model", "messages") and problem.blames(name)), "")
        name = next((name for name in ours if problem.names(name)), "")
        if name or (blamed == "max_tokens" and blamed not in request.parameters):
            self._refused.add(name or blamed)
            error = problem.explained(f"The model does not take {name or blamed}, so it was asked in another way.")
            return Reply("failed", error=error, remedy="adapt", thinks=not name)
        if blamed:
            advice = (
                f"The model refuses the setting {blamed}. Change or remove it in study.toml, or choose another model."
            )
            return Reply("failed", error=problem.explained(advice), remedy="stop")
        return self._try_without(ours, problem) or reply

    def departures(self, request: Request, body: Body) -> Iterator[str]:
        """Where the record of this call would mislead: settings that did not apply, and text that may be kept."""
        provider, who = self.provider, self.provider.name
        if request.temperature is not None and "temperature" not in body:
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
        if wants_schema(request):
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            added["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.temperature is not None and "temperature" not in request.insists_on:
            added["temperature"] = request.temperature
        return {k: v for k, v in added.items() if k not in request.parameters and k not in self.provider.ignores}

    def _limit(self, request: Request) -> Body:
        """max_tokens comes first because Ollama ignores the newer name without a word."""
        if "max_completion_tokens" in set(request.parameters) - set(self.provider.ignores):
            return {}
        return {"max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": request.max_tokens}

    def _try_without(self, ours: list[str], problem: Problem) -> Reply | None:
        """Until the server has taken a request, leave out one addition after another. If none helps, put them back."""
        if self._is_settled or not problem.is_vague:
            return None
        if suspects := [name for name in ours if name != "temperature" or problem.has_no_route]:
            self._suspected.add(suspects[0])
            error = problem.explained(f"The call was rejected, so it was made again without {suspects[0]}.")
            return Reply("failed", error=error, remedy="adapt")
        self._suspected, self._is_settled = set(), True
        return None


def wants_schema(request: Request) -> bool:
    return bool(request.schema) and not SHAPING & set(request.parameters)


def _holds(body: Any, terms: Any, *names: str) -> bool:
    """Whether the study's parameters left these of our terms as they were."""
    return isinstance(body, dict) and all(
        _holds(body.get(name), value, *names) if isinstance(value, dict) else name not in names or body[name] == value
        for name, value in terms.items()
    )

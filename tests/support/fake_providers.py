"""A profile of each provider for the fake server, from its documentation. Each wraps a `reply` function."""

import json
from dataclasses import replace

from tests.support.fake_openai import Completion, Http, error, prompt

FLAGGED = "forbidden"  # A prompt with this word meets a provider's filter.


def limit_of(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


def thinking(reply, tokens, counted=True):
    """Reasons first, within the limit. `tokens` is a number, or a function of the request."""

    def thought(body):
        needed, said = tokens(body) if callable(tokens) else tokens, reply(body)
        if needed >= limit_of(body):
            return Completion("", "length", thought=limit_of(body) - 1, counts_thought=counted)
        said = Completion(said) if isinstance(said, str) else said
        return replace(said, thought=needed, counts_thought=counted) if isinstance(said, Completion) else said

    return thought


def shaping(reply):
    """Keeps to the schema of an answer, where the request has one."""

    def shaped(body):
        said, schema = reply(body), body.get("response_format", {}).get("json_schema", {}).get("schema", {})
        if not (isinstance(said, str) and "answer" in schema.get("properties", ())):
            return said
        assert said in schema["properties"]["answer"]["enum"]
        return json.dumps({"answer": said})

    return shaped


def openai(reply, tokens=0):
    """One of its reasoning models."""

    def checked(body):
        for name in ("max_tokens", "logprobs"):
            if name in body:
                message = f"Unsupported parameter: '{name}' is not supported with this model."
                return error(400, message, code="unsupported_parameter", param=name)
        if body.get("temperature", 1) != 1:
            message = "Unsupported value: 'temperature' does not support this. Only the default (1) is supported."
            return error(400, message, code="unsupported_value", param="temperature")
        return thinking(shaping(reply), tokens)(body)

    return checked


def gemini_quota(seconds, period="Minute"):
    details = [
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds:.3f}s"},
    ]
    problem = {"code": 429, "message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}
    return Http(429, [{"error": problem | {"details": details}}])


def gemini(reply, tokens=0):
    def checked(body):
        if unknown := {"logprobs", "store"} & set(body):
            message = f'Invalid JSON payload received. Unknown name "{min(unknown)}": Cannot find field.'
            return Http(400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])
        if FLAGGED in prompt(body):
            return Completion("Yes, as the poem says", "content_filter: RECITATION")
        return thinking(shaping(reply), tokens, counted=False)(body)

    return checked


def openrouter(reply, lacks=(), stores=False):
    """The model's only provider `lacks` some parameters, and perhaps `stores` prompts."""

    def checked(body):
        routing = body.get("provider", {})
        if routing.get("require_parameters") and set(lacks) & set(body):
            return error(404, "No endpoints found that can handle the requested parameters.", code=404)
        if stores and routing.get("data_collection") == "deny":
            return error(404, "No endpoints found matching your data policy.", code=404)
        if FLAGGED in prompt(body):
            found = {"reasons": ["violence"], "flagged_input": prompt(body)[:100], "provider_name": "Somebody"}
            return Http(403, {"error": {"code": 403, "message": "The input was turned down.", "metadata": found}})
        return shaping(reply)(body)

    return checked


def anthropic(reply):
    """It ignores the schema and logprobs, and refuses neither."""
    return lambda body: reply({name: body[name] for name in ("model", "messages")})


def ollama(reply, tokens=0):
    """It knows no limit but max_tokens, and a model that can think does."""
    return lambda body: thinking(shaping(reply), tokens)({"max_tokens": 10**6} | body)


def vllm(reply, tokens=0, context=4096):
    """The prompt and the limit must fit its context together."""

    def checked(body):
        if (needed := len(prompt(body)) // 4 + limit_of(body)) > context:
            message = f"This model's maximum context length is {context} tokens. However, you requested {needed}."
            return error(400, message, code=400, type="BadRequestError")
        return thinking(shaping(reply), tokens)(body)

    return checked


def llama_cpp(reply):
    """With `--reasoning-format none`, it leaves the reasoning in the reply."""
    return lambda body: f"<think>\nNo, surely. Answer: No.\n</think>\n{shaping(reply)(body)}"


PROFILES = {
    **{profile.__name__: profile for profile in (openai, gemini, openrouter, anthropic, ollama, vllm)},
    "llama.cpp": llama_cpp,
}

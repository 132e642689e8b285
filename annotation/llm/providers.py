"""What each provider of chat completions can be asked to promise, and what it ignores without saying so."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

OLLAMA_PORT = 11434
PRIVATE_ENDINGS = (".localhost", ".local", ".internal")


@dataclass(frozen=True)
class Provider:
    name: str
    domains: tuple[str, ...] = ()  # None for a server that people run themselves.
    terms: Mapping[str, Any] = field(default_factory=dict)  # Asks it to refuse what it cannot apply, and store nothing.
    is_strict: bool = False  # Whether it refuses a setting that it cannot apply.
    ignores: tuple[str, ...] = ()
    highest_temperature: float = 2


OWN, HOSTED = Provider("The server"), Provider("The provider", ("",))
PROVIDERS = {
    "openai": Provider("OpenAI", ("api.openai.com", "openai.azure.com"), {"store": False}, is_strict=True),
    "openrouter": Provider(
        "OpenRouter",
        ("openrouter.ai",),
        {"provider": {"require_parameters": True, "data_collection": "deny"}},
        is_strict=True,
    ),
    "gemini": Provider("Gemini", ("generativelanguage.googleapis.com",)),
    "anthropic": Provider(
        "Anthropic",
        ("api.anthropic.com",),
        ignores=(
            *("logprobs", "top_logprobs", "response_format", "seed", "reasoning_effort", "logit_bias", "store", "user"),
            *("presence_penalty", "frequency_penalty", "metadata", "prediction", "service_tier", "audio", "modalities"),
        ),
        highest_temperature=1,
    ),
    "ollama": Provider("Ollama", ignores=("max_completion_tokens", "n", "logit_bias", "tool_choice", "user")),
    "vllm": Provider("vLLM", ignores=("user",)),
    "llama.cpp": Provider("llama.cpp"),
}


def provider_at(url: str) -> Provider:
    address = urlsplit(url)
    for provider in PROVIDERS.values():
        if any(f".{address.hostname}".endswith(f".{domain}") for domain in provider.domains):
            return provider
    if address.port == OLLAMA_PORT:
        return PROVIDERS["ollama"]
    return OWN if _is_private(str(address.hostname)) else HOSTED


def _is_private(host: str) -> bool:
    try:
        return ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith(PRIVATE_ENDINGS)

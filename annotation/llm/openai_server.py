"""The chat servers that the environment names, what their providers can promise, and hiding their secrets.

`OPENAI_BASE_URL` is the server called openai, and `OPENAI_BASE_URL_LAB` is one called lab. Each has its own settings.

OpenAI is sent `store = false`. OpenRouter is asked to use only providers that take every parameter and store no
prompts, unless `parameters` allows storage, and the run stops if there is none. For the others, the run notes each
setting that they are known to ignore or do not confirm, and whether they may store prompts.
"""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from annotation.llm.exchange import Unavailable
from studytext.variables import Variable

API_KEY = Variable("OPENAI_API_KEY", "The key. A server of your own needs one only if it asks for one.")
BASE_URL = Variable("OPENAI_BASE_URL", "The server's address, which usually ends in `/v1`. By default OpenAI's.")
TIMEOUT = Variable(
    "OPENAI_TIMEOUT_SECONDS",
    "How long one call may take, including its wait in the server's queue. By default 120, or a second for each 10 "
    "tokens of the reply's limit if that is longer.",
)
PROVIDER = Variable(
    "OPENAI_PROVIDER",
    "Which provider is behind a proxy or an unusual port: `openai`, `openrouter`, `gemini`, `anthropic`, `ollama`, "
    "`vllm` or `llama.cpp`. By default it is known from the address.",
)
OLLAMA_PORT = 11434
PRIVATE_ENDINGS = (".localhost", ".local", ".internal")
DEFAULT_SERVER = "openai"
NAMED_SERVER = re.compile(r"OPENAI_BASE_URL_(?!HF$|OPENAI$)([A-Z][A-Z0-9_]*)")
OPENAI_URL = "https://api.openai.com/v1"
PLACEHOLDER_KEY = "no-key"  # The client insists on a key, and local servers need none.
HIDDEN = "[secret]"
PARTLY_STARRED_KEY = re.compile(r"\bsk-[\w-]{0,40}\*{3,}[\w-]*")


@dataclass(frozen=True)
class Provider:
    name: str
    domains: tuple[str, ...] = ()  # Empty for a server that people run themselves.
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


@dataclass(frozen=True)
class Server:
    name: str
    url: str  # Without credentials or a query.
    provider: Provider
    timeout_seconds: float | None
    key: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    def with_own_variables(self, advice: str) -> str:
        """Advice that was written for the default server, as it applies to this one."""
        for setting in (BASE_URL, API_KEY, TIMEOUT):
            advice = re.sub(rf"{setting.name}\b", variable(setting, self.name), advice)
        return advice

    def hide(self, text: str) -> str:
        """Remove the server's secrets from a text. A key such as "none" or "ollama" stays: it is just a word."""
        for secret in self.secrets:
            if len(secret) >= (16 if secret.isalpha() else 7):
                text = text.replace(secret, HIDDEN)
        return text

    def hide_in_error(self, text: str) -> str:
        text = self.hide(text)
        for secret in self.secrets:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
        return PARTLY_STARRED_KEY.sub(HIDDEN, text)


def server_names() -> list[str]:
    """List the named servers, without the default one."""
    found = (NAMED_SERVER.fullmatch(name) for name, value in os.environ.items() if value.strip())
    return sorted(match[1].lower() for match in found if match)


def variable(setting: Variable, server: str) -> str:
    return setting.name + f"_{server.upper()}" * (server != DEFAULT_SERVER)


def server_from_environment(server: str) -> Server:
    address = _address(server)
    url = f"{address.scheme}://{address.netloc.rpartition('@')[2].lower()}{address.path.rstrip('/')}"
    key, query = _key(server, url), dict(parse_qsl(address.query))
    user, password = unquote(address.username or ""), unquote(address.password or "")
    basic = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
    secrets = {key, password or user, basic, *(value for name, value in query.items() if "version" not in name)} - {""}
    secrets |= {quote(secret, safe="") for secret in secrets}
    return Server(
        name=server,
        url=url.removesuffix("/chat/completions"),
        provider=_provider(server, url),
        timeout_seconds=_timeout(server),
        key=key or PLACEHOLDER_KEY,
        query=query,
        headers={"Authorization": f"Basic {basic}"} if basic else {},
        secrets=tuple(sorted(secrets, key=len, reverse=True)),
    )


def named_host(server: str) -> str:
    """Give the host that a server's requests would go to. It needs no key, and holds no secret."""
    try:
        return str(_address(server).hostname)
    except Unavailable:
        return f"the server that {variable(BASE_URL, server)} names"


def operator_of(server: str) -> str:
    """Name a server's provider and host, for a consent page. Blank for one on a private network, or not yet set."""
    try:
        host = str((address := _address(server)).hostname)
        provider = _provider(server, address.geturl())
    except Unavailable:
        return ""
    if provider.domains and provider is not HOSTED:
        return provider.name if _is_private(host) else f"{provider.name} ({host})"
    return "" if _is_private(host) else host


def _setting(setting: Variable, server: str) -> str:
    return os.environ.get(variable(setting, server), "").strip()


def _address(server: str) -> SplitResult:
    url = _setting(BASE_URL, server) or OPENAI_URL * (server == DEFAULT_SERVER)
    with suppress(ValueError):
        address = urlsplit(url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0 and url.isprintable():
            return address
    # The value is not repeated, because it may hold a password.
    name = variable(BASE_URL, server)
    raise Unavailable(f"{name} is not a web address. Write it like this: http://localhost:11434/v1")


def _key(server: str, url: str) -> str:
    key, name = _setting(API_KEY, server), variable(API_KEY, server)
    if not key and f".{urlsplit(url).hostname}".endswith(".api.openai.com"):
        raise Unavailable(
            f"{name} is not set. Set it to use OpenAI, or set {variable(BASE_URL, server)} to use a "
            "compatible server such as Ollama, vLLM or llama.cpp."
        )
    if not (key.isascii() and key.isprintable()):
        raise Unavailable(f"{name} holds a line break or another character that no key has. Copy it again.")
    return key


def _provider(server: str, url: str) -> Provider:
    if (setting := _setting(PROVIDER, server).lower()) and setting not in PROVIDERS:
        name = variable(PROVIDER, server)
        raise Unavailable(f'{name} is "{setting[:40]}". Remove it, or choose from: {", ".join(PROVIDERS)}.')
    return PROVIDERS.get(setting) or provider_at(url)


def _timeout(server: str) -> float | None:
    if not (setting := _setting(TIMEOUT, server)):
        return None
    with suppress(ValueError):
        if 0 < (seconds := float(setting)) <= 86_400:
            return seconds
    name = variable(TIMEOUT, server)
    raise Unavailable(f'{name} is "{setting[:40]}". Give a number above 0 and up to 86400, such as 300.')

"""Which chat server the environment names, and keeping its secrets out of what is stored."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from annotation.llm.exchange import Unavailable

OPENAI_URL = "https://api.openai.com/v1"
PLACEHOLDER_KEY = "no-key"  # The client insists on a key, and local servers need none.
TIMEOUT_SECONDS = 120.0
HIDDEN = "[secret]"
PARTLY_STARRED_KEY = re.compile(r"\bsk-[\w-]{0,40}\*{3,}[\w-]*")


@dataclass(frozen=True)
class Server:
    url: str  # Without credentials or a query.
    timeout_seconds: float
    key: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def is_openai(self) -> bool:
        return _is_openai(self.url)

    def hide(self, text: str) -> str:
        """Leaves a key such as "none" or "ollama" alone: in a prompt or an answer, it is just a word."""
        for secret in self._distinctive:
            text = text.replace(secret, HIDDEN)
        return text

    def hide_in_error(self, text: str) -> str:
        text = self.hide(text)
        for secret in self.secrets:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
        return PARTLY_STARRED_KEY.sub(HIDDEN, text)

    @cached_property
    def _distinctive(self) -> list[str]:
        return [secret for secret in self.secrets if len(secret) >= (16 if secret.isalpha() else 7)]


def server_from_environment() -> Server:
    address = _address(_setting("OPENAI_BASE_URL") or OPENAI_URL)
    url = f"{address.scheme}://{address.netloc.rpartition('@')[2].lower()}{address.path.rstrip('/')}"
    key, query = _key(url), dict(parse_qsl(address.query))
    user, password = unquote(address.username or ""), unquote(address.password or "")
    basic = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
    secrets = {key, password or user, basic, *(value for name, value in query.items() if "version" not in name)} - {""}
    secrets |= {quote(secret, safe="") for secret in secrets}
    return Server(
        url=url.removesuffix("/chat/completions"),
        timeout_seconds=_timeout(),
        key=key or PLACEHOLDER_KEY,
        query=query,
        headers={"Authorization": f"Basic {basic}"} if basic else {},
        secrets=tuple(sorted(secrets, key=len, reverse=True)),
    )


def named_host() -> str:
    """Where requests would go. It needs no key, and holds no secret."""
    try:
        return str(_address(_setting("OPENAI_BASE_URL") or OPENAI_URL).hostname)
    except Unavailable:
        return "the server that OPENAI_BASE_URL names"


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_openai(url: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(".api.openai.com")


def _address(url: str) -> SplitResult:
    try:
        address = urlsplit(url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0 and url.isprintable():
            return address
    except ValueError:
        pass
    # The value is not repeated, because it may hold a password.
    raise Unavailable("OPENAI_BASE_URL is not a web address. Write it like this: http://localhost:11434/v1")


def _key(url: str) -> str:
    key = _setting("OPENAI_API_KEY")
    if not key and _is_openai(url):
        raise Unavailable(
            "OPENAI_API_KEY is not set. Set it to use OpenAI, or set OPENAI_BASE_URL to use a compatible server "
            "such as Ollama, vLLM or llama.cpp."
        )
    if not (key.isascii() and key.isprintable()):
        raise Unavailable("OPENAI_API_KEY holds a line break or another character that no key has. Copy it again.")
    return key


def _timeout() -> float:
    setting = _setting("OPENAI_TIMEOUT_SECONDS")
    try:
        if 0 < (seconds := float(setting or TIMEOUT_SECONDS)) <= 86_400:
            return seconds
    except ValueError:
        pass
    raise Unavailable(
        f'OPENAI_TIMEOUT_SECONDS is "{setting[:40]}". Give a number above 0 and up to 86400, such as 300.'
    )

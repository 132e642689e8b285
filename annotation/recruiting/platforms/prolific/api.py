"""Prolific's HTTP API: one request at a time, and what each failure proves."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests
from urllib3.exceptions import NewConnectionError

from annotation.recruiting.platforms import interface
from annotation.recruiting.platforms.addresses import is_loopback, origin
from annotation.recruiting.platforms.interface import Busy, Refused, Uncertain, patiently
from annotation.recruiting.platforms.prolific.variables import API_URL, LIVE_API, TOKEN


class NotFound(Refused):
    pass


class Fields(dict[str, Any]):
    """An object in a reply. Reading a field that it lacks raises `Uncertain`."""

    def __missing__(self, name: str) -> Any:
        raise Uncertain(f'Prolific\'s reply has no "{name}". Try again later, or upgrade studyapp.')


class Api:
    def __init__(self) -> None:
        self.url = (API_URL.read() or LIVE_API).rstrip("/")
        if not origin(self.url) or not (self.url.startswith("https:") or is_loopback(self.url)):
            raise Refused(f'PROLIFIC_API_URL is "{self.url}". Write it as {LIVE_API}, or unset it.')
        token = TOKEN.read()
        if not token or not token.isascii() or not token.isprintable():
            raise Refused("PROLIFIC_API_TOKEN is not set to a token. Make one in Prolific's settings, and set it.")
        self.headers = {"Authorization": f"Token {token}", "User-Agent": "studyapp"}

    def once(self, method: str, path: str, body: Any = None, query: Any = None) -> requests.Response:
        # Each request has a connection of its own: a kept one that the server has closed would fail as uncertain.
        options: dict[str, Any] = {"headers": self.headers, "timeout": interface.TIMEOUT_SECONDS}
        try:
            reply = requests.request(method, self.url + path, json=body, params=query, allow_redirects=False, **options)
        except requests.RequestException as error:
            if _never_sent(error):
                raise Refused(f"Prolific cannot be reached at {origin(self.url)}. Check the network.") from None
            raise Uncertain(f"Prolific did not answer ({type(error).__name__}).") from None
        if reply.status_code >= 300:
            raise _failure(reply)
        return reply

    def call(self, method: str, path: str, body: Any = None, query: Any = None) -> requests.Response:
        """Send a request, and retry while Prolific is busy. It must do no harm when it is repeated."""
        return patiently(lambda: self.once(method, path, body, query))

    def get(self, path: str, **query: Any) -> dict[str, Any]:
        return parsed(self.call("GET", path, query=query))

    def results(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Read every page. Only the query of a next link is used, so that the token goes to no other host."""
        page, asked = self.get(path, **query), [query]
        while True:
            if not isinstance(page.get("results"), list):
                raise Uncertain(f"Prolific's reply to {path} holds no list of results.")
            yield from page["results"]
            following = ((page.get("_links") or {}).get("next") or {}).get("href")
            if not following or (query := query | dict(parse_qsl(urlsplit(following).query))) in asked:
                return
            asked.append(query)
            try:
                page = self.get(path, **query)
            except NotFound:
                return


def parsed(reply: requests.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(content := reply.json(object_hook=Fields), dict):
            return content
    raise Uncertain("Prolific's reply could not be read.")


def _never_sent(error: requests.RequestException) -> bool:
    cause = getattr(error.args[0], "reason", None) if error.args else None
    return isinstance(error, requests.ConnectTimeout) or isinstance(cause, NewConnectionError)


def _failure(reply: requests.Response) -> Exception:
    status = reply.status_code
    if status >= 500 or status == 408 or status < 400:
        return Uncertain(f"Prolific answered with HTTP {status}.")
    if status == 429:
        return Busy("Prolific is limiting requests (HTTP 429). Try again in a few minutes.")
    if status == 401:
        return Refused("Prolific does not accept the token (HTTP 401). Check PROLIFIC_API_TOKEN.")
    return (NotFound if status == 404 else Refused)(f"Prolific refused (HTTP {status}): {_explanation(reply)}")


def _explanation(reply: requests.Response) -> str:
    try:
        body = parsed(reply)
    except Uncertain:
        return "it gave no reason."
    error = body["error"] if isinstance(body.get("error"), dict) else body
    parts = [error.get("title") or error.get("message") or body.get("error"), error.get("detail")]
    return f"{'. '.join(dict.fromkeys(_flat(part).rstrip('.') for part in parts if part))[:500]}."


def _flat(detail: Any) -> str:
    if isinstance(detail, dict):
        return "; ".join(f"{field}: {_flat(messages)}" for field, messages in detail.items())
    return " ".join(map(_flat, detail)) if isinstance(detail, list) else str(detail)

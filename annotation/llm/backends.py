"""Finds a backend from `BACKEND:NAME`."""

from typing import Protocol

from annotation.llm.exchange import Backend, Unavailable
from annotation.llm.openai_server import DEFAULT_SERVER, operator_of, server_names
from annotation.llm.scripted import ScriptedBackend

LOCAL, SCRIPTED = "hf", "scripted"
LONGEST_NAME = 210


def parse_model(model: str) -> tuple[str, str]:
    backend, _, name = (part.strip() for part in model.partition(":"))
    if backend.lower() not in (LOCAL, DEFAULT_SERVER, *server_names()) or not name.isprintable() or not name:
        raise Unavailable(f'"{model[:80]}" does not name a model. {how_to_name()}')
    if len(f"{backend}:{name}") > LONGEST_NAME:
        raise Unavailable(f'"{model[:80]}..." is too long. The name of a model has at most {LONGEST_NAME} characters.')
    return backend.lower(), name


def how_to_name() -> str:
    named = ", ".join(f"{name}:NAME" for name in server_names())
    others = f"The other servers here are {named}." if named else "OPENAI_BASE_URL_LAB would add a server, as lab:NAME."
    return (
        f"Write openai:NAME for OpenAI or a compatible server, or hf:NAME for a local model from Hugging Face. {others}"
    )


def make_backend(model: str) -> Backend:
    """Make a model's backend. Each is imported on use, because its libraries are large."""
    backend, name = parse_model(model)
    if backend == LOCAL:
        from annotation.llm.hf_backend import HFBackend

        return HFBackend(name)
    from annotation.llm.openai_backend import OpenAIBackend

    return OpenAIBackend(name, backend)


class ChatBackend(Backend, Protocol):
    """A backend that streams, and takes many calls at once."""

    def prepare(self) -> object:
        """Do now whatever would delay the first call. It contacts nothing."""


def is_scripted(model: str) -> bool:
    return model.startswith(f"{SCRIPTED}:")


def make_chat_backend(model: str) -> ChatBackend:
    """As `make_backend`, for a model on a server or a scripted one."""
    if is_scripted(model):
        return ScriptedBackend(model.partition(":")[2])
    from annotation.llm.openai_backend import OpenAIBackend

    server, name = parse_model(model)
    return OpenAIBackend(name, server)


def provider_of(model: str) -> str | None:
    """Name whoever is sent a model's prompts. Blank for a server on the researchers' network, and None for nobody."""
    return None if is_scripted(model) else operator_of(model.partition(":")[0])

"""Finds a backend from `BACKEND:NAME`."""

from importlib import import_module

from annotation.llm.exchange import Backend, Unavailable

# Imported on use, because their libraries are large.
BACKENDS = {"openai": "annotation.llm.openai_backend.OpenAIBackend", "hf": "annotation.llm.hf_backend.HFBackend"}


def parse_model(model: str) -> tuple[str, str]:
    backend, _, name = (part.strip() for part in model.partition(":"))
    if backend.lower() not in BACKENDS or not name or not name.isprintable() or len(name) > 200:
        raise Unavailable(
            f'"{model[:80]}" does not name a model. Write openai:NAME for OpenAI or a compatible server, '
            "or hf:NAME for a local model from Hugging Face."
        )
    return backend.lower(), name


def make_backend(model: str) -> Backend:
    backend, name = parse_model(model)
    module, _, kind = BACKENDS[backend].rpartition(".")
    return getattr(import_module(module), kind)(name)

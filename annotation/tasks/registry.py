from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

from annotation import tasks
from annotation.services.errors import Refusal
from annotation.services.leases import Function

F = TypeVar("F", bound=Function)
_FUNCTIONS: dict[str, Function] = {}


def job(kind: str) -> Callable[[F], F]:
    """Marks the function that does jobs of this kind. It must be safe to repeat."""

    def register(function: F) -> F:
        _FUNCTIONS[kind] = function
        return function

    return register


def function_for(kind: str) -> Function:
    _import_all()
    if kind not in _FUNCTIONS:
        raise Refusal(f'This worker does not know jobs of the kind "{kind}". Upgrade it, and retry the job.')
    return _FUNCTIONS[kind]


@cache
def _import_all() -> None:
    for module in iter_modules(tasks.__path__, f"{tasks.__name__}."):
        import_module(module.name)

"""Finds the function for a kind of job. Each feature names its own with `job`, in its `tasks` module."""

from collections.abc import Callable
from typing import TypeVar

from annotation import features
from annotation.core.errors import Refusal
from annotation.core.leases import Function

F = TypeVar("F", bound=Function)
_FUNCTIONS: dict[str, Function] = {}


def job(kind: str) -> Callable[[F], F]:
    """Register the function that does jobs of this kind. It must be safe to repeat."""

    def register(function: F) -> F:
        _FUNCTIONS[kind] = function
        return function

    return register


def function_for(kind: str) -> Function:
    features.load("tasks")
    if kind not in _FUNCTIONS:
        raise Refusal(f'This worker does not know jobs of the kind "{kind}". Upgrade it, and retry the job.')
    return _FUNCTIONS[kind]

"""The public Python API, from the signatures and docstrings of what `analysis` exports."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import analysis
from analysis.stats.standings import Pair, Pairs
from tools.markdown import docstring, document


def page() -> str:
    intro = (
        "Import these from `analysis`. They are the whole public Python API, and anything else may change. "
        "[Statistics](statistics.md#in-a-notebook) has examples, and says how they treat missing values."
    )
    functions = [getattr(analysis, name) for name in analysis.__all__]
    results: dict[type, None] = {}
    for function in functions:
        _collect(get_type_hints(function)["return"], results)
    return document("Python API", intro, [*map(_function, functions), "## Results", *map(_result, results)])


def _function(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    call = f"{function.__name__}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
    gives = [_link(one) for one in _dataclasses_in(get_type_hints(function)["return"])]
    return f"## {function.__name__}\n\n`{call}`\n\n{docstring(function)}" + "".join(f"\n\nSee {one}." for one in gives)


def _result(result: type) -> str:
    properties = [name for name, member in vars(result).items() if isinstance(member, property)]
    names = ", ".join(f"`.{name}`" for name in (*(field.name for field in fields(result)), *properties))
    return f"### {result.__name__}\n\n{docstring(result)}\n\nIt has {names}."


def _link(result: type) -> str:
    return f"[{result.__name__}](#{result.__name__.lower()})"


def _collect(annotation: Any, found: dict[type, None]) -> None:
    """Add each class of result that the annotation names, and those that their fields hold."""
    for result in _dataclasses_in(annotation):
        if (result := Pair if result is Pairs else result) not in found:  # `Pairs` is only for iterating over.
            found[result] = None
            for inner in get_type_hints(result).values():
                _collect(inner, found)


def _dataclasses_in(annotation: Any) -> list[type]:
    if isinstance(annotation, type) and is_dataclass(annotation):
        return [annotation]
    return [found for part in get_args(annotation) for found in _dataclasses_in(part)]

"""Remembers what was worked out from a data set, for as long as the data set lives."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from analysis.data.dataset import Dataset

P = ParamSpec("P")
T = TypeVar("T")


def per_dataset(function: Callable[Concatenate[Dataset, P], T]) -> Callable[Concatenate[Dataset, P], T]:
    """Like `functools.cache`, which would keep every data set in a worker's memory. Never change a result."""
    results: WeakKeyDictionary[Dataset, dict[Hashable, T]] = WeakKeyDictionary()

    @wraps(function)
    def remembered(data: Dataset, /, *args: Any, **options: Any) -> T:
        known, key = results.setdefault(data, {}), (*args, *options.items())
        if key not in known:
            known[key] = function(data, *args, **options)
        return known[key]

    return remembered

"""The hook on erasure, for features that store copies of people's answers or things made from them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotation.models import Assignment, Study


class StoredTexts(NamedTuple):
    """Text or JSON fields that can hold a person's id."""

    rows: QuerySet[Any]
    fields: Sequence[str]
    assignment: str = ""  # The lookup from a row to its author's assignment, if it has one.


@dataclass(frozen=True)
class Eraser:
    # Deletes all that was made from one person's answers. It runs in the withdrawal's transaction, before they go.
    on_withdrawal: Callable[[Assignment], None]
    # Lists what has to be masked for good before a study's identities are erased.
    stored_texts: Callable[[Study], Iterable[StoredTexts]]


ON_ERASURE: list[Eraser] = []

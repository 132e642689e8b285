"""The hook on erasure, for features that store copies of people's answers or things made from them.

It is below `privacy`, which erases, because the export has to mask the same copies.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotation.models import Assignment, Study
from annotation.results.masking import Mask, Masker


class StoredTexts(NamedTuple):
    """Text or JSON fields that can hold a person's id."""

    rows: QuerySet[Any]
    fields: Sequence[str]
    assignment: str = ""  # The lookup from a row to its author's assignment, if it has one.


class Eraser(NamedTuple):
    # Deletes all that was made from one person's answers. It runs in the withdrawal's transaction, before they go.
    on_withdrawal: Callable[[Assignment], None]
    # Lists what has to be masked for good before a study's identities are erased.
    stored_texts: Callable[[Study], Iterable[StoredTexts]]
    # Gives the export a mask for each model call that holds people's words, by id. Other calls lose only known ids.
    call_masks: Callable[[Study, Masker], Mapping[int, Mask]]


ON_ERASURE: list[Eraser] = []

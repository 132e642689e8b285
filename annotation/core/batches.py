"""Writes many rows in batches. Outside a transaction, participants can write between one batch and the next."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from django.db.models import Model, QuerySet, TextField, Value
from django.db.models.functions import Cast, Length

from annotation.core.db.write_queue import giving_way

T = TypeVar("T")
M = TypeVar("M", bound=Model)
MOST_ROWS, MOST_BYTES = 400, 2**20


def split(rows: Iterable[T], size_of: Callable[[T], int] = lambda row: 0, most_rows: int = 0) -> Iterator[list[T]]:
    """Yield lists that are each small enough for one transaction, with a pause after each if other writers are waiting.

    `size_of` gives a row's bytes, roughly.
    """
    batch: list[T] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if len(batch) >= (most_rows or MOST_ROWS) or size >= MOST_BYTES:
            with giving_way():
                yield batch
            batch, size = [], 0
    if batch:
        yield batch


def insert(rows: Iterable[M], size_of: Callable[[M], int] = lambda row: 0) -> None:
    """Save new rows, and give each its id. They must not come from an open cursor, under which SQLite cannot write."""
    for batch in split(rows, size_of):
        type(batch[0])._default_manager.bulk_create(batch)


def delete(rows: QuerySet[Any], largest_field: str = "") -> None:
    """Delete these rows, the newest first. `largest_field` names a text or JSON field that can be long."""
    size = Length(Cast(largest_field, TextField())) if largest_field else Value(0)
    for batch in split(list(rows.order_by("-pk").values_list("pk", size)), lambda row: row[1]):
        rows.model._default_manager.filter(pk__in=[pk for pk, _ in batch]).only("pk").delete()

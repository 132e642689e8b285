"""Stores a version bit by bit where nobody sees it, so that one short transaction can then give it to its study.

A version that has no study is staged: it is still being stored, or it was replaced or abandoned and awaits deletion.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from django.db import Error

from annotation.core import batches
from annotation.core.database import exclusive
from annotation.core.errors import Refusal
from annotation.models import Item, Slot, SourceFile, Study, Version
from annotation.studies.source_storage import STORAGES

WAIT_SECONDS = 600
SCREEN_BYTES = 40


@contextmanager
def changing(slug: str, seconds: float = WAIT_SECONDS) -> Iterator[None]:
    """Lock out anyone else who would stage or replace this study's versions. Enter it outside any transaction.

    No participant waits for it. However it ends, whatever is left staged for the slug is deleted.
    """
    with exclusive(f"load-{slug}", seconds, f"{slug} is still being loaded or copied. Try again when that has ended."):
        try:
            yield
        finally:
            with suppress(Error):  # The rows stay hidden, and `clear_abandoned` tries again.
                _clear(slug)


def clear_abandoned() -> None:
    """Delete what was staged by processes that have died. It waits for no load."""
    for slug in set(Version.objects.filter(study=None).values_list("staged_for", flat=True)):
        with suppress(Refusal), changing(slug, seconds=0):
            pass


def store(files: Iterable[SourceFile], items: Iterable[Item], slots: Iterable[Slot]) -> None:
    batches.insert(files, lambda file: len(file.content))
    batches.insert(items, lambda item: sum(map(len, item.columns.values())))
    batches.insert(slots, lambda slot: SCREEN_BYTES * len(slot.screens))


def publish(version: Version, study: Study) -> None:
    """Make a staged version the study's current one. Call it under the study's lock."""
    version.study, version.staged_for = study, ""
    version.save(update_fields=["study", "staged_for"])
    study.current = version
    study.save(update_fields=["current", "title"])


def discard_current(study: Study, successor: Version) -> None:
    """Take from a locked study its current version, which nobody has begun. It is deleted when `changing` ends."""
    study.version.runs.update(version=successor)  # They are the record of what was spent.
    Version.objects.filter(pk=study.version.pk).update(study=None, staged_for=study.slug)


def _clear(slug: str) -> None:
    for version in list(Version.objects.filter(study=None, staged_for=slug).only("pk")):
        batches.delete(version.slots.all(), "screens")
        batches.delete(version.items.all(), "columns")
        for storage in STORAGES.values():
            storage.delete(version)
        version.files.exclude(digest="").delete()  # These rows are small.
        for file in list(version.files.only("pk")):
            file.delete()
        version.delete()

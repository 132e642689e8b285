"""Clears erased rows out of SQLite's files. PostgreSQL's files are its administrator's to clear.

A database of up to 256 MB is rewritten. Answers wait meanwhile, so above 32 MB it is put off until nobody has answered
for ten minutes.
"""

from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from annotation.core import jobs
from annotation.models import Assignment

JOB = "scrub"
DELAY = timedelta(minutes=1)  # So that several erasures share one rewrite.
# Answers wait while the file is rewritten, so a large one is left until nobody is answering.
LARGEST_REWRITTEN, LARGEST_IN_USE = 256 * 2**20, 32 * 2**20  # Bytes.
QUIET = timedelta(minutes=10)
PATIENCE_MS = 250  # They also wait while a checkpoint waits for a reader.


def ask_for(study_id: int) -> None:
    """Clear erased rows from SQLite's log, which keeps their earlier pages. Call it in the erasing transaction."""
    if connection.vendor == "sqlite":
        jobs.enqueue(JOB, study_id, delay=DELAY)
        transaction.on_commit(_empty_the_log, robust=True)


def scrub(study_id: int) -> None:
    """Rewrite the database, since a row that SQLite once moved can have left a copy in a page's free space."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    if not (_empty_the_log() and _rewrite()):
        jobs.enqueue(JOB, study_id, delay=DELAY)


def _rewrite() -> bool:
    """Vacuum the file unless it is too large. Return False if that has to be tried again."""
    size = _pragma("page_count") * _pragma("page_size")
    if size <= LARGEST_REWRITTEN:
        if size > LARGEST_IN_USE and _is_anyone_answering():
            return False
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    return _empty_the_log()


def _is_anyone_answering() -> bool:
    now = timezone.now()
    return Assignment.objects.filter(kind=Assignment.Kind.HUMAN, shown_at__range=(now - QUIET, now)).exists()


def _empty_the_log() -> bool:
    """Truncate the write-ahead log. Return False while something else, such as an export, is reading from it."""
    _pragma("wal_checkpoint(PASSIVE)")  # This copies what it can while others go on writing.
    usual = _pragma("busy_timeout")
    _pragma(f"busy_timeout={PATIENCE_MS}")
    try:
        return not _pragma("wal_checkpoint(TRUNCATE)")
    finally:
        _pragma(f"busy_timeout={usual}")


def _pragma(words: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {words}")
        return cursor.fetchone()[0]

"""Migrating, locks across processes, and read-only snapshots, on SQLite and on PostgreSQL."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock, Timeout

from annotation.core.db import guard
from annotation.core.errors import Refusal

POLL_SECONDS = 0.1
LARGE_CACHE_KB = 128 * 1024
SCHEMA_SECONDS = 3600


def prepare_database() -> None:
    """Apply pending migrations. Safe when several commands start at once, on any number of machines."""
    with exclusive("migrate", SCHEMA_SECONDS, "Another process is still upgrading the database. Wait for it."):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    guard.current().begin_work()


@contextmanager
def exclusive(name: str, seconds: float, refusal: str) -> Iterator[None]:
    """Hold a named lock among all who share the database. It spans commits, and a crash releases it."""
    with ExitStack() as stack:
        take = _take_advisory_lock if connection.vendor == "postgresql" else _take_file_lock
        if not take(stack, name, seconds):
            raise Refusal(refusal)
        yield


def _take_file_lock(stack: ExitStack, name: str, seconds: float) -> bool:
    try:
        stack.enter_context(FileLock(settings.DATA_DIR / f"{name}.lock").acquire(seconds))
    except Timeout:
        return False
    return True


def _take_advisory_lock(stack: ExitStack, name: str, seconds: float) -> bool:
    """Lock on a connection of its own, so that no failed transaction can keep it from being released."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    cursor = stack.enter_context(closing(connection.copy())).cursor()
    deadline = time.monotonic() + seconds
    while True:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [key])
        if cursor.fetchone()[0]:
            stack.callback(_unlock, cursor, key)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)


def _unlock(cursor: Any, key: int) -> None:
    """Release the lock now. Closing the connection would too, but only a moment after that returns."""
    if cursor.db.is_usable():
        cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


@contextmanager
def reading() -> Iterator[None]:
    """A transaction that sees no later commit, and makes no writer wait. Inside another, it adds nothing."""
    with ExitStack() as stack:
        if not connection.in_atomic_block:
            _begin_reading(stack)
        yield


@contextmanager
def writing_much() -> Iterator[None]:
    """Enlarge SQLite's cache for a statement that changes many rows. With 2 MB, it writes each page many times."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute(f"PRAGMA cache_size = -{LARGE_CACHE_KB}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA cache_size = {usual:d}")


def _begin_reading(stack: ExitStack) -> None:
    if connection.vendor == "postgresql":
        stack.enter_context(transaction.atomic())
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        guard.current().confirm_contents()  # A snapshot from just before a restore would find every table empty.
        return
    sqlite: Any = connection
    sqlite.ensure_connection()  # Connecting sets the mode.
    configured, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        stack.enter_context(transaction.atomic())
    finally:
        sqlite.transaction_mode = configured

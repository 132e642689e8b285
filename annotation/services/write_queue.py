"""Makes SQLite's writers take turns, across threads and processes.

SQLite keeps no queue: a writer that finds the lock taken sleeps and tries again, and one that writes back to back would
have it again every time. So whoever is waiting holds a lock on a file, which every other writer must get first.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from django.conf import settings

TAKES_THE_LOCK = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
POLL_SECONDS = 0.001
# The queue only makes the order fair. Past this, as behind a suspended process, a writer goes on without it.
PATIENCE_SECONDS = 2


def join(connection: Any, **_: Any) -> None:
    """Have a new connection queue for each write."""
    if connection.vendor == "sqlite" and sys.platform != "win32" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)  # Django removes a temporary wrapper from the end.


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    if context["connection"].in_atomic_block or not sql.startswith(TAKES_THE_LOCK):
        return execute(sql, params, many, context)
    with next_in_line():
        return execute(sql, params, many, context)


@contextmanager
def next_in_line() -> Iterator[None]:
    """Keep other writers from starting. If the file cannot be opened, it keeps nobody."""
    with ExitStack() as stack:
        with suppress(OSError):
            file = os.open(settings.DATA_DIR / "write-queue.lock", os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, file)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _try_lock(file) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
        yield


def _try_lock(file: int) -> bool:
    """Not by filelock, which would add a tenth to the cost of a page."""
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

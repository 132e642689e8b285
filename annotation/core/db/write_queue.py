"""Makes SQLite's writers take turns, across threads and processes.

SQLite keeps no queue: a writer that finds the lock taken sleeps and tries again, and one that writes back to back would
have it again every time. So whoever is waiting holds a lock on a file, which every other writer must get first.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings
from django.db import connection

POLL_SECONDS = 0.001
# The queue only makes the order fair. Past this, as behind a suspended process, a writer goes on without it.
PATIENCE_SECONDS = 2
MOST_PAUSES, LONGEST_PAUSE_SECONDS = 4, 0.2
_one_thread = threading.Lock()  # Polling costs CPU, so only one thread of a process does it, and the others sleep.


@contextmanager
def next_in_line(seconds: float) -> Iterator[bool]:
    """Keep other writers from starting. Gives False if another was still next after `seconds`."""
    deadline = time.monotonic() + min(seconds, PATIENCE_SECONDS)
    with ExitStack() as stack:
        yield _lead_this_process(stack, deadline) and _lead_all_processes(stack, deadline)


def is_anyone_waiting() -> bool:
    with next_in_line(0) as is_next:
        return not is_next


@contextmanager
def giving_way() -> Iterator[None]:
    """Wrap one of a long run of transactions. If others queued behind it, pause for as long as it took."""
    began = time.monotonic()
    yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        seconds = min(time.monotonic() - began, LONGEST_PAUSE_SECONDS)
        for _ in range(MOST_PAUSES):
            if not is_anyone_waiting():
                return
            time.sleep(seconds)


def _lead_this_process(stack: ExitStack, deadline: float) -> bool:
    is_first = _one_thread.acquire(blocking=False)
    if not (is_first or _one_thread.acquire(timeout=max(0, deadline - time.monotonic()))):
        return False
    stack.callback(_one_thread.release)
    if not is_first:
        # Without a pause, these threads would pass the turn among themselves before another process could look.
        time.sleep(POLL_SECONDS)
    return True


def _lead_all_processes(stack: ExitStack, deadline: float) -> bool:
    with suppress(OSError):  # With no file there is no queue, and SQLite's own lock still keeps writes apart.
        file = os.open(f"{settings.DATA_DIR}/write-queue.lock", os.O_RDWR | os.O_CREAT, 0o600)
        stack.callback(os.close, file)
        while not _try_lock(file):
            if time.monotonic() >= deadline:
                return False
            time.sleep(POLL_SECONDS)
    return True


def _try_lock(file: int) -> bool:
    """Lock the file if it is free. filelock would take 0.3 ms. Windows has no `flock`, and so no queue."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True

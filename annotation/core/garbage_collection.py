"""Keeps Python's garbage collector from stopping a process while that starts, or holds a large study in memory."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

NEVER = 2**31 - 1
_USUAL = gc.get_threshold()
_lock, _holders = threading.Lock(), 0


@contextmanager
def kept_for_good() -> Iterator[None]:
    """Spare every collection, and the process's exit, from visiting what has been made by the end of the block."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def without_full_collections() -> Iterator[None]:
    """Put off full collections, which visit every item and slot while no page is served. Minor ones still run."""
    _hold(1)
    try:
        yield
    finally:
        _hold(-1)


def _hold(change: int) -> None:
    global _holders
    with _lock:
        _holders += change
        gc.set_threshold(*_USUAL[:2], NEVER if _holders else _USUAL[2])

"""The most that a file, or the items made from it, may hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from annotation.engine.problems import DesignError, Problem

LIMITS = {
    "bytes": 200_000_000,
    "unpacked bytes": 500_000_000,
    "rows": 1_000_000,
    "columns": 16_384,
    "characters in its header": 1_000_000,
    "cells": 50_000_000,
    "cells in a sheet that is nearly empty": 10_000_000,
    "characters": 500_000_000,
    "characters in one item": 5_000_000,
    "bytes in an image or a clip": 50_000_000,
    "pixels in an image": 40_000_000,
    "bytes of decoded sound": 50_000_000,
    "images and clips": 20_000,
    "bytes of images and clips": 5_000_000_000,
    "answer fields": 10_000,
    "bytes of answers": 2_500_000,
}

_lifted = ContextVar("lifted", default=False)


def exceeds(count: int, unit: str) -> bool:
    return count > LIMITS[unit] and not _lifted.get()


@contextmanager
def lifted(is_lifted: bool = True) -> Iterator[None]:
    """Switch the limits off, for a stored study, which must open whatever they have since become."""
    token = _lifted.set(is_lifted)
    try:
        yield
    finally:
        _lifted.reset(token)


class OutOfMemory(DesignError):
    def __init__(self, place: str) -> None:
        remedy = "Keep only the rows and columns that are needed, or use a machine with more memory."
        super().__init__(Problem(place, "this needs more memory than is available", remedy))


@contextmanager
def within_memory(place: str) -> Iterator[None]:
    """Refuse what is within every limit and still too large for this machine."""
    reserve = bytes(4_000_000)  # Writing the refusal takes memory too.
    try:
        yield
    except MemoryError as error:
        del reserve
        error.__traceback__ = None
        raise OutOfMemory(place) from None

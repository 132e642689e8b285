"""Keeps images and clips in Django's storage, under the hash of their content. Nothing stored is ever changed.

Each has two files: the researcher's own, and the copy without metadata that people and models are sent.
"""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from annotation.core.errors import Refusal
from annotation.engine.media import digest_of, served_copy

ORIGINAL, SERVED = "original/{}", "served/{}"


class WholeFiles(FileSystemStorage):
    """Gives a file its name once it is whole and on disk, so that a crash leaves no part under a hash."""

    def _save(self, name: str, content: Any) -> str:
        (path := Path(self.path(name))).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as file:
            file.writelines(content.chunks())
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
        return name


class Lost(Refusal):
    def __init__(self, name: str) -> None:
        remedy = "Check STUDYAPP_MEDIA_STORAGE and the data directory, or load the study's folder again."
        super().__init__(f"The stored copy of {name} is missing. {remedy}")


def keep(name: str, digest: str, read: Callable[[], bytes]) -> None:
    """Store a file that was checked, unless it is there already. It is safe to repeat."""
    try:
        if all(default_storage.exists(place.format(digest)) for place in (ORIGINAL, SERVED)):
            return
        if digest_of(content := read()) != digest:
            raise Refusal(f"{name} is no longer the file that was checked, so nothing was changed. Try again.")
        default_storage.save(ORIGINAL.format(digest), ContentFile(content))
        default_storage.save(SERVED.format(digest), ContentFile(served_copy(content)))
    except Refusal:
        raise
    except Exception as error:  # Each storage has errors of its own.
        remedy = "Check the free space, or STUDYAPP_MEDIA_STORAGE and its credentials."
        raise Refusal(f"{name} could not be stored, so nothing was changed: {error}. {remedy}") from error


def original(name: str, digest: str) -> bytes:
    with _open(ORIGINAL, name, digest) as file:
        return file.read()


def size_of(name: str, digest: str) -> int:
    try:
        return default_storage.size(ORIGINAL.format(digest))
    except FileNotFoundError:
        raise Lost(name) from None


def open_served(digest: str) -> IO[bytes]:
    return _open(SERVED, "an image or a clip", digest)


def served(digest: str) -> bytes:
    with open_served(digest) as file:
        return file.read()


def _open(place: str, name: str, digest: str) -> Any:
    try:
        return default_storage.open(place.format(digest))
    except FileNotFoundError:
        raise Lost(name) from None

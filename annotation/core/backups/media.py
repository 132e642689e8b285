"""The images and clips in a backup. They follow the database's tables, as one more."""

import logging
from base64 import b64decode
from collections.abc import Iterator, Mapping
from functools import partial

from annotation.core import media_storage
from annotation.core.backups import archive, tables

TABLE = "media"

logger = logging.getLogger(__name__)


def as_tables(models: Mapping[str, tables.Model]) -> Iterator[archive.Table]:
    """Yield the table of the files that any version names, if one does."""
    files: tables.Model = models.get("annotation_sourcefile")
    if hasattr(files, "digest") and (
        names := dict(files._base_manager.exclude(digest="").values_list("digest", "name"))
    ):
        yield archive.Table(TABLE, ["digest", "content"], 0, _rows(names))


def _rows(names: Mapping[str, str]) -> Iterator[archive.Row]:
    for digest in sorted(names):
        try:
            yield [digest, media_storage.original(names[digest], digest)]
        except media_storage.Lost as lost:  # The answers must still be saved.
            logger.warning("Left out of the backup. %s", lost)


def restore(table: archive.Table) -> None:
    """Store each file. Its content is checked against its digest, so a damaged backup stores nothing wrong."""
    for digest, content in table.rows:
        media_storage.keep("A file in the backup", digest, partial(b64decode, content))

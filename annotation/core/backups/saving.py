"""Writes the database as it is at one moment, while people go on answering."""

import os
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from django.db.models import BinaryField, JSONField, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from annotation.core.backups import archive, media, tables
from annotation.core.database import prepare_database, reading
from annotation.core.db import guard
from annotation.core.errors import Refusal

ROWS_AT_ONCE = 500


def back_up(file: IO[bytes]) -> archive.Summary:
    """Write a backup. An earlier release's database is saved as it is, so that this can come before an upgrade."""
    if not tables.applied_migrations():
        prepare_database()
    with tables.one_at_a_time(), guard.current().unguarded(), reading():
        taken_at, migrations = timezone.now(), tables.applied_migrations()
        models = tables.models_after(migrations, "The database")
        stored = (_table(models[name]) for name in sorted(models))
        return archive.write(file, taken_at, migrations, chain(stored, media.as_tables(models)))


def back_up_to(path: Path) -> archive.Summary:
    """Write a backup to a new file that only its owner can read. It gets its name once it is whole and on disk."""
    if path.exists():
        raise Refusal(f"{path} exists, and a backup overwrites nothing. Give the name of a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".partial", delete=False) as file:
        try:
            summary = back_up(file)
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).rename(path)
        except BaseException:
            Path(file.name).unlink()
            raise
    return summary


def _table(model: tables.Model) -> archive.Table:
    name, fields = model._meta.db_table, model._meta.concrete_fields
    # JSON is copied as the text that is stored, which keeps its order, and its null apart from SQL's.
    values = [Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname for field in fields]
    rows = (model._base_manager.none() if name in tables.PASSING else model._base_manager).order_by("pk")
    at_once = 1 if any(isinstance(field, BinaryField) for field in fields) else ROWS_AT_ONCE
    columns = [field.column for field in fields]
    return archive.Table(name, columns, tables.last_id(model), rows.values_list(*values).iterator(at_once))

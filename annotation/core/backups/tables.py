"""The tables as the database's own migrations describe them, so that no list of them can fall out of date."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import AutoField

from annotation.core.database import exclusive
from annotation.core.errors import Refusal

Migration = tuple[str, str]
Model = Any  # Made from migrations, and so of no class that is known here.
# Their rows stay behind: a session would log its reader in, and a heartbeat is of another server's worker.
PASSING = {"django_session", "annotation_heartbeat"}
WAIT_SECONDS = 3600


def one_at_a_time() -> AbstractContextManager[None]:
    return exclusive("backup", WAIT_SECONDS, "Another backup or restore is still running. Wait for it.")


def applied_migrations() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def models_after(migrations: Collection[Migration], of: str) -> dict[str, Model]:
    """Build the models as these migrations leave them, by table name. `of` names their source in a refusal."""
    loader = MigrationLoader(None)
    if unknown := sorted(set(migrations) - set(loader.graph.nodes)):
        raise Refusal(f"{of} is of a later release of studyapp, which has {'.'.join(unknown[0])}. Upgrade studyapp.")
    models = loader.project_state(list(migrations)).apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if not model._meta.proxy}


def last_id(model: Model) -> int:
    if not isinstance(model._meta.pk, AutoField):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", _sequence(model))
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        return cursor.fetchone()[0] or 0


def raise_last_id(model: Model, to: int) -> None:
    """Raise the table's id counter. It is never lowered: PostgreSQL would not undo that if the restore failed."""
    if to <= last_id(model):
        return
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [*_sequence(model), to])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, to])


def _sequence(model: Model) -> list[str]:
    return [model._meta.db_table, model._meta.pk.column]

"""Puts a backup in the place of the database, in one transaction: a server that is running sees all of it or none.

The new row of `Restoration` is what tells every process that its caches and its work under way are out of date.
"""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import IO, Any

from django import db
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from annotation.core import batches, leases
from annotation.core.backups import archive, media, tables
from annotation.core.database import prepare_database
from annotation.core.db import guard
from annotation.core.errors import Refusal
from annotation.models import Job, Restoration

# A new installation has rows in these before anyone has used it.
NOT_DATA = {*tables.PASSING, "auth_permission", "django_content_type", "annotation_allowance", "annotation_restoration"}
KEPT = "annotation_heartbeat"  # The workers here go on running.
AS_WRITTEN = (models.CharField, models.TextField, models.IntegerField, models.BooleanField, models.JSONField)
MOST_VALUES = 999  # In one statement.
LOCK_TRIES = 120


def restore(
    file: IO[bytes], replace: bool = False, casts_doubt: bool = True, tidy: Callable[[], object] = lambda: None
) -> archive.Summary:
    """Fill the database from a backup, whose rows it leaves as they are. Call it outside any transaction.

    `tidy` is called first, to delete leftovers that would make an unused database seem to hold data.
    """
    reader = archive.Reader(file)
    theirs = tables.models_after(reader.migrations, "This backup")
    prepare_database()
    tidy()
    with (
        tables.one_at_a_time(),
        guard.current().unguarded(),
        connection.constraint_checks_disabled(),
        transaction.atomic(),
    ):
        _clear(tables.models_after(tables.applied_migrations(), "The database"), replace)
        _migrate(reader.migrations)
        _fill(reader, theirs)
        _migrate(None)
        Restoration.objects.create(backed_up_at=reader.taken_at, casts_doubt=casts_doubt)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")
    return reader.summary


def _clear(ours: dict[str, tables.Model], replace: bool) -> None:
    if not replace:
        _require_empty(ours)  # Before the lock too, so that a refusal holds nobody up.
    if connection.vendor == "postgresql":
        _lock(ours)
    if not replace:
        _require_empty(ours)
    if job := Job.objects.filter(leases.is_held()).first():
        raise Refusal(f"A {job.kind} job is running, so nothing was restored. Stop the workers, or wait for it.")
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), [name for name in ours if name != KEPT]):
            cursor.execute(statement)


def _require_empty(ours: dict[str, tables.Model]) -> None:
    if any(model._base_manager.exists() for name, model in ours.items() if name not in NOT_DATA):
        raise Refusal(
            "This database has studies or accounts, so nothing was restored. "
            "To erase them and restore, back them up first, and add --replace."
        )


def _lock(names: Iterable[str]) -> None:
    """Lock the tables. It backs off and retries before PostgreSQL would end a participant's request as a deadlock."""
    with connection.cursor() as cursor:
        for _ in range(LOCK_TRIES):
            try:
                with transaction.atomic():
                    cursor.execute("SET LOCAL statement_timeout = '500ms'")
                    cursor.execute(f"LOCK TABLE {', '.join(map(connection.ops.quote_name, names))}")
                    cursor.execute("SET LOCAL statement_timeout = 0")
                return
            except db.OperationalError:
                if not connection.is_usable():
                    raise
    raise Refusal("The database stayed busy, so nothing was restored. Stop the server and the workers, and try again.")


def _migrate(migrations: list[tables.Migration] | None) -> None:
    """Migrate back to an earlier release's tables, or with None, on to this one's."""
    executor = MigrationExecutor(connection, _settle_constraints)
    if migrations is None:
        if plan := executor.migration_plan(leaves := executor.loader.graph.leaf_nodes()):
            executor.migrate(leaves, plan)
        return
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    if later := [(step, True) for step, _ in reversed(everything) if (step.app_label, step.name) not in migrations]:
        executor.migrate([], later)


def _settle_constraints(action: str, *_: Any) -> None:
    """Run deferred checks after each migration, since PostgreSQL alters no table that has any pending."""
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


def _fill(reader: archive.Reader, theirs: dict[str, tables.Model]) -> None:
    where = "The backup"
    try:
        for table in reader.tables():
            where = f"The backup's table {table.name}"
            if table.name == media.TABLE:
                media.restore(table)
            else:
                _insert(theirs[table.name], table)
        where = "The backup"
        connection.check_constraints()
    except (db.DataError, db.IntegrityError, db.ProgrammingError, ValidationError, ValueError, KeyError) as error:
        reader.finish()  # Damage is the likelier cause, and the checksum is at the end.
        cause = str(error).strip().split("\n")[0]
        raise Refusal(f"{where} does not fit this database, so nothing was restored: {cause}") from None


def _insert(model: tables.Model, table: archive.Table) -> None:
    fields, quote = {field.column: field for field in model._meta.concrete_fields}, connection.ops.quote_name
    readers = [(n, read) for n, column in enumerate(table.columns) if (read := _reader(fields[column]))]
    start = f"INSERT INTO {quote(table.name)} ({', '.join(map(quote, table.columns))}) VALUES "
    places = f"({', '.join(['%s'] * len(table.columns))})"
    with connection.cursor() as cursor:
        for batch in batches.split(table.rows, _text_size, MOST_VALUES // len(table.columns)):
            for row in batch:
                for n, read in readers:
                    row[n] = None if row[n] is None else read(row[n])
            cursor.execute(start + ", ".join([places] * len(batch)), list(chain.from_iterable(batch)))
    tables.raise_last_id(model, table.last_id)


def _text_size(row: archive.Row) -> int:
    return sum(len(value) for value in row if isinstance(value, str))


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """What turns a value of the backup into one for this database, where the two differ."""
    field, database = getattr(field, "target_field", field), db.connections[db.DEFAULT_DB_ALIAS]
    if isinstance(field, AS_WRITTEN):
        return None
    return lambda value: field.get_db_prep_save(field.to_python(value), database)

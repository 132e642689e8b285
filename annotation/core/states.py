"""Changes a row's state and logs it, and locks a study while it changes."""

from collections.abc import Iterable
from typing import Any

from django.db import connection, transaction
from django.db.models import F, QuerySet, Value
from django.utils import timezone

from annotation.models import Event, Study, statements


def move(row: Any, allowed: Iterable[str], to: str, *, actor: str = "", reason: str = "", **fields: Any) -> bool:
    """Move `row` if it is in an allowed state, and log that. Of several callers at once, exactly one gets True."""
    with transaction.atomic(savepoint=False):
        if not statements.update(type(row), {"state": to, **fields}, pk=row.pk, state=tuple(allowed)):
            return False
        log(row, row.state, to, actor=actor, reason=reason)
    for name, value in {"state": to, **fields}.items():
        setattr(row, name, value)
    return True


def move_all(rows: QuerySet[Any], to: str, study_id: int, *, actor: str = "", reason: str = "", **fields: Any) -> int:
    """Move and log each of a study's `rows` in two statements, and count them. Hold the lock that guards them."""
    subject = {"study_id": Value(study_id), "subject": Value(rows.model._meta.model_name), "subject_id": F("pk")}
    change = {"before": F("state"), "after": Value(to), "actor": Value(actor), "reason": Value(reason)}
    event: dict[str, Any] = {**subject, **change, "at": Value(timezone.now())}
    select, values = rows.order_by("pk").values_list(*event.values()).query.sql_with_params()
    columns = ", ".join(f'"{name}"' for name in event)
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.execute(f'INSERT INTO "{Event._meta.db_table}" ({columns}) {select}', values)
        return rows.update(state=to, **fields)


def log(row: Any, before: str, after: str, *, actor: str = "", reason: str = "") -> None:
    """Add to the study's audit log. `row` is the study, or a row of it. No `reason` may hold a platform id."""
    study_id = row.pk if isinstance(row, Study) else row.study_id
    subject = {"study_id": study_id, "subject": row._meta.model_name, "subject_id": row.pk}
    statements.insert(Event(**subject, before=before, after=after, actor=actor, reason=reason))


def lock_study(study_id: int) -> Study:
    """Lock the study until the transaction ends. Take it before any other row's lock, so that none can deadlock.

    SQLite has no row locks, and needs none: its write transactions already run one at a time.
    """
    return statements.get(Study, lock=True, pk=study_id)

"""Ties each piece of work (a request, a job or a command) to the contents that the database had when it began.

After a restore, the same row ids name other rows. So the first statement of a piece of work is preceded by one small
query, which notes what the database holds, and also finds a connection that has died. From then on, that work's
writes are refused if the contents have been replaced, and it shares caches only with work that saw the same contents.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django import db
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorDebugWrapper, CursorWrapper

from annotation.core.db.faults import Fault, Unusable, fault_of

Execute = Callable[[str], Any]
WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|REPLACE)\b", re.IGNORECASE)
INSTALLED_AT = "(SELECT CAST(min(applied) AS text) FROM django_migrations)"
LAST_RESTORE = "(SELECT coalesce(max(id), 0) FROM annotation_restoration)"
LAST_LOAD = "(SELECT id || ' ' || loaded_at FROM annotation_version ORDER BY id DESC LIMIT 1)"


class Contents(NamedTuple):
    installed_at: str  # Differs between installations.
    last_restore: int  # Each restore raises it.
    last_load: str | None  # Shows a return to an earlier copy by other means, such as pg_restore or a failover.


class GuardedCursor(CursorWrapper):
    def _execute(self, sql: str, params: Any, *_: Any) -> Any:
        execute = super()._execute  # type: ignore[misc]
        return self.db._watch(lambda sql: execute(sql, params), sql, self.cursor)

    def _executemany(self, sql: str, param_list: Any, *_: Any) -> Any:
        execute = super()._executemany  # type: ignore[misc]
        return self.db._watch(lambda sql: execute(sql, param_list), sql, self.cursor)


class GuardedDebugCursor(GuardedCursor, CursorDebugWrapper):
    pass


class Guarded(BaseDatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._needs_reconnect = False
        self.begin_work()

    def begin_work(self) -> None:
        """Start a new piece of work, without a query. No row id that was read earlier may still be in use."""
        self._has_looked = False

    def join_work(self, contents: Contents | None) -> None:
        """Go on with another thread's work. With None, nothing is guarded and no cache is shared."""
        self._has_looked, self._contents = True, contents
        self._cache_scope: Hashable = contents or object()

    @contextmanager
    def unguarded(self) -> Iterator[None]:
        """Switch the guard off, for a backup or a restore."""
        self.join_work(None)
        try:
            yield
        finally:
            self.begin_work()

    def prepare_database(self) -> None:
        """Switch the guard off before Django migrates, which can remove the tables that it reads."""
        super().prepare_database()
        self.join_work(None)

    @property
    def contents(self) -> Contents | None:
        """What the database held when this work began. None if it has no tables yet."""
        self._look()
        return self._contents

    @property
    def cache_scope(self) -> Hashable:
        """A cache key that is equal for two pieces of work only if a version's id means the same to both."""
        self._look()
        return self._cache_scope

    def confirm_contents(self) -> None:
        """Raise if the contents were replaced. In a transaction, the answer holds until that ends."""
        if self.contents and self._ask(f"SELECT {self._is_replaced()}")[0]:
            raise Unusable(Fault.REPLACED)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        if not autocommit:
            self._look()  # Once a transaction has begun, its connection cannot be exchanged.
        super().set_autocommit(autocommit, *args, **kwargs)

    def make_cursor(self, cursor: Any) -> CursorWrapper:
        return GuardedCursor(cursor, self)

    def make_debug_cursor(self, cursor: Any) -> CursorDebugWrapper:
        return GuardedDebugCursor(cursor, self)

    def _cursor(self, name: str | None = None) -> Any:
        self._look()
        return super()._cursor(name)  # type: ignore[misc]

    def _look(self) -> None:
        if self._has_looked:
            return
        can_reconnect = self.connection is not None and not self.in_atomic_block
        if can_reconnect and self._needs_reconnect:
            self.close()
        self._needs_reconnect = False
        try:
            self.join_work(self._read_contents())
        except db.Error as error:
            if not can_reconnect or fault_of(error) is not Fault.AWAY:
                raise
            self.close()
            self.join_work(self._read_contents())

    def _read_contents(self) -> Contents | None:
        self.ensure_connection()
        try:
            return Contents(*self._ask(f"SELECT {INSTALLED_AT}, {LAST_RESTORE}, {LAST_LOAD}"))
        except db.Error as error:
            if fault_of(error):
                raise
            return None

    def _is_replaced(self) -> str:
        assert self._contents
        installed_at, last_restore, _ = self._contents
        return f"{LAST_RESTORE} > {last_restore:d} OR {INSTALLED_AT} <> '{installed_at}'"

    def _ask(self, sql: str) -> Any:
        with self.wrap_database_errors:
            cursor = self.connection.cursor()
            try:
                cursor.execute(sql)
                return cursor.fetchone()
            finally:
                cursor.close()

    def _watch(self, execute: Execute, sql: str, cursor: Any) -> Any:
        try:
            return self._run(execute, sql, cursor)
        except db.Error as error:
            # A connection that was opened read-only stays so, even when the database no longer is.
            self._needs_reconnect |= fault_of(error) is Fault.READ_ONLY
            raise

    def _run(self, execute: Execute, sql: str, cursor: Any) -> Any:
        """Run one statement. A write must fail, and change nothing, if the contents were replaced."""
        raise NotImplementedError


def current() -> Guarded:
    """This thread's connection."""
    return db.connections[db.DEFAULT_DB_ALIAS]  # type: ignore[return-value]

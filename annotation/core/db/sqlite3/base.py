"""SQLite. A statement waits for the write lock here, and only for a moment at a time inside SQLite.

While SQLite waits, it holds that connection's mutex. Python's garbage collector needs the same mutex to free one of the
connection's old cursors, and runs in whichever thread it pleases. If that is the thread with the write lock, each
waits for the other, and every other writer waits too, for as long as SQLite does.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from django import db
from django.db.backends.sqlite3 import base

from annotation.core.db.faults import Fault, Unusable
from annotation.core.db.guard import WRITE, Contents, Execute, Guarded
from annotation.core.db.write_queue import next_in_line

BEGIN_WRITING = "BEGIN IMMEDIATE"
INSIDE_MS, PAUSE_SECONDS = 20, 0.001
WORTH_WAITING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)
_inodes: dict[str, int | None] = {}  # Of each file, when this process first opened it.


class Cursor(base.SQLiteCursorWrapper):
    """Can keep the rows that a write returns, because SQLite commits nothing while any is unread."""

    kept: Iterator[Any] | None = None

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Write the placeholders as SQLite does. Django's regular expression is slow, and only `%%` needs it."""
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)

    def fetchone(self) -> Any:
        return super().fetchone() if self.kept is None else next(self.kept, None)

    def fetchmany(self, size: int | None = 1) -> list[Any]:
        return super().fetchmany(size) if self.kept is None else list(islice(self.kept, size))

    def fetchall(self) -> list[Any]:
        return super().fetchall() if self.kept is None else list(self.kept)


class DatabaseWrapper(Guarded, base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        self._check_file()
        connection: sqlite3.Connection = super().get_new_connection(conn_params)
        connection.execute(f"PRAGMA busy_timeout={INSIDE_MS}").close()
        self.patience_seconds: float = conn_params["timeout"]
        _inodes.setdefault(self.settings_dict["NAME"], self._inode())
        return connection

    def create_cursor(self, name: str | None = None) -> Cursor:
        cursor: Cursor = self.connection.cursor(factory=Cursor)
        return cursor

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        self.ensure_connection()
        usual, self.patience_seconds = self.patience_seconds, seconds
        try:
            yield
        finally:
            self.patience_seconds = usual

    def _start_transaction_under_autocommit(self) -> None:
        super()._start_transaction_under_autocommit()  # type: ignore[misc]
        with self._rolling_back_on_error():
            self.confirm_contents()

    def _run(self, execute: Execute, sql: str, cursor: Any) -> Any:
        cursor.kept = None
        if sql.startswith('INSERT INTO "annotation_version"'):
            self._cache_scope = object()  # If this is rolled back, SQLite gives its id to the next version.
        if sql == BEGIN_WRITING:
            return self._in_turn(partial(execute, sql))
        if self.connection.in_transaction or not WRITE.match(sql):
            return self._patiently(partial(execute, sql))
        self._in_turn(partial(super()._ask, BEGIN_WRITING))
        with self._rolling_back_on_error():
            self.confirm_contents()
            result = execute(sql)
            cursor.kept = iter(cursor.fetchall())
            self.connection.commit()
        return result

    def _ask(self, sql: str) -> Any:
        return self._patiently(partial(super()._ask, sql))

    def _in_turn(self, begin: Callable[[], Any]) -> Any:
        with next_in_line(self.patience_seconds):
            return self._patiently(begin)

    def _patiently(self, run: Callable[[], Any]) -> Any:
        began = time.monotonic()
        while True:
            try:
                return run()
            except db.OperationalError as error:
                is_busy = getattr(error.__cause__, "sqlite_errorcode", None) in WORTH_WAITING
                if not is_busy or time.monotonic() - began >= self.patience_seconds:
                    raise
            time.sleep(PAUSE_SECONDS)

    @contextmanager
    def _rolling_back_on_error(self) -> Iterator[None]:
        with self.wrap_database_errors:
            try:
                yield
            except BaseException:
                self.connection.rollback()
                raise

    def _read_contents(self) -> Contents | None:
        self._check_file()
        return super()._read_contents()

    def confirm_contents(self) -> None:
        self._check_file()
        super().confirm_contents()

    def _check_file(self) -> None:
        """Raise if the file was moved: writes would be lost, and reconnecting would mix its log into the new one."""
        if (inode := _inodes.get(self.settings_dict["NAME"])) and inode != self._inode():
            raise Unusable(Fault.MOVED)

    def _inode(self) -> int | None:
        try:
            return os.stat(self.settings_dict["NAME"]).st_ino  # noqa: PTH116 (a Path would cost more than the call)
        except OSError:
            return None

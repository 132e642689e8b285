"""PostgreSQL. The check that guards a transaction's writes is sent with the first of them, in the same round trip."""

from typing import Any

from django import db
from django.db.backends.postgresql import base

from annotation.core.db.faults import Fault, Unusable
from annotation.core.db.guard import WRITE, Execute, Guarded

ALARM = "contents_were_replaced"  # No such setting exists, so asking for it raises an error, which plain SQL cannot.


class DatabaseWrapper(Guarded, base.DatabaseWrapper):
    _is_confirmed = False  # The check locks a table that a restore needs, so it holds until that lock is released.

    def _run(self, execute: Execute, sql: str, cursor: Any) -> Any:
        if self._is_confirmed or not self._contents or not WRITE.match(sql):
            return execute(sql)
        check = f"SELECT current_setting('{ALARM}') WHERE {self._is_replaced()}"
        try:
            result = execute(f"{check}; {sql}")
        except db.ProgrammingError as error:
            if f'"{ALARM}"' in str(error).partition("\n")[0]:
                raise Unusable(Fault.REPLACED) from None
            raise
        self._is_confirmed = not self.autocommit and cursor.rowcount > 0  # An `executemany` of no rows sends nothing.
        return result

    def _set_autocommit(self, autocommit: bool) -> None:
        """Django calls this at each end of a transaction, and on connecting."""
        self._is_confirmed = False
        super()._set_autocommit(autocommit)  # type: ignore[misc]

    def _savepoint_rollback(self, sid: str) -> None:
        self._is_confirmed = False
        super()._savepoint_rollback(sid)  # type: ignore[misc]

"""Checks that the database would take an answer now, by committing a small write.

Each web process tries at most one write a second. A busy database passes, unless every try for a minute finds it busy.
"""

import shutil
import threading
import time
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import Any

from django import db
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from annotation.core.db import guard
from annotation.core.db.faults import Fault, Unusable, fault_of
from annotation.models import Heartbeat

PROBE = "probe"  # The row of the heartbeats that it writes to.
LEAST_FREE_BYTES = 1_000_000  # With less, SQLite can still take a small write into its log, and soon no answer.
WAIT_SECONDS = 0.2
REUSE_SECONDS = 1
SILENT_SECONDS = 10  # A try that has lasted so long is of a database that does not answer.
STUCK_SECONDS, STUCK_PROBES = 60, 3


def try_writing(wait_seconds: float) -> None:
    """Commit a write, or raise the database's error. It counts as busy after a wait of `wait_seconds`."""
    database: Any = guard.current()
    with ExitStack() as stack:
        if database.vendor == "sqlite":
            stack.enter_context(database.waiting_at_most(wait_seconds))
            if shutil.disk_usage(Path(database.settings_dict["NAME"]).parent).free < LEAST_FREE_BYTES:
                raise Unusable(Fault.FULL)
        stack.enter_context(transaction.atomic())
        if database.vendor == "postgresql":
            _ask_for_space(wait_seconds)
        Heartbeat.note([PROBE])


def _ask_for_space(wait_seconds: float) -> None:
    """Make PostgreSQL allocate a disk block, since it can still change an existing row on a full disk."""
    with db.connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = %s", [round(1000 * wait_seconds)])
        cursor.execute("SELECT has_database_privilege(current_database(), 'TEMP')")
        if cursor.fetchone()[0]:
            cursor.execute("CREATE TEMP TABLE IF NOT EXISTS probe (n integer) ON COMMIT DELETE ROWS")
            cursor.execute("INSERT INTO probe VALUES (1)")


class Monitor:
    """Checks the database for one process, with one write at a time and at most one a second."""

    def __init__(self) -> None:
        self._probing = threading.Lock()
        self._problem, self._began, self._fresh_until = "", inf, 0.0
        self._busy_probes, self._busy_since = 0, 0.0

    def problem(self) -> str:
        """Say what is wrong, or return blank. Being busy is a problem only once it has lasted for a minute."""
        if not self._probing.acquire(blocking=not self._fresh_until):
            return Fault.AWAY.value if time.monotonic() - self._began > SILENT_SECONDS else self._problem
        try:
            if (now := time.monotonic()) >= self._fresh_until:
                self._began = now
                self._problem = self._probe()
                self._fresh_until = time.monotonic() + REUSE_SECONDS
            return self._problem
        finally:
            self._began = inf
            self._probing.release()

    def _probe(self) -> str:
        try:
            try_writing(WAIT_SECONDS)
        except db.Error as error:
            if (fault := fault_of(error)) is Fault.BUSY:
                return fault.value if self._is_stuck() else ""
            problem = fault.value if fault else "The database cannot be used. Run: studyapp doctor"
        else:
            problem = ""
        self._busy_probes = 0
        return problem

    def _is_stuck(self) -> bool:
        if not self._busy_probes:
            self._busy_since = time.monotonic()
        self._busy_probes += 1
        return self._busy_probes >= STUCK_PROBES and time.monotonic() - self._busy_since >= STUCK_SECONDS


monitor = Monitor()


def healthz(request: HttpRequest) -> HttpResponse:
    problem = monitor.problem()
    return HttpResponse(f"{problem or 'ok'}\n", status=503 if problem else 200, content_type="text/plain")

"""The embedded worker: a real Celery worker on an in-memory broker, in a process that `serve` keeps alive."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

RESTART_SECONDS = 2
STOP_SECONDS = 20


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Keep a worker running, unless REDIS_URL is set: separate workers then do the jobs."""
    if os.environ.get("REDIS_URL", "").strip():
        yield
        return
    keeper = _Keeper()
    threading.Thread(target=keeper.watch, daemon=True).start()
    try:
        yield
    finally:
        keeper.stop()


class _Keeper:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.process = self._start()

    def watch(self) -> None:
        while wait([self.process.sentinel]) and not self.stopping.wait(RESTART_SECONDS):
            print("The worker stopped, and is being started again.", file=sys.stderr)
            self.process = self._start()

    def stop(self) -> None:
        self.stopping.set()
        self.process.terminate()
        self.process.join(STOP_SECONDS)
        self.process.kill()

    def _start(self) -> multiprocessing.Process:
        process = multiprocessing.Process(target=_work, name="worker")
        process.start()
        return process


def stop_with_parent() -> None:
    """End this process when its parent ends, so that a killed `serve` leaves nothing to hold its port."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _work() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # A fork inherits the server's handlers.
        signal.signal(number, signal.SIG_DFL)
    os.environ["C_FORCE_ROOT"] = "true"
    from celery.exceptions import SecurityWarning

    from studyapp.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # It has the rights of `serve`, and hears from no network.
    stop_with_parent()
    alone = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
    app.Worker(quiet=True, loglevel="WARNING", redirect_stdouts=False, **alone).start()

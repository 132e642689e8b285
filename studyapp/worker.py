"""The embedded worker: a real Celery worker on an in-memory broker, in a process that `serve` keeps alive."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

RESTART_SECONDS = 2
STOP_SECONDS = 20


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Starts none if REDIS_URL is set, since workers of their own then do the jobs."""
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
        while self.process.wait() is not None and not self.stopping.wait(RESTART_SECONDS):
            print("The worker stopped, and is being started again.", file=sys.stderr)
            self.process = self._start()

    def stop(self) -> None:
        self.stopping.set()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        self.process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        # -P keeps a researcher's own analysis.py, in the current folder, from being imported in place of ours.
        command, path = [sys.executable, "-P", "-m", __name__], os.pathsep.join(filter(None, sys.path))
        environment = os.environ | {"PYTHONPATH": path, "C_FORCE_ROOT": "true"}
        return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)


def _work() -> None:
    import warnings

    from celery.exceptions import SecurityWarning

    from studyapp.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # It has the rights of `serve`, and hears from no network.
    threading.Thread(target=_stop_with_server, daemon=True).start()
    alone = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
    app.Worker(quiet=True, loglevel="WARNING", redirect_stdouts=False, **alone).start()


def _stop_with_server() -> None:
    """The server's end of this pipe closes however the server ends."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    _work()

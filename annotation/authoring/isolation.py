"""Runs work on uploaded files in a helper process, so that no file can end or exhaust the web process."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from annotation import features
from annotation.engine.problems import DesignError, Problem
from annotation.engine.tables.limits import OutOfMemory

MOST_MEMORY = 1_000_000_000  # Bytes.
MOST_SECONDS = 300
HEAVY_SECONDS = 5  # After longer work the helper is ended, which gives its memory back.
MOST_PROBLEMS = 200
USE_THE_COMMAND = "Keep only the rows and columns that the study needs, or use the command studyapp load."

T = TypeVar("T")


class _Helper:
    def __init__(self) -> None:
        self.scratch = TemporaryDirectory()  # For its temporary files, which it cannot remove if it is killed.
        own = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": self.scratch.name, "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({MOST_MEMORY})"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | own)

    def ask(self, work: object) -> Any:
        """Send work and wait for the reply. Return None if the helper ended before it answered."""
        assert self.process.stdin and self.process.stdout
        (timer := threading.Timer(MOST_SECONDS, self.process.kill)).start()
        try:
            pickle.dump(work, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        finally:
            timer.cancel()

    def stop(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()
        self.scratch.cleanup()


_helper: _Helper | None = None
_turn = threading.Lock()


def isolated(place: str, function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in the helper. Raise a DesignError about `place` if that takes too much memory or time.

    Calls take turns. The function cannot use Django, and what goes in and out is pickled.
    """
    global _helper
    with _turn:
        if _helper and _helper.process.poll() is not None:
            stop()
        _helper, began, reply = _helper or _Helper(), time.monotonic(), None
        try:
            reply = _helper.ask((function, arguments))
        finally:
            if reply is None or time.monotonic() - began > HEAVY_SECONDS:
                stop()
    if reply is None:
        limits = f"{MOST_MEMORY // 10**6:,} MB of memory or {MOST_SECONDS} seconds"
        what = f"reading this takes more than {limits}, which is the limit in the browser"
        raise DesignError(Problem(place, what, USE_THE_COMMAND))
    result, error = reply
    if error:
        raise error
    return result


@atexit.register
def stop() -> None:
    global _helper
    if _helper:
        _helper.stop()
    _helper = None


def limit_memory(most_memory: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (most_memory, most_memory))


def serve(most_memory: int) -> None:
    """Do work in the helper, until its parent ends or it runs out of memory."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_memory(most_memory)
    features.load("plugins")
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError, MemoryError, OutOfMemory):
        while True:
            # Whole, so that the parent builds nothing from a reply that is cut short.
            replies.write(pickle.dumps(_reply(*pickle.load(sys.stdin.buffer)), pickle.HIGHEST_PROTOCOL))
            replies.flush()


def _reply(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except (MemoryError, OutOfMemory):
        raise
    except DesignError as error:
        return None, DesignError(*error.problems[:MOST_PROBLEMS])
    except Exception:
        return None, RuntimeError(f"The helper process failed:\n{traceback.format_exc()}")

"""The embedded workers, each in a process that `serve` keeps alive.

One is a real Celery worker on an in-memory broker. The other answers live chats, so that no report delays a reply.
"""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

import django

from studyapp.environment import REDIS_URL

RESTART_SECONDS = 2
STOP_SECONDS = 20


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Keep a worker running, unless REDIS_URL is set: separate workers then do the jobs."""
    if REDIS_URL.read():
        yield
        return
    keepers = [_Keeper(_work, "worker"), _Keeper(_answer_chats, "chat-worker")]
    for keeper in keepers:
        threading.Thread(target=keeper.watch, daemon=True).start()
    try:
        yield
    finally:
        for keeper in keepers:
            keeper.ask_to_stop()
        for keeper in keepers:
            keeper.process.join(STOP_SECONDS)
            keeper.process.kill()


class _Keeper:
    def __init__(self, work: Callable[[], None], name: str) -> None:
        self.work, self.name, self.stopping = work, name, threading.Event()
        self.process = self._start()

    def watch(self) -> None:
        while wait([self.process.sentinel]) and not self.stopping.wait(RESTART_SECONDS):
            print(f"The {self.name.replace('-', ' ')} stopped, and is being started again.", file=sys.stderr)
            self.process = self._start()

    def ask_to_stop(self) -> None:
        self.stopping.set()
        self.process.terminate()

    def _start(self) -> multiprocessing.Process:
        process = multiprocessing.Process(target=self.work, name=self.name)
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


def _answer_chats() -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    django.setup()  # A process that was not forked starts without it.
    from annotation.modelruns.chat.worker import ChatWorker

    stop_with_parent()
    ChatWorker().run(stop)

"""Shares one worker's threads among its jobs."""

import threading

from annotation.core import jobs, leases
from annotation.core.job_registry import function_for


class WorkerThreads:
    def __init__(self) -> None:
        self._model_threads = threading.Semaphore()
        self._stops: set[threading.Event] = set()
        self._ended = False

    def share(self, threads: int, with_quick_jobs: bool) -> None:
        """Model jobs can last for hours, so they get only half of the threads that payments need too."""
        self._model_threads = threading.Semaphore(max(1, threads // 2 if with_quick_jobs else threads))

    def take(self, job_id: int, queue: str) -> None:
        """A model job that finds no free thread stays queued, for the first thread here or elsewhere to come free."""
        if queue != jobs.MODELS:
            self._perform(job_id)
        elif (threads := self._model_threads).acquire(blocking=False):
            try:
                following: int | None = job_id
                while following and not self._ended:
                    self._perform(following)
                    following = jobs.first_due(queue)
            finally:
                threads.release()

    def end(self) -> None:
        """Long jobs hand themselves back, and another worker goes on from where they were."""
        self._ended = True
        for stop in list(self._stops):
            stop.set()

    def _perform(self, job_id: int) -> None:
        self._stops.add(stop := threading.Event())
        try:
            if not self._ended:
                leases.perform(job_id, function_for, stop)
        finally:
            self._stops.discard(stop)


threads = WorkerThreads()

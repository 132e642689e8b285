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
        """Set how many threads model jobs get. They can last for hours, so they leave half for any quick jobs."""
        self._model_threads = threading.Semaphore(max(1, threads // 2 if with_quick_jobs else threads))

    def take(self, job_id: int, queue: str) -> None:
        """Run a job. A model job that finds no free thread stays queued until one comes free, here or elsewhere."""
        if queue != jobs.MODELS:
            self._perform(job_id)
        elif (threads := self._model_threads).acquire(blocking=False):
            try:
                following: int | None = job_id
                while following and not self._ended:
                    self._perform(following)
                    following = jobs.due_ids(queue).first()
            finally:
                threads.release()

    def end(self) -> None:
        """Ask running jobs to stop. Long ones queue themselves again, and another worker resumes them."""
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

"""The Celery app: `celery -A studyapp worker`. Each worker also sweeps the job table, and sends what is due."""

import logging
import os
import threading
import time
from datetime import datetime, timedelta
from typing import Any

from celery import Celery, schedules, signals
from kombu import Queue

from studyapp import environment

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyapp.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "true")

QUEUES = ("quick", "models")
THREADS = 8
SWEEP_SECONDS, TIDY_SECONDS = 1, 60
REDIS_URL = environment.REDIS_URL.read()


class Every(schedules.schedule):
    """A fixed interval that, unlike Celery's own, does not wait for a clock that was set back to catch up."""

    def remaining_estimate(self, last_run_at: datetime) -> timedelta:
        remaining: timedelta = super().remaining_estimate(last_run_at)
        return timedelta(0) if remaining > self.run_every else remaining


logger = logging.getLogger(__name__)
app = Celery("studyapp", broker=REDIS_URL or "memory://localhost")
app.conf.update(
    task_queues=[Queue(name, routing_key=name) for name in QUEUES],
    task_default_queue=QUEUES[0],
    task_ignore_result=True,
    task_publish_retry=False,  # The next sweep sends it again.
    broker_transport_options={"socket_timeout": 10} if REDIS_URL else {"polling_interval": 0.1},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_pool="threads",
    worker_concurrency=THREADS,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    beat_schedule={
        "tidy": {"task": "studyapp.tidy", "schedule": Every(TIDY_SECONDS), "options": {"expires": TIDY_SECONDS}},
    },
    beat_sync_every=1,  # So that the age of its file shows whether it is alive.
)
_stopping = threading.Event()


@app.task(name="studyapp.perform")
def perform(job_id: int, queue: str) -> None:
    from annotation.core.worker_threads import threads

    threads.take(job_id, queue)


@app.task(name="studyapp.tidy")
def tidy() -> None:
    from annotation.core.db import guard
    from annotation.participation import upkeep

    guard.current().begin_work()
    upkeep.tidy()


def sweep() -> None:
    from annotation.core import jobs
    from annotation.core.db import guard

    guard.current().begin_work()
    for queue in QUEUES:
        for job_id in jobs.sweep(queue):
            perform.apply_async((job_id, queue), queue=queue, expires=2 * jobs.RESEND_AFTER.total_seconds())


@signals.worker_ready.connect
def _begin(sender: Any, **_: Any) -> None:
    from annotation.core.worker_threads import threads

    consumed = set(app.amqp.queues.consume_from)
    threads.share(sender.controller.concurrency, with_quick_jobs=QUEUES[0] in consumed)
    threading.Thread(target=_keep_sweeping, args=[consumed], daemon=True).start()
    if REDIS_URL and QUEUES[0] in consumed:  # `serve` has a process of its own for this.
        from annotation.modelruns.chat.worker import ChatWorker

        threading.Thread(target=ChatWorker().run, args=[_stopping]).start()


@signals.worker_shutting_down.connect
def _end(**_: Any) -> None:
    from annotation.core.worker_threads import threads

    _stopping.set()
    threads.end()


def _keep_sweeping(queues: set[str]) -> None:
    from django.db import connection

    from annotation.participation import upkeep

    failing, beat_at = False, 0.0
    while not _stopping.is_set():
        try:
            sweep()
            if time.monotonic() > beat_at:
                upkeep.note_heartbeat(queues)
                beat_at = time.monotonic() + upkeep.HEARTBEAT.total_seconds()
                if not REDIS_URL:  # The embedded worker has no beat beside it.
                    upkeep.tidy()
            failing = False
        except Exception as error:  # The database or the broker is away. Nothing is lost, so it is only waited for.
            if not failing:
                logger.warning("Jobs are waiting: %s", error)
            failing = True
            connection.close()
        _stopping.wait(SWEEP_SECONDS)

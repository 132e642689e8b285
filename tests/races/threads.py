"""Makes a race happen on purpose, with real threads that each have their own connection."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

from django.db import IntegrityError, connection

from annotation.models import Assignment
from tests.support.processes import wait_until

BLOCKED = """SELECT count(*) FROM pg_stat_activity
             WHERE datname = current_database() AND cardinality(pg_blocking_pids(pid)) > 0"""


def race(first, *others, before):
    """Stop `first` just before its SQL statement that starts with `before`, and let the others loose all at once.

    It goes on when each of them has finished or is waiting for a lock, so the order owes nothing to luck.
    Returns what each job returned or raised, in the order given.
    """
    stopped, go_on, start = Event(), Event(), Barrier(len(others))

    def stop(execute, sql, *details):
        if sql.startswith(before):
            stopped.set()
            go_on.wait()
        return execute(sql, *details)

    def lead():
        with connection.execute_wrapper(stop):
            return first()

    def follow(job):
        start.wait()
        return job()

    with ThreadPoolExecutor(1 + len(others)) as pool:
        try:
            leader = pool.submit(outcome_of, lead)
            wait_until(lambda: stopped.is_set() or leader.done())
            assert stopped.is_set(), f"the first job never ran {before}; it gave {leader.result()!r}"
            followers = [pool.submit(outcome_of, follow, job) for job in others]
            wait_until(lambda: sum(job.done() for job in followers) + _blocked() == len(followers))
        finally:
            go_on.set()
    return [job.result() for job in (leader, *followers)]


def outcome_of(job, *arguments):
    try:
        return job(*arguments)
    except Exception as error:
        return error
    finally:
        connection.close()


def _blocked():
    with connection.cursor() as cursor:
        cursor.execute(BLOCKED)
        return cursor.fetchone()[0]


def errors(outcomes):
    return [outcome for outcome in outcomes if isinstance(outcome, Exception)]


def broke(outcome, constraint):
    return isinstance(outcome, IntegrityError) and constraint in str(outcome)


def wrong_slots(study):
    """The current version's slots that are open though someone holds them, or shut though nobody does."""
    study.refresh_from_db()
    held = set(Assignment.objects.filter(state__in=Assignment.HOLDING).values_list("slot", flat=True))
    return [slot for slot in study.version.slots.all() if slot.is_open == (slot.pk in held)]

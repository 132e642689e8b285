"""Backups, and other processes' use of the test's database."""

import io
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from annotation.core import backups
from studyapp.doctor import examine


def saved():
    backups.back_up(file := io.BytesIO())
    return file.getvalue()


def elsewhere(function):
    """On a connection of its own, as another process would have. Returns a future."""

    def run():
        try:
            return function()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


def findings(subject):
    return [(found.level, found.text) for found in examine() if found.subject == subject]

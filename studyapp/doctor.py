"""Looks over an installation. It calls the database, Redis and the public URL, and no platform or model."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import redis
import requests
from django.conf import settings
from django.contrib.auth.models import User
from django.db import Error, connection

from analysis.wording import counted
from annotation.models import Job, Payment
from annotation.recruiters.addresses import setting
from annotation.services import jobs, upkeep
from annotation.services.database import prepare_database

LEAST_FREE_BYTES = 500_000_000
TIMEOUT_SECONDS = 5
KEYS = {"Prolific": "PROLIFIC_API_TOKEN", "OpenAI": "OPENAI_API_KEY"}


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAULT"]
    subject: str
    text: str  # With its remedy.


def examine() -> Iterator[Finding]:
    yield _disk()
    try:
        prepare_database()
        yield from (_database(), *_secret_key(), _accounts(), _workers(), *_unattended())
    except Error as error:
        cause = str(error).strip().partition("\n")[0]
        yield Finding("FAULT", "Database", f"It cannot be used: {cause}. Check that it is running, and DATABASE_URL.")
    yield from (*_redis(), _public_url())
    for name, variable in KEYS.items():
        is_set = bool(os.environ.get(variable))
        yield Finding(
            "ok" if is_set else "note", name, f"{variable} is set." if is_set else f"To use it, set {variable}."
        )


def _disk() -> Finding:
    free = shutil.disk_usage(settings.DATA_DIR).free
    text = f"{settings.DATA_DIR} has {free / 1e9:,.1f} GB free."
    if free < LEAST_FREE_BYTES:
        return Finding("FAULT", "Disk", f"{text} Free some space, or move STUDYAPP_DATA_DIR.")
    return Finding("ok", "Disk", text)


def _database() -> Finding:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'"
            )
            if off := " and ".join(name for (name,) in cursor):
                return Finding("FAULT", "Database", f"A crash could lose answers. Turn on PostgreSQL's {off}.")
    return Finding("ok", "Database", f"{connection.display_name}, with up-to-date tables.")


def _secret_key() -> Iterator[Finding]:
    if connection.vendor == "postgresql" and not os.environ.get("STUDYAPP_SECRET_KEY"):
        yield Finding("note", "Secret key", "With several machines, give each the same STUDYAPP_SECRET_KEY.")


def _accounts() -> Finding:
    if count := User.objects.filter(is_staff=True, is_active=True).count():
        return Finding("ok", "Accounts", f"{counted(count, 'researcher')} can log in.")
    return Finding("note", "Accounts", "Nobody can log in. Run: studyapp createsuperuser")


def _workers() -> Finding:
    if not (idle := sorted({jobs.QUICK, jobs.MODELS} - upkeep.attended_queues())):
        return Finding("ok", "Workers", "Both queues have one.")
    if setting("REDIS_URL"):
        remedy = f"celery -A studyapp worker --queues {','.join(idle)}"
        return Finding("FAULT", "Workers", f"Nothing takes the {' and '.join(idle)} jobs. Run: {remedy}")
    return Finding("note", "Workers", "None is running, so background jobs wait. Run: studyapp serve")


def _unattended() -> Iterator[Finding]:
    if failed := Job.objects.filter(state=Job.State.FAILED).count():
        yield Finding("note", "Jobs", f"{counted(failed, 'job')} failed. Each study's page says why, and can retry.")
    if unknown := Payment.objects.filter(state=Payment.State.UNKNOWN).count():
        yield Finding("note", "Payments", f"{counted(unknown, 'payment')} may or may not have arrived. See Payments.")


def _redis() -> Iterator[Finding]:
    if url := setting("REDIS_URL"):
        try:
            with redis.Redis.from_url(url, socket_timeout=TIMEOUT_SECONDS, retry=None) as client:
                client.ping()
            yield Finding("ok", "Redis", "It answers.")
        except (redis.RedisError, ValueError) as error:
            remedy = "Check that it is running, and that REDIS_URL reads redis://HOST:PORT/0."
            yield Finding("FAULT", "Redis", f"It cannot be used ({type(error).__name__}). {remedy}")


def _public_url() -> Finding:
    url, subject = settings.PUBLIC_URL, "Public URL"
    if not url:
        return Finding("note", subject, "Links work on this computer only. To invite people, set STUDYAPP_PUBLIC_URL.")
    try:
        problem = _problem_at(url)
    except requests.exceptions.SSLError:
        problem = "has a certificate that is not trusted. Check the proxy's certificate, and the host's name."
    except requests.RequestException:
        problem = "does not answer. Check studyapp serve, the proxy or tunnel, and STUDYAPP_PUBLIC_URL."
    return Finding("FAULT" if problem else "ok", subject, f"{url} {problem or 'serves pages and static files.'}")


def _problem_at(url: str) -> str:
    def status(path: str) -> int:
        return requests.get(url + path, timeout=TIMEOUT_SECONDS, allow_redirects=False).status_code

    if (health := status("/healthz")) != 200:
        return f"answers /healthz with HTTP {health}. Check that the proxy leads to a running studyapp serve."
    if status("/static/participant/study.css") != 200:
        return "does not serve /static/. Have the proxy pass every path on."
    if status("/admin/login/") != 200:
        return "does not serve the log-in page. Start studyapp serve with this same STUDYAPP_PUBLIC_URL."
    return ""

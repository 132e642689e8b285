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

from annotation.core import health, jobs
from annotation.core.database import prepare_database
from annotation.core.db import faults
from annotation.engine.platforms import PLATFORMS
from annotation.engine.problems import WHOLE_UP_TO, in_brief
from annotation.models import Assignment, Job, Payment, Study
from annotation.participation import upkeep
from annotation.recruiting.platforms.addresses import setting
from annotation.studies import answer_audit
from studytext.wording import counted

LEAST_FREE_BYTES = 500_000_000
TIMEOUT_SECONDS, WRITE_SECONDS = 5, 30
COUNTING = (Assignment.State.ACTIVE, *Assignment.COUNTABLE)


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAULT"]
    subject: str
    text: str  # With its remedy.


def examine() -> Iterator[Finding]:
    yield _disk()
    try:
        prepare_database()
        yield _database()
        yield from (*_secret_key(), _accounts(), _workers(), *_unattended())
        yield from _answers()
    except Error as error:
        yield Finding("FAULT", "Database", faults.explain(error))
    yield from (*_redis(), _public_url())
    keys = {platform.label: platform.key_variable for platform in PLATFORMS.values() if platform.key_variable}
    for name, variable in (keys | {"OpenAI": "OPENAI_API_KEY"}).items():
        if os.environ.get(variable):
            yield Finding("ok", name, f"{variable} is set.")
        else:
            yield Finding("note", name, f"To use it, set {variable}.")


def _disk() -> Finding:
    free = shutil.disk_usage(settings.DATA_DIR).free
    text = f"{settings.DATA_DIR} has {free / 1e9:,.1f} GB free."
    if free < LEAST_FREE_BYTES:
        return Finding("FAULT", "Disk", f"{text} Free some space, or move STUDYAPP_DATA_DIR.")
    return Finding("ok", "Disk", text)


def _database() -> Finding:
    try:
        health.try_writing(WRITE_SECONDS)
    except Error as error:
        locked = f"Something kept it locked for {WRITE_SECONDS} s. End any other program that has it open for writing."
        is_locked = faults.fault_of(error) is faults.Fault.BUSY
        return Finding("FAULT", "Database", locked if is_locked else faults.explain(error))
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'"
            )
            if off := " and ".join(name for (name,) in cursor):
                return Finding("FAULT", "Database", f"A crash could lose answers. Turn on PostgreSQL's {off}.")
    return Finding("ok", "Database", f"{connection.display_name}, with up-to-date tables. It can be written.")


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


def _answers() -> Iterator[Finding]:
    studies = Study.objects.filter(rehearsal_of=None).order_by("slug")
    found = {study.slug: wrong for study in studies if (wrong := answer_audit.misfiled(study))}
    for slug, wrong in found.items():
        counting = [one for one in wrong if one.state in COUNTING and one.kind != Assignment.Kind.MODEL]
        names = in_brief([one.pseudonym for one in counting or wrong], WHOLE_UP_TO)
        what = f"{slug} has {counted(sum(wrong.values()), 'screen')} stored with another stimulus or key than its own"
        if counting:
            remedy = "Void each on their page in the admin, once finished, and check their pay"
            yield Finding("FAULT", "Answers", f"{what}. {remedy}. Whose ({len(counting):,}): {names}.")
        else:
            yield Finding("note", "Answers", f"{what}. No person who counts has any. Whose ({len(wrong):,}): {names}.")
    if not found:
        yield Finding("ok", "Answers", "Each matches the stimulus and the key that its study has.")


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

    if (code := status("/healthz")) != 200:
        return f"answers /healthz with HTTP {code}. Check the database, and that the proxy leads to studyapp serve."
    if status("/static/participant/study.css") != 200:
        return "does not serve /static/. Have the proxy pass every path on."
    if status("/admin/login/") != 200:
        return "does not serve the log-in page. Start studyapp serve with this same STUDYAPP_PUBLIC_URL."
    return ""

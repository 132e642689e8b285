"""Reads the environment's settings, and names the one that is wrong."""

import ipaddress
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from studytext.variables import Variable

DATA_DIR = Variable(
    "STUDYAPP_DATA_DIR",
    "The folder for the SQLite database, the secret key, images, clips and temporary files. By default `~/.studyapp`, "
    "and under `make run` it is `.data` in the clone.",
)
PUBLIC_URL = Variable(
    "STUDYAPP_PUBLIC_URL",
    "The address that participants use, such as `https://example.org/lab`. It must be HTTPS, unless it is a loopback "
    "address. Without it, only this computer can open a study.",
)
SECRET_KEY = Variable(
    "STUDYAPP_SECRET_KEY",
    "Signs log-ins. Servers that share a database need the same one. By default it is made at random once, and kept "
    "in `secret_key` in the data folder.",
)
DATABASE_URL = Variable("DATABASE_URL", "`postgresql://USER:PASSWORD@HOST/NAME`. By default SQLite is used.")
MEDIA_STORAGE = Variable(
    "STUDYAPP_MEDIA_STORAGE",
    "Where images and clips are kept: the full path of a folder, or `s3://BUCKET/PREFIX`. By default `media/` in the "
    "data folder.",
)
REDIS_URL = Variable("REDIS_URL", "The broker for separate workers. Without it, `serve` runs background jobs itself.")


def data_dir() -> Path:
    path = Path(os.environ.get(DATA_DIR.name) or "~/.studyapp").expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot use {path}: {error.strerror}. Set STUDYAPP_DATA_DIR to a folder.") from None
    if not os.access(path, os.W_OK):
        raise ImproperlyConfigured(f"Cannot write in {path}. Set STUDYAPP_DATA_DIR to a folder of your own.")
    return path


def secret_key(folder: Path) -> str:
    """Read the secret key. It is made once for each installation, so that there is no default for anyone to know."""
    if key := os.environ.get(SECRET_KEY.name):
        return key
    path = folder / "secret_key"
    with FileLock(folder / "secret_key.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def public_url() -> str:
    """The address that participants use, without its last slash. Blank on a laptop."""
    url = PUBLIC_URL.read().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
    except ValueError:
        usable = False
    if url and not usable:
        raise ImproperlyConfigured(f'STUDYAPP_PUBLIC_URL is "{url}". Write it as https://study.example.org.')
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise ImproperlyConfigured(
            f'STUDYAPP_PUBLIC_URL is "{url}", which would send answers and passwords unencrypted. '
            "Use an https address, from a reverse proxy or a tunnel."
        )
    return url


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def database(folder: Path) -> dict[str, Any]:
    url = DATABASE_URL.read()
    if url and not url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(folder / "studyapp.sqlite3")}
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url)) if url else sqlite
    except ValueError:
        raise ImproperlyConfigured("DATABASE_URL is not a valid URL. Percent-encode the password in it.") from None
    if config["ENGINE"] == sqlite["ENGINE"]:
        # Writers queue up front instead of failing on a lock, and an answer is on disk before it is acknowledged.
        # What is deleted is overwritten, so that a withdrawn answer does not stay in the file.
        pragmas = "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA secure_delete=ON"
        config["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": pragmas}
    return config | {
        "ENGINE": config["ENGINE"].replace("django.db.backends", "annotation.core.db"),
        "CONN_MAX_AGE": None,
    }


def media_storage(folder: Path) -> dict[str, Any]:
    """Where images and clips are kept: in the data directory, in another folder, or in an S3 bucket."""
    place = MEDIA_STORAGE.read()
    bucket, _, prefix = place.removeprefix("s3://").partition("/")
    if place.startswith("s3://") and bucket:
        options = {"bucket_name": bucket, "location": prefix.strip("/")}
        return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    if place and not Path(place).expanduser().is_absolute():
        raise ImproperlyConfigured(
            f'STUDYAPP_MEDIA_STORAGE is "{place}". Write it as s3://BUCKET/PREFIX, or as the full path of a folder.'
        )
    location = Path(place).expanduser() if place else folder / "media"
    return {
        "BACKEND": "annotation.core.media_storage.WholeFiles",
        "OPTIONS": {"location": location, "allow_overwrite": True},
    }

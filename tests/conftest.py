from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine
from django.db import connection

from annotation.recruiting.recruitments import launch_link
from annotation.studies import version_cache
from tests.support import rich
from tests.support.processes import new_database
from tests.support.studies import load_folder, write_study


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings):
    """On SQLite, pytest-django finds the tables already made."""
    if is_sqlite := connection.vendor == "sqlite":
        Path(connection.settings_dict["TEST"]["NAME"]).write_bytes(new_database())
    return is_sqlite


@pytest.fixture(autouse=True)
def fresh_caches():
    """Row ids come round again in each test's database."""
    version_cache.forget()


@pytest.fixture
def launch(db, tmp_path):
    """Write, load and launch a study in the folder `study`, and return its recruitment. See `write_study`."""
    return lambda **options: launch_link(load_folder(write_study(tmp_path / "study", **options)))


@pytest.fixture
def launch_rich(db, tmp_path):
    """As `launch`, for a study that `rich.write` describes."""
    return lambda *given, **options: launch_link(load_folder(rich.write(tmp_path / "study", *given, **options)))


class Clock:
    def __init__(self, traveller):
        self.traveller = traveller

    def advance(self, **duration):
        self.traveller.shift(timedelta(**duration))


@pytest.fixture
def clock():
    """Time stands still, except when it is advanced."""
    with time_machine.travel(datetime(2026, 3, 2, 9, tzinfo=UTC), tick=False) as traveller:
        yield Clock(traveller)

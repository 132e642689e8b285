"""Real, throw-away PostgreSQL and Redis servers, started from the machine's own programs on a free loopback port.

As a pytest plugin, this gives the fixtures `postgresql_url` and `redis_url`, and the marks `postgresql` and `database`.
`python -m tests.support.servers COMMAND...` runs a command with DATABASE_URL set to its own PostgreSQL.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg2
import pytest
import redis

from tests.support.needs import missing
from tests.support.processes import free_port, kill_tree, wait_until

DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}


def postgresql_programs():
    """Debian keeps them off PATH, in a folder for each version."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        missing("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql")
    return Path(initdb).resolve().parent


class Server:
    """Runs for the length of a `with` block. It can be killed, and started again on the same port and files."""

    def __init__(self, url, command, folder, ping, **options):
        self.url, self.command, self.folder, self.ping, self.options = url, command, folder, ping, options

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)  # On SIGTERM, PostgreSQL would wait for its clients to leave.
        self.process.wait()

    def start(self):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log, **self.options)
        wait_until(self._answers)
        return self

    def kill(self):
        kill_tree(self.process)

    def _answers(self):
        assert self.process.poll() is None, f"{self.command[0]} stopped:\n{(self.folder / 'log').read_text()}"
        with suppress(psycopg2.OperationalError, redis.ConnectionError):
            self.ping()
            return True


@contextmanager
def postgresql(fsync=False):
    """Its `url` names no database."""
    programs, port, password = postgresql_programs(), free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="studyapp-postgresql-") as name:
        folder, account = Path(name), _unprivileged(name)
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        setup = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        initdb = [programs / "initdb", "data", "--encoding=UTF8", "--no-locale", *setup]
        subprocess.run(initdb, cwd=folder, check=True, stdout=subprocess.DEVNULL, **account)
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--max_connections=200"]
        # Tests roll back, so a vacuum finds tables empty, and the planner then scans them whole in the next long test.
        settings += [] if fsync else ["-F", "--autovacuum=off"]
        url = f"postgresql://postgres:{password}@127.0.0.1:{port}"
        command = [programs / "postgres", "-D", "data", "-p", str(port), *settings]
        with Server(url, command, folder, lambda: _execute(url, "SELECT 1"), **account) as server:
            yield server


@contextmanager
def redis_server():
    program, port = shutil.which("redis-server"), free_port()
    if not program:
        missing("redis-server is not on PATH")
    url = f"redis://127.0.0.1:{port}/0"
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory(prefix="studyapp-redis-") as name,
        redis.Redis.from_url(url, retry=None) as client,
        Server(url, command, Path(name), client.ping) as server,
    ):
        yield server


def _unprivileged(folder):
    """PostgreSQL will not run as root. Returns the options that start a process as the owner of `folder`."""
    if os.geteuid():
        return {}
    shutil.chown(folder, "postgres", "postgres")
    return {"user": "postgres", "group": "postgres", "extra_groups": []}


def _execute(server, statement):
    with closing(psycopg2.connect(f"{server}/postgres")) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)


@pytest.fixture(scope="session")
def _postgresql():
    with postgresql() as server:
        yield server.url


@pytest.fixture(scope="session")
def _redis():
    with redis_server() as server:
        yield server.url


@pytest.fixture
def postgresql_url(_postgresql):
    """An empty database, to give a subprocess as DATABASE_URL."""
    name = f"test_{secrets.token_hex(6)}"
    _execute(_postgresql, f"CREATE DATABASE {name}")
    yield f"{_postgresql}/{name}"
    _execute(_postgresql, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis_url(_redis):
    """An empty Redis, to give a subprocess as REDIS_URL."""
    with redis.Redis.from_url(_redis) as client:
        client.flushall()
    return _redis


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if DATABASE_FIXTURES & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


def pytest_runtest_setup(item):
    from django.db import connection

    if item.get_closest_marker("postgresql") and connection.vendor != "postgresql":
        postgresql_programs()
        pytest.skip("SQLite has no row locks; `make test` runs this on PostgreSQL")


def main(command):
    try:
        with postgresql() as server:
            return subprocess.run(command, env=os.environ | {"DATABASE_URL": f"{server.url}/postgres"}).returncode
    except pytest.skip.Exception as reason:
        print(f"Skipped the tests on PostgreSQL: {reason}")
        return 0
    except pytest.fail.Exception as reason:
        return str(reason)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

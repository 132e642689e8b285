"""The real `studyapp` command, run as a user would, on a data directory of its own."""

import hashlib
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from filelock import FileLock

from tests.support.needs import ROOT

DATABASE = "studyapp.sqlite3"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition.__name__} never became true"
        time.sleep(0.05)
    return result


def kill_tree(process):
    """As a power cut would."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        parent.suspend()  # So that it starts no child meanwhile.
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@cache
def new_database():
    """Empty SQLite tables. Making them takes seconds, so they are kept until a migration or a pin changes."""
    sources = [ROOT / "requirements.txt", *sorted(ROOT.glob("annotation/migrations/*.py"))]
    kept = ROOT / ".pytest_cache" / hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            with TemporaryDirectory(dir=kept.parent) as folder:
                Installation(Path(folder), first_use=True).run("migrate")
                (Path(folder) / "data" / DATABASE).replace(kept)
    return kept.read_bytes()


class Installation:
    """It starts with a copy of `new_database`, unless this is to be its `first_use`."""

    def __init__(self, folder, program=None, first_use=False, **settings):
        if not (first_use or program or "DATABASE_URL" in settings or (folder / "data").exists()):
            (folder / "data").mkdir(mode=0o700, parents=True)
            (folder / "data" / DATABASE).write_bytes(new_database())
        self.folder, self.port = folder, free_port()
        self.program = program or [sys.executable, str(ROOT / "manage.py")]
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
        ours = {"STUDYAPP_DATA_DIR": str(folder / "data"), "STUDYAPP_PUBLIC_URL": self.url}
        self.env = inherited | ours | settings

    def attempt(self, *words):
        command = [*self.program, *map(str, words)]
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 300}
        return subprocess.run(command, cwd=self.folder, env=self.env, **options)

    def run(self, *words):
        """The command's result: the last line of its output."""
        done = self.attempt(*words)
        assert done.returncode == 0, done.stderr
        return (done.stdout.splitlines() or [""])[-1]

    @contextmanager
    def running(self, *words, **options):
        process = subprocess.Popen([*self.program, *map(str, words)], cwd=self.folder, env=self.env, **options)
        try:
            yield process
        finally:
            kill_tree(process)

    @contextmanager
    def serving(self, verb="serve", port=None, **options):
        port = port or self.port
        with self.running(*verb.split(), "--port", port, **options) as process:
            wait_for_health(process, port)
            yield process


def wait_for_health(process, port):
    def healthy():
        assert process.poll() is None, "the server stopped"
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz", timeout=5):
            return True

    wait_until(healthy, 180)

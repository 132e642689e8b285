"""A real llama-server, running a very small chat model on one thread and a free loopback port.

As a pytest plugin, this gives the fixture `llama`. As a program, `python -m tests.support.llama [COMMAND...]`
runs a command with OPENAI_BASE_URL set to a server of its own, or with no command serves until Ctrl-C.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.needs import SMOL, hub_model, missing, packages
from tests.support.processes import free_port, wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "studyapp-tests"
NAME = "smollm2-135m"
KEY = "sk-llama-0123456789"
CONTEXT_TOKENS = 4096


@dataclass(frozen=True)
class Llama:
    url: str
    model: str = f"openai:{NAME}"

    @property
    def environment(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY, "OPENAI_TIMEOUT_SECONDS": "600"}


def program():
    found = shutil.which("llama-server") or shutil.which("llama-server", path=CACHE / "llama.cpp" / "bin")
    return found or missing("llama-server is not on PATH; `make test-models` installs it with micromamba")


def weights():
    path = CACHE / f"{NAME}-q8.gguf"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not path.exists():
            packages("gguf")
            model = hub_model(SMOL)
            from tests.support.llama_weights import convert

            with tempfile.TemporaryDirectory(dir=CACHE) as folder:
                convert(model, Path(folder) / path.name)
                (Path(folder) / path.name).rename(path)
    return path


@contextmanager
def llama_server():
    server, model, port = program(), weights(), free_port()
    options = f"--alias {NAME} --api-key {KEY} --host 127.0.0.1 --port {port} --ctx-size {CONTEXT_TOKENS} --parallel 1"
    command = [server, "--model", model, *options.split(), "--threads", "1", "--offline", "--no-ui"]

    def healthy():
        assert process.poll() is None, f"llama-server stopped:\n{Path(log.name).read_text()}"
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
            return True

    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            wait_until(healthy)
            yield Llama(f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()


@pytest.fixture(scope="session")
def _llama():
    with llama_server() as server:
        yield server


@pytest.fixture
def llama(_llama, monkeypatch):
    for name, value in _llama.environment.items():
        monkeypatch.setenv(name, value)
    return _llama


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with llama_server() as server:
            if command:
                return subprocess.run(command, env=os.environ | server.environment).returncode
            settings = " ".join(f"{name}={value}" for name, value in server.environment.items())
            print(f"export {settings}  # --model {server.model}", flush=True)
            signal.pause()
    except KeyboardInterrupt:
        return 130
    except (pytest.skip.Exception, pytest.fail.Exception) as reason:
        return str(reason)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

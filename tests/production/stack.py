"""The deployment's own files, run without Docker: its commands on real servers, behind its Caddyfile."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
import yaml

from tests.support.needs import ROOT, program
from tests.support.processes import free_port, kill_tree, wait_until

SECRETS = {
    "STUDYAPP_HOST": "study.example.org",
    "STUDYAPP_SECRET_KEY": "0123456789abcdef" * 4,
    "POSTGRES_PASSWORD": "p",
}


def compose_config(folder, **changes):
    """With .env filled in as the manual says."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    filled = "".join(f"{name}={value}\n" for name, value in (SECRETS | changes).items())
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + filled)
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"]}, "capture_output": True, "text": True}
    return subprocess.run([program("docker-compose"), "config"], **options)


def services(folder, **changes):
    done = compose_config(folder, **changes)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


class Container:
    """A service's exact command, in a data directory of its own as it would have in the image."""

    def __init__(self, folder, service, **settings):
        folder.mkdir()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(folder), "STUDYAPP_DATA_DIR": str(folder)} | service["environment"] | settings
        self.service, self.options, self.log = service, {"cwd": folder, "env": env}, folder / "log"
        command = service["command"]
        with self.log.open("w") as log:
            words = shlex.split(command) if isinstance(command, str) else command
            self.process = subprocess.Popen(words, stdout=log, stderr=log, **self.options)

    def is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        test = self.service["healthcheck"]["test"]
        test = test if isinstance(test, str) else test[-1]
        return subprocess.run(test, shell=True, capture_output=True, **self.options).returncode == 0


@contextmanager
def caddy(folder, port, path, upstream):
    """Yields the certificate of its own authority. It listens on loopback only, and asks nobody else for one."""
    local = f"{{\n\tlocal_certs\n\tskip_install_trust\n\tdefault_bind 127.0.0.1\n\thttp_port {free_port()}\n"
    (folder / "Caddyfile").write_text((ROOT / "Caddyfile").read_text().replace("{\n", local, 1))
    env = {"STUDYAPP_HOST": f"localhost:{port}", "STUDYAPP_PATH": path, "STUDYAPP_UPSTREAM": upstream}
    env |= dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    authority = folder / "caddy/pki/authorities/local/root.crt"

    def answers():
        assert process.poll() is None, (folder / "caddy.log").read_text()
        with suppress(OSError):
            return requests.get(f"https://localhost:{port}{path}/healthz", verify=authority, timeout=30).status_code

    with (folder / "caddy.log").open("w") as log:
        process = subprocess.Popen([program("caddy"), "run"], cwd=folder, env=env, stdout=log, stderr=log)
    try:
        wait_until(answers)
        yield authority
    finally:
        kill_tree(process)

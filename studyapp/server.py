"""The embedded server: granian, in processes that stop together."""

import gc
import socket
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import connections
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from annotation.core.errors import Refusal
from annotation.recruiting.recruitments import remember_address
from studyapp.worker import STOP_SECONDS, embedded_worker, stop_with_parent

THREADS = 4


def address_of(host: str, port: int) -> str:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def check_free(host: str, port: int) -> str:
    """Refuse a port that is taken, which granian would silently share. Returns the host's IP address."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as listener:
            return str(listener.getsockname()[0])
    except (OSError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port or --host.") from None


def serve(host: str, port: int, announce: Callable[[str], object], processes: int = 1) -> None:
    """Serve until interrupted. `announce` is given the address to open."""
    server = Granian(
        "studyapp.wsgi:application",
        address=check_free(host, port),
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=processes,
        blocking_threads=THREADS,
        backlog=4096 * processes,
        respawn_failed_workers=True,
        workers_kill_timeout=STOP_SECONDS,
        log_level=LogLevels.error,
    )
    remember_address(address_of(host, port))
    announce(settings.PUBLIC_URL or address_of(host, port))
    _prepare_to_fork()
    with embedded_worker():
        server.serve(target_loader=_load_application, wrap_loader=False)


def _prepare_to_fork() -> None:
    """Load the application now and freeze it, so that the processes share its memory."""
    import studyapp.wsgi  # noqa: F401

    connections.close_all()  # A connection must not cross a fork.
    gc.collect()
    gc.freeze()


def _load_application() -> Any:
    from studyapp.wsgi import application

    stop_with_parent()
    return application

"""A second process, which writes a large study's other tables while the first writes responses.csv.

Two processes cannot share a snapshot. So the helper's files are used only if it saw the same rows, which on a study
that is being answered it may not have.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from annotation.core.database import reading
from annotation.models import Response
from annotation.results.export import sources
from annotation.results.export.destination import Destination
from annotation.results.export.files import summaries
from annotation.results.export.snapshot import Snapshot

Write = Callable[[Snapshot, Destination], None]
LARGE = 200_000  # Answers. With fewer, starting a process costs more than it saves.
START = f"import django; django.setup(); from {__name__} import serve; serve()"


@contextmanager
def meanwhile(write: Write, snapshot: Snapshot, folder: Destination) -> Iterator[None]:
    """Have `write` done by the end of the block, as if it came last. It must be a module's own function."""
    if not Response.objects.filter(trial__assignment__study=snapshot.study)[LARGE:].exists():
        yield
        write(snapshot, folder)
        return
    work = pickle.dumps((write, (snapshot.study.pk, snapshot.identifiers, snapshot.for_viewer), folder))
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-P", "-c", START], env=environment, **pipes) as helper:
        assert helper.stdin and helper.stdout
        try:
            with helper.stdin:
                helper.stdin.write(work)
            yield
            reply = helper.stdout.read()
        except BaseException:
            helper.kill()
            raise
    seen, resources = pickle.loads(reply) if not helper.returncode else (None, [])
    if seen == _seen(snapshot):
        folder.resources += resources
    else:
        folder.discard_unlisted()
        write(snapshot, folder)


def serve() -> None:
    write, whose, folder = pickle.load(sys.stdin.buffer)
    with reading():
        write(snapshot := Snapshot(*whose), folder)
        pickle.dump((_seen(snapshot), folder.resources), sys.stdout.buffer)


def _seen(snapshot: Snapshot) -> list[Any]:
    designs = [(pk, version.design) for pk, version in snapshot.versions.items()]
    return [designs, sources.summary(snapshot.study.assignments.all(), "state"), summaries(snapshot.study)]

"""Writes a whole export to a folder, or streams one table as a download."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from wsgiref.util import FileWrapper

from django.conf import settings

from annotation.core.errors import Refusal
from annotation.core.states import log
from annotation.models import Study
from annotation.results.export import codebook
from annotation.results.export.destination import Destination
from annotation.results.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.results.export.models import write_calls
from annotation.results.export.snapshot import Snapshot, snapshot_of
from annotation.results.export.table import Table, write_csv

CHUNK_BYTES = 1 << 16


def export_study(
    study: Study, out: Path, *, raw: bool = False, identifiers: bool = False, for_viewer: bool = False, actor: str = ""
) -> dict[str, int]:
    """Write the study as it is at one moment, in place of any earlier export in `out`. Returns each file's rows."""
    try:
        folder = Destination(out, [*TABLES, IDENTIFIERS.name, MODEL_CALLS])
        if identifiers:  # Before any id is written, so that an interrupted export is on record too.
            log(study, "", "identifiers exported", actor=actor)
        with snapshot_of(study, identifiers=identifiers, for_viewer=for_viewer) as snapshot:
            return _write(snapshot, folder, raw)
    except OSError as error:
        cause = f"Cannot write the export to {error.filename or out}: {error.strerror}."
        raise Refusal(f"{cause} Mend that or choose another folder, and export again.") from None


def stream_csv(study: Study, name: str, *, raw: bool = False, for_viewer: bool = False) -> Iterator[bytes]:
    if name not in TABLES:
        raise Refusal(f'There is no table "{name}" to download. Choose one of {", ".join(TABLES)}.')
    return stream_table(study, TABLES[name], raw=raw, for_viewer=for_viewer)


def stream_table(study: Study, table: Table, *, raw: bool = False, for_viewer: bool = False) -> Iterator[bytes]:
    """Stream one table, without platform ids. The iterator needs no database, and can be closed at any point.

    The table goes through a temporary file, so that a slow download holds no transaction open, and a failure is an
    error and never a file that looks whole.
    """
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile(dir=settings.DATA_DIR))
        with snapshot_of(study, for_viewer=for_viewer) as snapshot:
            write_csv(table, snapshot, file, raw)
        file.seek(0)
        on_failure.pop_all()
    return FileWrapper(file, CHUNK_BYTES)


def _write(snapshot: Snapshot, folder: Destination, raw: bool) -> dict[str, int]:
    frozen = snapshot.frozen_files()
    folder.begin(frozen)
    resources: list[dict[str, Any]] = []
    for table in [*TABLES.values(), *([IDENTIFIERS] if snapshot.identifiers else [])]:
        with folder.create(table.name, private=snapshot.identifiers) as file:
            rows = write_csv(table, snapshot, file, raw)
        resources.append(codebook.describe_table(table, snapshot, raw) | folder.measure(table.name) | {"rows": rows})
    with folder.create(MODEL_CALLS, private=snapshot.identifiers) as file:
        rows = write_calls(snapshot, file)
    resources.append(codebook.MODEL_CALLS | folder.measure(MODEL_CALLS) | {"rows": rows})
    for path, source in frozen.items():
        folder.write(path, snapshot.content_of(source))
    folder.finish(codebook.describe_export(snapshot, resources, [folder.measure(path) for path in frozen], raw))
    return {resource["path"]: resource["rows"] for resource in resources}

"""Writes a whole export to a folder."""

from pathlib import Path
from typing import Any

from annotation.core.errors import Refusal
from annotation.core.states import log
from annotation.models import Study
from annotation.results.export import codebook
from annotation.results.export.destination import Destination
from annotation.results.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.results.export.models import write_calls
from annotation.results.export.snapshot import Snapshot, snapshot_of
from annotation.results.export.table import write_csv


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

"""A study's data as files, from which every number can be worked out again without the database."""

from pathlib import Path

from annotation.core.errors import Refusal
from annotation.core.garbage_collection import without_full_collections
from annotation.core.states import log
from annotation.engine.planning.traits import with_traits
from annotation.models import Assignment, Study
from annotation.results.export import codebook, helper
from annotation.results.export.answers import RESPONSES
from annotation.results.export.destination import Destination
from annotation.results.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.results.export.models import write_calls
from annotation.results.export.snapshot import Snapshot, snapshot_of


@without_full_collections()
def export_study(
    study: Study,
    out: Path,
    *,
    raw: bool = False,
    identifiers: bool = False,
    for_viewer: bool = False,
    actor: str = "",
    with_media: bool = True,
) -> dict[str, int]:
    """Write the study as it is at one moment, in place of any earlier export in `out`. Returns each file's rows."""
    try:
        folder = Destination(out, raw=raw, identifiers=identifiers)
        if identifiers:  # Before any id is written, so that an interrupted export is on record too.
            log(study, "", "identifiers exported", actor=actor)
        with snapshot_of(study, identifiers=identifiers, for_viewer=for_viewer) as snapshot:
            _write(snapshot, folder, with_media)
    except OSError as error:
        cause = f"Cannot write the export to {error.filename or out}: {error.strerror}."
        raise Refusal(f"{cause} Mend that or choose another folder, and export again.") from None
    return {resource["path"]: resource["rows"] for resource in folder.resources}


def _write(snapshot: Snapshot, folder: Destination, with_media: bool) -> None:
    frozen = snapshot.frozen_files(with_media)
    folder.begin(frozen)
    with helper.meanwhile(_write_others, snapshot, folder):
        folder.write_table(RESPONSES, snapshot, private=snapshot.identifiers)
    for path, source in frozen.items():
        folder.write(path, snapshot.content_of(source))
    simulated = snapshot.study.assignments.filter(kind=Assignment.Kind.SIMULATED).exists()
    notes = ["Simulated data: scripted participants gave these answers."] if simulated else []
    notes.append("Every cell is as it was written." if folder.raw else codebook.ESCAPED)
    folder.finish(with_traits(codebook.describe_study(snapshot)), " ".join(notes), simulated)


def _write_others(snapshot: Snapshot, folder: Destination) -> None:
    for table in [*TABLES.values(), *([IDENTIFIERS] if snapshot.identifiers else [])]:
        if table is not RESPONSES:
            folder.write_table(table, snapshot, private=snapshot.identifiers)
    with folder.create(MODEL_CALLS, private=snapshot.identifiers) as file:
        rows = write_calls(snapshot, file)
    folder.resources.append(codebook.MODEL_CALLS | folder.measure(MODEL_CALLS) | {"rows": rows})

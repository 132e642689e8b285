"""A study's data as files, from which every number can be worked out again without the database."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from annotation.core.database import reading
from annotation.core.errors import Refusal
from annotation.core.garbage_collection import without_full_collections
from annotation.core.states import log
from annotation.engine.planning.traits import with_traits
from annotation.models import Assignment, Study
from annotation.participation import slots
from annotation.results.export import codebook, helper
from annotation.results.export.answers import RESPONSES
from annotation.results.export.destination import EARLIER_WAVE, Destination
from annotation.results.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.results.export.models import write_calls
from annotation.results.export.snapshot import Snapshot
from annotation.studies import waves
from annotation.studies.owners import is_owner

WITHOUT_EARLIER = "It follows another study, whose data is left out because not every reader of this may see it."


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
    readers: Sequence[Any] = (),
) -> dict[str, int]:
    """Write the study as it is at one moment, in place of any earlier export in `out`. Returns each file's rows.

    A follow-up's export holds its earlier waves, as all of its `readers` may see them. A command has no readers.
    """
    views = [(study, identifiers, for_viewer)]
    for wave in waves.visible_waves(Study.objects.get(pk=study.pk), readers):
        is_owned = all(is_owner(reader, wave) for reader in readers)
        views.append((wave, identifiers and is_owned, for_viewer or not is_owned))
    try:
        folder = Destination(out, raw=raw, identifiers=identifiers)
        for wave, with_ids, _ in views:
            slots.expire_overdue(wave)
            if with_ids:  # Before any id is written, so that an interrupted export is on record too.
                log(wave, "", "identifiers exported", actor=actor)
        with reading():
            return _write([Snapshot(wave.pk, *how) for wave, *how in views], folder, with_media)
    except OSError as error:
        cause = f"Cannot write the export to {error.filename or out}: {error.strerror}."
        raise Refusal(f"{cause} Mend that or choose another folder, and export again.") from None


def _write(snapshots: Sequence[Snapshot], folder: Destination, with_media: bool) -> dict[str, int]:
    """Write the first snapshot, with those of its earlier waves inside it."""
    snapshot, *earlier = snapshots
    frozen, inside = snapshot.frozen_files(with_media), {}
    folder.begin(frozen, has_wave=bool(earlier))
    if earlier:
        inner = Destination(folder.path / EARLIER_WAVE, raw=folder.raw, identifiers=earlier[0].identifiers)
        inside = {f"{EARLIER_WAVE}/{name}": rows for name, rows in _write(earlier, inner, False).items()}
    with helper.meanwhile(_write_others, snapshot, folder):
        folder.write_table(RESPONSES, snapshot, private=snapshot.identifiers)
    for path, source in frozen.items():
        folder.write(path, snapshot.content_of(source))
    simulated = snapshot.study.assignments.filter(kind=Assignment.Kind.SIMULATED).exists()
    notes = ["Simulated data: scripted participants gave these answers."] if simulated else []
    notes.append("Every cell is as it was written." if folder.raw else codebook.ESCAPED)
    notes += [WITHOUT_EARLIER] if snapshot.study.follows_id and not earlier else []
    about = with_traits(codebook.describe_study(snapshot)) | (codebook.describe_follow_up(snapshot) if earlier else {})
    folder.finish(about, " ".join(notes), simulated)
    return {resource["path"]: resource["rows"] for resource in folder.resources} | inside


def _write_others(snapshot: Snapshot, folder: Destination) -> None:
    for table in [*TABLES.values(), *([IDENTIFIERS] if snapshot.identifiers else [])]:
        if table is not RESPONSES:
            folder.write_table(table, snapshot, private=snapshot.identifiers)
    with folder.create(MODEL_CALLS, private=snapshot.identifiers) as file:
        rows = write_calls(snapshot, file)
    folder.resources.append(codebook.MODEL_CALLS | folder.measure(MODEL_CALLS) | {"rows": rows})

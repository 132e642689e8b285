"""The table of quality flags."""

from collections.abc import Iterator

from annotation.models import Flag
from annotation.results import flags
from annotation.results.export import sources
from annotation.results.export.attempts import PARTICIPANT
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value


def _flags(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    found = flags.find(snapshot.study)
    names = dict(snapshot.study.assignments.values_list("pk", "pseudonym")) if found else {}
    for flag in found:
        yield names[flag.assignment_id], str(flag.signal), flag.reason, names.get(flag.other_id or 0)


FLAGS = Table(
    "flags.csv",
    "One row for each quality signal that a person raised. A flag excludes nobody, and changes no pay.",
    [
        PARTICIPANT,
        Column("signal", "string", f"One of: {', '.join(Flag.Signal.values)}."),
        Column("reason", "string", "What was measured."),
        Column("other", "string", "For a duplicate: the participant whose text is most alike."),
    ],
    _flags,
    sources=(sources.attempts,),
)

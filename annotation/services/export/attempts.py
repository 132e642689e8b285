"""The table with a row for each attempt, and the columns that say whose a row is."""

from collections.abc import Iterator

from django.db.models import OuterRef, Subquery, Sum

from annotation.models import Assignment, Trial
from annotation.services.export.snapshot import Snapshot
from annotation.services.export.table import Column, Table, Value, as_time

STUDY = Column("study", "string", "The study's slug.")
VERSION = Column("version", "integer", "The version of the study that this attempt took.")
PARTICIPANT = Column("participant", "string", "A random pseudonym, for one attempt at this study alone.")
KIND = Column("kind", "string", f"Who answered: {', '.join(Assignment.Kind.values)}.")
MODEL = Column("model", "string", "The model, as BACKEND:NAME. Blank for a person.")
RUN = Column("run", "integer", "The model's run, in runs.csv. Blank for a person.")
SAMPLE = Column("sample", "integer", "Which of a model's repeated samples, from 1. Blank for a person.")
STATE = Column("state", "string", f"How far the attempt got: {', '.join(Assignment.State.values)}.")
CELL = Column("cell", "string", "The cell of the plan that the attempt was given.")
ARM = Column("arm", "string", "The attempt's arm. Blank in a study without arms.")
EXCLUDED = Column("excluded", "integer", "1 if the attempt is outside the main analysis, and otherwise 0.")
REASON = Column(
    "exclusion_reason",
    "string",
    'The state of an attempt that is not completed, or else the analysis.exclude rules that it broke, joined by ";".',
)


def _participants(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    trials = Trial.objects.filter(assignment=OuterRef("pk")).exclude(item="").values("assignment")
    total_ms = Subquery(trials.annotate(ms=Sum("response_ms")).values("ms"))
    attempts = snapshot.attempts().annotate(total_ms=total_ms)
    fields: tuple[str, ...] = (
        "pk",
        "pseudonym",
        "kind",
        "state",
        "cell",
        "total_ms",
        "version",
        "arm",
        "recruitment__recruiter",
    )
    fields += ("answered", "started_at", "finished_at", "run", "run__model", "sample", "slot__version", "slot__cell")
    for row in attempts.values_list(*fields, named=True).iterator():
        reason, number = snapshot.reasons.get(row.pk), snapshot.versions[row.version].number
        wall = row.finished_at and max(0, round((row.finished_at - row.started_at).total_seconds() * 1000))
        total, wall = (None, None) if row.run else (row.total_ms, wall)
        yield (
            *(row.pseudonym, row.kind, row.state, row.cell, total, bool(reason), reason),
            *(snapshot.study.slug, number, row.run__model, row.arm, row.recruitment__recruiter, row.answered, wall),
            *(as_time(row.started_at), as_time(row.finished_at), row.run, row.sample),
            row.slot__cell if row.slot__version == snapshot.study.current_id else None,
        )


PARTICIPANTS = Table(
    "participants.csv",
    "One row for each attempt, finished or not, in order of arrival.",
    [
        *(PARTICIPANT, KIND, STATE, CELL),
        Column("total_ms", "integer", "The sum of response_ms over the screens that have an item. Blank if none."),
        *(EXCLUDED, REASON, STUDY, VERSION, MODEL, ARM),
        Column("recruiter", "string", "How the person came: link, prolific or mturk."),
        Column("screens_answered", "integer", "How many screens were answered, counting each try."),
        Column("wall_ms", "integer", "From consent to the last answer, instructions included. Blank if unfinished."),
        Column("started_at", "datetime", "When the person agreed to the consent text, in UTC."),
        Column("finished_at", "datetime", "When the attempt was finished, in UTC."),
        *(RUN, SAMPLE),
        Column(
            "current_cell",
            "string",
            "The current version's cell in which the attempt has or had a place. Blank if an edit set its work aside.",
        ),
    ],
    _participants,
    grouped_by="participant",
)

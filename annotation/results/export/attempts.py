"""The tables of attempts and of their quality flags, and the columns that say whose a row is."""

from collections.abc import Iterator

from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce

from annotation.models import Assignment, Flag, Trial
from annotation.results import flags
from annotation.results.export import sources
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import AsTime, Column, Table, Value
from annotation.studies import times, waves
from studytext.platforms import PLATFORM_NAMES
from studytext.wording import listed

UNTIMED = "Blank if unknown, because the server's clock was set back."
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
    'The state of an attempt that is not completed, or else the analysis.exclude rules that it broke, joined by ";". '
    "A researcher's decision is \"researcher\", followed by their reason in an owner's export.",
)


def _participants(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    trials = Trial.objects.filter(assignment=OuterRef("pk"), skipped=0).exclude(item="").values("assignment")
    total_ms = Subquery(trials.annotate(ms=times.total_ms()).values("ms"))
    attempts = snapshot.attempts().annotate(total_ms=total_ms, taken=times.time_taken())
    attempts = attempts.annotate(started=AsTime("started_at"), finished=AsTime("finished_at"))
    names = waves.in_each_wave(snapshot.study, "pseudonym")
    attempts = attempts.annotate(person=Coalesce(*reversed(names)) if names[1:] else F("pseudonym"))
    whose = ("pk", "person", "pseudonym", "kind", "recruitment__recruiter", "run", "run__model", "sample")
    place = ("version", "cell", "arm", "slot__version", "slot__cell")
    progress = ("state", "answered", "started", "finished", "total_ms", "taken")
    for row in attempts.values_list(*whose, *place, *progress, named=True).iterator():
        reason, number = snapshot.reasons.get(row.pk), snapshot.versions[row.version].number
        is_withdrawn = row.state == Assignment.State.WITHDRAWN
        wall = None if row.taken is None else round(row.taken.total_seconds() * 1000)
        total, wall = (None, None) if row.run or is_withdrawn else (row.total_ms, wall)
        span = (None, None) if is_withdrawn else (row.started, row.finished)
        yield (
            *(row.pseudonym, row.kind, row.state, row.cell, total, bool(reason), reason),
            *(snapshot.study.slug, number, row.run__model, row.arm, row.recruitment__recruiter, row.answered, wall),
            *(*span, row.run, row.sample),
            row.slot__cell if row.slot__version == snapshot.study.current_id else None,
            row.person,
        )


PARTICIPANTS = Table(
    "participants.csv",
    "One row for each attempt, finished or not, in order of arrival. A withdrawn one has no cell, arm or times.",
    [
        *(PARTICIPANT, KIND, STATE, CELL),
        Column("total_ms", "integer", f"The sum of response_ms over the screens that have an item, if any. {UNTIMED}"),
        *(EXCLUDED, REASON, STUDY, VERSION, MODEL, ARM),
        Column("recruiter", "string", f"How the person came: {listed(PLATFORM_NAMES, 'or')}."),
        Column("screens_answered", "integer", "How many screens were answered, counting each try."),
        Column("wall_ms", "integer", f"From consent to the last answer, if they finished. {UNTIMED}"),
        Column("started_at", "datetime", "When the person agreed to the consent text, in UTC."),
        Column("finished_at", "datetime", "When the attempt was finished, in UTC."),
        *(RUN, SAMPLE),
        Column(
            "current_cell",
            "string",
            "The current version's cell in which the attempt has or had a place. Blank if an edit set its work aside.",
        ),
        Column("person", "string", "The same in every wave: their pseudonym in the first. With no waves, their own."),
    ],
    _participants,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions),
)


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

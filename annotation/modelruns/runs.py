"""Makes, starts and stops runs, whatever their purpose. A purpose is also the kind of the job that carries it out."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Max

from annotation.core import jobs
from annotation.core.database import exclusive
from annotation.core.errors import Refusal
from annotation.core.leases import Work
from annotation.core.states import lock_study, log
from annotation.llm.backends import parse_model
from annotation.llm.exchange import Unavailable
from annotation.models import Job, Run, Version
from annotation.studies.version_cache import require_not_archived
from studytext.digests import digest

ASKED_AGAIN = ("failed", "truncated")  # The outcomes that a later start mends.
DEFAULT_CONCURRENCY = 8
MOST_CONCURRENCY = 256
COUNT_SECONDS = 600
# A command's job is due only after this, so that a worker does not take it first.
HEAD_START = timedelta(seconds=30)


@dataclass(frozen=True)
class Limits:
    """The caps cover all that the run has spent, in earlier starts too."""

    concurrency: int = DEFAULT_CONCURRENCY
    max_calls: int | None = None
    max_total_tokens: int | None = None


@dataclass(frozen=True)
class Purpose:
    """What differs between runs that are made for different reasons."""

    outcomes: Callable[[Run], Counter[str]]  # Counted from what the run has stored.
    answers: Callable[[Run], int] | None = None  # By default, the outcomes that are "answered".
    before_resume: Callable[[Run], None] = lambda run: None
    # Each of these gives a sentence for the run's page, or is blank.
    obstacle: Callable[[Run], str] = lambda run: ""  # Why it cannot be resumed.
    replaced: Callable[[Run], str] = lambda run: ""  # That other work has taken the place of its own.
    advice: Callable[[Run], str] = lambda run: ""


PURPOSES: dict[str, Purpose] = {}  # Each feature's hooks add its own.


def model_name(model: str) -> str:
    try:
        return ":".join(parse_model(model))
    except Unavailable as error:
        raise Refusal(str(error)) from None


def prepare(
    version: Version, purpose: str, model: str, settings: Mapping[str, Any], extent: Mapping[str, Any] | None = None
) -> Run:
    """Find or make the run with these settings. `extent` is stored with them, but a change in it, such as more
    samples or items, extends the same run.
    """
    stored = {"settings": {**settings, **(extent or {})}, "study_id": version.study_id}
    model, fingerprint = model_name(model), digest(settings, sort_keys=True)
    return version.runs.update_or_create(purpose=purpose, model=model, fingerprint=fingerprint, defaults=stored)[0]


@transaction.atomic
def start(run: Run, limits: Limits | None = None, *, actor: str = "", attended: bool = False) -> Job:
    """Queue the run's job. It does what is left, and asks again what failed. No `limits` keeps those that it had."""
    if limits and not 1 <= limits.concurrency <= MOST_CONCURRENCY:
        raise Refusal(f"The concurrency is {limits.concurrency:,}. Choose a number from 1 to {MOST_CONCURRENCY}.")
    require_not_archived(lock_study(run.study_id))
    before, job = run.state if run.job_id else "", Job.objects.filter(study=run.study_id, kind=run.purpose)
    if not job.filter(subject_id=run.pk, state=Job.State.RUNNING).exists():
        jobs.enqueue(run.purpose, run.study_id, run.pk, delay=HEAD_START * attended, queue=jobs.MODELS)
    run.job = job.get(subject_id=run.pk)
    Run.objects.filter(pk=run.pk).update(job=run.job, **(vars(limits) if limits else {}))
    log(run, before, "started", actor=actor, reason=f"{run.purpose} with {run.model}")
    return run.job


def of_job(work: Work) -> Run:
    return Run.objects.select_related("version", "study").get(pk=work.subject_id)


def count(run: Run) -> None:
    """Store a run's outcomes. Jobs that share a run take turns. It reads every answer, so it takes no write lock."""
    with exclusive(f"count-{run.study_id}", COUNT_SECONDS, "The run's replies are still being counted. Try again."):
        found = +PURPOSES[run.purpose].outcomes(run)
        Run.objects.filter(pk=run.pk).update(outcomes=found, failed=sum(found[outcome] for outcome in ASKED_AGAIN))


def relabel(run: Run, settings: Mapping[str, Any], extent: Mapping[str, Any]) -> Run:
    """Have the run go on under other settings. The caller knows that they would have given the replies that it has."""
    run.fingerprint, run.settings = digest(settings, sort_keys=True), {**settings, **extent}
    run.save(update_fields=["fingerprint", "settings"])
    return run


def answers(run: Run) -> int:
    """Count the run's replies that are in use as answers."""
    purpose = PURPOSES[run.purpose]
    return purpose.answers(run) if purpose.answers else purpose.outcomes(run)["answered"]


@transaction.atomic
def resume(run: Run, limits: Limits, actor: str = "") -> None:
    """Start a run again that ended with something left to do."""
    purpose = PURPOSES[run.purpose]
    if reason := purpose.obstacle(run):
        raise Refusal(reason)
    purpose.before_resume(run)
    start(run, limits, actor=actor)


def cancel(run: Run, actor: str = "") -> bool:
    if cancelled := bool(run.job and jobs.cancel(run.job)):
        log(run, run.state, Job.State.CANCELLED, actor=actor)
    return cancelled


def distinct(run: Run, field: str) -> dict[str, int]:
    """How many of the run's calls have each served_model or error, the commonest first."""
    counts = run.model_calls.exclude(**{field: ""}).values_list(field).annotate(calls=Count("pk"))
    return dict(counts.order_by("-calls", field)[:20])


def latest_errors(run: Run) -> list[str]:
    errors = run.model_calls.filter(outcome__in=ASKED_AGAIN).values_list("error").annotate(latest=Max("pk"))
    return [error for error, _ in errors.order_by("-latest")[:3]]


def notes(run: Run) -> list[str]:
    """How the calls that were answered departed from the run's settings."""
    given = run.model_calls.exclude(outcome="failed").values_list("note", flat=True).distinct()
    return sorted({line for note in given for line in note.splitlines()})

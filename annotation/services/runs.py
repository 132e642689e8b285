"""Makes, starts and stops runs, whatever their purpose. A purpose is also the kind of the job that carries it out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Count

from analysis.wording import counted
from annotation.design.digests import digest
from annotation.llm.backends import parse_model
from annotation.llm.exchange import Request, Unavailable
from annotation.models import Job, Run, Version
from annotation.services import jobs
from annotation.services.errors import Refusal
from annotation.services.frozen import design_of
from annotation.services.leases import Work
from annotation.services.states import log

DEFAULT_CONCURRENCY = 8
MOST_CONCURRENCY = 256
# A command's job is due only after this, so that a worker does not take it first.
HEAD_START = timedelta(seconds=30)


@dataclass(frozen=True)
class Limits:
    """The caps cover all that the run has spent, in earlier starts too."""

    concurrency: int = DEFAULT_CONCURRENCY
    max_calls: int | None = None
    max_total_tokens: int | None = None


@dataclass(frozen=True)
class Estimate:
    """Before the cache, and without retries."""

    calls: int = 0
    input_tokens: int = 0
    most_output_tokens: int = 0

    @classmethod
    def of(cls, requests: Iterable[Request]) -> "Estimate":
        calls = input_tokens = output_tokens = 0
        for request in requests:
            calls, input_tokens = calls + 1, input_tokens + request.estimated_input_tokens
            output_tokens += request.max_tokens
        return cls(calls, input_tokens, output_tokens)

    def __str__(self) -> str:
        calls = counted(self.calls, "call")
        return (
            f"{calls}, about {self.input_tokens:,} input tokens and at most {self.most_output_tokens:,} output tokens"
        )


def model_name(model: str) -> str:
    try:
        return ":".join(parse_model(model))
    except Unavailable as error:
        raise Refusal(str(error)) from None


def find(version: Version, purpose: str, model: str, settings: Mapping[str, Any]) -> Run | None:
    return Run.objects.filter(**_identity(version, purpose, model, settings)).first()


def prepare(
    version: Version, purpose: str, model: str, settings: Mapping[str, Any], extent: Mapping[str, Any] | None = None
) -> Run:
    """The run with these settings, made if it is new. `extent` is stored with them, but a change in it, such as more
    samples or items, extends the same run.
    """
    stored = {"settings": {**settings, **(extent or {})}, "study_id": version.study_id}
    return Run.objects.update_or_create(**_identity(version, purpose, model, settings), defaults=stored)[0]


@transaction.atomic
def start(run: Run, limits: Limits | None = None, *, actor: str = "", attended: bool = False) -> Job:
    """Queue the run's job. It does what is left, and asks again what failed. No `limits` keeps those that it had."""
    if limits and not 1 <= limits.concurrency <= MOST_CONCURRENCY:
        raise Refusal(f"The concurrency is {limits.concurrency:,}. Choose a number from 1 to {MOST_CONCURRENCY}.")
    before, job = run.state if run.job_id else "", Job.objects.filter(study=run.study_id, kind=run.purpose)
    if not job.filter(subject_id=run.pk, state=Job.State.RUNNING).exists():
        jobs.enqueue(run.purpose, run.study_id, run.pk, delay=HEAD_START * attended, queue=jobs.MODELS)
    run.job = job.get(subject_id=run.pk)
    Run.objects.filter(pk=run.pk).update(job=run.job, **(vars(limits) if limits else {}))
    log(run, before, "started", actor=actor, reason=f"{run.purpose} with {run.model}")
    return run.job


def begin(work: Work) -> Run:
    """The run that this job carries out. Its count of failures starts again, since they are now asked anew."""
    if not Run.objects.filter(pk=work.subject_id).update(failed=0):
        raise Refusal("The study was loaded again before this run began. Start a new run.")
    return Run.objects.select_related("version", "study").get(pk=work.subject_id)


def cancel(run: Run, actor: str = "") -> bool:
    if cancelled := bool(run.job and jobs.cancel(run.job)):
        log(run, run.state, Job.State.CANCELLED, actor=actor)
    return cancelled


def cost_of(version: Version, model: str, input_tokens: int, output_tokens: int) -> Decimal | None:
    """In US dollars. None unless the study file gives the model's prices."""
    known = design_of(version).models.prices
    prices = known.get(model) or known.get(model.partition(":")[2])
    return (prices.input * input_tokens + prices.output * output_tokens) / 1_000_000 if prices else None


def as_dollars(cost: Decimal) -> str:
    return "under $0.01" if 0 < cost < Decimal("0.005") else f"${cost:,.2f}"


def distinct(run: Run, field: str) -> dict[str, int]:
    """How many of the run's calls have each served_model, note or error, the commonest first."""
    counts = run.model_calls.exclude(**{field: ""}).values_list(field).annotate(calls=Count("pk"))
    return dict(counts.order_by("-calls", field)[:20])


def _identity(version: Version, purpose: str, model: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    fingerprint = digest(settings, sort_keys=True)
    return {"version": version, "purpose": purpose, "model": model_name(model), "fingerprint": fingerprint}

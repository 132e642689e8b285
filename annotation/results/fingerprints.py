"""A digest of everything that a study's report is made from. It changes whenever a result could."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from django.db.models import BigIntegerField, Case, Count, F, QuerySet, Sum, Value, When
from django.db.models.functions import Cast
from django.utils import timezone

import analysis
import annotation
import studytext
from annotation.models import Assignment, Coding, Exclusion, Generation, Payment, Slot, Study
from annotation.studies import preregistration

PRIME = 1_000_003


def fingerprint(study: Study) -> str:
    """It writes nothing, and reads no answer, so that a page can ask for it."""
    readers = dict.fromkeys(reader for readers in SOURCES.values() for reader in readers)
    facts = [source_digest(), *(reader(study) for reader in readers)]
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


@cache
def source_digest() -> str:
    """Of the code that exports and analyses, which an upgrade can change."""
    digest = hashlib.sha256()
    for folder in (Path(package.__path__[0]) for package in (analysis, annotation, studytext)):
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".html", ".css")):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _summary(rows: QuerySet[Any], *by: str, **totals: Any) -> list[Any]:
    """Which rows have each value of `by`. The squares tell apart sets of ids that have the same sum."""
    pk = Cast("pk", BigIntegerField())
    which = {"rows": Count("pk"), "ids": Sum("pk"), "squares": Sum(pk * pk % PRIME)}
    return list(rows.values_list(*by).annotate(**which, **totals).order_by(*by))


def _attempts(study: Study) -> list[Any]:
    """An answer is written once, and counted in its attempt. A model's second try is a new attempt.

    An overdue hold counts as expired, as it will in the next export. Erasing identities masks some answers.
    """
    overdue = When(state=Assignment.State.ACTIVE, expires_at__lte=timezone.now(), then=Value(Assignment.State.EXPIRED))
    attempts = study.assignments.annotate(standing=Case(overdue, default=F("state")))
    return _summary(attempts, "standing", screens=Sum("answered"), named=Count("participant"))


def _decisions(study: Study) -> list[Any]:
    """The rules' own exclusions follow from the answers and the design."""
    decided = Exclusion.objects.filter(assignment__study=study, rule=Exclusion.BY_RESEARCHER)
    return list(decided.order_by("assignment").values_list("assignment", "reason"))


def _payments(study: Study) -> list[Any]:
    """To a report, every state but paid and cancelled is "not yet paid"."""
    settled = When(state__in=[Payment.State.PAID, Payment.State.CANCELLED], then=F("state"))
    payments = Payment.objects.filter(assignment__study=study).annotate(outcome=Case(settled, default=Value("")))
    return _summary(payments, "outcome", "currency", total=Sum("amount"))


def _runs(study: Study) -> list[Any]:
    spent = ("calls", "input_tokens", "output_tokens")
    return list(study.runs.order_by("pk").values_list("pk", "version", "settings", "job__state", *spent))


def _generations(study: Study) -> list[Any]:
    """Another try keeps its row, and has another call."""
    return _summary(Generation.objects.filter(version__study=study), "outcome", calls=Sum("call"))


def _judgements(study: Study) -> list[Any]:
    return _summary(Coding.objects.filter(feedback__rationale__version__study=study), "value")


def _design(study: Study) -> list[Any]:
    """Every field of each version, the frozen plan and its changes, the number of slots, and who was eligible."""
    return [
        list(Study.objects.filter(pk=study.pk).values_list("slug", "title", "current")),
        list(study.versions.order_by("pk").values_list()),
        [(plan.cause, plan.design_hash, plan.analysis_hash, plan.at) for plan in preregistration.history(study)],
        Slot.objects.filter(version__study=study).count(),
        sorted(set(study.recruitments.exclude(eligibility="").values_list("recruiter", "eligibility"))),
    ]


# What each file of an export that a report reads is made from.
SOURCES: dict[str, tuple[Callable[[Study], list[Any]], ...]] = {
    "datapackage.json": (_design,),
    "participants.csv": (_attempts, _decisions),
    "responses.csv": (_attempts, _decisions),
    "ratings.csv": (_attempts, _decisions),
    "flags.csv": (_attempts,),
    "feedback.csv": (_attempts, _decisions, _judgements),
    "generations.csv": (_generations,),
    "runs.csv": (_runs,),
    "payments.csv": (_payments,),
}

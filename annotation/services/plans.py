"""The analysis plan: frozen by preregistering or by launching, and every change to it from then on."""

from django.db import transaction

from annotation.design import Compiled
from annotation.models import AnalysisPlan, Assignment, Study
from annotation.services import jobs
from annotation.services.frozen import store_design
from annotation.services.states import lock_study, log

Cause = AnalysisPlan.Cause


def history(study: Study) -> list[AnalysisPlan]:
    """The frozen plan, then each deviation. Empty while the plan can still change freely.

    Until the first load after a launch, the plan as launched is the current one, and needs no row.
    """
    if stored := list(study.plans.order_by("pk")):
        return stored
    launch = study.recruitments.order_by("pk").first()
    return [_as_it_stands(study, Cause.LAUNCHED, at=launch.created_at)] if launch else []


def note_load(study: Study, compiled: Compiled) -> None:
    """Call it under the study's lock, before a load changes anything."""
    if study.assignments.exists():
        jobs.enqueue("exclude", study.pk)
    if not (plans := history(study)):
        return
    plans[0].save()
    if compiled.analysis_hash != plans[-1].analysis_hash:
        people = study.assignments.exclude(kind=Assignment.Kind.MODEL)
        is_new_version = compiled.design_hash != study.version.design_hash and study.recruitments.exists()
        study.plans.create(
            cause=Cause.CHANGED,
            version_number=study.version.number + is_new_version,
            design=store_design(compiled.design),
            design_hash=compiled.design_hash,
            analysis_hash=compiled.analysis_hash,
            finished=people.filter(state__in=Assignment.FINISHED).count(),
        )


@transaction.atomic
def preregister(study: Study, actor: str = "") -> list[AnalysisPlan]:
    """Before launch, freeze the plan as it stands, in place of any frozen earlier. After launch, change nothing."""
    study = lock_study(study.pk)
    plans, plan = history(study), _as_it_stands(study, Cause.PREREGISTERED)
    unchanged = [(p.design_hash, p.analysis_hash) for p in plans] == [(plan.design_hash, plan.analysis_hash)]
    if study.recruitments.exists() or unchanged:
        return plans
    study.plans.all().delete()
    plan.save()
    log(plan, "", "preregistered", actor=actor, reason=f"design {plan.design_hash}, analysis {plan.analysis_hash}")
    return [plan]


def _as_it_stands(study: Study, cause: str, **fields: object) -> AnalysisPlan:
    version = study.version
    frozen = {name: getattr(version, name) for name in ("design", "design_hash", "analysis_hash")}
    return AnalysisPlan(study=study, cause=cause, version_number=version.number, **frozen, **fields)

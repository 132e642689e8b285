"""After a planned look: buys the next places, within what was approved at launch, or closes the study.

Nothing is bought if the look needs more than was approved or than the budget or balance covers, if the listing's terms
have changed, if it was paused or ended early, or if a backup was restored since the launch. After any other failure a
worker tries again every five minutes. A draft that is published on the platform itself approves nothing.
"""

from dataclasses import replace
from datetime import timedelta

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.engine.platforms import PLATFORMS
from annotation.models import Approval, Recruitment, Study
from annotation.money.cost_estimates import open_slots
from annotation.money.restorations import last_restore
from annotation.recruiting import connections, launching, recruitments
from annotation.recruiting.offers import LISTED, PENDING, LaunchRequest, unfilled
from annotation.studies import stages
from annotation.studies.version_cache import require_plan
from studytext.wording import counted

JOB = recruitments.FOLLOW_LOOK
RETRY = timedelta(minutes=5)
State = Recruitment.State


def follow_look(study: Study) -> list[str]:
    """Bring the platforms into line with the looks so far. Safe to repeat. Return what went wrong, and try it later."""
    failed = []
    if stages.has_stopped(study.pk):
        for recruitment in study.recruitments.exclude(state__in=[State.CLOSED, State.FAILED]):
            try:
                recruitments.close(recruitment)
            except Refusal as refusal:
                recruitments.store(recruitment, problem=str(refusal))
                failed.append(str(refusal))
        study.approvals.all().delete()
    for approval in study.approvals.filter(look__lt=study.looks.count()):
        try:
            _buy(study, approval)
            problem = ""
        except Refusal as refusal:
            failed.append(problem := f"The next look's places on {_there(approval)} were not bought. {refusal}")
        Approval.objects.filter(pk=approval.pk).update(problem=problem)
    if failed:
        jobs.enqueue(JOB, study.pk, delay=RETRY)
    return failed


def problems(study: Study) -> list[str]:
    """Say why the next look's places are not on offer, if they are not."""
    return list(study.approvals.exclude(problem="").values_list("problem", flat=True)) or shortfall(study)


def shortfall(study: Study) -> list[str]:
    """Say so if the next look has open places that no route will fill."""
    routes, taken = list(study.recruitments.filter(state__in=LISTED)), study.looks.count()
    if not (routes and taken) or any(route.is_link for route in routes) or stages.has_stopped(study.pk):
        return []
    short = open_slots(study).count() - sum(map(unfilled, routes))
    for approval in study.approvals.filter(look__lt=taken):
        short -= max(0, approval.places - sum(one.places or 0 for one in routes if one.recruiter == approval.recruiter))
    said = f"The next look needs {counted(short, 'more place')} than are listed. Launch again to buy them."
    return [said] if short > 0 else []


def _buy(study: Study, approval: Approval) -> None:
    """Buy once for each look. A place that opens between looks may be one that the platform will offer again."""
    with connections.lock_listings(study), connections.refusing():
        taken, route = study.looks.count(), PLATFORMS[approval.recruiter]
        waiting = Approval.objects.filter(pk=approval.pk, look__lt=taken)
        if not (stored := waiting.first()):  # It was closed or launched meanwhile.
            return
        request = LaunchRequest(Study.objects.get(pk=study.pk), route, None, stored.live, stored.address)
        if request.study != study:
            raise Refusal("The study was edited since this rehearsal was launched. Launch it again.")
        require_plan(request.source)
        for recruitment in request.recruitments((*LISTED, *PENDING)):
            recruitments.follow(recruitment, connections.client_for(recruitment))
        request.refresh()
        listed, added = request.count() if request.recruitments(LISTED) else (0, 0)
        if (total := min(stored.places, listed + added)) > listed:
            _require_standing(waiting.get(), request)
            launching.add_places(replace(request, places=total), stored.actor)
        waiting.update(look=taken)


def _require_standing(approval: Approval, request: LaunchRequest) -> None:
    if approval.is_held:
        raise Refusal("Recruiting there was paused or stopped. Resume it, or launch again.")
    if request.approved_terms != approval.terms:
        raise Refusal("The pay or the terms have changed since the launch. Launch again to approve the new ones.")
    if (restored_at := last_restore()) and restored_at >= approval.at:
        raise Refusal("A backup was restored, and the study may have been closed since it was made. Launch again.")


def _there(approval: Approval) -> str:
    return PLATFORMS[approval.recruiter].label

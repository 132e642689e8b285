"""The way back to whoever sent a participant, as a page shows it."""

from django.http import HttpResponse

from annotation.engine.platforms import PLATFORMS, Arrival, Ending, Exit
from annotation.models import Assignment


def exit_of(assignment: Assignment) -> Exit:
    """Build the way back for an attempt that has ended. Until then, no page holds a code."""
    recruitment = assignment.recruitment
    if recruitment is None or (recruitment.is_link and not recruitment.rules):
        return Exit(code=assignment.code if assignment.finished_at else "")
    person = assignment.participant.platform_id if assignment.participant else ""
    who = Arrival(person, assignment.submission_id, assignment.listing_id, assignment.submit_to)
    platform = PLATFORMS[recruitment.recruiter]
    if assignment.finished_at is None:
        withdrew = assignment.state == Assignment.State.WITHDRAWN
        return platform.exit(recruitment, "declined" if withdrew else "turned_away", who)
    screened = assignment.was_screened_out
    ending: Ending = "screened_out" if screened else "completed"
    return platform.exit(recruitment, ending, who, assignment.code, is_paid=screened and assignment.payments.exists())


def allow_exit(response: HttpResponse, way: Exit | None) -> HttpResponse:
    """Let the page's form be sent to the platform."""
    if way and way.fields:
        policy, own = response["Content-Security-Policy"], "form-action 'self'"
        response["Content-Security-Policy"] = policy.replace(own, f"{own} {way.form_action}")
    return response

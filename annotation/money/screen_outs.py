"""The screen-outs that Prolific pays by itself. A listing has so many, and pauses when they are used up."""

from decimal import Decimal

from annotation.engine.spec.schema import Design
from annotation.models import Recruitment, Submission
from annotation.models.people import Platform
from annotation.recruiting.platforms.interface import Recruiter
from annotation.studies.version_cache import design_of

SCREENED_OUT = Submission.Status.SCREENED_OUT


def cost(design: Design, each: Decimal, count: int) -> Decimal:
    """The most that they can cost, which is nothing in a study with no check that screens anyone out."""
    can_screen = any(block.enabled and block.check in ("screener", "comprehension") for block in design.block)
    return each * count if can_screen else Decimal(0)


def cost_on(recruitment: Recruitment, count: int) -> Decimal:
    if not (recruitment.screen_out and count > 0):
        return Decimal(0)
    return cost(design_of(recruitment.study.version), recruitment.screen_out, count)


def used(recruitment: Recruitment, client: Recruiter | None = None) -> int:
    """As of the last sync, or with a client as of now."""
    if client is None:
        return recruitment.submissions.filter(status=SCREENED_OUT).count()
    return sum(row.status == SCREENED_OUT for row in client.submissions(recruitment.remote_id))


def have_run_out(recruitment: Recruitment, client: Recruiter | None = None) -> bool:
    """Whether the listing is paused, and cannot start again without more."""
    is_limited = recruitment.state == Recruitment.State.PAUSED and recruitment.screen_outs > 0
    return is_limited and used(recruitment, client) >= recruitment.screen_outs


def bonus_note(recruitment: Recruitment) -> str:
    """What to tell the researcher if Prolific will not pay this listing's screen-outs. Blank if it will."""
    design = design_of(recruitment.study.version)
    if (
        recruitment.recruiter != Platform.PROLIFIC
        or recruitment.screen_outs
        or not cost(design, design.pay.screen_out, 1)
    ):
        return ""
    return (
        "Prolific does not pay screen-outs for this listing. Each is paid as a bonus, once the person has returned it."
    )

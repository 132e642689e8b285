"""The screen-outs that a platform pays by itself. A listing has so many, and pauses when they are used up."""

from annotation.engine.platforms import PLATFORMS
from annotation.models import Recruitment, Submission
from annotation.money import budgets
from annotation.recruiting.platforms.interface import PlatformClient
from annotation.studies.version_cache import design_of

SCREENED_OUT = Submission.Status.SCREENED_OUT


def used(recruitment: Recruitment, client: PlatformClient | None = None) -> int:
    """Count a listing's screen-outs as of the last sync, or with a client as of now."""
    if client is None:
        return recruitment.submissions.filter(status=SCREENED_OUT).count()
    return sum(row.status == SCREENED_OUT for row in client.submissions(recruitment.remote_id))


def have_run_out(recruitment: Recruitment, client: PlatformClient | None = None) -> bool:
    """Whether the listing is paused, and cannot start again without more."""
    is_limited = recruitment.state == Recruitment.State.PAUSED and recruitment.screen_outs > 0
    return is_limited and used(recruitment, client) >= recruitment.screen_outs


def bonus_note(recruitment: Recruitment) -> str:
    """A note for the researcher if the platform could pay this listing's screen-outs and will not, or blank."""
    design, platform = design_of(recruitment.study.version), PLATFORMS[recruitment.recruiter]
    is_unpaid = platform.pays_screen_outs and not recruitment.screen_outs
    if not is_unpaid or not budgets.screen_out_cost(design, design.pay.screen_out, 1):
        return ""
    instead = "Each is paid as a bonus, once the person has returned it."
    return f"{platform.label} does not pay screen-outs for this listing. {instead}"

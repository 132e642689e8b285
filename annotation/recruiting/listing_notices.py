"""What a researcher should know about a study's listings after a sync, since a platform can change them."""

from annotation.models import Recruitment, Study
from annotation.money import budgets, ledger
from annotation.money.cost_estimates import open_slots
from annotation.recruiting import screen_outs
from annotation.recruiting.offers import unfilled
from annotation.studies.version_cache import design_of
from studytext.wording import counted

State = Recruitment.State


def notices(study: Study) -> list[str]:
    """List what the last sync found. Empty while every listing is recruiting as it was launched, or has finished."""
    listed = list(ledger.listings_of(study))
    offering = [found for found in listed if found.state in (State.OPEN, State.SCHEDULED)]
    return [*filter(None, map(notice, listed)), *(_overcommitted(study, offering) if offering else ())]


def notice(recruitment: Recruitment) -> str:
    """Why a listing that has places sends nobody."""
    platform = recruitment.get_recruiter_display()
    if screen_outs.have_run_out(recruitment):
        used = f"{counted(recruitment.screen_outs, 'paid screen-out is', 'paid screen-outs are')} used up"
        return f"{platform} has paused the study, because its {used}. Resume it in the admin, which adds more."
    return {
        State.PAUSED.value: f"The study is paused on {platform}. Nobody new can start until it is resumed.",
        State.SCHEDULED.value: f"The study is scheduled on {platform}, which will publish it by itself.",
        State.FAILED.value: recruitment.problem,
    }.get(recruitment.state, "")


def _overcommitted(study: Study, offering: list[Recruitment]) -> list[str]:
    found = []
    if (extra := sum(map(unfilled, offering)) - open_slots(study).count()) > 0:
        offered = f"The platform is offering {counted(extra, 'place')} more than the study has open."
        found.append(f"{offered} Raise people under [assign] and load the study again, or close the listing.")
    if (room := budgets.left(study)) is not None and room < 0:
        over = f"The study has promised {design_of(study.version).pay.format(-room)} more than its budget."
        found.append(f"{over} Raise the budget on its Payments page, or close the listing.")
    return found

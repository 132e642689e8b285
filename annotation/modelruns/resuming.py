"""Takes up a run that ended with something left to do."""

from django.db import transaction

from annotation.core.errors import Refusal
from annotation.modelruns import model_walk, runs
from annotation.models import Run
from annotation.rationales.loop import generating


def obstacle(run: Run) -> str:
    """Why it cannot go on, or blank."""
    try:
        if run.purpose == generating.PURPOSE:
            generating.refuse_if_superseded(run)
    except Refusal as refusal:
        return str(refusal)
    return ""


@transaction.atomic
def resume(run: Run, limits: runs.Limits, actor: str = "") -> None:
    """It goes on under the limit on replies that the study has now."""
    if reason := obstacle(run):
        raise Refusal(reason)
    if run.purpose == model_walk.PURPOSE:
        model_walk.follow_study(run)
    runs.start(run, limits, actor=actor)

"""Opens a study to participants, and closes it."""

from django.conf import settings
from django.db import transaction

from annotation.models import Recruitment, Study
from annotation.models.people import Platform
from annotation.services.states import lock_study, log, move

State = Recruitment.State
DEFAULT_ADDRESS = "http://127.0.0.1:8000"


@transaction.atomic
def launch_link(study: Study, places: int | None = None, actor: str = "") -> Recruitment:
    """A study has one open link. Launching again reopens the same one, with the new number of places."""
    study = lock_study(study.pk)
    recruitment, created = study.recruitments.get_or_create(recruiter=Platform.LINK, defaults={"places": places})
    reason = f"{places:,} places" if places else "every place"
    if created:
        log(recruitment, "", State.OPEN, actor=actor, reason=reason)
    elif (recruitment.state, recruitment.places) != (State.OPEN, places):
        move(recruitment, State.values, State.OPEN, actor=actor, reason=reason, places=places)
    return recruitment


@transaction.atomic
def close(recruitment: Recruitment, actor: str = "") -> None:
    """Turn new people away. Those under way can finish."""
    lock_study(recruitment.study_id)
    move(recruitment, [State.OPEN], State.CLOSED, actor=actor)


def entry_url(recruitment: Recruitment, local_address: str = "") -> str:
    """With no public URL set, the link is on `local_address`, or else on the address that `serve` last used."""
    return f"{settings.PUBLIC_URL or local_address or _last_address()}/s/{recruitment.token}/"


def remember_address(address: str) -> None:
    (settings.DATA_DIR / "address").write_text(address)


def _last_address() -> str:
    path = settings.DATA_DIR / "address"
    return path.read_text() if path.exists() else DEFAULT_ADDRESS

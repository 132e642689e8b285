"""Connects to the platform that a recruitment is on, and to no other."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pkgutil import resolve_name

from annotation.core.database import exclusive
from annotation.core.errors import Refusal
from annotation.engine.platforms import PLATFORMS
from annotation.models import Recruitment, Study
from annotation.recruiting.platforms.addresses import is_loopback, marketplace_url
from annotation.recruiting.platforms.interface import PlatformClient, RecruiterError, Refused, Uncertain

Venue = Recruitment.Venue
WAIT_SECONDS = 60


def connect(name: str, sandbox: bool = False) -> PlatformClient:
    """Make a platform's client, which imports its library."""
    client: type[PlatformClient] = resolve_name(PLATFORMS[name].client)
    return client(sandbox)


def in_reach(recruitment: Recruitment) -> bool:
    """Whether it is on a platform that can be called. `demo` reaches only its marketplace, and nothing else does."""
    return not recruitment.is_link and (recruitment.venue == Venue.MARKETPLACE) == bool(marketplace_url())


def client_for(recruitment: Recruitment) -> PlatformClient:
    """Connect to the host that it was launched through. Another would not know the listing, and report it as gone."""
    if not in_reach(recruitment):
        if marketplace_url():
            raise Refused("The demo cannot reach a real platform. Use studyapp serve, or the commands.")
        raise Refused("This was launched on the rehearsal marketplace. Open it in studyapp demo.")
    client = connect(recruitment.recruiter, sandbox=recruitment.venue == Venue.SANDBOX)
    ends = {client.endpoint, recruitment.endpoint or client.endpoint}
    if len(ends) > 1 and not all(map(is_loopback, ends)):
        raise Refused(f"This was launched through {recruitment.endpoint}, but the settings name {client.endpoint}.")
    return client


@contextmanager
def refusing() -> Iterator[None]:
    """Turn a platform's failure into a message for the researcher. Use it only around calls that are safe to repeat."""
    try:
        yield
    except Uncertain as error:
        raise Refusal(f"{error} It is safe to try again.") from None
    except RecruiterError as error:
        raise Refusal(str(error)) from None


def lock_listings(study: Study, seconds: float = WAIT_SECONDS) -> AbstractContextManager[None]:
    """Lock the study's listings against other changes, on every machine. Unlike a row lock, it spans commits."""
    refusal = "Someone else is launching or changing this study. Try again in a minute."
    return exclusive(f"launch-{study.rehearsal_of_id or study.pk}", seconds, refusal)

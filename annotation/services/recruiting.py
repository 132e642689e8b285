"""Opens a study's link, and pauses, resumes and closes a recruitment on any route."""

import secrets
import unicodedata
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import transaction

from annotation.models import Invitation, Recruitment, Study
from annotation.models.people import Platform
from annotation.recruiters.interface import Listing, Recruiter
from annotation.services import jobs, platforms
from annotation.services.blocking import check_slugs
from annotation.services.errors import Refusal
from annotation.services.frozen import design_of, require_plan
from annotation.services.slots import SYNC_DELAY
from annotation.services.states import lock_study, log, move

State = Recruitment.State
DEFAULT_ADDRESS = "http://127.0.0.1:8000"
LONGEST_ID = 200
MOST_INVITATIONS = 10_000
UNSURE = (State.LAUNCHING, State.UNKNOWN)


@transaction.atomic
def launch_link(study: Study, places: int | None = None, actor: str = "") -> Recruitment:
    """A study has one link. Launching again reopens the same one, with the new number of places and `[recruit]`."""
    study = lock_study(study.pk)
    require_plan(study)
    terms: dict[str, Any] = {"places": places, "rules": rules_of(study)}
    check_slugs(terms["rules"].get("exclude_studies", ()))
    recruitment, created = study.recruitments.get_or_create(recruiter=Platform.LINK, defaults=terms)
    reason = f"{places:,} places" if places else "every place"
    if created:
        log(recruitment, "", State.OPEN, actor=actor, reason=reason)
    elif (recruitment.state, recruitment.places, recruitment.rules) != (State.OPEN, *terms.values()):
        move(recruitment, State.values, State.OPEN, actor=actor, reason=reason, **terms)
    return recruitment


def rules_of(study: Study) -> dict[str, Any]:
    return design_of(study.version).recruit.model_dump(mode="json", exclude_defaults=True)


def pause(recruitment: Recruitment, actor: str = "") -> None:
    """Offer no more places for now. Those under way can finish."""
    with platforms.steering(recruitment.study), platforms.refusing():
        _require(recruitment, (State.OPEN, State.PAUSED), "paused")
        platforms.client_for(recruitment).pause(recruitment.remote_id)
        _move(recruitment, [State.OPEN], State.PAUSED, actor)


def resume(recruitment: Recruitment, actor: str = "") -> None:
    with platforms.steering(recruitment.study), platforms.refusing():
        _require(recruitment, (State.OPEN, State.PAUSED, State.ENDED), "resumed")
        client = platforms.client_for(recruitment)
        client.resume(recruitment.remote_id, recruitment.recruit.days)
        if client.read(recruitment.remote_id).phase != "open":
            raise Refusal("The platform has ended this listing, and has no place left to offer. Add places.")
        _move(recruitment, [State.PAUSED, State.ENDED], State.OPEN, actor)


def close(recruitment: Recruitment, actor: str = "") -> None:
    """Turn new people away. Those under way can finish, and everyone can still be paid."""
    with platforms.steering(recruitment.study), platforms.refusing():
        recruitment.refresh_from_db()
        client = platforms.client_for(recruitment)
        if not recruitment.is_link and follow(recruitment, client):
            client.close(recruitment.remote_id)
        _move(recruitment, set(State.values) - {State.CLOSED}, State.CLOSED, actor)


def follow(recruitment: Recruitment, client: Recruiter) -> Listing | None:
    """Take the platform's word for a listing, and find one whose launch was cut off. Hold `platforms.steering`."""
    listing = client.read(recruitment.remote_id) if recruitment.remote_id else client.find(recruitment.token)
    if listing:
        adopt(recruitment, listing)
    return listing


def adopt(recruitment: Recruitment, listing: Listing, actor: str = "") -> None:
    # MTurk has no pause but expiry, and what was closed here stays closed.
    stays = recruitment.state == State.CLOSED or (recruitment.state, listing.phase) == (State.PAUSED, "ended")
    said = {"remote_id": listing.id, "places": listing.places, "reward": listing.reward}
    fields: dict[str, Any] = {name: value for name, value in said.items() if value} | {"problem": ""}
    if stays or recruitment.state == listing.phase:
        Recruitment.objects.filter(pk=recruitment.pk).update(**fields)
        vars(recruitment).update(fields)
    else:
        move(recruitment, [recruitment.state], listing.phase, actor=actor, reason="as the platform has it", **fields)


@transaction.atomic
def invite(link: Recruitment, ids: Iterable[str] = (), count: int = 0, actor: str = "") -> list[Invitation]:
    """A link for each id, and unnamed ones until there are `count` in all. Safe to repeat. Returns every one."""
    lock_study(link.study_id)
    known = set(link.invitations.values_list("platform_id", flat=True))
    new = [name for name in dict.fromkeys(map(str.strip, ids)) if name and name not in known]
    if bad := next((name for name in new if not is_usable_id(name)), None):
        raise Refusal(f"The id {bad[:40]!r} is over {LONGEST_ID} characters, or holds a tab. Give one id on each line.")
    if max(count, len(known) + len(new)) > MOST_INVITATIONS:
        raise Refusal(f"A study can have {MOST_INVITATIONS:,} invitations at most. Use its open link for more people.")
    new += [f"guest-{secrets.token_hex(6)}" for _ in range(count - len(known) - len(new))]
    if Invitation.objects.bulk_create(Invitation(recruitment=link, platform_id=name) for name in new):
        log(link, "", "invitations made", actor=actor, reason=f"{len(new):,}")
    return list(link.invitations.order_by("pk"))


def is_usable_id(text: str) -> bool:
    return len(text) <= LONGEST_ID and not any(unicodedata.category(letter) == "Cc" for letter in text)


def entry_url(entrance: Recruitment | Invitation, local_address: str = "") -> str:
    return f"{public_address(local_address)}/s/{entrance.token}/"


def public_address(local_address: str = "") -> str:
    """With no public URL set, it is `local_address`, or else the address that `serve` last used."""
    return settings.PUBLIC_URL or local_address or _last_address()


def remember_address(address: str) -> None:
    (settings.DATA_DIR / "address").write_text(address)


def _last_address() -> str:
    path = settings.DATA_DIR / "address"
    return path.read_text() if path.exists() else DEFAULT_ADDRESS


def _require(recruitment: Recruitment, states: Iterable[str], verb: str) -> None:
    recruitment.refresh_from_db()
    if recruitment.state not in states:
        raise Refusal(f"This recruitment is {recruitment.get_state_display().lower()}, so it cannot be {verb}.")


@transaction.atomic
def _move(recruitment: Recruitment, allowed: Iterable[str], to: str, actor: str) -> None:
    lock_study(recruitment.study_id)
    if move(recruitment, allowed, to, actor=actor) and not recruitment.is_link:
        jobs.enqueue("sync", recruitment.study_id, delay=SYNC_DELAY)

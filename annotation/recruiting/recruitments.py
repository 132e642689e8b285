"""Opens a study's link, and pauses, resumes and closes a recruitment on any route."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log, move
from annotation.engine.platforms import LONGEST_ID, PLATFORMS, is_usable_id
from annotation.models import Approval, Invitation, Recruitment, Study, Submission
from annotation.money import budgets
from annotation.participation.slots import SYNC_DELAY
from annotation.recruiting import connections, follow_ups, screen_outs
from annotation.recruiting.platforms.interface import Gone, Listing, PlatformClient, Refused
from annotation.studies import sample_changes, stages
from annotation.studies.blocking import check_slugs
from annotation.studies.places import still_to_come
from annotation.studies.version_cache import design_of, require_not_archived, require_plan
from studytext.platforms import LINK
from studytext.wording import counted

State, Status = Recruitment.State, Submission.Status
DEFAULT_ADDRESS = "http://127.0.0.1:8000"
MOST_INVITATIONS = 10_000
UNSURE = (State.LAUNCHING, State.UNKNOWN)
PUBLISHED = (State.OPEN, State.PAUSED, State.ENDED)
FOLLOW_LOOK = "follow_look"  # The job that buys the places of a planned look.


@transaction.atomic
def launch_link(study: Study, places: int | None = None, actor: str = "") -> Recruitment:
    """Open the study's one link. Launching again reopens it, with the new number of places and `[recruit]`."""
    study = lock_study(study.pk)
    require_not_archived(study)
    require_plan(study)
    stages.require_not_stopped(study)
    terms: dict[str, Any] = {"places": places, "rules": rules_of(study)}
    check_slugs(terms["rules"].get("exclude_studies", ()))
    recruitment, created = study.recruitments.get_or_create(recruiter=LINK, defaults=terms)
    reason = f"{places:,} places" if places else "every place"
    was_closed, limit = recruitment.state == State.CLOSED, recruitment.places
    if created or was_closed or (limit and (places is None or places > limit)):
        sample_changes.note_change(study, f"The link was opened for {reason}", actor)
    if created:
        log(recruitment, "", State.OPEN, actor=actor, reason=reason)
    elif (recruitment.state, recruitment.places, recruitment.rules) != (State.OPEN, *terms.values()):
        move(recruitment, State.values, State.OPEN, actor=actor, reason=reason, **terms)
    return recruitment


def rules_of(study: Study) -> dict[str, Any]:
    return design_of(study.version).recruit.model_dump(mode="json", exclude_defaults=True)


def pause(recruitment: Recruitment, actor: str = "") -> None:
    """Offer no more places for now. Those under way can finish. A scheduled listing becomes a draft again."""
    with _changing(recruitment) as client:
        _require(recruitment, (State.OPEN, State.PAUSED, State.SCHEDULED), "paused")
        _approval(recruitment).update(is_held=True)
        if client:
            client.pause(recruitment.remote_id)
        to = State.DRAFT if recruitment.state == State.SCHEDULED else State.PAUSED
        _move(recruitment, [State.OPEN, State.SCHEDULED], to, actor)


def resume(recruitment: Recruitment, actor: str = "", most_screen_outs: int | None = None) -> None:
    """Offer places again. If its paid screen-outs have run out, add more, up to `most_screen_outs` in all."""
    with _changing(recruitment) as client:
        _require(recruitment, (State.OPEN, State.PAUSED, State.ENDED), "resumed")
        to = State.OPEN
        if client:
            if screen_outs.have_run_out(recruitment, client):
                _add_screen_outs(recruitment, client, most_screen_outs, actor)
            client.resume(recruitment.remote_id, recruitment.recruit.days)
            to = State.OPEN if client.read(recruitment.remote_id).phase == "open" else State.ENDED
        _move(recruitment, {State.PAUSED, State.ENDED} - {to}, to, actor)
        if not _go_on_buying(recruitment) and to == State.ENDED:
            raise Refusal("The platform has ended this listing, and has no place left to offer. Add places.")


def more_screen_outs(recruitment: Recruitment) -> int:
    """How many resuming would add: one for each place that is still to fill, as far as the budget goes."""
    taken = recruitment.submissions.filter(status__in=budgets.TAKING_A_PLACE).count()
    wanted, room = max(1, (recruitment.places or 0) - taken), budgets.left(recruitment.study)
    each = budgets.screen_out_cost_on(recruitment, 1)
    return wanted if room is None or not each else max(0, min(wanted, int(room // each)))


def close(recruitment: Recruitment, actor: str = "") -> None:
    """Turn new people away. Those under way can finish, and everyone can still be paid."""
    with connections.lock_listings(recruitment.study), connections.refusing():
        recruitment.refresh_from_db()
        client = None if recruitment.is_link else connections.client_for(recruitment)
        try:
            if client and follow(recruitment, client):
                client.close(recruitment.remote_id)
        except Gone:
            store(recruitment, problem="The platform does not know this listing, so it was closed only here.")
        study = Study.objects.get(pk=recruitment.study_id)
        newer = study.recruitments.filter(recruiter=recruitment.recruiter, pk__gt=recruitment.pk, state__in=PUBLISHED)
        if not newer.exists():
            _approval(recruitment).delete()
        unfilled = 0 if stages.has_stopped(study.pk) else still_to_come(study.version.pk)
        if unfilled and recruitment.state in PUBLISHED:
            closed = f"{recruitment.get_recruiter_display()} recruiting was closed"
            sample_changes.note_change(study, f"{closed} with {counted(unfilled, 'place')} unfilled", actor)
        _move(recruitment, set(State.values) - {State.CLOSED}, State.CLOSED, actor)


def follow(recruitment: Recruitment, client: PlatformClient) -> Listing | None:
    """Update a recruitment from its listing, and find one whose launch was cut off. Hold `lock_listings`."""
    try:
        listing = client.read(recruitment.remote_id) if recruitment.remote_id else client.find(recruitment.token)
    except Gone:
        if recruitment.state in PUBLISHED or recruitment.submissions.exists():
            raise
        _forget_draft(recruitment)
        return None
    has_drafts = PLATFORMS[recruitment.recruiter].trial == "draft"
    was_editable = has_drafts and recruitment.state not in (*PUBLISHED, State.CLOSED)
    if listing and was_editable and listing.phase not in ("draft", recruitment.state):
        store(recruitment, eligibility=client.eligibility(listing.id, recruitment.recruit.eligibility))
    if listing:
        _follow_halts(recruitment, listing, client)
        adopt(recruitment, listing)
    return listing


def adopt(recruitment: Recruitment, listing: Listing, actor: str = "") -> None:
    """Store what the platform says of a listing. One that was closed here, or paused by expiry, keeps its state."""
    expires = PLATFORMS[recruitment.recruiter].pauses_by_expiry
    is_expired = expires and (recruitment.state, listing.phase) == (State.PAUSED, "ended")
    said = {name: getattr(listing, name) for name in ("places", "reward", "screen_out", "screen_outs")}
    said = {name: value for name, value in said.items() if value is not None}
    changed = [name for name in ("places", "reward") if name in said and said[name] != getattr(recruitment, name)]
    if changed and recruitment.state not in UNSURE:
        log(recruitment, "", "changed on the platform", reason=", ".join(f"{name} {said[name]}" for name in changed))
    fields = said | {"remote_id": listing.id, "problem": ""}
    if is_expired or recruitment.state in (State.CLOSED, listing.phase):
        store(recruitment, **fields)
    else:
        move(recruitment, [recruitment.state], listing.phase, actor=actor, reason="as the platform has it", **fields)


def store(recruitment: Recruitment, **fields: Any) -> None:
    Recruitment.objects.filter(pk=recruitment.pk).update(**fields)
    vars(recruitment).update(fields)


@transaction.atomic
def invite(link: Recruitment, ids: Iterable[str] = (), count: int = 0, actor: str = "") -> list[Invitation]:
    """Invite each id, and add unnamed invitations until there are `count`. Safe to repeat. Return them all.

    A follow-up invites each person who finished the earlier study, whatever `count` is, and nobody else. From then
    on, no guessable id starts it by itself.
    """
    if cohort := follow_ups.Cohort.of(lock_study(link.study_id)):
        follow_ups.require_ownership(cohort.study, actor)
        if any(map(str.strip, ids)):
            raise Refusal(f"A follow-up invites those who finished {cohort.earlier}, by the ids they had. Give no ids.")
        ids, count = [one.platform_id for one in cohort.people], 0
        store(link, by_invitation=True)
    known = set(link.invitations.values_list("platform_id", flat=True))
    new = [name for name in dict.fromkeys(map(str.strip, ids)) if name and name not in known]
    if bad := next((name for name in new if not is_usable_id(name)), None):
        raise Refusal(f"The id {bad[:40]!r} is over {LONGEST_ID} characters, or holds a tab. Give one id on each line.")
    check_invitations(max(count, len(known) + len(new)))
    new += [f"guest-{secrets.token_hex(6)}" for _ in range(count - len(known) - len(new))]
    if Invitation.objects.bulk_create(Invitation(recruitment=link, platform_id=name) for name in new):
        log(link, "", "invitations made", actor=actor, reason=f"{len(new):,}")
    return list(link.invitations.order_by("pk"))


def invitations_of(link: Recruitment) -> list[tuple[Invitation, datetime | None]]:
    """List a link's invitations. A follow-up lists those of people whom it still admits, each with when it opens."""
    made = link.invitations.order_by("pk")
    if not (cohort := follow_ups.Cohort.of(link.study)):
        return [(one, None) for one in made]
    opens = {one.platform_id: one.opens_at for one in cohort.people}
    return [(one, opens[one.platform_id]) for one in made if one.platform_id in opens]


def check_invitations(count: int) -> None:
    if count > MOST_INVITATIONS:
        raise Refusal(f"A study can have {MOST_INVITATIONS:,} invitations at most. Use its open link for more people.")


def entry_url(entrance: Recruitment | Invitation, local_address: str = "") -> str:
    return f"{public_address(local_address)}/s/{entrance.token}/"


def public_address(local_address: str = "") -> str:
    """The address that participants open: the public URL, or `local_address`, or the one that `serve` last used."""
    if known := settings.PUBLIC_URL or local_address:
        return known
    path = settings.DATA_DIR / "address"
    return path.read_text() if path.exists() else DEFAULT_ADDRESS


def remember_address(address: str) -> None:
    (settings.DATA_DIR / "address").write_text(address)


@contextmanager
def _changing(recruitment: Recruitment) -> Iterator[PlatformClient | None]:
    """Lock the study's listings, update the recruitment from its platform, and yield a client. A link has none."""
    with connections.lock_listings(recruitment.study), connections.refusing():
        recruitment.refresh_from_db()
        client = None if recruitment.is_link else connections.client_for(recruitment)
        if client:
            follow(recruitment, client)
        yield client


def _approval(recruitment: Recruitment) -> QuerySet[Approval]:
    return Approval.objects.filter(study=recruitment.study_id, recruiter=recruitment.recruiter)


def _follow_halts(recruitment: Recruitment, listing: Listing, client: PlatformClient) -> None:
    """Have the looks buy nothing more once a listing is paused on its platform, or ends there before it is full."""
    change = (recruitment.state, listing.phase)
    if change == (State.PAUSED, "open"):
        _go_on_buying(recruitment)
    elif change == (State.OPEN, "paused"):
        _approval(recruitment).update(is_held=True)
    elif change == (State.OPEN, "ended") and _approval(recruitment).exists():
        done = (*budgets.TAKING_A_PLACE, Status.REJECTED)
        if sum(row.status in done for row in client.submissions(listing.id)) < (listing.places or 0):
            _approval(recruitment).update(is_held=True)


def _go_on_buying(recruitment: Recruitment) -> bool:
    """Lift the hold on a platform's approved places, and say whether there was one."""
    if was_held := bool(_approval(recruitment).filter(is_held=True).update(is_held=False)):
        jobs.enqueue(FOLLOW_LOOK, recruitment.study_id)
    return was_held


def _require(recruitment: Recruitment, states: Iterable[str], verb: str) -> None:
    if recruitment.state not in states:
        state = "a draft" if recruitment.state == State.DRAFT else recruitment.get_state_display().lower()
        raise Refusal(f"This recruitment is {state}, so it cannot be {verb}.")


def _add_screen_outs(recruitment: Recruitment, client: PlatformClient, most: int | None, actor: str) -> None:
    """Add paid screen-outs. The larger number is stored first, so that it is in the budget even if no reply comes."""
    before, used = recruitment.screen_outs, screen_outs.used(recruitment, client)  # Those under way can go past it.
    with transaction.atomic():
        study = lock_study(recruitment.study_id)
        added = max(1, more_screen_outs(recruitment))
        budgets.require(study, budgets.screen_out_cost_on(recruitment, added))
        if (total := used + added if most is None else min(most, used + added)) <= used:
            raise Refusal("Its paid screen-outs are used up, and more cost money. Sync, and the button shows how much.")
        store(recruitment, screen_outs=total)
        log(recruitment, "", "screen-outs added", actor=actor, reason=f"{total:,}, from {before:,}")
    try:
        client.extend(recruitment.remote_id, recruitment.places or 0, recruitment.recruit.days, total)
    except Refused:
        store(recruitment, screen_outs=before)
        raise


def _forget_draft(recruitment: Recruitment) -> None:
    """Forget a draft that was deleted there. Its token stays, so one that was merely out of sight is found again."""
    fields: dict[str, Any] = {"remote_id": "", "eligibility": "", "problem": ""}
    if recruitment.state == State.CLOSED:
        store(recruitment, **fields)
    else:
        problem = f"The draft was deleted on {recruitment.get_recruiter_display()}. Launch again to make a new one."
        move(recruitment, [recruitment.state], State.FAILED, reason="deleted there", **fields | {"problem": problem})


@transaction.atomic
def _move(recruitment: Recruitment, allowed: Iterable[str], to: str, actor: str) -> None:
    lock_study(recruitment.study_id)
    if move(recruitment, allowed, to, actor=actor) and not recruitment.is_link:
        jobs.enqueue("sync", recruitment.study_id, delay=SYNC_DELAY)

"""Launches a study. A listing's token is committed before the platform is called, so a launch can be found again."""

from contextlib import suppress
from typing import Any

from django.db import transaction

from analysis.wording import counted
from annotation.models import Assignment, Recruitment, Study
from annotation.models.people import Platform, new_code
from annotation.recruiters.doors import ENDINGS
from annotation.recruiters.interface import Busy, Estimate, Listing, RecruiterError, Refused, Uncertain
from annotation.services import budgets, jobs, platforms, recruiting, reviews, slots
from annotation.services.errors import Refusal
from annotation.services.frozen import design_of
from annotation.services.offers import LISTED, PENDING, Request, terms_hash
from annotation.services.quotes import quote
from annotation.services.rehearsal import make_rehearsal
from annotation.services.states import lock_study, log, move

State = Recruitment.State


def launch(
    study: Study,
    platform: str,
    places: int | None = None,
    live: bool = False,
    actor: str = "",
    local_address: str = "",
) -> Recruitment:
    """Safe to repeat: `places` is the total wanted on that route. Call it outside any transaction."""
    slots.expire_overdue(study)  # A place that has lapsed may go to someone who is already paid for.
    if platform == Platform.LINK:
        check_link_budget(study, places)
        return recruiting.launch_link(study, places, actor)
    with platforms.steering(study), platforms.refusing():
        request = Request(Study.objects.get(pk=study.pk), platform, places, live, local_address)
        request.check()
        for recruitment in request.recruitments((*LISTED, *PENDING)):
            recruiting.follow(recruitment, platforms.client_for(recruitment))
        return _launch(request, actor)


def check_link_budget(study: Study, places: int | None) -> None:
    if budgets.budget_of(study) is not None:
        budgets.require(study, design_of(study.version).pay.base * quote(study, link_room(study, places)).places)


def link_room(study: Study, places: int | None) -> int | None:
    """A link's limit counts those who have come through it already."""
    holders = study.assignments.filter(recruitment__recruiter=Platform.LINK, state__in=Assignment.HOLDING)
    return None if places is None else max(0, places - holders.count())


def _launch(request: Request, actor: str) -> Recruitment:
    _, added = request.count()
    if not added:
        standing = request.recruitments(LISTED)[-1]
        Recruitment.objects.filter(pk=standing.pk).update(rules=recruiting.rules_of(request.source))
        return standing
    estimate = request.client.estimate(request.offer(added))
    if request.publishes and estimate.balance is not None:
        _require_funds(request, added, estimate)
    if not request.recruitments(recruiting.UNSURE) and (listed := request.extendable(added)):
        return _extend(request, listed, added, actor)
    recruitment = _begin(request, added, estimate, actor)
    _carry_out(request, recruitment, actor)
    return recruitment


def _require_funds(request: Request, added: int, estimate: Estimate) -> None:
    """MTurk takes money only on approval, so without this people would work for a reward that cannot be paid."""
    pay, balance = request.design.pay, estimate.balance or 0
    if (cost := pay.base * added + (estimate.fees or 0)) > balance:
        short = f"{counted(added, 'place')} would cost {pay.format(cost)} with fees, which is more than the balance"
        raise Refusal(f"{short}. Add {pay.format(cost - balance)} to the account, or ask for fewer places.")


def _extend(request: Request, recruitment: Recruitment, added: int, actor: str) -> Recruitment:
    """The larger number is stored first, so that it is in the budget even if no reply comes."""
    if not request.publishes:
        raise Refusal("This study is live on Prolific, so more places spend money. Launch it as live to add them.")
    if recruitment.state == State.PAUSED:
        raise Refusal("This recruitment is paused. Resume it, and then add places.")
    before = recruitment.places or 0
    with transaction.atomic():
        lock_study(recruitment.study_id)
        _recheck(request, added)
        terms = {"places": before + added, "rules": recruiting.rules_of(request.source)}
        move(
            recruitment, LISTED, State.OPEN, actor=actor, reason=f"{before + added:,} places, from {before:,}", **terms
        )
        jobs.enqueue("sync", recruitment.study_id, delay=slots.SYNC_DELAY)
    try:
        request.client.extend(recruitment.remote_id, before + added, recruitment.recruit.days)
    except RecruiterError:
        with suppress(RecruiterError):
            recruiting.follow(recruitment, request.client)
        raise
    return recruitment


@transaction.atomic
def _begin(request: Request, added: int, estimate: Estimate, actor: str) -> Recruitment:
    """An earlier try lends its row, and so its token."""
    study = lock_study((request.study or make_rehearsal(request.asked_of)).pk)
    request.study = study
    _recheck(request, added)
    new = Recruitment(study=study, recruiter=request.platform, venue=request.venue)
    recruitment = next(iter(request.recruitments(PENDING)), new)
    terms, reason = _terms(request, recruitment, added, estimate), counted(added, "place")
    if recruitment is new:
        vars(new).update(terms, state=State.LAUNCHING)
        new.save()
        log(new, "", State.LAUNCHING, actor=actor, reason=reason)
    else:
        move(recruitment, PENDING, State.LAUNCHING, actor=actor, reason=reason, **terms)
    jobs.enqueue("sync", study.pk, delay=slots.SYNC_DELAY)
    return recruitment


def _recheck(request: Request, added: int) -> None:
    if request.count()[1] < added:
        raise Refusal("Places were taken while this was being launched, so nothing was. Launch again.")
    request.check_budget(added)


def _terms(request: Request, recruitment: Recruitment, places: int, estimate: Estimate) -> dict[str, Any]:
    codes = {ending: new_code() for ending in ENDINGS} if request.platform == Platform.PROLIFIC else {}
    return {
        "places": places,
        "rules": recruiting.rules_of(request.source),
        "endpoint": request.client.endpoint,
        "address": recruiting.entry_url(recruitment, request.local_address),
        "reward": request.design.pay.base,
        "currency": request.design.pay.currency,
        "fees": estimate.fees,
        "eligibility": estimate.eligibility.words,
        "terms_hash": terms_hash(request.offer(places)),
        "codes": recruitment.codes or codes,
        "problem": "",
    }


def _carry_out(request: Request, recruitment: Recruitment, actor: str) -> None:
    try:
        listing = _list(request, recruitment)
    except (Uncertain, Busy) as error:
        listing = _find_again(request, recruitment, error)
    except Refused as refusal:
        to = State.DRAFT if recruitment.remote_id else State.FAILED
        move(recruitment, [State.LAUNCHING], to, problem=str(refusal))
        raise
    recruiting.adopt(recruitment, listing, actor)


def _list(request: Request, recruitment: Recruitment, found: Listing | None = None) -> Listing:
    client, offer = request.client, request.offer(recruitment.places or 0, recruitment)
    is_new = not recruitment.remote_id
    listing = found or (client.create(offer) if is_new else client.read(recruitment.remote_id))
    # Only the draft that is stored is ever published, however many a lost reply has left behind.
    Recruitment.objects.filter(pk=recruitment.pk, remote_id="").update(remote_id=listing.id)
    recruitment.refresh_from_db(fields=["remote_id"])
    if listing.phase != "draft":
        return listing
    if not is_new:
        client.revise(recruitment.remote_id, offer)
    if request.publishes:
        _discard_previews(recruitment)
        client.publish(recruitment.remote_id)
    return Listing(recruitment.remote_id, "open" if request.publishes else "draft")


def _find_again(request: Request, recruitment: Recruitment, error: RecruiterError) -> Listing:
    """Goes on with what the platform has. It never creates, since a listing can take a while to show."""
    with suppress(RecruiterError):
        client = request.client
        if found := client.read(recruitment.remote_id) if recruitment.remote_id else client.find(recruitment.token):
            return _list(request, recruitment, found)
    move(recruitment, [State.LAUNCHING], State.UNKNOWN, problem=str(error))
    raise Refusal(f"{error} The study may have been launched. Launch it again: that looks first, and never makes two.")


def _discard_previews(recruitment: Recruitment) -> None:
    """Nobody but the researcher can open a draft, so whoever has come so far was trying it out."""
    for assignment in recruitment.assignments.filter(submission=None).exclude(state=Assignment.State.RETURNED):
        reviews.discard(assignment, "a preview of the draft")

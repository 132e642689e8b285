"""The cap on what a study's live chats cost, and whether one more person can start under it.

One person's share is the cost of their chats with the dearest model, if every message and reply were as long as it may
be, at one token for a character. Someone starts only if the cap covers what is spent, their share, and what is left of
the shares of those under way. Each call is charged at its most before it is made, and stays so if a killed worker never
finishes it. A model that an edit removes keeps its last prices. The test calls of a launch are outside the cap.
"""

from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from annotation.core.states import lock_study, log
from annotation.engine.flow.chat_size import Load, Meter, Tokens, loads_of, usual_cap
from annotation.engine.spec.schema import Design
from annotation.models import Assignment, Event, Job, Message, Recruitment, Run, Slot, Study, Version, statements
from annotation.studies.version_cache import as_screens, kept, script_of
from annotation.studies.versions import items_of

PURPOSE = "chat"  # Of the runs that count each model's tokens. They outlast a withdrawal.
CHECK = "check_chat"  # The job that waits for failing models to answer again.
CHECKED = "chat models checked"  # The event of a launch.
FEWEST_PAID_STOPS = 10


@dataclass(frozen=True)
class ChatBudget:
    """Its amounts are in the meter's unit."""

    meter: Meter
    each: Decimal  # The most that one person's chats take.
    cap: Decimal
    spent: Decimal  # Calls under way count at their most.
    paid_stops: int  # How many people a chat may stop, and so be paid besides the places, between two launches.


def budget_of(study_id: int, added: int | None = 0) -> ChatBudget:
    """By default the cap covers the places that are launched, any that are being `added`, and their spares."""
    [(version_id,)] = statements.read(Study, ("current",), pk=study_id)
    [(settings,)] = statements.read(Version, ("design",), pk=version_id)  # Its prices and cap can change.
    versions = tuple(pk for (pk,) in statements.read(Version, ("pk",), study=study_id))
    (design, meter, each), places = _terms(versions, settings), _places(study_id, version_id, added)
    used = statements.read(Run, ("model", "input_tokens", "output_tokens"), study=study_id, purpose=PURPOSE)
    spent = sum((meter.weigh(model, Tokens(*tokens)) for model, *tokens in used), Decimal(0))
    cap = meter.cap or usual_cap(design, each, places)
    return ChatBudget(meter, each, cap, spent, max(FEWEST_PAID_STOPS, places // 4))


def obstacle(study_id: int) -> str:
    """Say why nobody new can start a study that has chats, with the remedy. Blank if they can."""
    budget = budget_of(study_id)
    if statements.count(Job, study=study_id, kind=CHECK, state=(*Job.PENDING, Job.State.FAILED)):
        return "Chats keep failing, so nobody new starts. The models are checked each minute, until they answer."
    if _stops_since_launch(study_id) >= budget.paid_stops:
        return (
            f"{budget.paid_stops:,} people were paid for chats that failed or that they reported, so nobody new "
            "starts. Read those chats, and launch again to go on."
        )
    if not has_room(study_id, budget):
        words = budget.meter.words
        return (
            f"The chats have used {words(budget.spent)} of their cap of {words(budget.cap)}, and each person can use "
            f"{words(budget.each)}. Nobody new starts until there is room. To make room, raise "
            f"{'chat_budget' if budget.meter.is_money else 'chat_tokens'} under [models]."
        )
    return ""


@transaction.atomic
def start_afresh(study: Study, actor: str) -> None:
    """After a launch has found that the models answer, let people in again, and count the paid stops anew.

    It also makes each model's run, from which a worker knows to get ready for the first message.
    """
    if chats := script_of(study.current_id).design.every_chat:
        lock_study(study.pk)
        for model in dict.fromkeys(model for chat in chats for model in chat.models):
            run_for(study.pk, study.version.pk, model)
        Job.objects.filter(study=study, kind=CHECK).update(state=Job.State.DONE, again=False)
        log(study, "", CHECKED, actor=actor)


def facts(study: Study, places: int | None) -> dict[str, str]:
    """Word the most that a launch with so many more places could spend on chats. None means all places."""
    if not script_of(study.current_id).design.chats:
        return {}
    budget = budget_of(study.pk, places)
    words, pay = budget.meter.words, script_of(study.current_id).design.pay
    unpriced = "" if budget.meter.is_money else ". Give each model's prices under [models] to see that as money"
    each = f"Each person can use {words(budget.each)}, and nobody new starts unless that much is left"
    stops = f"Whoever a model fails, or reports a reply, is paid {pay.format(pay.base)} besides the places"
    return {
        "Largest model cost": f"{words(budget.cap)}, which is enforced{unpriced}",
        "Model cost so far": f"{words(budget.spent)}. {each}",
        "Chats that stop": f"{stops}. After {budget.paid_stops:,} such people, nobody new starts",
    }


def has_room(study_id: int, budget: ChatBudget) -> bool:
    """Whether the cap covers one more person, after all that those under way can still use."""
    now, active = timezone.now(), {"study": study_id, "state": Assignment.State.ACTIVE}
    people = statements.count(Assignment, **active) - statements.count(Assignment, **active, expires_at__lte=now)
    if (short := budget.spent + budget.each * (people + 1) - budget.cap) <= 0:
        return True
    theirs = Message.objects.filter(assignment__in=Assignment.objects.filter(**active, expires_at__gt=now))
    used = theirs.exclude(side="").values_list("model").annotate(Sum("input_tokens"), Sum("output_tokens"))
    return short <= min(budget.each * people, sum(budget.meter.weigh(model, Tokens(*own)) for model, *own in used))


def run_for(study_id: int, version_id: int, model: str) -> int:
    """Find or make the run that counts a model's tokens in one version. The study must be locked."""
    own = {"version_id": version_id, "purpose": PURPOSE, "model": model}
    found = statements.read(Run, ("pk",), **own)
    return found[0][0] if found else Run.objects.create(study_id=study_id, **own).pk


def _stops_since_launch(study_id: int) -> int:
    if not statements.count(Assignment, study=study_id, state=Assignment.STOPPED):
        return 0
    launch = Event.objects.filter(study=study_id, after=CHECKED).order_by("pk").last()
    stopped = Assignment.objects.filter(study=study_id, state__in=Assignment.STOPPED)
    return (stopped.filter(finished_at__gt=launch.at) if launch else stopped).count()


def _places(study_id: int, version_id: int, added: int | None) -> int:
    """Count the places on offer. None stands for all."""
    offers = statements.read(Recruitment, ("places", "state"), study=study_id)
    offered = [added, *(places for places, state in offers if state != Recruitment.State.FAILED)]
    slots = statements.count(Slot, version=version_id)
    return min(slots, sum(slots if places is None else places for places in offered))


@kept(64)
def _terms(versions: tuple[int, ...], settings: str) -> tuple[Design, Meter, Decimal]:
    """A person's share is the largest of any version, so that an edit cuts nobody off."""
    design, loads = Design.model_validate_json(settings), [load for pk in versions for load in _loads(pk)]
    stored = Version.objects.filter(pk__in=versions).order_by("-number").values_list("design", flat=True)
    chats = design.every_chat or [chat for load in loads for chat, _ in load]
    earlier = [Design.model_validate_json(text).models for text in stored]
    meter = Meter(design.models, (model for chat in chats for model in chat.models), earlier)
    return design, meter, meter.most(loads)


def _loads(version_id: int) -> list[Load]:
    if not (design := script_of(version_id).design).chats:
        return []
    walks = Slot.objects.filter(version=version_id, replicate=1).values_list("arm", "screens").iterator()
    rows = (item.columns for item in items_of(version_id))
    return loads_of(design, ((arm, as_screens(screens)) for arm, screens in walks), rows)

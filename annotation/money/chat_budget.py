"""The cap on what a study's live chats cost, and whether one more person can start under it."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Sum
from django.utils import timezone

from annotation.core.states import log
from annotation.engine.flow.chat_size import Load, Meter, Tokens, loads_of, meter_of, usual_cap
from annotation.models import Assignment, Event, Job, Message, Recruitment, Run, Slot, Study
from annotation.studies.version_cache import as_screens, kept, latest_design, script_of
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
    design, version_id = latest_design(study_id), Study.objects.values_list("current", flat=True).get(pk=study_id)
    meter, places = meter_of(design), _places(study_id, version_id, added)
    each = meter.most(_loads(version_id))
    used = Run.objects.filter(study=study_id, purpose=PURPOSE).values_list("model", "input_tokens", "output_tokens")
    spent = sum((meter.weigh(model, Tokens(*tokens)) for model, *tokens in used), Decimal(0))
    cap = meter.cap or usual_cap(design, each, places)
    return ChatBudget(meter, each, cap, spent, max(FEWEST_PAID_STOPS, places // 4))


def obstacle(study_id: int) -> str:
    """Say why nobody new can start a study that has chats, with the remedy. Blank if they can."""
    budget = budget_of(study_id)
    if Job.objects.filter(study=study_id, kind=CHECK).exclude(state=Job.State.DONE).exists():
        return "Chats keep failing, so nobody new starts. The models are checked each minute, until they answer."
    launch = Event.objects.filter(study=study_id, after=CHECKED).order_by("pk").last()
    stopped = Assignment.objects.filter(study=study_id, state__in=Assignment.STOPPED)
    if (stopped.filter(finished_at__gt=launch.at) if launch else stopped).count() >= budget.paid_stops:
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


def start_afresh(study: Study, actor: str) -> None:
    """After a launch has found that the models answer, let people in again, and count the paid stops anew."""
    if script_of(study.current_id).design.chats:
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
    active = Assignment.objects.filter(study=study_id, state=Assignment.State.ACTIVE, expires_at__gt=timezone.now())
    theirs = Message.objects.filter(assignment__in=active).exclude(side="").values_list("model")
    used = theirs.annotate(Sum("input_tokens"), Sum("output_tokens"))
    so_far = sum(budget.meter.weigh(model, Tokens(*tokens)) for model, *tokens in used)
    return budget.spent + max(budget.each * active.count() - so_far, Decimal(0)) + budget.each <= budget.cap


def _places(study_id: int, version_id: int | None, added: int | None) -> int:
    """Count the places on offer. None stands for all."""
    offers = Recruitment.objects.filter(study=study_id).exclude(state=Recruitment.State.FAILED)
    slots = Slot.objects.filter(version=version_id or 0).count()
    return min(
        slots, sum(slots if places is None else places for places in [added, *offers.values_list("places", flat=True)])
    )


@kept(64)
def _loads(version_id: int) -> list[Load]:
    walks = Slot.objects.filter(version=version_id, replicate=1).values_list("arm", "screens").iterator()
    rows = (item.columns for item in items_of(version_id))
    return loads_of(script_of(version_id).design, ((arm, as_screens(screens)) for arm, screens in walks), rows)

"""What a plan will cost, and what one person will see."""

from dataclasses import dataclass
from decimal import Decimal

from annotation.engine.compiler import Compiled
from annotation.engine.flow.fields import asked_on
from annotation.engine.planning.plan import Screen
from studytext.wording import counted


@dataclass(frozen=True)
class Cost:
    """What a plan costs before any platform's fees. The `most` figures hold if every answer earns its bonus."""

    least: Decimal
    most: Decimal
    hourly_least: Decimal
    hourly_most: Decimal


def cost_of(compiled: Compiled) -> Cost:
    pay, slots = compiled.design.pay, compiled.plan.slots
    chances = dict.fromkeys(screen for slot in slots for screen in slot.screens) if pay.per_correct else {}
    counts = {screen: _bonus_chances(compiled, screen) for screen in chances}
    least = pay.base * len(slots)
    most = least + pay.per_correct * sum(counts.get(screen, 0) for slot in slots for screen in slot.screens)
    hours = Decimal(str(compiled.design.minutes)) * len(slots) / 60
    return Cost(*(amount.quantize(Decimal("0.01")) for amount in (least, most, least / hours, most / hours)))


def _bonus_chances(compiled: Compiled, screen: Screen) -> int:
    if compiled.design.blocks[screen.block].check:
        return 0
    row = compiled.items[screen.item].columns if screen.item else {}
    questions = (asked.question for asked in asked_on(compiled.design, screen))
    return sum(bool(question.right_answers(question.pay_key, row)) for question in questions)


def overview(compiled: Compiled) -> list[str]:
    design, plan, cost = compiled.design, compiled.plan, cost_of(compiled)
    lengths = sorted({len(slot.screens) for slot in plan.slots})

    def span(least: Decimal, most: Decimal) -> str:
        return " to ".join(map(design.pay.format, dict.fromkeys((least, most))))

    if compiled.needs_generation:
        return [design.title, *_waiting(compiled)]
    return [
        design.title,
        f"  Items     {len(assigned_items(compiled)):,} assigned, of {counted(len(compiled.items), 'row')}",
        f"  Cells     {len(plan.cells):,}, with {counted(design.assign.people, 'person', 'people')} in each",
        f"  Slots     {len(plan.slots):,}, one for each person",
        f"  Screens   {' to '.join(map(str, dict.fromkeys((lengths[0], lengths[-1]))))} for each person",
        f"  Cost      {span(cost.least, cost.most)}, before platform fees",
        f"  Hourly    {span(cost.hourly_least, cost.hourly_most)}, at {design.minutes:g} minutes",
    ]


def _waiting(compiled: Compiled) -> list[str]:
    material, design, cost = compiled.material, compiled.design, cost_of(compiled)
    assert material is not None
    each, most = map(design.pay.format, (design.pay.base, cost.most))
    return [
        *material.outlook(),
        f"  Slots     not known before generate, and at most {len(compiled.plan.slots):,}",
        f"  Cost      {each} for each, and at most {most}, before platform fees",
        f"  Hourly    {design.pay.format(cost.hourly_least)}, at {design.minutes:g} minutes",
    ]


def assigned_items(compiled: Compiled) -> set[str]:
    """The items that make up cells. Other rows are only ever drawn, as controls are."""
    return {key for cell in compiled.plan.cells for key in cell.items}


def sample_walk(compiled: Compiled, most: int = 8) -> list[str]:
    slot, lines = compiled.plan.slots[0], []
    numbered = list(enumerate(slot.screens, 1))
    for position, screen in numbered if len(numbered) <= most else numbered[: most - 1] + numbered[-1:]:
        if position == len(numbered) > most:
            lines.append(f"  ... {len(numbered) - most} more")
        lines += [f"  {position}. {screen.block}{screen.item and ', item '}{screen.item}", *_outline(compiled, screen)]
    return [f'The first person, in cell "{slot.cell.name}", sees:', *lines]


def _outline(compiled: Compiled, screen: Screen) -> list[str]:
    row = compiled.items[screen.item].columns if screen.item else {}
    page, fields = (
        compiled.script.page(screen, row),
        [(a.field, a.question) for a in asked_on(compiled.design, screen, row)],
    )
    shown = [f"{stimulus.caption}{stimulus.caption and ': '}{stimulus.text!r}" for stimulus in page.stimuli]
    asked = [f"? {f.label} {f.part} [{' | '.join(o.label for o in f.options) or q.kind}]" for f, q in fields]
    return [f"       {line if len(line) <= 300 else line[:297] + '...'}" for line in shown + asked]

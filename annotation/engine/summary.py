"""What a plan will cost, and what one person will see."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from annotation.engine.compiler import Compiled
from annotation.engine.flow.answers import bonus_chances
from annotation.engine.flow.chat_size import meter_of, most_for_one_person, usual_cap
from annotation.engine.flow.conditions import in_words
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.planning.sampling import eligible
from annotation.engine.planning.systems import meetings_in, per_system
from studytext.wording import counted, listed

MOST_LISTED = 100


@dataclass(frozen=True)
class Cost:
    """What a plan costs before any platform's fees. The `most` figures hold if every answer earns its bonus."""

    least: Decimal
    most: Decimal
    hourly_least: Decimal
    hourly_most: Decimal


def cost_of(compiled: Compiled) -> Cost:
    design, slots = compiled.design, compiled.plan.slots
    shown = Counter(screen for slot in slots for screen in slot.screens) if design.pay.per_correct else {}
    chances = sum(times * bonus_chances(design, one, compiled.row_of(one.item)) for one, times in shown.items())
    least = design.pay.base * len(slots)
    most = least + design.pay.per_correct * chances
    hours = Decimal(str(design.minutes)) * len(slots) / 60
    return Cost(*(amount.quantize(Decimal("0.01")) for amount in (least, most, least / hours, most / hours)))


def overview(compiled: Compiled) -> list[str]:
    design, plan, cost = compiled.design, compiled.plan, cost_of(compiled)
    lengths = sorted({len(slot.screens) for slot in plan.slots})
    if compiled.material and compiled.needs_generation:
        each, most = design.pay.format(design.pay.base), design.pay.format(cost.most)
        return [
            design.title,
            *compiled.material.outlook(),
            f"  Places    not known before generate, and at most {len(plan.slots):,}",
            f"  Cost      {each} for each, and at most {most}, before platform fees",
            f"  Hourly    {design.pay.format(cost.hourly_least)}, at {design.minutes:g} minutes",
        ]
    looks = f"at {listed(map(str, design.stages))} people in each cell. The figures below are for the last"
    return [
        design.title,
        f"  Items     {_items_in_words(compiled)}",
        *([f"  Drawn     {drawn}"] if (drawn := _drawn_in_words(compiled)) else []),
        f"  Cells     {len(plan.cells):,}, with {counted(design.assign.people, 'person', 'people')} in each",
        *([f"  Looks     {looks}"] if design.analysis.looks else []),
        f"  Places    {len(plan.slots):,}, one for each person",
        f"  Screens   {' to '.join(map(str, dict.fromkeys((lengths[0], lengths[-1]))))} for each person",
        f"  Cost      {design.pay.span(cost.least, cost.most)}, before platform fees",
        f"  Hourly    {design.pay.span(cost.hourly_least, cost.hourly_most)}, at {design.minutes:g} minutes",
        *([f"  Chats     {chat_cost(compiled)}"] if design.chats else []),
    ]


def _items_in_words(compiled: Compiled) -> str:
    design, assigned = compiled.design, len(assigned_items(compiled))
    rows = sum(not item.source for item in compiled.items.values())
    if design.assign.sample:
        pool = len(eligible(design, compiled.items.values()))
        return f"{assigned:,} for people, drawn at random from the {pool:,} that models take"
    if outputs := compiled.outputs:
        lacking = f"{outputs.blank.total():,} blank, {outputs.missing.total():,} missing"
        return f"{counted(assigned, 'set')} of {outputs.sets.size}, from {counted(len(outputs.rows), 'row')}: {lacking}"
    if not rows:
        return "none: it is a survey"
    return f"{assigned:,}" if assigned == rows else f"{assigned:,} assigned, of {rows:,}"


def _drawn_in_words(compiled: Compiled) -> str:
    """Count the rows of the other tables, from which enabled blocks draw."""
    used = {block.draw.file for block in compiled.design.block if block.enabled and block.draw}
    rows = Counter(item.source for item in compiled.items.values() if item.source and item.source in used)
    return listed(f"from {counted(count, 'row')} of {file}" for file, count in rows.items())


def chat_cost(compiled: Compiled) -> str:
    meter = meter_of(compiled.design)
    each = most_for_one_person(compiled.design, compiled.plan, compiled.items.values())
    cap = meter.cap or usual_cap(compiled.design, each, len(compiled.plan.slots))
    return f"up to {meter.words(each)} for each person, and capped at {meter.words(cap)} in all"


def systems(compiled: Compiled) -> dict[str, dict[str, int]]:
    """For each system, in how many items it is compared, how many answers those get, and which outputs it lacks."""
    outputs, meetings = compiled.outputs, meetings_in(compiled.design, compiled.items.values(), compiled.plan)
    found = {name: {"comparisons": items, "answers": shown} for name, items, shown in per_system(meetings)}
    if not outputs:
        return found
    names, none = (
        sorted({*found, *map(outputs.system_of, outputs.rows)}, key=str.casefold),
        {"comparisons": 0, "answers": 0},
    )
    return {
        name: found.get(name, none) | {"blank": outputs.blank[name], "missing": outputs.missing[name]} for name in names
    }


def systems_table(compiled: Compiled) -> list[str]:
    if not (found := systems(compiled)):
        return []
    least, most = (f(counts["comparisons"] for counts in found.values()) for f in (min, max))
    each = counted(most, "comparison") if least == most else f"{least:,} to {most:,} comparisons"
    lines = [f"{counted(len(found), 'system')}, each in {each}" + (":" if len(found) <= MOST_LISTED else ".")]
    if len(found) > MOST_LISTED:
        return lines
    columns = [name for name in next(iter(found.values())) if any(counts[name] for counts in found.values())]
    lines.append("".join(f"{name.capitalize():>13}" for name in columns) + "  System")
    return lines + ["".join(f"{own[c]:>13,}" for c in columns) + f"  {name!r:.82}" for name, own in found.items()]


def assigned_items(compiled: Compiled) -> set[str]:
    """The items that make up cells. Other rows are only ever drawn, as controls are."""
    return {key for cell in compiled.plan.cells for key in cell.items}


def sample_walk(compiled: Compiled, most: int = 8) -> list[str]:
    slot, lines = compiled.plan.slots[0], []
    numbered = list(enumerate(slot.screens, 1))
    for position, screen in numbered if len(numbered) <= most else numbered[: most - 1] + numbered[-1:]:
        if position == len(numbered) > most:
            lines.append(f"  ... {counted(len(numbered) - most, 'screen')} left out here")
        about = [
            screen.block,
            screen.item and f"item {screen.item}",
            in_words(compiled.design.blocks[screen.block].when),
        ]
        lines += [f"  {position}. {', '.join(filter(None, about))}", *_outline(compiled, screen, slot.cell.arm)]
    return [f'The first person, in cell "{slot.cell.name}", sees:', *lines]


def _outline(compiled: Compiled, screen: Screen, arm: str) -> list[str]:
    row, lines = compiled.row_of(screen.item), []
    for part in (part for part in compiled.design.parts[screen.block] if part.runs_in(arm)):
        notes = [part.step and f"step {part.step}", part.follows_each_turn and "after each turn"]
        notes += [part.needs_chat and "if there was a chat"]
        notes += [in_words(part.when, part.min_seconds)]
        lines += [f"- {said}"] if (said := ", ".join(str(note) for note in notes if note)) else []
        lines += [
            f"{one.caption}{one.caption and ': '}{f'({one.display}) ' * (one.display != 'text')}{one.text!r}"
            for one in compiled.script.page(screen, row, part).stimuli
        ]
        for asked in asked_on(compiled.design, screen, row, part):
            options = " | ".join(option.label for option in asked.field.options)
            if part.chat and part.is_chat:
                options = f"chat with {' and '.join(part.chat.lineup(screen.rotation))}"
            condition = f" {in_words(asked.question.when)}".rstrip()
            lines.append(f"? {asked.field.label} {asked.field.part} [{options or asked.question.kind}]{condition}")
            lines += [f"  on {row[column]!r}"] if (column := asked.question.works_on) else []
    return [f"       {line if len(line) <= 300 else line[:297] + '...'}" for line in lines]

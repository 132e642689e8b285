"""The systems that a study's screens compare, whether its table holds sets or ready-made pairs."""

from collections import Counter
from collections.abc import Iterable, Iterator

from annotation.engine.planning.items import Item
from annotation.engine.planning.plan import Plan
from annotation.engine.spec.schema import Design


def meetings_in(design: Design, items: Iterable[Item], plan: Plan) -> Counter[tuple[str, ...]]:
    """Count how often each item's systems are put to a person, outside checks. The first entry is the item's key."""
    rows = {item.key: item.columns for item in items}
    blocks = {block.name for block in design.block if design.systems_in(block.name) and not block.check}
    screens = Counter(one[:2] for slot in plan.slots for one in slot.screens if one.block in blocks) if blocks else {}
    found = Counter[tuple[str, ...]]()
    for (block, key), times in screens.items():
        found[key, *design.systems_shown(block, rows[key]).values()] += times
    return found


def per_system(meetings: Counter[tuple[str, ...]]) -> Iterator[tuple[str, int, int]]:
    """Give each system, in how many items it is compared, and how often people are shown those."""
    items, shown = Counter[str](), Counter[str]()
    for (_, *systems), times in meetings.items():
        items.update(set(systems))
        shown.update(dict.fromkeys(systems, times))
    return ((system, items[system], shown[system]) for system in sorted(items, key=str.casefold))

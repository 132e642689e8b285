"""Compares two versions of a study: which rows are the same items, and which options were only respelt.

With `--keep-completions`, a label, help, hint, block text or caption always counts as mended. An item's text does if at
most a quarter of its characters changed. An option does if it differs that little, gained or lost words at its end, or
is the only one that was replaced and kept its position. So several options are renamed with one load for each.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from rapidfuzz.distance import OSA

from annotation.engine.displays import DISPLAYS
from annotation.engine.planning.items import Item
from annotation.engine.questions import Question
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from studytext.matching import fold

T = TypeVar("T")
MENDED_SHARE = 0.25  # The most of a text's characters that can change, even in a minor edit, for it to be the same.
NEARBY = 25  # How far apart two changed rows with no id can be, among the changed rows, and be compared.


@dataclass(frozen=True)
class Edition:
    """One version of a study."""

    number: int
    design: Design
    is_minor_edit: bool = False  # The researcher said that its changes are too small to matter.
    texts: Mapping[str, str] = field(default_factory=dict)  # Those that were frozen with it.

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in self.design.block if block.enabled]

    @cached_property
    def shown(self) -> dict[str, tuple[str, ...]]:
        """The shown columns of each table, by its name. The main items are under ""."""
        found: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for block in self.blocks:
            found[(block.draw and block.draw.file) or ""] += self.design.columns_seen[block.name]
        return {source: tuple(dict.fromkeys(columns)) for source, columns in found.items()}

    def has_ids(self, source: str) -> bool:
        """Whether the rows of this table are named by a column, and not by their place."""
        items = self.design.items
        if not source:
            return bool(self.design.source or items.sets or (items.id and (not items.join or items.join.id)))
        return any(block.draw and block.draw.file == source and block.draw.id for block in self.design.block)


@dataclass(frozen=True, slots=True)
class Seen:
    """An item as one version has it."""

    edition: Edition
    item: Item

    @property
    def shown(self) -> dict[str, str]:
        """What it shows in each column. That is a file's content, and not its name."""
        edition, chosen = self.edition, self.edition.design.items.display
        cells = {name: self.item.columns.get(name, "") for name in edition.shown.get(self.item.source, ())}
        return cells | {c: DISPLAYS[chosen[c]].content(cells[c], edition.texts) for c in chosen if c in cells}

    @property
    def content(self) -> Hashable:
        return bool(self.item.source), *self.shown.values()


def match_items(earlier: Sequence[Seen], items: Sequence[Seen]) -> dict[str, int]:
    """Match new items to earlier ones that showed the same. Returns the earlier one's index, by the new one's key.

    Rows that show the same are told apart by their other columns and their keys. After a minor edit, a text that
    changed a little is the same item too.
    """
    old, new, found = dict(enumerate(earlier)), {seen.item.key: seen for seen in items}, {}
    signs: list[Callable[[Seen], Hashable]] = [
        lambda seen: (seen.content, seen.item.key, frozenset(seen.item.columns.items())),
        lambda seen: (seen.content, frozenset(seen.item.columns.items())),
        lambda seen: (seen.content, seen.item.key),
        lambda seen: seen.content,
    ]
    for sign in signs:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, seen in old.items() if new else ():
            waiting[sign(seen)].append(index)
        for key, seen in list(new.items()):
            if equal := waiting.get(sign(seen)):
                found[key] = equal.popleft()
                del old[found[key]], new[key]
    if new and items[0].edition.is_minor_edit:
        latest = max((seen.edition.number for seen in earlier), default=0)
        found |= _mended({index: seen for index, seen in old.items() if seen.edition.number == latest}, new)
    return found


def _mended(old: Mapping[int, Seen], new: Mapping[str, Seen]) -> dict[str, int]:
    """Match the items whose text was slightly corrected."""
    keys, distances = list(new), {}
    for place, (index, before) in enumerate(old.items()):
        by_id = before.edition.has_ids(before.item.source)
        nearby = [before.item.key] if by_id else keys[max(0, place - NEARBY) : place + NEARBY]
        for after in filter(None, map(new.get, nearby)):
            texts, now = before.shown, after.shown
            parts = [_distance(texts[name], now[name]) for name in texts if name in now]
            if parts and None not in parts and before.item.source == after.item.source:
                others = sum(before.item.columns.get(name) != cell for name, cell in after.item.columns.items())
                distances[after.item.key, index] = (sum(filter(None, parts)), others)
    return _closest_pairs(distances)


def match_options(before: Question, after: Question) -> dict[str, str] | None:
    """Map each respelt option to its new spelling. Returns None if old answers cannot count for the new question."""
    if _shape(before) != _shape(after):
        return None
    spelt = {fold(option): option for option in after.labels}
    found = {option: spelt[fold(option)] for option in before.labels if fold(option) in spelt}
    for measure in (_distance, _words_added):
        old, new = _without(before.labels, found), _without(after.labels, found.values())
        found |= _closest_pairs({(a, b): (far,) for a in old for b in new if (far := measure(a, b)) is not None})
    old, new = _without(before.labels, found), _without(after.labels, found.values())
    if len(old) == len(new) == 1 and before.labels.index(old[0]) == after.labels.index(new[0]):
        found[old[0]] = new[0]
    elif old and new:
        return None
    return {option: spelling for option, spelling in found.items() if option != spelling}


def _shape(question: Question) -> object:
    """Give what no edit can change, however minor, without changing what an answer means."""
    scale = question.ends if question.level == "interval" else None
    return question.kind, question.takes_many, question.compares, question.reads, scale


def _distance(one: str, other: str) -> int | None:
    """Count the characters that differ. Returns None if too many do for a corrected text."""
    one, other = fold(one), fold(other)
    most = max(1, int(MENDED_SHARE * max(len(one), len(other))))
    distance = OSA.distance(one, other, score_cutoff=most)
    return distance if distance <= most and distance < max(len(one), len(other), 1) else None


def _words_added(one: str, other: str) -> int | None:
    """Count the words added to the end of a label, as from "Yes" to "Yes, it does". Otherwise returns None."""
    shorter, longer = sorted((re.findall(r"[-+]?\w+", fold(text)) for text in (one, other)), key=len)
    return len(longer) - len(shorter) if shorter and longer[: len(shorter)] == shorter else None


def _closest_pairs(distances: Mapping[tuple[str, T], tuple[int, ...]]) -> dict[str, T]:
    """Keep the pairs in which each is nearer to the other than to anything else."""
    rivals = defaultdict(list)
    for pair, distance in distances.items():
        for end in enumerate(pair):
            rivals[end].append(distance)
    return dict(
        pair
        for pair, distance in distances.items()
        if all(sum(other <= distance for other in rivals[end]) == 1 for end in enumerate(pair))
    )


def _without(options: Iterable[str], taken: Iterable[str]) -> list[str]:
    gone = set(taken)
    return [option for option in options if option not in gone]

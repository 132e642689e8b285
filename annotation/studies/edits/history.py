"""Follows each item and each question through a study's versions, so that old answers are read in today's terms.

An item is what it shows, and a question is its wording. An id, a row's number or a question's name only names them.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from annotation.engine.planning.items import Item, Row
from annotation.engine.questions import Question
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from annotation.studies.edits.comparing import Edition, Seen, match_items, match_options


@dataclass(eq=False, slots=True)
class SameItem:
    """One item, as each version that has it holds it."""

    versions: dict[int, Item] = field(default_factory=dict)
    name: str = ""  # Its key in the latest of them, with that version's number if the key went to another item.

    @property
    def last(self) -> int:
        return max(self.versions)

    def row_by(self, number: int) -> Row:
        """Give its columns in that version, or else in the latest earlier one that has it."""
        return self.versions[max(own for own in self.versions if own <= number)].columns


@dataclass(eq=False)
class SameQuestion:
    """One question, as each version that asks it sets it."""

    versions: dict[int, Question] = field(default_factory=dict)
    blocks: dict[int, list[Block]] = field(default_factory=dict)
    name: str = ""  # With the last version's number, if a later version gave the name to another question.

    @property
    def last(self) -> int:
        return max(self.versions)

    def spelling_since(self, number: int) -> dict[str, str]:
        """Map each option of that version that has since been respelt to its latest spelling."""
        found = {option: option for option in self.versions[number].labels}
        for before, after in pairwise(sorted(own for own in self.versions if own >= number)):
            step = match_options(self.versions[before], self.versions[after]) or {}
            found = {option: step.get(spelling, spelling) for option, spelling in found.items()}
        return {option: spelling for option, spelling in found.items() if option != spelling}


class History:
    """Which items and questions are the same across versions.

    `versions` are the planned ones, oldest first, each with its items. If there is only one, its items are not read.
    """

    def __init__(self, versions: Iterable[tuple[Edition, Iterable[Item]]]) -> None:
        listed = list(versions)
        self.editions = {edition.number: edition for edition, _ in listed}
        self.last = max(self.editions, default=0)
        # By version, block and name.
        self.questions: dict[tuple[int, str, str], SameQuestion] = {}
        # By version and key. An item that is the same in every version is not kept.
        self.edited: dict[tuple[int, str], SameItem] = {}
        self._follow_questions()
        self._follow_items(listed if len(listed) > 1 else [])

    def item_name(self, number: int, key: str) -> str:
        same = self.edited.get((number, key))
        return same.name if same else key

    def key_now(self, number: int, key: str) -> str | None:
        """The item's key in the last version, if that has it."""
        same = self.edited.get((number, key))
        return key if same is None else same.name if same.last == self.last else None

    def is_replaced(self, number: int, key: str) -> bool:
        """Whether the item is gone, and the last version has new content under its key."""
        heir = self.edited.get((self.last, key))
        return self.key_now(number, key) is None and heir is not None and number not in heir.versions

    @cached_property
    def edited_items(self) -> list[SameItem]:
        return list(dict.fromkeys(self.edited.values()))

    def asked_in(self, number: int) -> list[SameQuestion]:
        return list(dict.fromkeys(same for (own, _, _), same in self.questions.items() if own == number))

    def _follow_questions(self) -> None:
        known: dict[Hashable, SameQuestion] = {}
        for before, edition in pairwise([None, *self.editions.values()]):
            assert edition
            asked = ((block, question) for block in edition.blocks for question in edition.design.asked[block.name])
            for block, question in asked:
                same = known.setdefault(_wording(edition.design, block, question), SameQuestion())
                same.versions[edition.number] = question
                same.blocks.setdefault(edition.number, []).append(block)
                self.questions[edition.number, block.name, question.name] = same
                earlier = (
                    before and edition.is_minor_edit and self.questions.get((before.number, block.name, question.name))
                )
                if before and earlier and match_options(earlier.versions[before.number], question) is not None:
                    self._merge(earlier, same, known)
        last_use = {name: number for number, _, name in self.questions}
        for (_, _, name), same in self.questions.items():
            same.name = _named(name, same.last, last_use[name])

    def _merge(self, gone: SameQuestion, kept: SameQuestion, known: dict[Hashable, SameQuestion]) -> None:
        if gone is kept:
            return
        kept.versions |= gone.versions
        for number, blocks in gone.blocks.items():
            kept.blocks.setdefault(number, []).extend(blocks)
        known |= {wording: kept for wording, same in known.items() if same is gone}
        self.questions |= {place: kept for place, same in self.questions.items() if same is gone}

    def _follow_items(self, versions: list[tuple[Edition, Iterable[Item]]]) -> None:
        known: list[SameItem] = []  # The most recent first, so that those are matched first.
        last_use: dict[str, int] = {}
        for edition, items in versions:
            new = [Seen(edition, item) for item in items]
            earlier = [Seen(self.editions[same.last], same.versions[same.last]) for same in known]
            matches, present = match_items(earlier, new), []
            for item in (seen.item for seen in new):
                index = matches.get(item.key)
                present.append(same := SameItem() if index is None else known[index])
                # Sharing an unchanged row keeps one copy in memory, however many versions there are.
                is_equal = index is not None and _is_equal(earlier[index].item, item)
                same.versions[edition.number] = earlier[index or 0].item if is_equal else item
                last_use[item.key] = edition.number
            known = [*present, *(same for same in known if edition.number not in same.versions)]
        for same in known:
            latest = same.versions[same.last]
            same.name = _named(latest.key, same.last, last_use[latest.key])
            if len(same.versions) < len(versions) or any(item is not latest for item in same.versions.values()):
                self.edited |= {(number, item.key): same for number, item in same.versions.items()}


def _wording(design: Design, block: Block, question: Question) -> Hashable:
    """Give what makes it the same question. The block's text, captions and displays can change what it asks."""
    captions = tuple(filter(None, map(block.captions.get, block.shown)))
    chosen = (design.items.display.get(column, "text") for column in block.shown)
    displays = tuple((place, display) for place, display in enumerate(chosen) if display != "text")
    parts = (part for part in design.parts[block.name] if question in part.questions)
    return question.model_dump_json(exclude=question.unseen), frozenset(one.text for one in parts), captions, displays


def _is_equal(one: Item, other: Item) -> bool:
    return (one.key, one.source, one.columns) == (other.key, other.source, other.columns)


def _named(name: str, last: int, last_use: int) -> str:
    return name if last == last_use else f"{name} (version {last})"

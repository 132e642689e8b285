"""Checks that systems are hidden from people, named on every row, and can all be ranked against one another."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from annotation.engine.displays import DISPLAYS
from annotation.engine.planning.items import Item, select
from annotation.engine.planning.meetings import Links
from annotation.engine.planning.plan import Plan
from annotation.engine.planning.systems import meetings_in
from annotation.engine.problems import FEW, Findings, quoted
from annotation.engine.questions.keys import UnknownAnswer
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.matching import fold
from studytext.wording import counted, listed

MOST_SEARCHED, SHORTEST_NAME = 20_000, 4  # For texts that give their system away. Shorter names are common by chance.
MOST_PARTS = 3


def check_systems(design: Design, items: Sequence[Item], findings: Findings) -> None:
    for block in (block for block in design.block if design.systems_in(block.name)):
        source, where = (block.draw.file or "", block.draw.where) if block.draw else ("", design.assign.where)
        rows, systems = [item for item in items if item.source == source], design.systems_in(block.name)
        if not {*design.columns_seen[block.name], *where} <= rows[0].columns.keys():
            continue
        rows = select(rows, where)
        _check_hidden(design, block, rows, findings)
        if rows and set(systems.values()) <= rows[0].columns.keys():
            _check_names(design, block, rows, findings)
            _check_keys(design, block, rows, findings)
            if not (design.items.sets and design.items.sets.of == design.items.id):  # An id is no system's name.
                _review_texts(_read_by_people(design, systems, rows[0]), rows, findings)
        elif rows and not block.check:
            what = f"{source or 'the table'} has no column {quoted(systems.values())} to name the systems"
            findings.error(f'{NAME}, block "{block.name}"', what, "Add them, or ask a question without systems here.")


def review_meetings(design: Design, items: Mapping[str, Item], plan: Plan, findings: Findings) -> None:
    parts = Links(systems for _, *systems in meetings_in(design, items.values(), plan)).parts
    if len(parts) > 1:
        named = listed(f"({quoted(map(str, part), FEW)})" for part in parts[:MOST_PARTS])
        what = f"the systems fall into {len(parts):,} groups that never meet, such as {named}"
        findings.warn(f"{NAME}, items", what, "No ranking can span them. To have one, give them prompts in common.")


def _check_hidden(design: Design, block: Block, rows: Sequence[Item], findings: Findings) -> None:
    systems = design.systems_in(block.name)
    hidden = set(systems.values()) - systems.keys()
    for column in design.columns_seen[block.name]:
        if given := hidden & {column}.union(*{item.filled_from.get(column, frozenset()) for item in rows}):
            how = f'"{column}"' if column in given else f'"{column}" is filled from "{min(given)}", which'
            findings.error(f'{NAME}, block "{block.name}", show', f"{how} names a system", "Take it out.")
            return


def _check_names(design: Design, block: Block, rows: Sequence[Item], findings: Findings) -> None:
    taken = {fold(answer) for q in design.asked[block.name] if q.system_columns for answer in q.answers}
    taken -= set(map(fold, design.systems_in(block.name)))
    for column in design.systems_in(block.name).values():
        if unnamed := [item for item in rows if fold(item.columns[column]) in ("", *taken)]:
            what = f'"{column}" is blank, or is the label of a tie, in {counted(len(unnamed), "row")}, starting here'
            findings.error(unnamed[0].place, what, "Give each text's system a name of its own.")
            return


def _check_keys(design: Design, block: Block, rows: Sequence[Item], findings: Findings) -> None:
    """A key that names a system is blank where that system is absent, which must not be everywhere."""
    for question in (question for question in design.asked[block.name] if question.system_columns):
        for name, key in question.all_keys.items():
            with suppress(UnknownAnswer):
                if not any(question.right_answers(key, item.columns) for item in rows):
                    place, what = f'{NAME}, question "{question.name}", {name}', "it names none of the compared texts"
                    findings.error(place, what, f"Name a system, or one of {quoted(question.answers)}.")


def _read_by_people(design: Design, systems: Mapping[str, str], item: Item) -> dict[str, str]:
    """Leave out images and clips, which are served without their names."""
    displays = {text: DISPLAYS[design.items.display.get(text, "text")] for text in systems}
    return {text: name for text, name in systems.items() if not displays[text].files(item.columns[text])}


def _review_texts(systems: Mapping[str, str], rows: Sequence[Item], findings: Findings) -> None:
    if found := dict(_signed(systems, rows)):
        (name, _), place = next(iter(found.items()))
        what = f"{counted(len(found), 'text holds', 'texts hold')} its own system's name, starting here"
        findings.warn(place, f"{what} with {quoted([name])}", "If that gives the system away, remove it from the text.")


def _signed(systems: Mapping[str, str], rows: Sequence[Item]) -> Iterator[tuple[tuple[str, str], str]]:
    for item in islice(rows, MOST_SEARCHED):
        for text, name in ((item.columns[text], item.columns[system]) for text, system in systems.items()):
            is_in = len(name) >= SHORTEST_NAME and name in text and name.strip() != text.strip()
            if is_in and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
                yield (name, text), item.place

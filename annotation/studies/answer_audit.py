"""Finds answers that were stored for another stimulus, or scored by another key, than their own version has."""

from collections.abc import Iterator
from itertools import groupby
from math import lcm
from operator import itemgetter

from annotation.engine.flow.answers import score
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.models import Assignment, Item, Study, Trial
from annotation.studies.version_cache import row_of, script_of


def misfiled(study: Study) -> dict[Assignment, int]:
    """Count the misfiled screens of each assignment that has any. It reads every answer once."""
    screens: dict[int, set[int]] = {}
    for version_id in study.versions.values_list("pk", flat=True):
        for assignment_id, position in _misfiled_in(version_id):
            screens.setdefault(assignment_id, set()).add(position)
    attempts = Assignment.objects.defer("screens").in_bulk(screens)
    return {attempts[pk]: len(screens[pk]) for pk in sorted(attempts)}


def _misfiled_in(version_id: int) -> Iterator[tuple[int, int]]:
    script = script_of(version_id)
    if script.design.responds or script.recalled:  # Its pages differ from one person to the next.
        return
    trials = Trial.objects.filter(assignment__version=version_id).order_by("item", "block")
    stored = ("stimulus_hash", "responses__question", "responses__gold")
    rows = trials.values_list("block", "item", "assignment", "position", *stored).iterator()
    for (block, item), answers in groupby(rows, itemgetter(0, 1)):
        hashes, keys = _expected(version_id, block, item)
        for _, _, assignment_id, position, stimulus_hash, question, key in answers:
            if stimulus_hash not in hashes or keys.get(question) != key:
                yield assignment_id, position


def _expected(version_id: int, block: str, item: str) -> tuple[set[str], dict[str, str]]:
    """Work out a screen's stimulus hashes, one for each order of its texts and options, and its keys by question."""
    script = script_of(version_id)
    design, screen = script.design, Screen(block, item)
    try:
        row = row_of(version_id, item)
        turns = range(lcm(*(question.orders(row) or 1 for question in design.asked[block])))
        hashes = {script.page(Screen(block, item, turn), row).stimulus_hash for turn in turns}
    except (Item.DoesNotExist, KeyError):  # The version has no such item or block.
        return set(), {}
    keys = {asked.stored_as: score(design.blocks[block], asked).gold for asked in asked_on(design, screen, row)}
    return hashes, keys

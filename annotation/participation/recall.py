"""Reads back those of a person's answers that a study's later pages depend on, from this wave and from earlier ones."""

from collections.abc import Hashable, Iterator
from functools import cache, partial

from analysis.data.blocks import same_columns
from analysis.data.traits import is_part
from annotation.engine.flow.conditions import Known, Recalled, by_item_after, hidden, recalled, replaces
from annotation.engine.flow.page import asked_on
from annotation.engine.flow.references import references
from annotation.engine.flow.script import Script
from annotation.engine.planning.plan import Screen
from annotation.engine.questions import Question
from annotation.models import Assignment, Response
from annotation.studies.version_cache import as_screens, kept, row_of, script_of
from annotation.studies.waves import back_from
from studytext.grouping import group_by
from studytext.matching import fold

Place = tuple[str, str]  # A block and an item.


def recall(assignment: Assignment) -> Known:
    script = script_of(assignment.version_id)
    known: dict[str, Recalled] = {}
    for attempt in reversed(list(back_from(assignment))) if script.recalled and assignment.pk else ():
        answers = _latest(attempt, assignment, script)
        if assignment.is_unverified and attempt is not assignment:
            answers = hidden(answers, script.words["hidden_answer"])
        for name, one in answers.items():
            old = known.get(name, one)
            by_item = by_item_after(old.by_item, one.by_item.items())
            known[name] = (one if one.is_asked else old)._replace(by_item=by_item)
    return known


def _latest(attempt: Assignment, asker: Assignment, script: Script) -> Known:
    """Read one wave's answers. Each item's are kept only where a screen outside their block can read them."""
    stored = _stored_names(attempt.version_id)
    names = {name: question for name, question in stored.items() if script.recalls(name)}
    if not (names and attempt.answered):
        return {}
    rows = Response.objects.filter(trial__assignment=attempt.pk, question__in=names).order_by("pk")
    each = {name: list[tuple[str, Recalled]]() for name in names if _is_read_by_item(asker.version_id, name)}
    latest: dict[str, Recalled] = {}
    for name, cell, outcome, *place in rows.values_list("question", "answer", "outcome", "trial__block", "trial__item"):
        one = Recalled(names[name], cell, cell, (place[0], place[1]), outcome != Response.Outcome.NOT_ASKED)
        if replaces(one, latest.get(name)):
            latest[name] = one
        if name in each:
            each[name].append((place[1], one))
    is_worded = any(names[name].depends_on_screen for name in latest)
    worded = partial(_worded, attempt, {one[:2]: one for one in as_screens(attempt.screens)} if is_worded else {})
    known = {}
    for name, one in latest.items():
        answers = [worded(name, own) for own in by_item_after({}, each.get(name, ())).values()]
        keyed = ((own.place[1], own) for own in answers) if attempt is asker else _in_wave_of(asker, attempt, answers)
        known[fold(name)] = worded(name, one)._replace(by_item=dict(keyed))
    return known


def _worded(attempt: Assignment, screens: dict[Place, Screen], name: str, one: Recalled) -> Recalled:
    if not (one.cell and one.question.depends_on_screen):
        return one
    screen = screens[one.place]
    fields = asked_on(script_of(attempt.version_id).design, screen, row_of(attempt.version_id, screen.item))
    return recalled(next(asked for asked in fields if asked.stored_as == name), screen, one.cell)[fold(name)]


def _in_wave_of(asker: Assignment, earlier: Assignment, answers: list[Recalled]) -> Iterator[tuple[str, Recalled]]:
    """Give an earlier wave's answers the keys of the asker's items that show the same, and to the rest keys of none."""
    if not answers:
        return
    now, then = (script_of(one.version_id).design.columns_seen for one in (asker, earlier))
    rows, matched = [row_of(earlier.version_id, one.place[1]) for one in answers], set[int]()
    seen = then[answers[-1].place[0]]

    @cache
    def by_content(columns: tuple[str, ...]) -> dict[Hashable, int]:
        """Items that these columns confuse are left out."""
        alike = group_by(range(len(rows)), lambda number: tuple(map(rows[number].get, columns)))
        return {key: own[-1] for key, own in alike.items() if len({tuple(map(rows[n].get, seen)) for n in own}) == 1}

    for block, item, _ in (screen for screen in as_screens(asker.screens) if screen.item):
        row = row_of(asker.version_id, item)
        if pairs := same_columns(now[block], seen, row.keys() & rows[-1].keys()):
            own, theirs = zip(*pairs, strict=True)
            if (number := by_content(theirs).get(tuple(map(row.get, own)))) is not None:
                matched.add(number)
                yield item, answers[number]
    yield from ((f"\0{earlier.pk}/{number}", one) for number, one in enumerate(answers) if number not in matched)


def _is_read_by_item(version_id: int, stored: str) -> bool:
    return any(is_part(fold(stored), name) for name in _read_from_elsewhere(version_id))


@kept(256)
def _read_from_elsewhere(version_id: int) -> set[str]:
    """Name the answers that a block with items reads from another block or wave."""
    script = script_of(version_id)
    with_items = (one for one in references(script) if one.block and script.design.blocks[one.block].shown)
    return {fold(one.name) for one in with_items if not one.source or one.source.block != one.block}


@kept(256)
def _stored_names(version_id: int) -> dict[str, Question]:
    design = script_of(version_id).design
    return {one.stored_as: one.question for block in design.blocks for one in asked_on(design, Screen(block))}

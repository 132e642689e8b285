"""Reads back those of a person's answers that a study's later pages depend on, from this wave and from earlier ones."""

from annotation.engine.flow.conditions import Known, Recalled, recalled, replaces
from annotation.engine.flow.page import asked_on
from annotation.engine.flow.script import Script
from annotation.engine.planning.plan import Screen
from annotation.engine.questions import Question
from annotation.models import Assignment, Response
from annotation.studies.version_cache import as_screens, kept, row_of, script_of
from annotation.studies.waves import back_from
from studytext.matching import fold


def recall(assignment: Assignment) -> Known:
    script = script_of(assignment.version_id)
    known: dict[str, Recalled] = {}
    for attempt in reversed(list(back_from(assignment))) if script.recalled and assignment.pk else ():
        known |= {name: one for name, one in _latest(attempt, script).items() if one.is_asked or name not in known}
    return known


def _latest(attempt: Assignment, asker: Script) -> Known:
    design = script_of(attempt.version_id).design
    names = {name: question for name, question in _stored_names(attempt.version_id).items() if asker.recalls(name)}
    if not (names and attempt.answered):
        return {}
    rows = Response.objects.filter(trial__assignment=attempt.pk, question__in=names).order_by("pk")
    latest: dict[str, Recalled] = {}
    for name, cell, outcome, *place in rows.values_list("question", "answer", "outcome", "trial__block", "trial__item"):
        one = Recalled(names[name], cell, cell, (place[0], place[1]), outcome != Response.Outcome.NOT_ASKED)
        if replaces(one, latest.get(name)):
            latest[name] = one
    known = {fold(name): one for name, one in latest.items()}
    if worded := {name: one for name, one in latest.items() if one.cell and one.question.depends_on_screen}:
        screens = {screen[:2]: screen for screen in as_screens(attempt.screens)}
        for name, one in worded.items():
            screen = screens[one.place]
            fields = asked_on(design, screen, row_of(attempt.version_id, screen.item))
            known |= recalled(next(asked for asked in fields if asked.stored_as == name), screen, one.cell)
    return known


@kept(256)
def _stored_names(version_id: int) -> dict[str, Question]:
    design = script_of(version_id).design
    return {one.stored_as: one.question for block in design.blocks for one in asked_on(design, Screen(block))}

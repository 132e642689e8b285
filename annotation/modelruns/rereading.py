"""Reads a study's stored replies again, by the rules of this release. It makes no call."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from django.db.models import Model

from annotation.core.states import log
from annotation.engine.flow.answers import InvalidAnswers, read_answers
from annotation.engine.spec.model_settings import Models
from annotation.modelruns import model_walk, runs
from annotation.modelruns.model_prompts import Transcript
from annotation.models import Report, Response, Run, Study
from annotation.participation.trials import STORED
from annotation.studies.version_cache import as_screens, row_of, script_of


def reread(study: Study) -> Counter[str]:
    """Count the rows of each kind that change. No person's answer or label does, and nor do the items that people see.

    Each row is stored by itself. If it is interrupted, running it again does the rest.
    """
    changed = Counter(dict.fromkeys(REREADERS, 0))
    try:
        for kind, rereader in REREADERS.items():
            for was_changed in rereader(study):
                changed[kind] += was_changed
    finally:
        if changed.total():
            Report.objects.filter(study=study).update(fingerprint="")
            log(study, "", "reread", reason=", ".join(f"{kind}: {number}" for kind, number in changed.items()))
    for run in study.runs.select_related("version", "job"):
        if not runs.PURPOSES[run.purpose].replaced(run):
            runs.count(run)
    return changed


def update_row(row: Model, fields: dict[str, Any]) -> bool:
    """Store the fields that differ, and tell whether any did."""
    changes = {name: value for name, value in fields.items() if getattr(row, name) != value}
    return bool(changes and type(row)._default_manager.filter(pk=row.pk).update(**changes))


def _answers(study: Study) -> Iterator[bool]:
    for run in study.runs.filter(purpose=model_walk.PURPOSE):
        given = Response.objects.filter(trial__assignment__study=study, trial__assignment__run=run).exclude(call=None)
        rows = given.select_related("trial__assignment", "call").defer("call__request", "call__reply")
        yield from (update_row(response, _read_again(run, response)) for response in list(rows))


def _read_again(run: Run, response: Response) -> dict[str, Any]:
    trial, script, call = response.trial, script_of(run.version_id), response.call
    screen = next(one for one in as_screens(trial.assignment.screens) if one[:2] == (trial.block, trial.item))
    row, part = row_of(run.version_id, trial.item), script.design.parts[trial.block][(trial.step or 1) - 1]
    # Which questions were asked stays as it was.
    part = replace(part, questions=tuple(question.changed(when={}) for question in part.questions))
    page = script.page(screen, row, part)
    names = [field.name for field in page.fields]
    blanks = read_answers(script.design, screen, row, {}, names, part)
    index = [blank.question for blank in blanks].index(response.question)
    if call is None or (field := page.fields[index]).kind_class.is_sent_to_a_model:  # It may have been revised from.
        return {}
    heard = Transcript(Models.model_validate(run.settings), script).read(page, field, call)
    outcome, sent = heard[field.name][0], {name: values for name, (_, values) in heard.items()}
    try:
        answer = read_answers(script.design, screen, row, sent, names, part)[index]
    except InvalidAnswers:
        outcome, answer = Response.Outcome.UNDECIDED, blanks[index]
    return {"outcome": outcome, **{name: getattr(answer, name) for name in STORED}}


# By the name of the rows that it updates. Each yields, for every row, whether it changed.
REREADERS: dict[str, Callable[[Study], Iterator[bool]]] = {"answer": _answers}

"""Reads a study's stored replies and feedback again, by the rules of this release. It makes no call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db.models import Model

from annotation.core.states import log
from annotation.engine.flow.answers import InvalidAnswers, read_answers
from annotation.engine.spec.model_settings import Models
from annotation.modelruns import model_walk, runs
from annotation.modelruns.model_prompts import Transcript
from annotation.models import ModelCall, Report, Response, Run, Study
from annotation.rationales.feedback import read_judgement
from annotation.rationales.leaks import find_leak
from annotation.rationales.loop import critiques, feedback_calls, generating, judging, revising
from annotation.rationales.loop.generations import answer_fields, outcome_of
from annotation.rationales.models import Coding, Feedback, Generation
from annotation.studies.version_cache import as_screens, row_of, script_of

Change = tuple[Model, dict[str, Any]]
OUTCOMES = {
    model_walk.PURPOSE: model_walk.outcomes,
    generating.PURPOSE: generating.outcomes,
    critiques.REVISE: revising.outcomes,
    judging.PURPOSE: judging.outcomes,
}


def reread(study: Study) -> Counter[str]:
    """How many rows of each kind changed. No person's answer or label does, and nor do the items that people see.

    Each row is stored by itself. If it is interrupted, running it again does the rest.
    """
    found = {"answer": _answers(study), "generation": _generations(study), "leak flag": _leak_flags(study)}
    changed = Counter(dict.fromkeys([*found, "verdict"], 0))
    try:
        for kind, changes in found.items():
            for change in changes:
                changed[kind] += _apply(*change)
        for was_changed in _reread_verdicts(study):
            changed["verdict"] += was_changed
    finally:
        if changed.total():
            Report.objects.filter(study=study).update(fingerprint="")
            log(study, "", "reread", reason=", ".join(f"{kind}: {number}" for kind, number in changed.items()))
    for run in study.runs.select_related("version", "job"):
        if not run.is_replaced:
            runs.count(run, OUTCOMES[run.purpose])
    return changed


def _apply(row: Model, fields: dict[str, Any]) -> bool:
    changes = {name: value for name, value in fields.items() if getattr(row, name) != value}
    return bool(changes and type(row)._default_manager.filter(pk=row.pk).update(**changes))


def _answers(study: Study) -> Iterator[Change]:
    for run in study.runs.filter(purpose=model_walk.PURPOSE):
        given = Response.objects.filter(trial__assignment__study=study, trial__assignment__run=run).exclude(call=None)
        rows = given.select_related("trial__assignment", "call").defer("call__request", "call__reply")
        yield from ((response, _read_again(run, response)) for response in list(rows))


def _read_again(run: Run, response: Response) -> dict[str, Any]:
    trial, script, call = response.trial, script_of(run.version_id), response.call
    screen, row = as_screens(trial.assignment.screens)[trial.position - 1], row_of(run.version_id, trial.item)
    page = script.page(screen, row)
    names = [field.name for field in page.fields]
    blanks = read_answers(script.design, screen, row, {}, excused=names)
    index = [blank.question for blank in blanks].index(response.question)
    if call is None or (field := page.fields[index]).critique:
        return {}
    outcome, values = Transcript(Models.model_validate(run.settings), script.words).read(page, field, call)
    try:
        answer = read_answers(script.design, screen, row, {field.name: values}, excused=names)[index]
    except InvalidAnswers:
        outcome, answer = Response.Outcome.UNDECIDED, blanks[index]
    return {"outcome": outcome, **asdict(answer)}


def _generations(study: Study) -> Iterator[Change]:
    for version in study.versions.exclude(recipe_hash=""):
        examples = generating.material_of(version).by_id
        answers = version.generations.filter(step__in=[Generation.Step.ANSWER, Generation.Step.REVISED_ANSWER])
        for row in list(answers.select_related("call").defer("call__request", "call__reply")):
            if row.call:
                yield row, answer_fields(row.text, examples[row.example], outcome_of(row.call))


def _leak_flags(study: Study) -> Iterator[Change]:
    for feedback in list(Feedback.objects.in_study(study).with_context()):
        texts, example = (feedback.description, feedback.suggestion), feedback_calls.example_of(feedback)
        yield feedback, {"leak_flagged": any(find_leak(text, example) for text in texts)}


def _reread_verdicts(study: Study) -> Iterator[int]:
    for coding in list(Coding.objects.filter(feedback__trial__assignment__study=study).select_related("call")):
        if call := coding.call:
            said = read_judgement(call.text if call.outcome == ModelCall.Outcome.REPLIED else "")
            value = said.edit_made if coding.label == Coding.Label.EDIT_MADE else said.leaked
            yield coding.delete()[0] if value is None else _apply(coding, {"value": value})

"""Reads the loop's stored answers, leak flags and verdicts again, for `reread`."""

from collections.abc import Iterator

from annotation.modelruns.rereading import update_row
from annotation.models import ModelCall, Study
from annotation.rationales.critique import read_judgement
from annotation.rationales.leaks import find_leak
from annotation.rationales.loop import feedback_calls, generating
from annotation.rationales.loop.generations import ANSWER_STEPS, answer_fields, outcome_of
from annotation.rationales.models import Coding, Feedback


def generations(study: Study) -> Iterator[bool]:
    for version in study.versions.exclude(recipe_hash=""):
        examples = generating.material_of(version).by_id
        answers = version.generations.filter(step__in=ANSWER_STEPS.values())
        for row in list(answers.select_related("call").defer("call__request", "call__reply")):
            if row.call:
                yield update_row(row, answer_fields(row.text, examples[row.example], outcome_of(row.call)))


def leak_flags(study: Study) -> Iterator[bool]:
    for feedback in list(Feedback.objects.in_study(study).with_context()):
        texts, example = (feedback.description, feedback.suggestion), feedback_calls.example_of(feedback)
        yield update_row(feedback, {"leak_flagged": any(find_leak(text, example) for text in texts)})


def verdicts(study: Study) -> Iterator[bool]:
    for coding in list(Coding.objects.filter(feedback__trial__assignment__study=study).select_related("call")):
        if call := coding.call:
            edit_made, leaked = read_judgement(call.text if call.outcome == ModelCall.Outcome.REPLIED else "")
            value = edit_made if coding.label == Coding.Label.EDIT_MADE else leaked
            yield bool(coding.delete()[0]) if value is None else update_row(coding, {"value": value})

"""Scripted revisions and labels for simulated feedback, so that a rehearsal shows the whole loop without a model.

The chances are the same for every format, so a rehearsal's differences between formats are noise.
"""

import re
from random import Random

from django.db import transaction

from annotation.models import Assignment, Study
from annotation.rationales.loop import feedback_calls, judging
from annotation.rationales.loop.generations import answer_fields, rationale_fields
from annotation.rationales.models import Feedback, Generation
from annotation.rationales.templates import templates_of
from annotation.studies.version_cache import row_of, script_of

Step, SIMULATED = Generation.Step, Assignment.Kind.SIMULATED
EDITS_MADE, REPAIRS = 0.6, 0.35
MARK = "Simulated revision, which no model wrote:"


def revise_all(copy: Study, seed: int) -> None:
    rows = Feedback.objects.in_study(copy).filter(trial__assignment__kind=SIMULATED, no_error=False, revisions=None)
    for feedback in rows.with_context().order_by("pk"):
        _revise(feedback, Random(f"{seed}/{feedback.trial.assignment.pseudonym}/{feedback.trial.position}"))


@transaction.atomic
def _revise(feedback: Feedback, rng: Random) -> None:
    original, example = feedback.rationale, feedback_calls.example_of(feedback)
    form = templates_of(script_of(original.version_id).texts).formats[original.format]
    earlier = row_of(original.version_id, feedback.trial.item)
    place = {"version_id": original.version_id, "example": example.id, "format": form.name, "feedback": feedback}
    place["source"] = Generation.Source.SIMULATED
    sentence = rng.choice(re.split(r"(?<=[.?!])\s+", example.passage.strip())).replace('"', "")
    fields = rationale_fields(f'{original.text}\n\n{MARK} "{sentence}"', example, form)
    revised = Generation.objects.create(step=Step.REVISED_RATIONALE, parent=original, **place, **fields)
    answer = example.gold.shown if rng.random() < REPAIRS else earlier["model_answer"]
    Generation.objects.create(step=Step.REVISED_ANSWER, parent=revised, **place, **answer_fields(answer, example))
    judging.label(feedback, "simulated", rng.random() < EDITS_MADE, None, SIMULATED)

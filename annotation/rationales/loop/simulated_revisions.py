"""Scripted revisions and labels for simulated feedback, so that a rehearsal shows the whole loop without a model.

The chances are the same for every format, so a rehearsal's differences between formats are noise. A revision with
feedback is scripted to succeed more often than its control.
"""

import re
from random import Random

from django.db import transaction

from annotation.models import Assignment, Study
from annotation.rationales.loop import controls, judging
from annotation.rationales.loop.generations import ANSWER_STEPS, answer_fields, example_behind, rationale_fields
from annotation.rationales.models import Feedback, Generation
from annotation.rationales.templates import templates_of
from annotation.studies.version_cache import script_of

Step, SIMULATED = Generation.Step, Assignment.Kind.SIMULATED
EDITS_MADE = 0.6
REPAIRS = {Step.REVISED_RATIONALE: 0.35, Step.CONTROL_RATIONALE: 0.1}
MARK = "Simulated revision, which no model wrote:"


def revise_all(copy: Study, seed: int) -> None:
    rows = Feedback.objects.in_study(copy).filter(trial__assignment__kind=SIMULATED, no_error=False, revisions=None)
    has_controls = controls.is_on(copy.pk)
    for feedback in rows.with_context().order_by("pk"):
        rng, original = (
            Random(f"{seed}/{feedback.trial.assignment.pseudonym}/{feedback.trial.position}"),
            feedback.rationale,
        )
        with transaction.atomic():
            _revise(original, Step.REVISED_RATIONALE, rng, feedback)
            judging.label(feedback, "simulated", rng.random() < EDITS_MADE, None, SIMULATED)
            if has_controls and not controls.controls_of(original).exists():
                _revise(original, Step.CONTROL_RATIONALE, Random(f"{seed}/{feedback.trial.item}"))


def _revise(original: Generation, step: Generation.Step, rng: Random, feedback: Feedback | None = None) -> None:
    example, form = (
        example_behind(original),
        templates_of(script_of(original.version_id).texts).formats[original.format],
    )
    place = {"version_id": original.version_id, "example": example.id, "format": form.name, "feedback": feedback}
    place["source"] = Generation.Source.SIMULATED
    sentence = rng.choice(re.split(r"(?<=[.?!])\s+", example.passage.strip())).replace('"', "")
    fields = rationale_fields(f'{original.text}\n\n{MARK} "{sentence}"', example, form)
    revised = Generation.objects.create(step=step, parent=original, **place, **fields)
    answer = example.gold.shown if rng.random() < REPAIRS[step] else example.columns["model_answer"]
    Generation.objects.create(step=ANSWER_STEPS[step], parent=revised, **place, **answer_fields(answer, example))

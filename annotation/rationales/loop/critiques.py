"""Stores a screen's feedback as a critique of its rationale, and asks for the revision."""

import json
from collections.abc import Sequence
from datetime import timedelta

from annotation.core import jobs
from annotation.engine.flow.answers import Answer
from annotation.engine.planning.items import Row
from annotation.models import Assignment, Trial
from annotation.rationales.examples import Example
from annotation.rationales.feedback import NO_ERROR
from annotation.rationales.leaks import find_leak
from annotation.rationales.models import Feedback, Generation

REVISE = "revise"
EVERY_CRITIQUE = 0  # As a job's subject.
GATHERING = timedelta(seconds=30)  # A model's critiques come by the hundred, so they share a job.


def record(assignment: Assignment, trial: Trial, row: Row, parts: Sequence[Answer]) -> None:
    """Store a critique, unless a model's reply could not be read. Call it in the transaction that stores the trial."""
    location, issue = (json.loads(part.answer or "[]") for part in parts[:2])
    description, suggestion = (part.answer for part in parts[2:])
    no_error, example = NO_ERROR in location, Example.from_row(row)
    if not (no_error or description or suggestion):
        return
    rationale = Generation.objects.values_list("pk", flat=True).get(
        version=assignment.version_id, example=example.id, format=row["format"], step="rationale", feedback=None
    )
    feedback = Feedback.objects.create(
        trial=trial,
        rationale_id=rationale,
        location=location,
        issue=issue,
        description=description,
        suggestion=suggestion,
        no_error=no_error,
        leak_flagged=any(find_leak(text, example) for text in (description, suggestion)),
    )
    if not no_error and assignment.kind == Assignment.Kind.HUMAN:
        jobs.enqueue(REVISE, assignment.study_id, feedback.pk, queue=jobs.MODELS)
    elif not no_error and assignment.kind == Assignment.Kind.MODEL:
        ask_for_all(assignment.study_id, GATHERING)


def ask_for_all(study_id: int, delay: timedelta = timedelta(0), cut_offs: bool = False) -> None:
    jobs.enqueue(REVISE, study_id, EVERY_CRITIQUE, delay=delay, arguments={"cut_offs": cut_offs}, queue=jobs.MODELS)

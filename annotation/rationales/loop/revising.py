"""Stores each critique. The rationale's model then revises it, and answers again from the revision alone."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.leases import Work
from annotation.llm.exchange import Request
from annotation.modelruns import gateway, runs
from annotation.modelruns.run_costs import Estimate
from annotation.models import Assignment, Job, Run, Study, Version
from annotation.participation.walk import Answered
from annotation.rationales.critique import NO_ERROR, Critique
from annotation.rationales.examples import Example
from annotation.rationales.leaks import find_leak
from annotation.rationales.loop import controls, feedback_calls
from annotation.rationales.loop.generations import ANSWER_STEPS, Writer, reviser_of
from annotation.rationales.models import Feedback, FeedbackQuerySet, Generation
from annotation.rationales.plugins.feedback import is_critique
from annotation.rationales.privacy import masked
from annotation.results.masking import masker_of
from studytext.wording import counted, listed

PURPOSE = "revise"
EVERY_CRITIQUE = 0  # As a job's subject.
GATHERING = timedelta(seconds=30)  # A model's critiques come by the hundred, so they share a job.
Step, Outcome = Generation.Step, Generation.Outcome
NO_REVISER = (
    "These rationales came in a table. To have them revised, name a model under [rationales] in study.toml, "
    'as in model = "openai:NAME", and load the folder again.'
)


def record_critique(answered: Answered) -> None:
    """Store a screen's critique and queue its revision, unless a model's reply could not be read."""
    assignment, given = answered.assignment, zip(answered.page.fields, answered.answers, strict=True)
    if not (parts := [answer for field, answer in given if is_critique(field)]):
        return
    location, issue = (json.loads(part.answer or "[]") for part in parts[:2])
    description, suggestion = (part.answer for part in parts[2:])
    no_error, example = NO_ERROR in location, Example.from_row(answered.row)
    if not (no_error or description or suggestion):
        return
    originals = Generation.objects.filter(version=assignment.version_id, step=Step.RATIONALE, feedback=None)
    rationale = originals.values_list("pk", flat=True).get(example=example.id, format=answered.row["format"])
    feedback = Feedback.objects.create(
        trial=answered.trial,
        rationale_id=rationale,
        location=location,
        issue=issue,
        description=description,
        suggestion=suggestion,
        no_error=no_error,
        leak_flagged=any(find_leak(text, example) for text in (description, suggestion)),
    )
    if not no_error and assignment.kind != Assignment.Kind.SIMULATED:
        _queue_revisions(assignment, feedback)


def _queue_revisions(assignment: Assignment, feedback: Feedback) -> None:
    is_model = assignment.kind == Assignment.Kind.MODEL
    if is_model:
        ask_for_all(assignment.study_id, GATHERING)
    else:
        jobs.enqueue(PURPOSE, assignment.study_id, feedback.pk, queue=jobs.MODELS)
    if controls.is_on(assignment.study_id):
        controls.ask(assignment.study_id, GATHERING * is_model)


def ask_for_all(study_id: int, delay: timedelta = timedelta(0), cut_offs: bool = False) -> None:
    jobs.enqueue(PURPOSE, study_id, EVERY_CRITIQUE, delay=delay, arguments={"cut_offs": cut_offs}, queue=jobs.MODELS)


def waiting(study: Study | int) -> FeedbackQuerySet:
    """Select the critiques whose revision is not yet asked for, failed or was cut off, except simulated ones."""
    revisions = Generation.objects.filter(feedback=OuterRef("pk")).exclude(outcome__in=runs.ASKED_AGAIN)
    ended = revisions.exclude(step=Step.REVISED_RATIONALE, outcome=Outcome.ANSWERED)
    real = Feedback.objects.in_study(study).exclude(trial__assignment__kind=Assignment.Kind.SIMULATED)
    return real.filter(~Exists(ended), no_error=False)


def cut_off(study: Study | int) -> QuerySet[Generation]:
    """Select the revisions and new answers that wait for a higher limit."""
    return Generation.objects.filter(feedback__in=waiting(study), outcome=Outcome.TRUNCATED, children=None)


def advice_on_cut_offs(study: Study) -> str:
    steps = [
        step for rows in (cut_off(study), controls.cut_off(study.pk)) for step in rows.values_list("step", flat=True)
    ]
    if not steps:
        return ""
    limits = sorted({"rationale_tokens" if step in ANSWER_STEPS else "answer_tokens" for step in steps}, reverse=True)
    return (
        f"Cut off: {counted(len(steps), 'revision')}. Set a higher {listed(limits)} "
        "under [rationales] in study.toml, load the study again, and revise what is waiting. That makes no new version."
    )


def estimate(study: Study) -> Estimate:
    """Estimate the calls for all that is waiting, with feedback and without."""
    total, due, masker = controls.estimate(study.pk), waiting(study), masker_of(study.pk)
    for version in Version.objects.filter(pk__in=due.values("rationale__version")):
        writer, rows = Writer(version), due.filter(rationale__version=version).with_context()
        total += Estimate.of(_rehearse(writer, one, masked(one, masker)) for one in rows)
    return total


def start(study: Study, *, attended: bool = False) -> dict[str, Job]:
    """Queue a job for the critiques that are waiting, and one for the controls. Each is keyed by what it makes."""
    queued, has_critiques, has_controls = {}, waiting(study).exists(), controls.waiting(study.pk).exists()
    if (has_critiques or has_controls) and not reviser_of(study.version):
        raise Refusal(NO_REVISER)
    if has_critiques:
        ask_for_all(study.pk, runs.HEAD_START * attended, cut_offs=True)
        queued["revisions"] = Job.objects.get(study=study, kind=PURPOSE, subject_id=EVERY_CRITIQUE)
    if has_controls:
        queued["controls"] = controls.start(study, attended=attended)
    return queued


def follow_run(study: Study, say: Callable[[str], None], attend: Callable[[Job, str], None]) -> None:
    """Revise a model's critiques after `runmodel`, as a worker does a person's."""
    if not (count := waiting(study).count()):
        return
    model = reviser_of(study.version)
    say(f"Critiques to revise with {model}: {count:,}." if model else NO_REVISER)
    for unit, job in start(study, attended=True).items() if model else ():
        attend(job, unit)
    if advice := advice_on_cut_offs(study):
        say(advice)


def carry_out(work: Work) -> None:
    """Revise the job's critiques. Without a model to revise with they go on waiting, and the job does not fail.

    A cut-off would be paid for and most likely come again, so it is repeated only when a researcher asks.
    """
    due = waiting(work.study_id).filter(**({"pk": work.subject_id} if work.subject_id else {}))
    if not work.arguments.get("cut_offs"):
        due = due.exclude(pk__in=cut_off(work.study_id).values("feedback"))
    was_asked = Exists(Generation.objects.filter(feedback=OuterRef("pk")))
    for version in Version.objects.filter(pk__in=due.values("rationale__version")).order_by("pk"):
        if model := reviser_of(version):
            writer, rows = Writer(version), due.filter(rationale__version=version).with_context()
            run = runs.prepare(version, PURPOSE, model, {}, writer.stored_settings)
            feedback_calls.converse(run, work, list(rows.order_by(was_asked, "pk")), partial(_revise, writer))
    _settle_failed_jobs(work.study_id)
    failed = Generation.objects.filter(feedback__in=due, outcome=Outcome.FAILED)
    if errors := list(failed.values_list("call__error", flat=True)):
        raise Refusal(f"Revisions that failed: {len(errors):,}. Try them again. The last error: {errors[-1]}")


def outcomes(run: Run) -> Counter[str]:
    """Count the outcomes of each critique's last step. One at which the run stopped counts as failed."""
    ends = Generation.objects.filter(version=run.version_id, model=run.model, feedback__isnull=False, children=None)
    ends = ends.exclude(step=Step.REVISED_RATIONALE, outcome=Outcome.ANSWERED)
    stopped = waiting(run.study_id).filter(calls__runs=run, calls__outcome=Outcome.FAILED)
    stopped = stopped.exclude(pk__in=ends.values("feedback")).distinct()
    return Counter(ends.values_list("outcome", flat=True)) + Counter(failed=stopped.count())


def _settle_failed_jobs(study_id: int) -> None:
    """Mark a failed job as done once another job has revised its critique."""
    lacking = waiting(study_id).exclude(pk__in=cut_off(study_id).values("feedback"))
    failed = Job.objects.filter(study=study_id, kind=PURPOSE, state=Job.State.FAILED)
    failed = failed.exclude(subject_id=EVERY_CRITIQUE) if lacking.exists() else failed
    failed.exclude(subject_id__in=lacking.values("pk")).update(state=Job.State.DONE, error="")


def _rehearse(writer: Writer, feedback: Feedback, critique: Critique) -> Iterator[Request]:
    example, original = feedback_calls.example_of(feedback), feedback.rationale
    request = writer.prompter.revision(example, original.format, original.text, critique)
    stored = feedback.revisions.filter(step=Step.REVISED_RATIONALE).first()
    return writer.rehearse(request, example, original.format, stored)


def _revise(writer: Writer, feedback: Feedback, example: Example, critique: Critique) -> gateway.Conversation:
    """Ask for a revision and a new answer. A stored revision is kept, because someone may have judged it."""
    original, revised = feedback.rationale, feedback.revisions.filter(step=Step.REVISED_RATIONALE).first()
    if not (revised and writer.is_usable(revised)):
        request = writer.prompter.revision(example, original.format, original.text, critique)
        place = {"step": Step.REVISED_RATIONALE, "parent": original, "feedback_id": feedback.pk}
        revised = yield from writer.rationale(request, example, original.format, **place)
    yield from writer.answer(example, revised)

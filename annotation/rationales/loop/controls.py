"""The control: the model revises a criticised rationale again, without the critique, and answers from that.

A rationale has one control however many people criticised it, and a study has one job for them all, so that no two
workers pay for the same one. A control holds nothing that a participant wrote, so a withdrawal leaves it.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.leases import Work
from annotation.modelruns import gateway, runs
from annotation.modelruns.run_costs import Estimate
from annotation.models import Assignment, Job, Run, Study, Version
from annotation.rationales.design.settings import rationales_of
from annotation.rationales.loop.generations import Writer, example_behind, reviser_of
from annotation.rationales.models import Feedback, Generation
from annotation.studies.version_cache import latest_design

PURPOSE = "control"
Step, Outcome = Generation.Step, Generation.Outcome
STEPS = (Step.CONTROL_RATIONALE, Step.CONTROL_ANSWER)


def is_on(study_id: int) -> bool:
    settings = rationales_of(latest_design(study_id))
    return bool(settings and settings.control)


def ask(study_id: int, delay: timedelta = timedelta(0), cut_offs: bool = False) -> None:
    jobs.enqueue(PURPOSE, study_id, delay=delay, arguments={"cut_offs": cut_offs}, queue=jobs.MODELS)


def start(study: Study, *, attended: bool = False) -> Job:
    ask(study.pk, runs.HEAD_START * attended, cut_offs=True)
    return Job.objects.get(study=study, kind=PURPOSE)


def controls_of(original: Generation) -> QuerySet[Generation]:
    return Generation.objects.filter(
        version=original.version_id, example=original.example, format=original.format, step__in=STEPS
    )


def last_steps(study_id: int) -> QuerySet[Generation]:
    """Select the row that each control ended with: its answer, or a revision that gave nothing to answer from."""
    rows = Generation.objects.filter(version__study=study_id, step__in=STEPS, children=None)
    return rows.exclude(step=Step.CONTROL_RATIONALE, outcome=Outcome.ANSWERED)


def cut_off(study_id: int) -> QuerySet[Generation]:
    return last_steps(study_id).filter(outcome=Outcome.TRUNCATED) if is_on(study_id) else Generation.objects.none()


def waiting(study_id: int) -> QuerySet[Generation]:
    """Select the rationales that a real critic found fault with, whose control is not made, failed or was cut off."""
    if not is_on(study_id):
        return Generation.objects.none()
    critiques = Feedback.objects.filter(rationale=OuterRef("pk"), no_error=False)
    real = critiques.exclude(trial__assignment__kind=Assignment.Kind.SIMULATED)
    ended = last_steps(study_id).exclude(outcome__in=runs.ASKED_AGAIN)
    return Generation.objects.filter(Exists(real), ~_is_behind(ended), version__study=study_id, step=Step.RATIONALE)


def estimate(study_id: int) -> Estimate:
    total = Estimate()
    for writer, originals in _by_version(waiting(study_id)):
        total += Estimate.of(
            writer.rehearse(writer.prompter.control(example, one.format, one.text), example, one.format, _stored(one))
            for one, example in zip(originals, map(example_behind, originals), strict=True)
        )
    return total


def carry_out(work: Work) -> None:
    """Make the controls that are waiting. As with revisions, a cut-off is repeated only when a researcher asks."""
    due = waiting(work.study_id)
    if not work.arguments.get("cut_offs"):
        due = due.exclude(_is_behind(cut_off(work.study_id)))
    for writer, originals in _by_version(due):
        if model := reviser_of(writer.version):
            run = runs.prepare(writer.version, PURPOSE, model, {}, writer.stored_settings)
            gateway.converse(run, work, (_revise(writer, one) for one in originals), len(originals))
    failed = last_steps(work.study_id).filter(outcome=Outcome.FAILED, example__in=due.values("example"))
    if errors := list(failed.order_by("call").values_list("call__error", flat=True)):
        what = f"Revisions without feedback that failed: {len(errors):,}"
        raise Refusal(f"{what}. Try them again. The last error: {errors[-1]}")


def outcomes(run: Run) -> Counter[str]:
    ends = last_steps(run.study_id).filter(version=run.version_id, model=run.model)
    return Counter(ends.values_list("outcome", flat=True))


def _is_behind(controls: QuerySet[Generation]) -> Exists:
    """Whether an original rationale is the one that any of these controls was made from."""
    return Exists(controls.filter(**{name: OuterRef(name) for name in ("version", "example", "format")}))


def _by_version(originals: QuerySet[Generation]) -> Iterator[tuple[Writer, list[Generation]]]:
    """Yield each version's rationales. Those that were asked before come last, so that they hold up no others."""
    was_asked = _is_behind(Generation.objects.filter(step=Step.CONTROL_RATIONALE))
    for version in Version.objects.filter(pk__in=originals.values("version")).order_by("pk"):
        yield Writer(version), list(originals.filter(version=version).order_by(was_asked, "pk"))


def _stored(original: Generation) -> Generation | None:
    return controls_of(original).filter(step=Step.CONTROL_RATIONALE).first()


def _revise(writer: Writer, original: Generation) -> gateway.Conversation:
    example, revised = example_behind(original), _stored(original)
    if not (revised and writer.is_usable(revised)):
        request = writer.prompter.control(example, original.format, original.text)
        place = {"step": Step.CONTROL_RATIONALE, "parent": original}
        revised = yield from writer.rationale(request, example, original.format, **place)
    yield from writer.answer(example, revised)

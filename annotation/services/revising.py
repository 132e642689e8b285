"""The model that wrote a rationale revises it from a critique, and answers again from the revision alone."""

from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Assignment, Feedback, Generation, Job, Study, Version
from annotation.rationales.examples import Example
from annotation.rationales.feedback import Critique
from annotation.services import critiques, feedback_calls, gateway, runs
from annotation.services.errors import Refusal
from annotation.services.frozen import design_of
from annotation.services.generations import Writer, settings_of
from annotation.services.leases import Work

Step, Outcome = Generation.Step, Generation.Outcome
NO_REVISER = (
    "These rationales came in a table. To have them revised, name a model under [rationales] in study.toml, "
    'as in model = "openai:NAME", and load the folder again.'
)


def reviser_of(version: Version) -> str:
    """For rationales that came in a table, it is the model that the study file names now, if it names one."""
    settings = design_of(version.study.version).rationales
    return version.generated_by or (settings and settings.model) or ""


def waiting(study: Study | int) -> QuerySet[Feedback]:
    """Critiques whose revision has not been asked for, or failed. Simulated ones never reach a model."""
    revisions = Generation.objects.filter(feedback=OuterRef("pk")).exclude(outcome=Outcome.FAILED)
    answered = revisions.filter(step=Step.REVISED_ANSWER)
    usable = Q(outcome=Outcome.ANSWERED) | (
        Q(outcome=Outcome.TRUNCATED, version__in=_using_cut_off(study)) & ~Q(text="")
    )
    dead_end = revisions.filter(step=Step.REVISED_RATIONALE).exclude(usable)
    real = feedback_calls.feedback_in(study).exclude(trial__assignment__kind=Assignment.Kind.SIMULATED)
    return real.filter(~Exists(answered), ~Exists(dead_end), no_error=False)


def _using_cut_off(study: Study | int) -> list[int]:
    versions = Version.objects.filter(study=study).exclude(recipe_hash="").values_list("pk", flat=True)
    return [pk for pk in versions if settings_of(pk).use_cut_off]


def start(study: Study, *, attended: bool = False) -> Job:
    """One job for all that is waiting."""
    if not reviser_of(study.version):
        raise Refusal(NO_REVISER)
    critiques.ask_for_all(study.pk, runs.HEAD_START * attended)
    return Job.objects.get(study=study, kind=critiques.REVISE, subject_id=critiques.EVERY_CRITIQUE)


def carry_out(work: Work) -> None:
    """Without a model to revise with, the critiques go on waiting, and that is no failure."""
    due = waiting(work.study_id).filter(**({"pk": work.subject_id} if work.subject_id else {}))
    for version in Version.objects.filter(pk__in=due.values("rationale__version")).order_by("pk"):
        if model := reviser_of(version):
            run, rows = runs.prepare(version, critiques.REVISE, model, {}), due.filter(rationale__version=version)
            talk = partial(_revise, Writer(version))
            feedback_calls.converse(run, work, list(feedback_calls.whole(rows).order_by("pk")), talk)
    failed = Generation.objects.filter(feedback__in=due, outcome=Outcome.FAILED)
    if errors := list(failed.values_list("call__error", flat=True)):
        raise Refusal(f"Revisions that failed: {len(errors):,}. Try them again. The last error: {errors[-1]}")


def _revise(writer: Writer, feedback: Feedback, example: Example, critique: Critique) -> gateway.Conversation:
    """A revision that is stored stays as it is, because someone may have judged it."""
    original, revised = feedback.rationale, feedback.revisions.filter(step=Step.REVISED_RATIONALE).first()
    if not (revised and writer.is_usable(revised)):
        request = writer.prompter.revision(example, original.format, original.text, critique)
        place = {"step": Step.REVISED_RATIONALE, "parent": original, "feedback_id": feedback.pk}
        revised = yield from writer.rationale(request, example, original.format, **place)
    yield from writer.answer(example, revised)

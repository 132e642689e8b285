"""Whether a revision made the edit that was asked for, and whether the feedback gave the answer away."""

from collections import Counter
from functools import partial

from django.db import transaction
from django.db.models import BigIntegerField, Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.core.leases import Work
from annotation.llm.exchange import Request, one_of, schema_of
from annotation.modelruns import gateway, runs
from annotation.modelruns.run_costs import Estimate
from annotation.models import Assignment, ModelCall, Run, Study, Version
from annotation.rationales.critique import Critique, read_judgement
from annotation.rationales.design.settings import USUAL_LIMITS, rationales_of
from annotation.rationales.examples import Example
from annotation.rationales.loop import feedback_calls
from annotation.rationales.loop.generations import Writer
from annotation.rationales.models import Coding, Feedback, FeedbackQuerySet, Generation
from annotation.rationales.privacy import masked
from annotation.results.masking import masker_of
from annotation.studies.version_cache import script_of

PURPOSE = "judge"
Kind, Label = Assignment.Kind, Coding.Label
# Multiplying by this odd number shuffles ids, so that a judge does not meet one critic's work in a row.
SHUFFLE, RANKS = 2_654_435_761, 2**32


def judgeable(study: Study | int) -> FeedbackQuerySet:
    """Select the critiques that have a revision, with its text as `revised`. The answer that followed is not read."""
    revisions = Generation.objects.filter(feedback=OuterRef("pk"), step=Generation.Step.REVISED_RATIONALE)
    usable = revisions.filter(Q(outcome=Generation.Outcome.ANSWERED) | Q(children__isnull=False))
    rows = Feedback.objects.in_study(study).filter(Exists(usable))
    return rows.annotate(revised=Subquery(revisions.values("text")))


def unjudged() -> FeedbackQuerySet:
    """Select the critiques, in any study, that no person has judged. No page may show their new answers."""
    verdicts = Coding.objects.filter(feedback=OuterRef("pk"), label=Label.EDIT_MADE).exclude(judge_kind=Kind.MODEL)
    return Feedback.objects.filter(~Exists(verdicts))


def queue(study: Study, judge: str, second: bool = False) -> FeedbackQuerySet:
    """Select what no person has judged, or for a `second` judge what exactly one other has, ordered by `rank`."""
    labels = Q(codings__label=Label.EDIT_MADE, codings__judge_kind=Kind.HUMAN)
    own = Coding.objects.filter(feedback=OuterRef("pk"), judge_kind=Kind.HUMAN, judge=judge)
    rows = judgeable(study).alias(judges=Count("codings", filter=labels)).filter(~Exists(own), judges=int(second))
    return rows.annotate(rank=Cast("pk", BigIntegerField()) * SHUFFLE % RANKS).order_by("rank")


def labels_by(feedback: Feedback, judge: str) -> dict[str, bool]:
    return dict(feedback.codings.filter(judge_kind=Kind.HUMAN, judge=judge).values_list("label", "value"))


def judged_by(study: Study | int, judge: str, kind: str = Kind.HUMAN) -> QuerySet[Coding]:
    """Select a judge's verdicts on edits, the latest first."""
    own = Coding.objects.filter(feedback__trial__assignment__study=study, judge_kind=kind, judge=judge)
    return own.filter(label=Label.EDIT_MADE).order_by("-pk")


@transaction.atomic
def label(
    feedback: Feedback,
    judge: str,
    edit_made: bool | None,
    leaked: bool | None,
    kind: str = Kind.HUMAN,
    call: ModelCall | None = None,
) -> None:
    """Replaces this judge's earlier labels, and nobody else's. None is a label that was not given."""
    for name, value in {Label.EDIT_MADE: edit_made, Label.LEAK: leaked}.items():
        if value is not None:
            given = {"value": value, "call": call, "judged_at": timezone.now()}
            Coding.objects.update_or_create(feedback=feedback, label=name, judge_kind=kind, judge=judge, defaults=given)


def estimate(version: Version, model: str = "") -> Estimate:
    if not rationales_of(script_of(version.pk).design):
        raise Refusal(f"{version.study.slug} is not a study of rationales, so it has no revision to judge.")
    writer, masker, left = Writer(version), masker_of(version.study.pk), _left(version.study.pk, model)
    return Estimate.of([_request(writer, one, feedback_calls.example_of(one), masked(one, masker))] for one in left)


def prepare(version: Version, model: str) -> Run:
    if not judgeable(version.study.pk).exists():
        raise Refusal(f"{version.study.slug} has no revision to judge yet. Each comes from a participant's feedback.")
    return runs.prepare(version, PURPOSE, model, {})


def carry_out(work: Work) -> None:
    run = runs.of_job(work)
    talk = partial(_judge, Writer(run.version), run.model)
    feedback_calls.converse(run, work, _left(run.study_id, run.model), talk)


def outcomes(run: Run) -> Counter[str]:
    """Count the outcome for each revision that the model was asked about. A reply with no verdict is undecided."""
    labelled = set(judged_by(run.study_id, run.model, Kind.MODEL).values_list("feedback", flat=True))
    calls = run.model_calls.filter(critiques__trial__assignment__study=run.study_id).order_by("pk")
    last = dict(calls.values_list("critiques", "outcome"))
    return Counter(
        "answered" if pk in labelled else ended.replace("replied", "undecided") for pk, ended in last.items()
    )


def _left(study_id: int, model: str) -> list[Feedback]:
    own = Coding.objects.filter(feedback=OuterRef("pk"), judge_kind=Kind.MODEL, judge=model, label=Label.EDIT_MADE)
    asked = Exists(ModelCall.objects.filter(critiques=OuterRef("pk"), model=model, runs__purpose=PURPOSE))
    return list(judgeable(study_id).filter(~Exists(own)).with_context().order_by(asked, "pk"))


def _request(writer: Writer, feedback: Feedback, example: Example, critique: Critique) -> Request:
    settings, verdict = writer.models, one_of(["yes", "no"])
    return Request(
        messages=writer.prompter.judge(example, feedback.rationale.text, critique, vars(feedback)["revised"]),
        max_tokens=settings.max_tokens or writer.settings.rationale_tokens or USUAL_LIMITS["rationale_tokens"],
        temperature=writer.settings.temperature or 0,
        insists_on=["max_tokens"] if settings.max_tokens else [],
        schema=schema_of(edit_made=verdict, leak=verdict) if settings.json_schema else None,
    )


def _judge(writer: Writer, model: str, feedback: Feedback, example: Example, said: Critique) -> gateway.Conversation:
    call = yield _request(writer, feedback, example, said)
    if call.outcome == ModelCall.Outcome.REPLIED:
        label(feedback, model, *read_judgement(call.text), Kind.MODEL, call)

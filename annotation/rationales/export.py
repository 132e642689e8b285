"""The tables of studies whose items a model writes. Other studies export their headers alone."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Sum

from annotation.engine.questions.keys import as_cell
from annotation.models import Study, Version
from annotation.rationales.design.material import material_in
from annotation.rationales.loop.originals import datasets_of
from annotation.rationales.models import Coding, Feedback, Generation
from annotation.rationales.plugins.feedback import Feedback as FeedbackQuestion
from annotation.rationales.privacy import mask_for, masked
from annotation.rationales.templates import templates_of
from annotation.results.export import attempts as who
from annotation.results.export import sources
from annotation.results.export.answers import ITEM, POSITION, SAME_ITEM
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value
from annotation.studies import loading, version_cache

EXAMPLE = Column("example", "string", "The example's id.")
FORMAT = Column("format", "string", "The rationale's format. none is the answer from the passage, with no rationale.")
VERDICTS = ("leaked_model", "edit_made", "edit_made_second", "edit_made_model", "edit_made_simulated")


def _feedback(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    rows = Feedback.objects.with_verdicts().filter(trial__assignment__in=snapshot.attempts()).with_context()
    for row in (
        rows.select_related("trial__assignment__run").order_by("trial__assignment", "trial__position").iterator(500)
    ):
        trial, attempt, said = row.trial, row.trial.assignment, masked(row, snapshot.masker)
        reason, verdicts = snapshot.reasons.get(attempt.pk), vars(row)
        location, issue = (as_cell(ticked, many=True) for ticked in (said.location, said.issue))
        number, asked = snapshot.versions[attempt.version_id].number, snapshot.designs[attempt.version_id]
        if question := next((one for one in asked.asked[trial.block] if isinstance(one, FeedbackQuestion)), None):
            issue = snapshot.readings[number, trial.block, f"{question.name}.issue"].answer(issue)
        yield (
            attempt.pseudonym, trial.item, row.rationale.format, location, issue,
            said.description, said.suggestion, verdicts["leaked"], row.pk, row.rationale.example, row.rationale_id,
            row.no_error, row.leak_flagged, *(verdicts[name] for name in VERDICTS),
            attempt.kind, attempt.run.model if attempt.run else None, attempt.run_id, attempt.sample,
            trial.position, None if attempt.run_id else trial.response_ms, bool(reason), reason,
            snapshot.study.slug, number, snapshot.readings.history.item_name(number, trial.item),
        )  # fmt: skip


def _judgement_summary(study: Study) -> list[Any]:
    return sources.summary(Coding.objects.filter(feedback__rationale__version__study=study), "value")


FEEDBACK = Table(
    "feedback.csv",
    "One row for each critique of a rationale.",
    [
        *(who.PARTICIPANT, ITEM, FORMAT),
        Column("location", "string", 'A JSON array of the faulty steps, "a step is missing" or "no error found".'),
        Column("issue", "string", "A JSON array of the kinds of error."),
        Column("description", "string", "The error, in the critic's words."),
        Column("suggestion", "string", "How the critic would mend it."),
        Column("leaked", "integer", "1 if it gives the answer away: the first person's label, or else leak_flagged."),
        Column("feedback", "integer", "The critique's id, which its revisions have in generations.csv."),
        EXAMPLE,
        Column("generation", "integer", "The rationale that it is about, in generations.csv."),
        Column("no_error", "integer", "1 if the critic found no error. Such a critique has no revision."),
        Column(
            "leak_flagged", "integer", "1 if the automatic check found the answer in the description or suggestion."
        ),
        Column("leaked_model", "integer", "Model-labelled: the first model judge's label for a leak."),
        Column(
            "edit_made", "integer", "1 if the revision made the edit, by the first person to judge. Blank if unjudged."
        ),
        Column("edit_made_second", "integer", "The same, by a second person."),
        Column("edit_made_model", "integer", "Model-labelled: the same, by the first model to judge."),
        Column("edit_made_simulated", "integer", "Simulated: a random label, in a rehearsal."),
        *(who.KIND, who.MODEL, who.RUN, who.SAMPLE, POSITION),
        Column("response_ms", "integer", f"The whole screen's time, by the server. Blank for a model. {who.UNTIMED}"),
        *(who.EXCLUDED, who.REASON, who.STUDY, who.VERSION, SAME_ITEM),
    ],
    _feedback,
    grouped_by="participant",
    sources=(sources.attempts, sources.decisions, _judgement_summary),
)


def _generations(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    """Yield the rows. Revisions are masked, because they can repeat the words of the feedback."""
    rows = Generation.objects.filter(version__study=snapshot.study, pk__gte=int(snapshot.first_group or 0))
    rows = rows.select_related("feedback__trial__assignment__participant")
    for row in rows.defer("feedback__trial__assignment__screens").order_by("pk").iterator(500):
        said = [row.text, row.answer]
        text, answer = mask_for([row.feedback], snapshot.masker)(said) if row.feedback else said
        yield (
            row.example, row.format, row.step, text, row.outcome, row.gold, row.correct, _decimal(row.f1), row.model,
            row.pk, row.parent_id, row.feedback_id, row.call_id, row.source, answer, row.parsed, row.quotes,
            row.invented_quotes, _decimal((row.invented_quotes or 0) / row.quotes if row.quotes else None),
            snapshot.study.slug, snapshot.versions[row.version_id].number, _passages(row.version_id).get(row.example),
            datasets_of(row.version_id).get(row.example), _titles(row.version_id).get(row.format),
        )  # fmt: skip


@version_cache.kept(16)
def _passages(version_id: int) -> dict[str, str]:
    """Map each example to the first with its passage. It reads the folder, to include those that nobody was shown."""
    compiled = loading.recompile(Version.objects.get(pk=version_id))
    examples = material_in(compiled).examples if compiled.material else ()
    first: dict[str, str] = {}
    return {one.id: first.setdefault(one.passage, one.id) for one in examples}


@version_cache.kept(16)
def _titles(version_id: int) -> dict[str, str]:
    formats = templates_of(version_cache.script_of(version_id).texts).formats
    return {name: form.title for name, form in formats.items()}


def _decimal(number: float | None) -> str | None:
    return None if number is None else f"{number:.4g}"


def _generation_summary(study: Study) -> list[Any]:
    """Summarise the generations, with their calls' ids, because a retried one keeps its row and gets a new call."""
    return sources.summary(Generation.objects.filter(version__study=study), "outcome", calls=Sum("call"))


GENERATIONS = Table(
    "generations.csv",
    "One row for each rationale or answer that a model wrote, or was asked for in vain.",
    [
        *(EXAMPLE, FORMAT),
        Column("step", "string", f"One of {', '.join(Generation.Step.values)}. A control is revised with no feedback."),
        Column("text", "string", "What the model wrote."),
        Column("outcome", "string", f"How the reply ended: {', '.join(Generation.Outcome.values)}."),
        Column(
            "gold", "string", 'On an answer: the reference, with "; " between parts and " | " between alternatives.'
        ),
        Column("correct", "integer", "1 if an answer is an exact match, 0 if not, and blank unless it is answered."),
        Column("f1", "number", "A span answer's overlap with gold, from 0 to 1."),
        Column("model", "string", "The model, as BACKEND:NAME. Blank unless source is generated."),
        Column("generation", "integer", "This row's id."),
        Column("parent", "integer", "The row that this one was made from."),
        Column("feedback", "integer", "The critique that a revision follows, in feedback.csv. Blank for the rest."),
        Column("call", "integer", "The call that wrote it, in model_calls.jsonl."),
        Column("source", "string", "generated, supplied in a table, or simulated."),
        Column("answer", "string", "The label or spans that were read from an answer's text."),
        Column("parsed", "integer", "1 if a rationale could be read as steps, and 0 if it was shown as text."),
        Column("quotes", "integer", "How many quotes a rationale has."),
        Column("invented_quotes", "integer", "How many of those are not in the passage."),
        Column("invented_rate", "number", "invented_quotes over quotes. Blank with no quotes."),
        *(who.STUDY, Column("version", "integer", "The version of the study. Each has its own copy of the originals.")),
        Column("passage", "string", "The id of the first example that has the same passage."),
        Column("dataset", "string", "The example's data set. Blank unless the study compares data sets."),
        Column("format_title", "string", "What participants were told that the format is called."),
    ],
    _generations,
    grouped_by="generation",
    sources=(_generation_summary,),
)

"""The lists of critiques, and of what models wrote before and after them."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django.contrib import admin
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.http import HttpRequest
from django.utils.html import format_html

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Assignment
from annotation.rationales.diff import word_diff
from annotation.rationales.export import FEEDBACK, GENERATIONS
from annotation.rationales.loop import controls, feedback_calls, judging
from annotation.rationales.models import Feedback, Generation
from annotation.rationales.privacy import mask_for, masked
from annotation.results.admin.listing import ExportedList, TypedList
from annotation.results.admin.responses import score_badge
from annotation.results.masking import Masked, masker_of, maskers_of
from annotation.studies.admin.filters import Choices, Filter, StudyFilter, by
from annotation.studies.admin.records import column

Step = Generation.Step
YES_OR_NO = [("1", "Yes"), ("0", "No")]
BLIND = "Hidden until judged"  # Whoever judges a revision must not know whether it led to the right answer.


class FormatFilter(Filter):
    title = parameter_name = "format"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        self.field = "format" if model_admin.model is Generation else "rationale__format"
        rows = Generation.objects.filter(version__study__in=model_admin.studies(request).values("pk"), feedback=None)
        return rows.order_by("format").values_list("format", "format").distinct()


@admin.register(Feedback, site=site)
class FeedbackAdmin(TypedList):
    in_sidebar = (45, "Feedback", "rate_review")
    export_table, export_key = FEEDBACK, {"feedback": "pk"}
    detail_template = "rationales/admin/feedback.html"
    when_empty = "Each critique of a rationale appears here, with its revision. See the rationale-repair example."
    list_display = ("given", "item", "where", "leak", "edit", "new_answer", "origin")
    list_filter = (
        *(StudyFilter, FormatFilter, by("kind", "trial__assignment__kind", Assignment.Kind.choices)),
        *(by("leaked", "leaked", YES_OR_NO), by("repaired", "repaired", YES_OR_NO)),
        by("participant", "trial__assignment__pseudonym"),
    )
    search_fields = ("description", "suggestion", "trial__item", "trial__assignment__pseudonym")
    search_help_text = "Search feedback, items and people"
    item = column("item", "trial__item")
    where = column("location", "location", ", ".join, sorts=False)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Feedback]:
        answers = Generation.objects.filter(feedback=OuterRef("pk"), step=Step.REVISED_ANSWER)
        rows: Any = super().get_queryset(request).select_related("trial__assignment__study", "rationale")
        blind = _is_unjudged("pk") & Exists(answers)
        repaired = Case(When(~blind, then=Subquery(answers.values("correct"))))
        return rows.with_verdicts().annotate(repaired=repaired, is_blind=blind).defer("trial__assignment__screens")

    def find_masked(self, rows: Any, studies: set[int]) -> Masked:
        maskers = maskers_of(studies)
        for row in rows.with_context().iterator(500):
            said = masked(row, maskers[row.trial.assignment.study_id])
            if (said.description, said.suggestion) != (row.description, row.suggestion):
                yield row.pk, {"description": said.description, "suggestion": said.suggestion}

    def detail(self, request: HttpRequest, row: Feedback) -> dict[str, Any]:
        assignment, example = row.trial.assignment, feedback_calls.example_of(row)
        steps = {one.step: one for one in _masked(row.revisions.select_related("version"))}
        revised, before = steps.get(Step.REVISED_RATIONALE), row.rationale.children.filter(step=Step.ANSWER).first()
        after = steps.get(Step.REVISED_ANSWER)
        control = controls.controls_of(row.rationale).filter(step=Step.CONTROL_ANSWER).first()
        facts = {
            "Question": markup.text(example.question),
            "Reference answer": markup.text(str(example.gold)),
            "Answer before": before and _answer(before),
            "Answer after": after and (BLIND if vars(row)["is_blind"] else _answer(after)),
            "Answer with no feedback": control and (BLIND if vars(row)["is_blind"] else _answer(control)),
            "Rationale": markup.link(row.rationale, row.rationale.format),
            "Revision": revised and markup.link(revised, f"{revised.get_outcome_display()}, {_author(revised)}"),
            "Critic": markup.link(assignment),
            "Leak": self.leak(row),
        }
        return {
            "title": f"Feedback on {row.trial.item}",
            "study": assignment.study,
            "critique": row,
            "facts": facts,
            "passage": example.passage,
            "changes": word_diff(row.rationale.text, (revised and revised.text) or row.rationale.text),
            "revised": revised and revised.text,
            "codings": row.codings.order_by("pk"),
        }

    @admin.display(description="suggestion", ordering="suggestion")
    def given(self, row: Feedback) -> str:
        return markup.excerpt(row.suggestion or row.description) or markup.badge("No error found")

    def leak(self, row: Any) -> str | None:
        return markup.badge("Leak", "warning") if row.leaked else None

    @admin.display(description="edit made")
    def edit(self, row: Any) -> str | None:
        labels = {"": row.edit_made, ", model-labelled": row.edit_made_model, ", simulated": row.edit_made_simulated}
        return next((f"{'Yes' if value else 'No'}{by}" for by, value in labels.items() if value is not None), None)

    def new_answer(self, row: Any) -> str | None:
        return markup.badge(BLIND) if row.is_blind else score_badge(row.repaired)


@admin.register(Generation, site=site)
class GenerationAdmin(ExportedList):
    study_path = "version__study"
    in_sidebar = (46, "Generations", "account_tree")
    export_table, export_key = GENERATIONS, {"generation": "pk"}
    detail_template = "rationales/admin/generation.html"
    when_empty = "Each rationale and answer that a model writes appears here. See the rationale-repair example."
    list_display = ("given", "example", "format", "step", "result", "origin")
    list_filter = (
        *(StudyFilter, FormatFilter, by("step", "step", Step.choices)),
        by("outcome", "outcome", Generation.Outcome.choices),
        *(by("correct", "right", YES_OR_NO), by("parsed", "parsed", YES_OR_NO)),
    )
    search_fields = ("example",)  # Not the text: a revision can repeat words that are masked.
    search_help_text = "Search examples' ids"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Generation]:
        rows = super().get_queryset(request).select_related("version__study")
        blind = Q(step=Step.REVISED_ANSWER) & _is_unjudged("feedback")
        rows = rows.annotate(is_blind=blind, right=Case(When(~blind, then="correct")))
        return rows.defer("version__design", "version__texts")

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        _masked(rows)

    def detail(self, request: HttpRequest, row: Generation) -> dict[str, Any]:
        call = row.call
        hide = mask_for([row.feedback] if row.feedback else [], masker_of(row.version.study.pk))
        facts = {
            "Written by": _author(row),
            "Result": self.result(row),
            "Error": call and markup.text(hide(call.error)),
            "Answer": markup.text(row.answer),
            "Reference answer": markup.text(row.gold),
            "F1": row.f1,
            "Quotes": row.quotes and f"{row.quotes:,}, of which {row.invented_quotes:,} not in the passage",
            "Made from": row.parent and markup.link(row.parent),
            "After feedback": row.feedback and markup.link(row.feedback),
            "Call": call and f"{call.pk}: {call.input_tokens:,} tokens in, {call.output_tokens:,} out",
        }
        sent = call.request.get("messages", ()) if call else ()
        return {
            "title": f"{row.get_step_display().capitalize()} for {row.example}, {row.format}",
            "study": row.version.study,
            "text": row.text,
            "facts": facts,
            "children": [markup.link(child) for child in row.children.order_by("pk")],
            "prompt": [(message["role"], hide(str(message["content"]))) for message in sent],
        }

    @admin.display(description="text")
    def given(self, row: Generation) -> str:
        return markup.excerpt(row.text) or markup.badge("Hidden" if vars(row)["is_blind"] else "No text")

    def result(self, row: Generation) -> str | None:
        if vars(row)["is_blind"]:
            return markup.badge(BLIND)
        if row.outcome != Generation.Outcome.ANSWERED:
            return markup.badge(row.get_outcome_display(), "warning")
        return score_badge(row.correct) or markup.badge("Parsed" if row.parsed else "Not parsed")

    @admin.display(description="study")
    def origin(self, row: Generation) -> str:
        if row.source == Generation.Source.SIMULATED:
            return markup.origin(row.version.study, Assignment(kind=Assignment.Kind.SIMULATED))
        return super().origin(row)


def _is_unjudged(critique: str) -> Q:
    return Q(Exists(judging.unjudged().filter(pk=OuterRef(critique))))


def _masked(rows: Iterable[Generation]) -> list[Generation]:
    """Mask revisions, and hide the new answers that are not yet judged, in memory only."""
    rows, masker_for = list(rows), cache(masker_of)
    critiques = Feedback.objects.all().with_context().in_bulk({row.feedback_id for row in rows} - {None})
    for row in (row for row in rows if row.feedback_id in critiques):
        hide = mask_for([critiques[row.feedback_id]], masker_for(row.version.study_id))
        row.text, row.answer = hide([row.text, row.answer])
        if row.source == Generation.Source.GENERATED and vars(row).get("is_blind"):
            row.text, row.answer, row.f1 = "", "", None
    return rows


def _answer(row: Generation) -> str:
    link = markup.link(row, row.answer or row.get_outcome_display())
    return format_html("{} {}", link, score_badge(row.correct) or "")


def _author(row: Generation) -> str:
    return row.model or {"supplied": "supplied in a table", "simulated": "simulated"}[row.source]

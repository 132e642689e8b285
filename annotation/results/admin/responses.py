"""The lists of answers and of ratings."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Assignment, Item, Rating, Response
from annotation.results.admin.items import columns_of
from annotation.results.admin.listing import TypedList
from annotation.results.admin.transcripts import screens_of
from annotation.results.export.answers import RATINGS, RESPONSES
from annotation.studies import versions
from annotation.studies.admin.filters import Choices, Filter, StudyFilter, by
from annotation.studies.admin.records import column


class QuestionFilter(Filter):
    """Its choices appear once a study is chosen."""

    title = parameter_name = field = "question"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        slug = request.GET.get("study")
        if not slug or "\0" in slug:
            return super().lookups(request, model_admin)
        rows = model_admin.get_queryset(request).filter(trial__assignment__study__slug=slug)
        return [(name, name) for name in rows.order_by("question").values_list("question", flat=True).distinct()]


SHARED_FILTERS = (
    StudyFilter,
    QuestionFilter,
    by("kind", "trial__assignment__kind", Assignment.Kind.choices),
    by("outcome", "outcome", Response.Outcome.choices),
    by("participant", "trial__assignment__pseudonym"),
    by("item", "trial__item"),
)
# A corrected key changes the score that is shown, and not the one that is stored.
FIRST_SCORE = by("score", "correct", [("1", "Right"), ("0", "Wrong")], title="score when answered")


def score_badge(correct: bool | None) -> str | None:
    return {True: markup.badge("Right", "good"), False: markup.badge("Wrong", "warning"), None: None}[correct]


@admin.register(Response, site=site)
class ResponseAdmin(TypedList):
    in_sidebar = (30, "Responses", "checklist")
    detail_template = "results/admin/response.html"
    when_empty = "Each answer appears here as soon as it is given."
    list_display: tuple[str, ...] = ("given", "asked", "item", "score", "time", "participant", "origin")
    list_filter: tuple[type[Filter], ...] = (*SHARED_FILTERS, FIRST_SCORE)
    search_fields = ("answer", "question", "trial__item", "trial__assignment__pseudonym")
    search_help_text = "Search answers, items and people"
    export_table = RESPONSES
    export_key = {"participant": "trial__assignment__pseudonym", "position": "trial__position", "question": "question"}

    asked = column("question", "question")
    item = column("Item", "trial__item", lambda key: markup.excerpt(key) or None)
    score = column("Score", "correct", score_badge)
    time = column("Time", "trial__response_ms", lambda ms: None if ms is None else f"{ms / 1000:,.1f} s")
    participant = column("participant", "trial__assignment", markup.link, sorts=False)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Response]:
        rows = super().get_queryset(request).select_related("trial__assignment__study")
        return rows.defer("trial__assignment__screens")

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        super().prepare(request, rows)
        versions.show_systems(versions.show_current_scores(rows))

    def detail(self, request: HttpRequest, row: Response) -> dict[str, Any]:
        assignment = row.trial.assignment
        items = Item.objects.filter(version=assignment.version_id, key=row.trial.item)
        item = items.select_related("version").first()
        shown = screens_of(assignment, [row.trial])
        wording = next(one.question for one in shown["screens"][0].answers if one.response.pk == row.pk)
        return {
            "title": f"{type(row).__name__} of {assignment.pseudonym}, screen {row.trial.position}",
            "study": assignment.study,
            "facts": self._answer_facts(row, wording),
            "screen_facts": self._screen_facts(row) | {"Item": item and markup.link(item)},
            "columns": item and columns_of(item),
            **shown,
        }

    def _answer_facts(self, row: Response, wording: str) -> dict[str, Any]:
        assignment = row.trial.assignment
        return {
            "Question": markup.text(row.question),
            "Wording": markup.text(wording),
            "Answer": markup.text(row.answer),
            "Value": row.value,
            "Side": row.side,
            "Outcome": row.get_outcome_display(),
            "Key": markup.text(row.gold),
            "Score": self.score(row),
            "Participant": self.participant(row),
            "Study": self.origin(row),
            "Version": markup.version(assignment.version, assignment.study),
        }

    def _screen_facts(self, row: Response) -> dict[str, Any]:
        trial = row.trial
        return {
            "Block": markup.text(trial.block),
            "Answered": trial.answered_at,
            "Time by the server": "Unknown" if trial.response_ms is None else f"{trial.response_ms:,} ms",
            "Time by the browser": None if trial.client_ms is None else f"{trial.client_ms:,} ms",
            "Reloads": trial.reloads,
            "Stimulus hash": trial.stimulus_hash,
        }

    @admin.display(description="answer", ordering="answer")
    def given(self, row: Response) -> str:
        return markup.excerpt(row.answer) or markup.badge(row.get_outcome_display())


@admin.register(Rating, site=site)
class RatingAdmin(ResponseAdmin):
    in_sidebar = (40, "Ratings", "star")
    when_empty = "Each answer to a rating question appears here, with its number on the scale."
    list_display = ("given", "value", "asked", "item", "participant", "origin")
    list_filter = SHARED_FILTERS
    export_table = RATINGS

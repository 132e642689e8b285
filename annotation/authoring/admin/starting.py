"""Starting a draft: from a goal or an example, with or without a table, or from a zipped study folder."""

from dataclasses import replace
from itertools import islice
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views import View

from annotation.authoring import archive, drafts, uploaded
from annotation.authoring.admin import uploads
from annotation.authoring.admin.draft_page import DraftPage
from annotation.authoring.admin.saved_form import SavedForm
from annotation.authoring.examples import README, Files, Upload, example_at
from annotation.authoring.goals import GOALS, ROLES, guess_roles
from annotation.authoring.scaffold import example_names
from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError, quoted
from annotation.engine.tables import SUFFIXES, Table
from annotation.engine.tables.decoding import accented_words
from annotation.engine.tables.table import refusal
from annotation.models import Draft
from annotation.participation.views.prose import prose

ROWS_SHOWN = 3
ROWS_SEARCHED = 1_000
EXAMPLE = "example:"
PAPERS = ("zero-shot", "few-shot", "rationale-repair", "rationale-perception")
USUAL_GOAL = next(iter(GOALS))
MOST_COLUMNS = 300


class NewDraft(View):
    model_admin: Any = None

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page()

    def post(self, request: HttpRequest) -> HttpResponse:
        try:
            upload = uploads.read(request.FILES["table"]) if "table" in request.FILES else None
            draft = self._with_table(upload) if upload else self._without_table()
        except DesignError as error:
            return self._page(error.problems)
        return redirect("admin:annotation_draft_change" if draft.revision else "admin:annotation_draft_setup", draft.pk)

    @property
    def _start(self) -> str:
        known = [*GOALS, *(EXAMPLE + name for name in example_names(settings.EXAMPLES))]
        return chosen if (chosen := self.request.POST.get("start", "")) in known else USUAL_GOAL

    def _with_table(self, upload: Upload) -> Draft:
        if archive.is_zip(upload.name) and archive.holds_study(upload.name, upload.content):
            return drafts.from_zip(self.request.user, upload)
        upload, start = replace(upload, saved=SavedForm(self.request.POST).saved), self._start
        if start not in GOALS:
            example_at(settings.EXAMPLES / (example := start.removeprefix(EXAMPLE))).require_items(upload.name)
            return drafts.from_table(self.request.user, upload, example=example)
        if not GOALS[start].roles:
            raise refusal(upload.name, "a survey shows no items", "Leave out the table, or choose another goal.")
        return drafts.from_table(self.request.user, upload, goal=start)

    def _without_table(self) -> Draft:
        if (start := self._start) not in GOALS:
            files = uploaded.from_example(settings.EXAMPLES / (example := start.removeprefix(EXAMPLE)), None)
            return drafts.from_files(self.request.user, drafts.free_name(example), files, example=example)
        if GOALS[start].needs:
            raise refusal(GOALS[start].title, "this needs a table", "Choose a file, or try an example below.")
        files = uploaded.from_goal(start, None, {})
        return drafts.from_files(self.request.user, drafts.free_name(start), files, choices={"goal": start})

    def _page(self, errors: Any = ()) -> HttpResponse:
        others = [name for name in example_names(settings.EXAMPLES) if name not in PAPERS]
        context = {
            "title": "New study",
            "goals": [(name, goal.title, prose(goal.about)) for name, goal in GOALS.items()],
            "papers": list(map(_card, PAPERS)),
            "examples": list(map(_card, others)),
            "chosen": self._start,
            "is_example": self._start.removeprefix(EXAMPLE) in others,
            "suffixes": ",".join([*SUFFIXES, ".zip"]),
            "most_bytes": archive.MOST_UPLOAD_BYTES,
            "most_mb": archive.MOST_UPLOAD_BYTES // 10**6,
            "saved_form": SavedForm(self.request.POST or None),
            "errors": errors,
        }
        return self.model_admin.render(self.request, "authoring/admin/draft_new.html", context)


def _card(example: str) -> tuple[str, str, str]:
    """Describe an example by its README's heading and first paragraph."""
    heading, about, *_ = (settings.EXAMPLES / example / README).read_text(encoding="utf-8").split("\n\n")
    return EXAMPLE + example, heading.removeprefix("# "), prose(about)


class Setup(DraftPage):
    """Asks what each column is for, and writes the draft's folder. Texts that it already has stay."""

    name = "setup"

    def get(self, request: HttpRequest) -> HttpResponse:
        if upload := drafts.upload_of(self.draft):
            return self._page(upload)
        if not self.draft.revision:  # An earlier release left an example's draft empty until its first form was sent.
            drafts.save(self.draft, uploaded.from_example(settings.EXAMPLES / self.draft.example, None))
        return self.back()

    def post(self, request: HttpRequest) -> HttpResponse:
        if not (upload := drafts.upload_of(self.draft)):
            return self.back()
        if "reread" in request.POST:
            return self._read_again(upload)
        columns = uploaded.table_of(upload).columns
        roles = {column: role for n, column in enumerate(columns) if (role := request.POST.get(f"role-{n}")) in ROLES}
        try:
            self._write(upload, roles)
        except (DesignError, Refusal) as error:
            return self._page(upload, roles, self._explained(error))
        return self.back()

    @property
    def goal(self) -> str:
        """The goal that the address names, or else the draft's own. Blank for a draft of an example."""
        asked = (self.request.GET.get("goal", ""), self.draft.choices.get("goal", ""))
        return next((name for name in asked if name in GOALS and GOALS[name].roles), "")

    def _read_again(self, upload: Upload) -> HttpResponse:
        try:
            drafts.read_again(self.draft, replace(upload, saved=SavedForm(self.request.POST).saved))
        except DesignError as error:
            messages.error(self.request, str(error))
        return redirect(self.request.get_full_path())

    def _write(self, upload: Upload, roles: dict[str, str]) -> None:
        draft, goal, earlier = self.draft, self.goal, drafts.names_in(self.draft)
        example = "" if goal else draft.example
        files: Files = (
            uploaded.from_goal(goal, upload, roles)
            if goal
            else uploaded.from_example(settings.EXAMPLES / example, upload)
        )
        kept = drafts.read(draft, (name for name in earlier if name.endswith(".md") and example == draft.example))
        choices = draft.choices | {"goal": goal, "roles": roles}
        drafts.save(draft, dict.fromkeys(earlier) | files | kept, example=example, choices=choices)

    def _explained(self, error: DesignError | Refusal) -> list[str]:
        if isinstance(error, Refusal) or self.goal:
            return str(error).splitlines()
        remedy = "Change the table to suit the example, or choose a goal above, which takes any columns."
        return [str(replace(one, remedy=remedy) if "--" in one.remedy else one) for one in error.problems]

    def _page(self, upload: Upload, roles: dict[str, str] | None = None, errors: Any = ()) -> HttpResponse:
        table, goal, choices = uploaded.table_of(upload), GOALS.get(self.goal), self.draft.choices
        if roles is None and choices.get("goal") == self.goal:
            roles = choices.get("roles")
        if roles is None:
            roles = guess_roles(table, goal.roles, goal.needs or "shown") if goal else {}
        return self.render(
            "What is in each column?" if goal else "Check your table",
            goals={name: one for name, one in GOALS.items() if one.roles},
            goal=goal,
            offered=[(role, ROLES[role]) for role in goal.roles] if goal else [],
            columns=[
                (column, roles.get(column, ""), _first_in(table, column)) for column in table.columns[:MOST_COLUMNS]
            ],
            errors=errors,
            saved_form=SavedForm(saved=upload.saved),
            **_sample(table),
        )


def _first_in(table: Table, column: str) -> str:
    return next((row[column] for row in table.rows[:ROWS_SEARCHED] if row[column].strip()), "")


def _sample(table: Table) -> dict[str, Any]:
    rows = [[row[column] for column in table.columns] for row in table.rows[:ROWS_SHOWN]]
    accented = (cell for row in table.rows[:ROWS_SEARCHED] for cell in row.values() if not cell.isascii())
    words = accented_words(" ".join(cell[:10_000] for cell in islice(accented, 20)))
    return {"table": table, "rows": rows, "words": quoted(words)}

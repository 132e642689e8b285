"""Starting a draft: from an example and a spreadsheet, or from a zipped folder."""

from collections.abc import Mapping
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
from annotation.authoring.admin.setup_forms import BasicsForm, ColumnsForm, SavedForm
from annotation.authoring.examples import README, Choices, ExampleStudy, example_at
from annotation.authoring.rewriting import read_basics, write_basics
from annotation.authoring.scaffold import example_names
from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError, quoted
from annotation.engine.spec.studyfile import LONGEST_FILE, NAME
from annotation.engine.tables import SUFFIXES, USUAL, Table
from annotation.engine.tables.decoding import accented_words, decode
from annotation.participation.views.prose import prose
from annotation.studies.loading import files_of

ROWS_SHOWN = 3
ROWS_SEARCHED = 1_000


def examples() -> dict[str, ExampleStudy]:
    """List the examples by name, the simplest first."""
    found = (example_at(settings.EXAMPLES / name) for name in example_names(settings.EXAMPLES))
    return {example.name: example for example in sorted(found, key=lambda example: not example.is_plain)}


class NewDraft(View):
    model_admin: Any = None

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page()

    def post(self, request: HttpRequest) -> HttpResponse:
        source = "folder" if "unzip" in request.POST else "table"
        try:
            upload = uploads.read(request.FILES[source]) if source in request.FILES else None
            if upload and (source == "folder" or upload.name.lower().endswith(".zip")):
                return redirect("admin:annotation_draft_change", drafts.from_zip(request.user, upload).pk)
            if source == "folder":
                return self._page(folder_errors=["Choose a zip file."])
            upload = upload and replace(upload, saved=SavedForm(request.POST).saved)
            if upload:
                examples()[self._example].require_items(upload.name)
            return redirect("admin:annotation_draft_setup", drafts.from_example(request.user, self._example, upload).pk)
        except DesignError as error:
            return self._page(**{f"{source}_errors": error.problems})

    @property
    def _example(self) -> str:
        chosen = self.request.POST.get("example", "")
        return chosen if chosen in examples() else next(iter(examples()))

    def _page(self, **errors: Any) -> HttpResponse:
        cards = [(name, one.about[0], prose(one.about[1]), one.is_plain) for name, one in examples().items()]
        context = {"title": "New study", "examples": cards, "chosen": self._example, "suffixes": ",".join(SUFFIXES)}
        limits = {"most_bytes": archive.MOST_UPLOAD_BYTES, "most_unpacked": archive.MOST_FOLDER_BYTES // 10**6}
        limits |= {"most_mb": archive.MOST_UPLOAD_BYTES // 10**6, "most_files": archive.MOST_FILES}
        form = {"saved_form": SavedForm(self.request.POST or None)}
        return self.model_admin.render(self.request, "authoring/admin/draft_new.html", context | limits | form | errors)


class Setup(DraftPage):
    """Writes the draft's folder from its example. Texts that it already has from that example stay."""

    name = "setup"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page(self._form(None)) if self.draft.example else self.back()

    def post(self, request: HttpRequest) -> HttpResponse:
        if not self.draft.example:
            return self.back()
        if "reread" in request.POST:
            return self._read_again()
        form = self._form(request.POST)
        try:
            if form.is_valid():
                self._write(form)
                return self.back()
        except (DesignError, Refusal) as error:
            form.add_error(None, str(error).splitlines())
        return self._page(form)

    @property
    def _choices(self) -> dict[str, ExampleStudy]:
        return {name: one for name, one in examples().items() if one.takes_items or not self.draft.upload_name}

    @property
    def example(self) -> ExampleStudy:
        known, asked = self._choices, self.request.GET.get("example", "")
        return next(known[name] for name in (asked, self.draft.example, *known) if name in known)

    def _read_again(self) -> HttpResponse:
        try:
            if upload := drafts.upload_of(self.draft):
                drafts.read_again(self.draft, replace(upload, saved=SavedForm(self.request.POST).saved))
        except DesignError as error:
            messages.error(self.request, str(error))
        return redirect(self.request.get_full_path())

    def _form(self, data: Any) -> BasicsForm:
        example, upload = self.example, drafts.upload_of(self.draft)
        initial = read_basics(example.study_file) or {}
        if self.draft.revision and example.name == self.draft.example:
            initial = self.draft.choices | (_basics_of(files_of(self.draft)) or initial)
        if not upload:
            return BasicsForm(data, initial=initial)
        table = uploaded.table_of(upload)
        return ColumnsForm(data, {"items_per_person": example.items_per_person(table)} | initial, example, table)

    def _write(self, form: BasicsForm) -> None:
        example, draft, earlier = self.example, self.draft, files_of(self.draft)
        choices = form.choices if isinstance(form, ColumnsForm) else Choices()
        files = uploaded.study_from(draft.name, example.path, drafts.upload_of(draft), choices, form.basics)
        texts = {name: earlier[name] for name in earlier if name.endswith(".md") and name != README}
        kept = texts if example.name == draft.example else {}
        chosen = draft.choices | {name: value for name, value in form.cleaned_data.items() if name not in form.basics}
        name = draft.name if draft.revision else drafts.free_name(form.basics["title"])
        drafts.save(draft, dict.fromkeys(earlier) | files | kept, name=name, example=example.name, choices=chosen)

    def _page(self, form: BasicsForm) -> HttpResponse:
        sample, upload = _sample(form.table) if isinstance(form, ColumnsForm) else {}, drafts.upload_of(self.draft)
        sample["saved_form"] = SavedForm(saved=upload.saved if upload else USUAL)
        return self.render(
            "Set up the study", form=form, chosen=self.example, examples=self._choices.values(), **sample
        )


class Basics(DraftPage):
    name = "basics"

    def get(self, request: HttpRequest) -> HttpResponse:
        if (initial := _basics_of(files_of(self.draft))) is None:
            raise Refusal(f"The form needs a {NAME} that can be read, with a question. Mend it here first.")
        return self._page(BasicsForm(initial=initial))

    def post(self, request: HttpRequest) -> HttpResponse:
        form, files = BasicsForm(request.POST), files_of(self.draft)
        if _basics_of(files) is None:
            form.add_error(None, f"{NAME} can no longer be read. Mend it in another window, and save this again.")
        try:
            if form.is_valid():
                drafts.save(self.draft, {NAME: write_basics(decode(NAME, files[NAME]), form.basics).encode()})
                return self.back()
        except (DesignError, Refusal) as error:
            form.add_error(None, str(error))
        return self._page(form)

    def _page(self, form: BasicsForm) -> HttpResponse:
        return self.render("Question, people and pay", "setup", form=form)


def _basics_of(files: Mapping[str, bytes]) -> dict[str, Any] | None:
    if len(files.get(NAME, b"")) > LONGEST_FILE:
        return None
    try:
        return read_basics(decode(NAME, files.get(NAME, b"")))
    except DesignError:
        return None


def _sample(table: Table) -> dict[str, Any]:
    rows = [[row[column] for column in table.columns] for row in table.rows[:ROWS_SHOWN]]
    accented = (cell for row in table.rows[:ROWS_SEARCHED] for cell in row.values() if not cell.isascii())
    words = accented_words(" ".join(cell[:10_000] for cell in islice(accented, 20)))
    return {"table": table, "rows": rows, "words": quoted(words)}

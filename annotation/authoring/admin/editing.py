"""Editing a draft's files as text, with `validate`'s messages beside them, and loading it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import slugify

from annotation.authoring import archive, drafts
from annotation.authoring.admin import texts, uploads
from annotation.authoring.admin.draft_page import HAS_ERRORS, DraftPage
from annotation.core.errors import Refusal
from annotation.engine import summary
from annotation.engine.compiler import Compiled
from annotation.engine.folder import inner_name
from annotation.engine.problems import DesignError
from annotation.engine.spec.studyfile import NAME
from annotation.money import bonus_corrections
from annotation.studies.loading import Loaded
from studytext.wording import counted

NOT_SAVED = "Nothing was saved, and what you typed is still below."


class EditingPage(DraftPage):
    """Every button saves first, whether or not the folder is right."""

    def save(self, changes: Mapping[str, bytes | None]) -> None:
        """Write these files, and the draft's name. Refuses if another window saved since this one was opened."""
        form = self.request.POST
        name = slugify(form.get("name", ""))[:80].strip("-_") or self.draft.name
        if changes or name != self.draft.name:
            if form.get("revision") != str(self.draft.revision):
                raise Refusal(drafts.CONFLICT)
            drafts.save(self.draft, changes, name=name)

    def onward(self) -> HttpResponse | None:
        """Go where the pressed button leads, if that is to another page."""
        following = self.request.POST.get("then")
        if following in ("load", "preview") and not (compiled := drafts.check(self.draft).compiled):
            messages.error(self.request, HAS_ERRORS)
            return None
        if following == "load" and compiled and self._is_new(compiled):
            return load(self, compiled)
        return self.go(following) if following in ("load", "preview", "setup", "files", "change") else None

    def show(self, **context: Any) -> HttpResponse:
        checked = drafts.check(self.draft)
        return self.render(
            checked.compiled.design.title if checked.compiled else self.draft.name,
            checked=checked,
            facts=checked.compiled and _facts(checked.compiled),
            is_outdated=drafts.is_outdated(self.draft),
            **context,
        )

    def _is_new(self, compiled: Compiled) -> bool:
        with suppress(Refusal):
            return drafts.outlook(self.draft, compiled) is None
        return False


class Files(EditingPage):
    name = "files"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page({})

    def post(self, request: HttpRequest) -> HttpResponse:
        typed, removed = texts.typed_in(request.POST), (name for name in request.POST.getlist("remove") if name != NAME)
        try:
            self.save(texts.changes(self.draft, typed) | dict.fromkeys(removed) | self._uploads())
        except (Refusal, DesignError) as error:
            messages.error(request, f"{NOT_SAVED} {error}")
            self.draft.refresh_from_db(fields=["revision", "saved_at", "name"])
            return self._page(typed)
        return self.onward() or self.go("files")

    def _uploads(self) -> dict[str, bytes]:
        """Read the uploaded files, and those in a zip. One that is refused does not stop the rest from being saved."""
        accepted: dict[str, bytes] = {}
        for file in self.request.FILES.getlist("files"):
            try:
                upload = uploads.read(file)
                is_zip = archive.is_zip(upload.name)
                files = archive.unpack_all(upload.name, upload.content) if is_zip else {upload.name: upload.content}
                accepted |= {NAME if name.lower() == NAME else inner_name(name): files[name] for name in files}
            except DesignError as error:
                messages.error(self.request, str(error))
        return accepted

    def _page(self, typed: Mapping[str, str]) -> HttpResponse:
        checked, shown = drafts.check(self.draft), texts.offered(self.draft) | dict(typed)
        sizes = self.draft.files.exclude(name__in=shown).order_by("name").values_list("name", Length("content"))
        return self.show(
            texts=texts.editors(shown, checked.messages),
            tables=[(name, size, not checked.compiled or name in checked.compiled.files) for name, size in sizes],
            other_messages=[message for message in checked.messages if not any(map(message.is_about, shown))],
            most_bytes=archive.MOST_UPLOAD_BYTES,
        )


class Load(DraftPage):
    """Says what will happen to the study that has this slug, before it does."""

    name = "load"

    def get(self, request: HttpRequest) -> HttpResponse:
        compiled = self.compiled()
        outlook = drafts.outlook(self.draft, compiled)
        differs = outlook and (outlook.reopened or outlook.changes)
        lenient = differs and drafts.outlook(self.draft, compiled, keep_completions=True)
        title = "Update the study" if outlook else "Create the study"
        return self.render(title, outlook=outlook, lenient=lenient != outlook and lenient, facts=_facts(compiled))

    def post(self, request: HttpRequest) -> HttpResponse:
        if request.POST.get("revision") != str(self.draft.revision):
            messages.error(request, "This draft was changed in another window. Check what follows again.")
            return self.go("load")
        return load(self, self.compiled(), "keep_completions" in request.POST)


def load(page: DraftPage, compiled: Compiled, keep_completions: bool = False) -> HttpResponse:
    loaded = drafts.load(page.draft, compiled, keep_completions)
    page.note_end(page.draft.pk, loaded.study.pk)
    messages.success(page.request, " ".join([_outcome(loaded), *loaded.changes]))
    if offer := bonus_corrections.in_words(bonus_corrections.offered(loaded.study)):
        messages.warning(page.request, f"{offer} Add it to what is owed under Payments.")
    return redirect("admin:annotation_study_change", loaded.study.pk)


def _outcome(loaded: Loaded) -> str:
    places = f"It keeps {counted(loaded.kept, 'place')} already taken, and reopens {loaded.reopened:,}."
    return {
        "new": "The study is created. Nobody can take part until you launch it.",
        "version": f"This is now version {loaded.study.version.number}. {places}",
    }.get(loaded.change, "The study is updated.")


def _facts(compiled: Compiled) -> list[list[str]]:
    """Split each line of `validate`'s overview into a name and a value."""
    return [line.split(maxsplit=1) for line in summary.overview(compiled)[1:]]

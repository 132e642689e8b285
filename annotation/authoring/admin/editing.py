"""Editing a draft's files with `validate`'s messages beside them, and loading it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import slugify

from annotation.authoring import archive, drafts
from annotation.authoring.admin import uploads
from annotation.authoring.admin.draft_page import DraftPage
from annotation.core.errors import Refusal
from annotation.engine import summary
from annotation.engine.compiler import Compiled
from annotation.engine.flow.script import CONSENT, DEBRIEF, INSTRUCTIONS
from annotation.engine.folder import comparable, inner_name
from annotation.engine.problems import DesignError, Problem
from annotation.engine.spec.phrases import PHRASES
from annotation.engine.spec.studyfile import LONGEST_FILE, NAME
from annotation.engine.tables.decoding import decode, with_lf
from annotation.money import bonus_corrections
from annotation.studies.loading import Loaded, files_of
from studytext.wording import counted

# The texts that every study can have: what each is, and what happens without it.
USUAL = {
    NAME: ("Study file", ""),
    CONSENT: ("Consent", "While this is empty, people see a neutral default."),
    INSTRUCTIONS: ("Instructions", "While this is empty, there is no page of instructions."),
    DEBRIEF: ("Debrief", "While this is empty, the last page has only thanks and a completion code."),
}
TEXT_FILE = re.compile(rf"{re.escape(NAME)}|[^,]+\.md|[^,]+/[^,]+\.txt", re.IGNORECASE)
FIELD = "text:"
MOST_EDITED = 2_000_000  # Bytes of text on the page, which sends them all in one request.


@dataclass(frozen=True)
class Message:
    problem: Problem
    is_error: bool

    @property
    def line(self) -> str:
        return found[1] if (found := re.search(r", line (\d+)$", self.problem.place)) else ""

    def is_about(self, name: str) -> bool:
        return comparable(self.problem.place.partition(",")[0]) == comparable(name)


class Editor(DraftPage):
    """Every button saves first, whether or not the folder is right."""

    name = "change"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page({})

    def post(self, request: HttpRequest) -> HttpResponse:
        typed = {key.removeprefix(FIELD): with_lf(request.POST[key]) for key in request.POST if key.startswith(FIELD)}
        try:
            self._save(typed)
        except (Refusal, DesignError) as error:
            messages.error(request, f"Nothing was saved, and what you typed is still below. {error}")
            self.draft.refresh_from_db(fields=["revision", "saved_at", "name"])
            return self._page(typed)
        following = request.POST.get("then")
        if following == "load" and (compiled := drafts.check(self.draft).compiled) and self._is_new(compiled):
            return load(self, compiled)
        return self.go(following) if following in ("load", "preview", "download", "basics", "setup") else self.back()

    def _is_new(self, compiled: Compiled) -> bool:
        with suppress(Refusal):
            return drafts.outlook(self.draft, compiled) is None
        return False

    def _save(self, typed: Mapping[str, str]) -> None:
        form, stored = self.request.POST, self._texts(files_of(self.draft))
        edited = {name: text for name, text in typed.items() if text != stored.get(name, "")}
        changes = {name: text.encode() if text.strip() or name == NAME else None for name, text in edited.items()}
        changes |= dict.fromkeys(name for name in form.getlist("remove") if name != NAME)
        name = slugify(form.get("name", ""))[:80].strip("-_") or self.draft.name
        if form.get("revision") != str(self.draft.revision):
            raise Refusal(drafts.CONFLICT)
        drafts.save(self.draft, changes | self._uploads(), name=name)

    def _texts(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Get the texts to edit. The default consent is among them, and becomes a file only once it is changed."""
        if CONSENT in map(comparable, files):
            return _decoded(files)
        compiled = drafts.check(self.draft).compiled
        return _decoded(files) | {CONSENT: (compiled.design.words if compiled else PHRASES)["consent"]}

    def _uploads(self) -> dict[str, bytes]:
        """Read the uploaded files. One that is refused does not stop the others, or the texts, from being saved."""
        accepted = {}
        for file in self.request.FILES.getlist("files"):
            try:
                upload = uploads.read(file)
                accepted[NAME if upload.name.lower() == NAME else inner_name(upload.name)] = upload.content
            except DesignError as error:
                messages.error(self.request, str(error))
        return accepted

    def _page(self, typed: Mapping[str, str]) -> HttpResponse:
        files, checked = files_of(self.draft), drafts.check(self.draft)
        found = [*(Message(p, True) for p in checked.errors), *(Message(p, False) for p in checked.warnings)]
        texts = _with_missing(self._texts(files), found) | dict(typed)
        used = checked.compiled.files if checked.compiled else files
        return self.render(
            checked.compiled.design.title if checked.compiled else self.draft.name,
            checked=checked,
            facts=checked.compiled and _facts(checked.compiled),
            texts=[_editor(name, text, found) for name, text in texts.items()],
            tables=[(name, len(content), name in used) for name, content in files.items() if name not in texts],
            other_messages=[message for message in found if not any(map(message.is_about, texts))],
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


def _decoded(files: Mapping[str, bytes]) -> dict[str, str]:
    """Decode the texts that can be edited. Any for which there is no room are listed with the tables."""
    texts, room = {}, MOST_EDITED
    for name, content in sorted(files.items(), key=lambda file: file[0].lower() not in USUAL):
        if TEXT_FILE.fullmatch(name) and len(content) <= min(room, LONGEST_FILE):
            with suppress(DesignError):
                texts[name] = decode(name, content) if content else ""
                room -= len(content)
    return texts


def _with_missing(texts: dict[str, str], found: list[Message]) -> dict[str, str]:
    """Put the usual texts first, and add an empty one for each that is absent or that the study file lacks."""
    spelt = {comparable(name): name for name in texts}
    asked = (inner_name(m.problem.place) for m in found if m.problem.kind == "no_file")
    names = [spelt.get(comparable(name), name) for name in (*USUAL, *filter(TEXT_FILE.fullmatch, asked))]
    return dict.fromkeys(names, "") | texts


def _editor(name: str, text: str, found: list[Message]) -> dict[str, Any]:
    title, placeholder = USUAL.get(name.lower(), ("", ""))
    own = [message for message in found if message.is_about(name)]
    shown = {"title": title, "placeholder": placeholder, "rows": min(36, max(10, text.count("\n") + 2))}
    return {"name": name, "text": text, "messages": own, "open": own or name.lower() in (NAME, CONSENT), **shown}


def _facts(compiled: Compiled) -> list[list[str]]:
    """Split each line of `validate`'s overview into a name and a value."""
    return [line.split(maxsplit=1) for line in summary.overview(compiled)[1:]]

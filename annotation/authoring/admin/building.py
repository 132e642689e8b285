"""The study builder's page: a tab of forms beside the participant's page. It also saves while one types."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode

from annotation.authoring import drafts, uploaded
from annotation.authoring.admin import previews, texts
from annotation.authoring.admin.editing import NOT_SAVED, EditingPage
from annotation.authoring.builder import additions, references, wording
from annotation.authoring.builder.document import Settings
from annotation.authoring.builder.form import TEXTS, Edit, StudyForm
from annotation.authoring.builder.groups import DO
from annotation.authoring.examples import README, Upload
from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError
from annotation.engine.questions import KINDS, USUAL_KIND
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import Saved
from annotation.engine.tables.decoding import with_lf

UNDO = "undo_in_draft"
TAKING_AWAY = ("remove:", "change:")


class Builder(EditingPage):
    """The form carries `base`, the study file that it was made from. So sending it twice is the same as once."""

    name = "change"

    def get(self, request: HttpRequest) -> HttpResponse:
        try:
            return self._page(texts.stored(self.draft)[NAME], request.GET.get("at", ""))
        except (KeyError, DesignError):
            messages.warning(request, f"The forms cannot read {NAME}. Mend it here first.")
            return self.go("files")

    def post(self, request: HttpRequest) -> HttpResponse:
        sent, typed = dict(request.POST.lists()), texts.typed_in(request.POST)
        form = StudyForm(with_lf(request.POST.get("base", "")), request.POST.get("at", ""))
        edit, is_typing = Edit(form.text, form.at), request.headers.get("X-Requested-With") == "fetch"
        if not form.text.strip():
            raise Refusal("The form was incomplete, so nothing was saved.")
        try:
            edit = form.edited(sent)
            known_as = edit.renamed.get(name := str(form.entry.get("name", "")), name)
            is_idle = edit.text == form.text and request.POST.get("revision") != str(self.draft.revision)
            study_file = {} if is_idle else {NAME: edit.text}  # An older window with no edits undoes nothing.
            self.save(texts.changes(self.draft, self._requoted(form, known_as) | typed | study_file))
        except (Refusal, DesignError) as error:
            return self._not_saved(str(error), edit, typed, is_typing)
        if is_typing:
            revision = request.POST.get("revision") if is_idle else self.draft.revision
            return JsonResponse({"revision": revision, "known_as": known_as, "notes": edit.refused})
        for refusal in edit.refused:
            messages.warning(request, refusal)
        if request.POST.get(DO, "").startswith(TAKING_AWAY):
            before = form.edited({name: values for name, values in sent.items() if name != DO}).text
            undo = {"base": before, "at": form.at, "note": " ".join(edit.notes) or "Done."}
            request.session[UNDO] = undo | {"of": [self.draft.pk, self.draft.revision]}
        return self.onward() or redirect(self._address(request.POST.get("go") or edit.at))

    def _requoted(self, form: StudyForm, new: str) -> dict[str, str]:
        """Give the texts with the open question's latest name, wherever they quote its answer."""
        old = self.request.POST.get("known_as", new)
        stored = texts.stored(self.draft) if form.tab == "question" and old != new else {}
        return {name: references.in_placeholders(text, old, new) for name, text in stored.items()}

    def _not_saved(self, why: str, edit: Edit, typed: Mapping[str, str], is_typing: bool) -> HttpResponse:
        if is_typing:
            return JsonResponse({"notes": [why]}, status=HTTPStatus.CONFLICT)
        messages.error(self.request, f"{NOT_SAVED} {why}")
        self.draft.refresh_from_db(fields=["revision", "saved_at", "name"])
        return self._page(edit.text, edit.at, typed, is_unsaved=True)

    def _address(self, at: str) -> str:
        return f"{reverse('admin:annotation_draft_change', args=[self.draft.pk])}?{urlencode({'at': at})}"

    def _page(self, text: str, at: str, typed: Mapping[str, str] | None = None, **context: Any) -> HttpResponse:
        checked = drafts.check(self.draft)
        form = StudyForm(text, at, self._columns(StudyForm(text, at).settings))
        own = texts.offered(self.draft) | dict(typed or {}) if form.tab == TEXTS else {}
        own = {name: text for name, text in own.items() if name not in (NAME, README)}
        elsewhere = [
            (message, self._tab_for(form, message))
            for message in checked.messages
            if not (form.show_beside(message.problem.place, message) or any(map(message.is_about, own)))
        ]
        undo = self.request.session.get(UNDO, {})
        return self.show(
            form=form,
            tabs=form.tabs.items(),
            address=self._address(form.at),
            texts=texts.editors(own, checked.messages),
            elsewhere=elsewhere,
            frame=self._frame(form),
            kinds={name: wording.kind_title(name) for name in KINDS},
            is_scripted=checked.compiled and any(chat.is_scripted for chat in checked.compiled.design.every_chat),
            usual_kind=USUAL_KIND,
            checks={name: check.title for name, check in additions.CHECKS.items()},
            undo=undo if undo.get("of") == [self.draft.pk, self.draft.revision] else None,
            **context,
        )

    def _tab_for(self, form: StudyForm, message: drafts.Message) -> str:
        return form.where(message.problem.place) or TEXTS * message.problem.place.lower().endswith(".md")

    def _frame(self, form: StudyForm) -> str:
        if not (compiled := drafts.check(self.draft).compiled):
            return ""
        if form.tab == TEXTS:
            return previews.frame_of(self.draft)
        return previews.address_of(self.draft, compiled, form.tab, str(form.entry.get("name", "")))

    def _columns(self, settings: Settings) -> list[str]:
        """List the columns of the study's tables. They are needed most while the study has errors."""
        compiled = drafts.check(self.draft).compiled
        if compiled and compiled.design.source_section:
            return list(next(iter(compiled.items.values())).columns)
        found: list[str] = []
        for table in references.tables(settings):
            saved = Saved(str(table.get("encoding", "")), tuple(map(str, additions.listed(table.get("header")))))
            for name, content in drafts.read(self.draft, [str(table.get("file", ""))]).items():
                with suppress(DesignError):
                    found += uploaded.columns_of(Upload(name, content, saved))
        return list(dict.fromkeys(found))

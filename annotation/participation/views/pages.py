"""Renders participant pages. What is the same for everyone in a version is rendered once."""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

from django.http import HttpRequest
from django.template import Context, Engine
from django.utils.html import escape

from annotation.engine.displays.media import ADDRESS
from annotation.engine.flow.page import Page
from annotation.engine.flow.script import Script
from annotation.engine.flow.talk import Talk
from annotation.engine.platforms import Exit
from annotation.engine.questions.base import Sent
from annotation.engine.spec.phrases import FALLBACK_PHRASES, PHRASES
from annotation.models import Study
from annotation.participation.views import media
from annotation.participation.views.prose import Prose
from annotation.participation.views.screens import Screens, asset, assets_of
from annotation.participation.views.talking import talk_context
from annotation.studies.version_cache import kept, script_of

# What base.html asks for and many pages lack. Django takes several times as long over a name that is missing.
BLANK = dict.fromkeys(
    ("url", "draft_key", "seen", "sides", "withdraw_url", "ask_url", "own_id", "styles", "scripts"), ""
) | dict.fromkeys(("talk", "is_waiting", "is_side_by_side", "marks_latest"), "")
ADDRESSES = re.compile(ADDRESS.format("([0-9a-f]{64})"))


class Pages:
    """The pages that need no study, in English."""

    words: Mapping[str, str] = PHRASES | FALLBACK_PHRASES
    frame: Mapping[str, Any] = {"language": "en", "direction": "ltr", "words": words}

    def linking(self, **links: Any) -> Self:
        """The same pages, with what is one visitor's own, such as the `withdraw_url` or `ask_url` in the footer.

        `media_address` can be a function that gives a file's address from its digest.
        """
        linked = copy(self)
        linked.frame = {**self.frame, **links}
        return linked

    def message(self, kind: str, phrase: str, way: Exit | None = None, **context: Any) -> str:
        said = {"heading": self.words[f"{phrase}_title"], "text": self.words[phrase]}
        return self.render("participation/message.html", kind, **said, **self.way_out(way or Exit()), **context)

    def way_out(self, way: Exit) -> dict[str, Any]:
        return {"way": way, "way_note": self.words.get(way.note), "way_label": self.words.get(way.label)}

    def unavailable(self, request: HttpRequest, cause: str = "") -> str:
        """Render the page for an outage. It carries what was sent, so that one press sends it again."""
        action = request.get_full_path()
        carried = [(name, value) for name, values in request.POST.lists() for value in values]
        return self.render("participation/unavailable.html", "closed", action=action, carried=carried, cause=cause)

    def render(self, template: str, kind: str, **context: Any) -> str:
        shared = {"kind": kind, "css": asset("participant/study.css"), "js": asset("participant/study.js")}
        values = Context({**BLANK, **self.frame, **shared, **context}, use_l10n=False)  # Localising numbers is slow.
        html = Engine.get_default().get_template(template).render(values)
        if "\0" not in html:
            return html
        address = self.frame.get("media_address") or partial(
            media.address_at, context.get("url") or context.get("action", "")
        )
        return ADDRESSES.sub(lambda found: escape(address(found[1])), html)


class StudyPages(Pages):
    def __init__(self, script: Script, rehearsal: bool) -> None:
        design = script.design
        self.script, self.words = script, script.words
        self.frame = {"language": design.language, "direction": design.direction}
        self.frame |= {"words": {name: escape(phrase) for name, phrase in self.words.items()}}
        self.frame |= {"title": design.title, "contact": design.contact, "rehearsal": rehearsal}
        self.prose = Prose(script)
        self.screens = Screens(script, self.prose)
        self._terms: dict[str, Any] = {"description": design.description, "terms": script.terms}
        self._terms |= {"text": self.prose.titled(script.consent), **self._assets_in(script.consent)}

    def _assets_in(self, text: str) -> dict[str, list[str]]:
        return assets_of(self.script.media_in(text))

    def consent(self, action: str, key: str = "", changed: bool = False) -> str:
        notice = self.words["consent_changed"] if changed else ""
        form = {"action": action, "consent_hash": self.script.consent_hash, "key": key}
        return self.render("participation/consent.html", "consent", notice=notice, **form, **self._terms)

    def preview(self) -> str:
        """Render the page for someone who has not accepted the task. It shows no item, and has no form."""
        return self.render("participation/preview.html", "preview", notice=self.words["preview"], **self._terms)

    def step(
        self,
        page: Page,
        url: str,
        code: str,
        *,
        seen: bool = False,
        sent: Sent | None = None,
        errors: Mapping[str, str] | None = None,
        way: Exit | None = None,
    ) -> str:
        """Render a page of the study. `seen` means that it was sent before, so a browser cannot time it from now."""
        if page.kind == "closed":
            return self.message("closed", "ended", way, url=url)
        context = {"page": page, "url": url, "notice": page.notice, "seen": seen}
        if page.kind == "done":
            context |= self.way_out(way or Exit(code=code)) | self._assets_in(debrief := self.script.debrief)
            return self.render(
                "participation/done.html", "done", debrief=self.prose.whole(debrief, page.fills), **context
            )
        context["done_so_far"] = f"{page.progress - (page.kind != 'reveal') + page.share:g}"
        if page.kind == "instructions":
            context |= {"text": self.prose.titled(page.text, page.fills), **self._assets_in(page.text)}
            return self.render("participation/instructions.html", page.kind, **context)
        template, content = self.screens.content(page, sent, errors)
        return self.render(template, page.kind, **context, **content)

    def so_far(self, talk: Talk, url: str) -> str:
        """Render only the turn that is being written, for the page's script."""
        latest = talk_context(replace(talk, turns=talk.turns[-1:]), self.words) | {"talk": talk}
        return self.render("participation/so_far.html", "chat", url=url, **latest)

    def withdraw(self, action: str, back: str, finished: bool) -> str:
        return self.render("participation/withdraw.html", "withdraw", action=action, back=back, finished=finished)

    def withdrawn(self, url: str, way: Exit, finished: bool, in_part: bool = False) -> str:
        """Confirm a withdrawal. A finisher still needs the way back, to be paid, but is never redirected to it."""
        phrase = "wave_withdrawn_in_part" if in_part else "withdrawn"
        return self.message("closed", phrase, replace(way, after_seconds=None), url=url, finished=finished)

    def ask(self, action: str, error: str = "") -> str:
        """Render the form that asks for an id to withdraw. `error` names a phrase."""
        return self.render("participation/ask.html", "withdraw", action=action, error=self.words.get(error))


@kept(256)
def pages_of(version_id: int | None) -> StudyPages:
    return StudyPages(script_of(version_id), Study.objects.get(versions=version_id).is_rehearsal)

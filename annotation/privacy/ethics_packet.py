"""The review board's packet: one page that needs no other file, with the participants' own pages set into it."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.metadata import version

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString

from annotation.core import media_storage
from annotation.engine.compiler import Compiled
from annotation.engine.displays import DISPLAYS
from annotation.engine.flow.answers import InvalidAnswers
from annotation.engine.flow.page import Page
from annotation.engine.flow.preview import Preview
from annotation.engine.media import served_copy
from annotation.engine.platforms import Exit
from annotation.engine.questions import KINDS
from annotation.participation.views.pages import StudyPages
from annotation.privacy.ethics import Review

NOWHERE, PRIVATE = "#", "(their private link)"
BODY = re.compile(r"<body[^>]*>(.*)</body>", re.S)
# Several pages share one document here, so their ids would clash, and none of their links leads anywhere.
TAG = re.compile(r"<[a-z][^>]*>")
WIRING = re.compile(
    rf' (?:(?:id|for|aria-describedby|aria-labelledby)="[^"]*"|href="(?:#|data:[^"]*|{re.escape(PRIVATE)})")'
)


def packet(review: Review) -> dict[str, str]:
    """Render the packet's files, by name."""
    pages = StudyPages(review.compiled.script, rehearsal=False).linking(
        media_address=partial(_inlined, review.compiled)
    )
    assets = [*(display.assets for display in DISPLAYS.values()), *(kind.assets for kind in KINDS.values())]
    styles = [name for names in assets for name in names if name.endswith(".css")]
    styles = ["participant/study.css", *styles, "participant/ethics.css"]
    context = {
        "review": review,
        "design": review.design,
        "made": {"on": timezone.now().date(), "by": version("studyapp")},
        "style": SafeString("\n".join(map(_style, dict.fromkeys(styles)))),
        "sending": [one for one in review.disclosures if one.answers_sent],
        "facts": {name: [(k, v) for k, v in getattr(review, name)() if v] for name in ("procedure", "pay", "models")},
        "consent": _inset(pages.linking(ask_url=NOWHERE).consent(NOWHERE)),
        "screens": [(title, _inset(html)) for title, html in _screens(review.compiled, pages)],
        "withdrawing": [
            ("The page that confirms it", _inset(pages.withdraw(NOWHERE, NOWHERE, finished=True))),
            ("The request, for someone with only their id", _inset(pages.ask(NOWHERE))),
        ],
    }
    page = render_to_string("privacy/ethics/packet.html", context)
    return {"ethics.html": page, "consent.md": review.compiled.script.terms.text + "\n"}


def _screens(compiled: Compiled, pages: StudyPages) -> Iterator[tuple[str, str]]:
    """Render each text of instructions and a sample of each block, as the first person in each arm meets them."""
    pages, seen = pages.linking(withdraw_url=PRIVATE), set[tuple[str, ...]]()
    for arm in compiled.design.arm_names:
        if not (slot := next((slot for slot in compiled.plan.slots if slot.cell.arm == arm), None)):
            continue
        preview = Preview(compiled.script, arm, slot.screens, compiled.row_of)
        for title, page in _samples(preview, seen):
            yield title + f', in the condition "{arm}"' * bool(arm), pages.step(page, NOWHERE, "")
    end = Page("done", text=compiled.script.words["done"])
    yield "The last page", pages.step(end, NOWHERE, "", way=Exit(code="SAMPLE"))


def _samples(preview: Preview, seen: set[tuple[str, ...]]) -> Iterator[tuple[str, Page]]:
    for number, step in enumerate(preview.steps):
        block = preview.screens[step.screen].block
        part = preview.script.design.parts[block][step.part]
        key = (step.kind, step.instructions if step.kind == "instructions" else f"{block}/{step.part}")
        if key in seen or (step.kind == "chat" and not step.turn):  # A chat is shown with its first replies.
            continue
        seen.add(key)
        if step.kind != "reveal":
            title = f'A screen of "{block}"' + f", step {part.step}" * bool(part.step)
            yield "Instructions" if step.kind == "instructions" else title, preview.sample(number)
            continue
        sent = {field.name: field.kind_class.any_answer(field) for field in preview.page(number - 1).fields}
        with suppress(InvalidAnswers):
            yield f'The page after an answer in "{block}"', preview.after(number - 1, sent)


def _inlined(compiled: Compiled, digest: str) -> str:
    """Give an image or a clip as an address that holds it whole. A loaded study has it in storage."""
    name = next((name for name, media in compiled.media_files.items() if media.digest == digest), None)
    content = served_copy(compiled.files[name]) if name else media_storage.served(digest)
    return f"data:{compiled.script.media_by_digest[digest].type};base64,{b64encode(content).decode()}"


def _inset(html: str) -> SafeString:
    body = BODY.findall(html)[0]
    return SafeString(TAG.sub(lambda tag: WIRING.sub("", tag[0]), body))


def _style(name: str) -> str:
    return str((settings.ASSETS / "static" / name).read_text(encoding="utf-8"))

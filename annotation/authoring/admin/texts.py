"""A draft's texts, such as its consent page, as the browser edits them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from django.http import QueryDict

from annotation.authoring import drafts
from annotation.engine.flow.script import CONSENT, DEBRIEF, INSTRUCTIONS
from annotation.engine.folder import comparable, inner_name
from annotation.engine.problems import DesignError
from annotation.engine.spec.phrases import PHRASES
from annotation.engine.spec.studyfile import LONGEST_FILE, NAME
from annotation.engine.tables.decoding import decode, with_lf
from annotation.models import Draft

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


def stored(draft: Draft) -> dict[str, str]:
    """Decode the texts that can be edited, the usual ones first. Any for which there is no room are left out."""
    texts, room = {}, MOST_EDITED
    files = drafts.read(draft, filter(TEXT_FILE.fullmatch, drafts.names_in(draft)))
    for name, content in sorted(files.items(), key=lambda file: file[0].lower() not in USUAL):
        if len(content) <= min(room, LONGEST_FILE):
            with suppress(DesignError):
                texts[name] = decode(name, content) if content else ""
                room -= len(content)
    return texts


def offered(draft: Draft) -> dict[str, str]:
    """Give the texts to edit, with an empty one for each that is usual or that the study file names in vain.

    The default consent is among them, and becomes a file only once it is changed.
    """
    checked, spelt = drafts.check(draft), {comparable(name): name for name in drafts.names_in(draft)}
    lacking = (inner_name(problem.place) for problem in checked.errors if problem.kind == "no_file")
    texts = stored(draft)
    names = [spelt.get(comparable(name), name) for name in (*USUAL, *filter(TEXT_FILE.fullmatch, lacking))]
    texts = {name: "" for name in names if name in texts or comparable(name) not in spelt} | texts
    return texts | ({} if CONSENT in spelt else {CONSENT: _default_consent(checked)})


def typed_in(form: QueryDict) -> dict[str, str]:
    return {key.removeprefix(FIELD): with_lf(str(form[key])) for key in form if key.startswith(FIELD)}


def changes(draft: Draft, typed: Mapping[str, str]) -> dict[str, bytes | None]:
    """Give the files to write. A text that was emptied is removed."""
    before = stored(draft) if typed else {}
    if CONSENT in typed and CONSENT not in before:
        before[CONSENT] = _default_consent(drafts.check(draft))
    edited = {name: text for name, text in typed.items() if text != before.get(name, "")}
    return {name: text.encode() if text.strip() or name == NAME else None for name, text in edited.items()}


def editors(texts: Mapping[str, str], found: Iterable[drafts.Message]) -> list[dict[str, object]]:
    shown = []
    for name, text in texts.items():
        title, placeholder = USUAL.get(name.lower(), ("", ""))
        own = [message for message in found if message.is_about(name)]
        looks = {"title": title, "placeholder": placeholder, "rows": min(36, max(10, text.count("\n") + 2))}
        shown.append(
            {"name": name, "text": text, "messages": own, "open": own or name.lower() in (NAME, CONSENT), **looks}
        )
    return shown


def _default_consent(checked: drafts.Checked) -> str:
    return (checked.compiled.design.words if checked.compiled else PHRASES)["consent"]

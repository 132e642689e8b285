"""The builder's tabs, and what sending one of them does to a study file."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from analysis.data.plan import OWN_COLUMNS
from annotation.authoring.builder import additions, document, references
from annotation.authoring.builder.document import Settings, origin_of
from annotation.authoring.builder.groups import DO, NOT_EDITED, Section
from annotation.authoring.builder.inputs import Sent, last
from annotation.authoring.builder.references import STUDY, THINGS, entries, names
from annotation.engine.displays import DISPLAYS
from annotation.engine.questions import KINDS
from annotation.engine.spec.schema import SOURCE_SECTIONS, Design
from annotation.engine.spec.studyfile import NAME
from studytext.wording import listed


class Tab(NamedTuple):
    title: str
    settings: tuple[str, ...]


TEXTS = "texts"  # This tab edits the Markdown files, as well as its settings.
TABS = {
    "question": Tab("Questions", ("question",)),
    "block": Tab("Steps and checks", ("block",)),
    "items": Tab("Items", ("items",)),
    "arm": Tab("Arms", ("arm",)),
    "pay": Tab("People and pay", ("assign", "minutes", "pay")),
    TEXTS: Tab("Title and texts", ("title", "description", "contact")),
    "recruit": Tab("Recruiting", ("recruit",)),
    "analysis": Tab("Analysis", ("analysis",)),
    "models": Tab("Models", ("models",)),
}


def tabs(settings: Settings) -> dict[str, Tab]:
    """List a study's tabs. A source of items has its own, and the last has every setting that no other has."""
    own = {name: Tab(name.capitalize(), (name,)) for name in SOURCE_SECTIONS if name in settings}
    taken = {*NOT_EDITED, *SOURCE_SECTIONS, *(setting for tab in TABS.values() for setting in tab.settings)}
    return TABS | own | {"other": Tab("Other", tuple(name for name in Design.model_fields if name not in taken))}


@dataclass
class Edit:
    text: str
    at: str  # Where to go on: a tab, or an entry such as "question.2".
    notes: list[str] = field(default_factory=list)  # What was taken away besides what was edited.
    refused: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)  # Questions, whose answers other texts may quote.


class StudyForm:
    """The inputs of one tab. Of a list of questions, blocks or arms, only the entry that `at` names has any."""

    def __init__(self, text: str, at: str, columns: Sequence[str] = ()) -> None:
        self.text, self.settings = text, document.read(text)
        self.tabs, (tab, _, number) = tabs(self.settings), at.partition(".")
        self.tab = tab if tab in self.tabs else next(iter(self.tabs))
        places = [str(place) for place in range(len(entries(self.settings, self.tab)))]
        self.at = f"{self.tab}.{number if number in places else 0}" if places else self.tab
        known = {thing: names(self.settings, thing) for thing in THINGS} | {"column": list(columns)}
        known |= {"factor": list(OWN_COLUMNS), "display": [n for n, one in DISPLAYS.items() if one.can_be_chosen]}
        only = self.tabs[self.tab].settings
        self.root = Section("", STUDY, self.settings, known, place=NAME, only=only, opened=self.at)

    @property
    def entry(self) -> Settings:
        """The question, block or arm that is open."""
        return _entry_at(self.settings, self.at)

    def where(self, place: str) -> str:
        """Find the tab or the entry that a problem's place is on. Blank if it is on none."""
        for thing in THINGS:
            for number, entry in enumerate(entries(self.settings, thing)):
                if f"{place},".startswith(
                    (f'{NAME}, {thing} "{entry.get("name")}",', f"{NAME}, {thing} {number + 1},")
                ):
                    return f"{thing}.{number}"
        setting = place.removeprefix(f"{NAME}, ").partition(",")[0]
        return next((name for name, tab in self.tabs.items() if setting in tab.settings), "")

    def show_beside(self, place: str, message: Any) -> bool:
        """Put a message by the input that its place is about, or the nearest that holds it. False if none is open."""
        about = [one for one in self.root.walk() if one.name and f"{place},".startswith(f"{one.place},")]
        if not about or self.where(place) not in (self.at, self.tab):
            return False
        max(about, key=lambda one: len(one.place)).messages.append(message)
        return True

    def edited(self, sent: Sent) -> Edit:
        """Apply what was typed, and then the button that was pressed."""
        edit, after = Edit(self.text, self.at), deepcopy(self.root.read(sent))
        after = self._with_renames(after, edit)
        action, _, target = last(sent, DO).partition(":")
        if self.tab in THINGS and target.count(".") == 1:
            after = self._after_move(after, action, target, edit)
        edit.at = _after_adding(after, sent, action, target, edit.at)
        edit.text = document.write(self.text, after)
        return edit

    def _with_renames(self, after: Settings, edit: Edit) -> Settings:
        for entry, old in list(references.renames(self.settings, after, self.tab)):
            if (new := entry.get("name")) is None or new in names(self.settings, self.tab):
                why = f'another {self.tab} is called "{new}"' if new else f"each {self.tab} needs a name"
                edit.refused.append(f'"{old}" keeps its name, because {why}.')
                entry["name"] = old
            else:
                after = references.renamed(after, self.tab, old, new)
                edit.renamed |= {old: new} if self.tab == "question" else {}
        return after

    def _after_move(self, after: Settings, action: str, target: str, edit: Edit) -> Settings:
        """Follow an entry that was moved or removed, in the other settings and with the form."""
        thing, entry = self.tab, _entry_at(self.settings, target)
        order = [origin_of(one) for one in entries(after, thing)]
        edit.at = f"{thing}.{order.index(opened)}" if (opened := origin_of(self.entry)) in order else thing
        if action == "remove" and entry:
            own = additions.remove_dependants(after, entry) if thing == "block" else []
            removed = f'the {thing} "{entry.get("name")}"'
            edit.notes.append(f"Removed {listed([removed, *own])}.")
            return references.without(after, thing, str(entry.get("name")))
        moved = [str(one.get("name")) for place, one in enumerate(entries(after, thing)) if origin_of(one) != place]
        return references.in_order(after, thing, dict(zip(reversed(moved), moved, strict=True))) if moved else after


def _after_adding(settings: Settings, sent: Sent, action: str, target: str, at: str) -> str:
    """Carry out a button that adds something, or changes a question's kind. Return what to open next."""
    entry, kind = _entry_at(settings, at), last(sent, f"{action}:kind")
    match action, target:
        case "new", "question" if kind in KINDS:
            additions.add_question(settings, kind)
        case "new", "block":
            additions.add_block(settings)
        case "new", "arm":
            additions.add_arm(settings)
        case "new", check if check in additions.CHECKS:
            additions.add_check(settings, check)
            target = "question"
        case "new", "step" if entry:
            additions.add_step(settings, entry)
            return at
        case "change", _ if entry and kind in KINDS:
            additions.change_kind(settings, entry, kind)
            return at
        case _:
            return at
    return f"{target}.{len(entries(settings, target)) - 1}"


def _entry_at(settings: Settings, at: str) -> Settings:
    thing, _, number = at.partition(".")
    return {str(place): entry for place, entry in enumerate(entries(settings, thing))}.get(number, {})

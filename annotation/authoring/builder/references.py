"""Keeps the settings that name a question, a block or an arm in step with it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from annotation.authoring.builder.document import Entry, Rows, Settings, origin_of
from annotation.authoring.builder.shapes import Shape, shape_of, shapes_in
from annotation.engine.spec.schema import Design
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER

THINGS = ("question", "block", "arm")  # Each is also the study file's list of them.
STUDY = Shape("section", section=Design)
Change = Callable[[Shape, Any], Any]


def entries(settings: Settings, thing: str) -> list[Settings]:
    found = settings.get(thing)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def names(settings: Settings, thing: str) -> list[str]:
    return [str(entry["name"]) for entry in entries(settings, thing) if "name" in entry]


def tables(settings: Settings) -> list[Settings]:
    """Find the settings that name a table: the items, what is joined to them, and what blocks draw from."""
    items = settings.get("items")
    joined = items.get("join") if isinstance(items, dict) else None
    found = [items, joined, *(block.get("draw") for block in entries(settings, "block"))]
    return [one for one in found if isinstance(one, dict)]


def renames(before: Settings, after: Settings, thing: str) -> Iterator[tuple[Settings, str]]:
    """Find each entry whose name was edited, with its earlier name."""
    earlier = {origin_of(entry): entry.get("name") for entry in entries(before, thing)}
    for entry in entries(after, thing):
        if (old := earlier.get(origin_of(entry))) and origin_of(entry) is not None and old != entry.get("name"):
            yield entry, str(old)


def renamed(settings: Settings, thing: str, old: str, new: str) -> Settings:
    def change(shape: Shape, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if _names(shape, thing):
            return _respelt(value, old, new)
        return in_placeholders(value, old, new) if thing == "question" else value

    return _changed(STUDY, settings, change)


def in_placeholders(text: str, old: str, new: str) -> str:
    """Rename a question wherever a text quotes its answer."""
    return PLACEHOLDER.sub(lambda found: f"{{{_respelt(found[1], f'answer.{old}', f'answer.{new}')}}}", text)


def without(settings: Settings, thing: str, name: str) -> Settings:
    """Take a name out of the lists that hold others too. Alone it stays as an error, since no names can mean all."""

    def change(shape: Shape, value: Any) -> Any:
        return [one for one in value if one != name] or value if _lists(shape, value, thing) else value

    return _changed(STUDY, settings, change)


def in_order(settings: Settings, thing: str, moved: Mapping[str, str]) -> Settings:
    """Make two names change places in each list that holds them side by side, as they just have in the file."""

    def change(shape: Shape, value: Any) -> Any:
        if _lists(shape, value, thing) and list(moved) in (value[n : n + 2] for n in range(len(value))):
            return [moved.get(one, one) for one in value]
        return value

    return _changed(STUDY, settings, change)


def _respelt(name: str, old: str, new: str) -> str:
    """A part of a question, such as `NAME.ROW`, is renamed with it."""
    return new + name[len(old) :] if fold(name) == fold(old) or name.startswith(f"{old}.") else name


def _names(shape: Shape, thing: str) -> bool:
    return bool(shape.naming and thing in shape.naming.things)


def _lists(shape: Shape, value: Any, thing: str) -> bool:
    return shape.form == "list" and isinstance(value, list) and _names(shape.inner[0], thing)


def _changed(shape: Shape, value: Any, change: Change) -> Any:
    """Apply `change` to every value in a setting, from the inside out."""
    if shape.form == "section" and isinstance(value, dict):
        shapes = shapes_in(shape.settings_for(value))
        own = {name: _changed(shape_of(shapes.get(name, ()), one), one, change) for name, one in value.items()}
        return Entry(own, origin_of(value))
    if shape.key and isinstance(value, dict):
        rows = (
            (change(shape.key, key), _changed(shape_of(shape.inner, one), one, change)) for key, one in value.items()
        )
        return Rows(rows)
    if shape.form == "list" and isinstance(value, list):
        return change(shape, [_changed(shape.inner[0], one, change) for one in value])
    return change(shape.inner[0] if shape.form == "list" else shape, value)

"""What the forms call the settings, and which they show first. A setting that is not listed here goes by its name."""

import re
from html import escape
from typing import Any

from pydantic import BaseModel

from analysis.data.plan import Analysis
from annotation.authoring.builder.shapes import Shape
from annotation.engine.displays import Html
from annotation.engine.questions import Question
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.recruit_settings import Pay, Recruit
from annotation.engine.spec.schema import Assign, Items

# By a setting's name, or by its class and name.
LABELS = {
    "minutes": "Minutes for each person",
    "Design.assign": "People",
    "Design.items": "The table",
    "Design.block": "Blocks of screens",
    "Design.question": "Questions",
    "Design.arm": "Arms",
    "Design.recruit": "Who takes part",
    "people": "People for each item",
    "items_per_person": "Items for each person",
    "Assign.cells": "Keep together",
    "where": "Only these rows",
    "base": "Pay for each person",
    "per_correct": "Bonus for each right answer",
    "screen_out": "Pay for a screen-out",
    "hourly": "Hourly top-up rate",
    "label": "Wording",
    "gold": "Answer key",
    "keys": "Further answer keys",
    "map": "What the column's values mean",
    "when": "Only after these answers",
    "each": "Ask for each text of",
    "many": "Allow several options",
    "rows": "Rows of a grid",
    "tie": "Options for a tie",
    "ties": "Allow ties",
    "start": "Column to correct",
    "at_once": "Models side by side",
    "system": "System prompt",
    "show": "Columns to show",
    "ask": "Questions to ask",
    "step": "Steps",
    "Slider.step": "Step",
    "Number.step": "Step",
    "reveal": "Say right or wrong",
    "min_seconds": "Least seconds on a page",
    "display": "Displays",
    "alt": "Alternative texts",
    "of": "Column of systems",
    "Sets.text": "Column of outputs",
    "Sets.within": "Compare rows with the same",
    "by": "Break results down by",
    "exclude": "Exclusion rules",
    "group": "Subgroups",
    "change": "Changes",
    "compare": "Planned comparisons",
    "judge": "Model judge",
    "looks": "Planned looks",
}
KIND_TITLES = {
    "choice": "Choose an option",
    "likert": "Rate on a scale",
    "slider": "Move a slider",
    "number": "Give a number",
    "text": "Write or correct a text",
    "pick": "Pick the better text",
    "rank": "Rank texts",
    "best_worst": "Pick the best and the worst",
    "spans": "Mark words",
    "chat": "Chat with a model",
    "feedback": "Criticise a rationale",
}
NOUNS = {"compare": "comparison"}
ROW_LABELS = {
    "when": ("Question", "Answers"),
    "where": ("Column", "Values"),
    "map": ("Value", "Answers"),
    "rows": ("Name", "Wording"),
    "captions": ("Column", "Caption"),
    "display": ("Column", "Display"),
}
USUAL: dict[type[BaseModel], tuple[str, ...]] = {
    Items: ("file", "display"),
    Assign: ("people", "items_per_person"),
    Pay: ("base", "per_correct", "currency"),
    Block: ("name", "show", "captions", "ask", "step", "text"),
    Recruit: ("preset", "countries", "languages", "min_approval", "devices", "budget"),
    Analysis: ("hypotheses", "by", "compare", "exclude", "leaderboard", "judge"),
}
MOST_USUAL = 5
LINK = re.compile(r"\[([^]]+)\]\([^)]+\)")
CODE = re.compile(r"`([^`]*)`")
IN_TOML = re.compile(r"[,:] (?:such as |as in |as )?`[{\[][^`]*`(?: or `[^`]*`)?")


def label(section: type[BaseModel], setting: str) -> str:
    return LABELS.get(f"{section.__name__}.{setting}") or LABELS.get(setting) or setting.replace("_", " ").capitalize()


def kind_title(kind: str) -> str:
    return KIND_TITLES.get(kind) or kind.replace("_", " ").capitalize()


def explanation(docstring: str) -> Html:
    """Give a docstring as help for a form, without its links to the manual or its examples of TOML."""
    text = IN_TOML.sub("", LINK.sub(r"\1", " ".join(docstring.split())))
    return Html(CODE.sub(r"<code>\1</code>", escape(text)))


def usual(section: type[BaseModel]) -> tuple[str, ...]:
    if issubclass(section, Question):
        own = [name for name in section.model_fields if name not in Question.model_fields]
        return ("label", "help", *own[:MOST_USUAL], *["gold"] * section.can_be_scored, "name")
    return USUAL.get(section) or tuple(section.model_fields)[: MOST_USUAL + 2]


def in_order(section: type[BaseModel]) -> list[str]:
    return list(dict.fromkeys([*usual(section), *section.model_fields]))


def row_labels(setting: str, key: Shape) -> tuple[str, str]:
    return ROW_LABELS.get(setting) or (key.naming.things[0].capitalize() if key.naming else "Name", "Value")


def other_form(own_label: str, shape: Shape) -> str:
    """Name the input for a setting's second form."""
    if shape.section:
        return (shape.section.__doc__ or shape.section.__name__).partition(".")[0]
    naming = shape.inner[0].naming if shape.inner else None
    return f"{own_label}, by {naming.things[0]}" if naming else f"{own_label}, in another form"


def summary(entry: dict[str, Any]) -> str:
    """Describe an entry of a list in a line."""
    notes = [entry.get("check") and f"{entry['check']} check", entry.get("enabled") is False and "switched off"]
    steps = len(entry["step"]) if isinstance(entry.get("step"), list) else 0
    shown = entry.get("show") and f"shows {', '.join(map(str, _listed(entry['show'])))}"
    notes += [shown, steps > 1 and f"{steps} steps"]
    return str(entry.get("label") or ", ".join(str(note) for note in notes if note))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

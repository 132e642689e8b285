"""What a new question, block, step, arm or check starts as, so that the study goes on working when it is added."""

from copy import deepcopy
from typing import Any, NamedTuple

from annotation.authoring.builder.document import Settings
from annotation.authoring.builder.groups import free_name
from annotation.authoring.builder.references import entries, names
from annotation.authoring.builder.shapes import shapes_in
from annotation.engine.questions import KINDS, USUAL_KIND, every_setting

SCRIPTED = ["scripted:ash", "scripted:birch"]
# For the kinds that would not work with their defaults. Any other starts with errors that say what it needs.
STARTS: dict[str, Settings] = {
    "choice": {"options": ["Yes", "No"]},
    "likert": {"options": ["1 Very poor", "2 Poor", "3 Fair", "4 Good", "5 Very good"]},
    "chat": {"models": SCRIPTED[:1]},
}


class Check(NamedTuple):
    title: str
    label: str
    options: list[str]  # The first is right.


CHECKS = {
    "attention": Check("an attention check", "To show that you are reading, choose Green.", ["Green", "Blue", "Red"]),
    "comprehension": Check(
        "a comprehension check",
        "What are you asked to do in this study?",
        ["Read each screen, and answer its questions", "Copy out each screen", "Look for the answers online"],
    ),
    "screener": Check("a screener", "Do you read this language fluently?", ["Yes", "No"]),
}


def add_question(settings: Settings, kind: str) -> None:
    """Add a question to the end of the main block."""
    question = {"name": free_name(kind, names(settings, "question")), "label": "Your question"}
    block = main_block(settings)
    asking = (entries(block, "step") or [block])[-1]
    if asked_in(block) or block.get("step"):
        asking["ask"] = [*listed(asking.get("ask")), question["name"]]
    settings["question"] = [*entries(settings, "question"), question]
    change_kind(settings, question, kind)


def change_kind(settings: Settings, question: Settings, kind: str) -> None:
    """Keep the settings that both kinds have, and start those that the new kind needs."""
    section, shown = KINDS[kind], listed(main_block(settings).get("show"))
    for setting in _foreign(kind):
        question.pop(setting, None)
    question["kind"] = kind
    for setting, value in deepcopy(STARTS.get(kind, {})).items():
        question.setdefault(setting, value)
    for setting, (shape, *_) in shapes_in(section).items():
        if section.model_fields[setting].is_required() and shape.naming and "column" in shape.naming.things and shown:
            question.setdefault(setting, shown[-1])


def add_block(settings: Settings) -> None:
    """Add a page at the end, with a question of its own."""
    name = free_name("closing", [*names(settings, "block"), *names(settings, "question")])
    question = {"name": name, "kind": USUAL_KIND, "label": "Your question", **deepcopy(STARTS[USUAL_KIND])}
    settings["question"] = [*entries(settings, "question"), question]
    settings["block"] = [*entries(settings, "block"), {"name": name, "ask": [name]}]


def add_arm(settings: Settings) -> None:
    """One arm alone would change nothing, so the first two come together."""
    arms = entries(settings, "arm") or [{"name": "control"}]
    settings["arm"] = [*arms, {"name": free_name("treatment", [arm.get("name") for arm in arms])}]


def add_step(settings: Settings, block: Settings) -> None:
    """A block's first step takes over its questions."""
    first = {"ask": asked_in(block) or _unnamed(settings)}
    block["step"] = [*(entries(block, "step") or [first]), {"text": "Write this page's text here."}]
    block.pop("ask", None)


def add_check(settings: Settings, check: str) -> None:
    """Add a check with its question. Whoever fails an attention check is excluded, and other checks come first."""
    name = free_name(check, [*names(settings, "block"), *names(settings, "question")])
    (_, label, options), blocks, host = CHECKS[check], entries(settings, "block"), main_block(settings)
    question = {"name": name, "kind": USUAL_KIND, "label": label, "options": sorted(options), "gold": options[0]}
    block: Settings = {"name": name, "check": check, "ask": [name]}
    settings["question"] = [*entries(settings, "question"), question]
    settings["block"] = [block, *blocks]
    if check == "attention":
        settings["block"] = [
            *blocks,
            block | ({"mix_into": host["name"]} if host.get("show") and "name" in host else {}),
        ]
        rules = _table(_table(settings, "analysis"), "exclude")
        rules[free_name("inattentive", rules)] = {"blocks": [name], "min_correct": 1}


def remove_dependants(settings: Settings, block: Settings) -> list[str]:
    """Remove the questions and rules that only a removed block used, and name them. Other blocks would ask those."""
    own = set(asked_in(block)).difference(*map(asked_in, entries(settings, "block")))
    settings["question"] = [one for one in entries(settings, "question") if one.get("name") not in own]
    removed = [f'the question "{name}"' for name in sorted(own)]
    analysis = settings.get("analysis")
    if isinstance(analysis, dict) and isinstance(rules := analysis.get("exclude"), dict):
        for name in [name for name, rule in rules.items() if _is_about(rule, block)]:
            removed.append(f'the exclusion rule "{name}"')
            del rules[name]
        for section, setting in ((analysis, "exclude"), (settings, "analysis")):
            if not section[setting]:
                del section[setting]
    return removed


def main_block(settings: Settings) -> Settings:
    """Find the first block that shows items and is no check, or else the last that is no check."""
    blocks = [block for block in entries(settings, "block") if not block.get("check")]
    return next((block for block in blocks if block.get("show")), blocks[-1] if blocks else {})


def asked_in(block: Settings) -> list[str]:
    return [str(name) for one in (block, *entries(block, "step")) for name in listed(one.get("ask"))]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _foreign(kind: str) -> set[str]:
    section = KINDS[kind]
    return (
        set(every_setting()).difference(section.model_fields).union([] if section.can_be_scored else ["gold", "keys"])
    )


def _unnamed(settings: Settings) -> list[str]:
    named = [name for block in entries(settings, "block") for name in asked_in(block)]
    named += [name for question in entries(settings, "question") for name in listed(question.get("after_each"))]
    return [name for name in names(settings, "question") if name not in named]


def _is_about(rule: Any, block: Settings) -> bool:
    return isinstance(rule, dict) and listed(rule.get("blocks")) == [block.get("name")]


def _table(section: Settings, setting: str) -> Settings:
    if not isinstance(section.get(setting), dict):
        section[setting] = {}
    return section[setting]

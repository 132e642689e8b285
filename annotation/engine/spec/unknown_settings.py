"""Works out what was meant by a setting that its section does not have: a near name there, or another section."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from annotation.engine.problems import did_you_mean, misspellings, suggest
from annotation.engine.questions import KINDS, Question
from studytext.matching import fold
from studytext.wording import listed

Grammar = type[BaseModel]
TOP = "the top of the file, above the first [section]"
FEW_HOMES = 2  # A name that more sections have, such as `text`, says little about what was meant.
LONG_NAME = 7  # Among all sections' settings, a shorter name is often near another by chance.


class Home(NamedTuple):
    """A section that has a setting of some name."""

    heading: str
    is_table: bool  # Whether the setting is itself a section.


@dataclass(frozen=True)
class UnknownSetting:
    remedy: str
    meant: str = ""  # The setting of the same section that it misspells.
    is_misplaced: bool = False


def diagnose(grammar: Grammar, raw: dict[str, Any], at: Sequence[str | int]) -> UnknownSetting:
    """Explain the unknown setting at this path of the file."""
    name, (section, written) = str(at[-1]), _section_at(grammar, raw, at[:-1])
    unused = [setting for setting in section if setting not in written]
    homes = _homes(grammar, written[name])
    if (near := misspellings(name, unused)) and TOP not in homes.get(name, ()):
        return UnknownSetting(did_you_mean(near), near[0] if len(near) == 1 else "")
    elsewhere = [name] if name in homes else misspellings(name, homes) if len(name) >= LONG_NAME else []
    if len(elsewhere) != 1 or elsewhere[0] in section:
        return UnknownSetting(suggest(name, section))
    headings = sorted(homes[elsewhere[0]], key=lambda heading: heading.count("."))
    remedy = f"Move it to {listed(headings, 'or')}" + f', and spell it "{elsewhere[0]}"' * (name not in homes) + "."
    if near or len(headings) > FEW_HOMES:
        remedy = f"{suggest(name, section)} Or {remedy[0].lower()}{remedy[1:]}"
    return UnknownSetting(remedy, is_misplaced=True)


def sections_in(annotation: Any) -> list[Grammar]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for part in get_args(annotation) for section in sections_in(part)]


def _settings_of(section: Grammar, kind: str = "") -> dict[str, Any]:
    """Give each setting's type. A question has those of its kind, or of every kind if that is not known."""
    forms = [section] if section is not Question else [KINDS[kind]] if kind in KINDS else list(KINDS.values())
    return {name: field.annotation for form in reversed(forms) for name, field in form.model_fields.items()}


def _section_at(grammar: Grammar, raw: Any, at: Sequence[str | int]) -> tuple[list[str], Mapping[str, Any]]:
    """Give the settings that the section at this path can have, and what the file has written there."""
    settings, steps = _settings_of(grammar), iter(at)
    for step in steps:
        annotation, raw = settings[str(step)], raw[step]
        if isinstance(raw, list) or get_origin(annotation) is dict:
            raw = raw[next(steps)]
        settings = _settings_of(sections_in(annotation)[0], fold(str(raw.get("kind"))))
    return list(settings), raw


def _homes(grammar: Grammar, value: Any) -> dict[str, list[str]]:
    """For each setting that could have this value, the sections that have it. Only a table can be a section."""
    is_table = isinstance(value[0] if isinstance(value, list) and value else value, dict)
    found: dict[str, list[str]] = {}
    for name, home in _every_setting(grammar, (), TOP):
        if is_table or not home.is_table:
            found.setdefault(name, []).append(home.heading)
    return found


def _every_setting(section: Grammar, path: tuple[str, ...], heading: str) -> Iterator[tuple[str, Home]]:
    for name, annotation in _settings_of(section).items():
        inner, origin = sections_in(annotation), get_origin(annotation)
        is_table = bool(inner) and (not path or origin is tuple)  # Further in, a value can be short for a table.
        yield name, Home(heading, is_table)
        if inner:
            own = (*path, name, "NAME") if origin is dict else (*path, name)
            brackets = 2 if origin is tuple else 1
            yield from _every_setting(inner[0], own, "[" * brackets + ".".join(own) + "]" * brackets)

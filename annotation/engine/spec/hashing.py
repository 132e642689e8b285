"""Puts settings in the form that is hashed, which does not depend on how their classes are written.

Hashes are stored, exported and quoted in preregistrations, so a folder must keep its hash in every later release.
"""

from typing import Any

from pydantic import BaseModel

# The order in which the first releases hashed each section's settings. Never edit an entry: a setting that is not
# listed takes its place alphabetically, at the * or else at the end.
_KEY = "answers column map"
_RULE = "faster_than within blocks min_correct question answers"
ORDER = {
    "": "format title minutes description contact seed time_limit_minutes language direction phrases pay items *"
    " assign arm question block shared_computers",
    "pay": "currency base per_correct screen_out hourly top_up_cap",
    "items": "file id join fill",
    "join": "file id on",
    "assign": "people items_per_person cells where",
    "arm": "name instructions",
    "question": "name kind label help optional gold keys options hints many values off_scale rows each min_length"
    " max_length columns caption tie",
    "gold": _KEY,
    "keys": _KEY,
    "block": "name enabled arms instructions text show disclose captions ask draw order score reveal check tries"
    " mix_into",
    "draw": "take file id where match prefer same differ unseen balance",
    "analysis": "hypotheses blocks by split resample units exclude group compare",
    "exclude": _RULE,
    "group": _RULE,
    "compare": "column between paired_on margin question answer",
}


def hashed_form(section: BaseModel, name: str = "", exclude: Any = None) -> Any:
    """The section's settings as JSON, in a fixed order, without those at their defaults. `name` is the section's."""
    return _ordered(section, section.model_dump(mode="json", exclude=exclude, exclude_defaults=True), name)


def _ordered(value: Any, dumped: Any, name: str) -> Any:
    if isinstance(value, BaseModel):
        order = [*ORDER.get(name, "").split(), "*"]
        settings = sorted(dumped, key=lambda setting: (order.index(setting if setting in order else "*"), setting))
        return {setting: _ordered(getattr(value, setting), dumped[setting], setting) for setting in settings}
    if isinstance(value, dict):  # The researcher's own order counts, as in a grid's rows.
        return {key: _ordered(value[key], entry, name) for key, entry in dumped.items()}
    if isinstance(value, tuple):
        return [_ordered(one, entry, name) for one, entry in zip(value, dumped, strict=True)]
    return dumped

"""Merges a study as it was last sent to Prolific, as it is wanted now, and as it stands there.

A change on Prolific is kept, and a change in `study.toml` is added to it. The launch is refused if both changed the
same thing to different values, where each filter is a thing of its own and blocklists add up. It is also refused if the
draft's places, reward or paid screen-outs differ from the launch's, or if its address or a completion code was changed.
A new listing for added places takes over the changed title, description, filters, devices and content warning.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import unescape
from typing import Any

from annotation.recruiting.platforms.prolific.filters import Filter

Study = Mapping[str, Any]
Part = tuple[str, str, int]  # A field. For one of a list's entries, also its name and which of that name it is.
DEVICES = ("desktop", "tablet", "mobile")
LISTS = {"filters": "filter_id", "completion_codes": "code"}  # Merged entry by entry, under these names.
LABELS = {
    "name": "title",
    "internal_name": "internal name",
    "description": "description",
    "external_study_url": "study address",
    "prolific_id_option": "way of recording ids",
    "total_available_places": "places",
    "estimated_completion_time": "estimated time",
    "maximum_allowed_time": "time limit",
    "reward": "reward",
    "device_compatibility": "devices",
    "content_warnings": "content warning",
    "content_warning_details": "content warning's details",
    "filters": "filter",
    "completion_codes": "completion code",
}


@dataclass(frozen=True)
class Merged:
    study: dict[str, Any]
    changes: dict[str, Any]  # The fields to send, so that Prolific has `study`.
    kept: tuple[str, ...]  # What was changed on Prolific alone.
    conflicts: tuple[str, ...]  # What was changed on both sides, to different values.


def merge(
    sent: Study, wanted: Study, there: Study, plain: Callable[[Filter], Filter], ours_wins: bool = False
) -> Merged:
    """Give each part the value of the side that changed it. In a conflict Prolific's stays, unless `ours_wins`."""
    before, ours, theirs = map(_parts, (sent, wanted, there))
    merged, changed, kept, conflicts = dict(theirs), set[str](), list[str](), list[str]()
    for part in dict.fromkeys([*ours, *theirs, *before]):
        old, new, now = (_comparable(part[0], side.get(part), plain) for side in (before, ours, theirs))
        if now == new:
            continue
        if new != old and part[1].endswith("blocklist"):
            merged[part] = _blocklist(part[1], old, new, now)
        elif now == old or (new != old and ours_wins):
            merged[part] = ours.get(part)
        else:
            (kept if new == old else conflicts).append(_label(part))
            continue
        changed.add(part[0])
    study = _whole(merged)
    return Merged(study, {name: study[name] for name in LABELS if name in changed}, tuple(kept), tuple(conflicts))


def _parts(study: Study) -> dict[Part, Any]:
    parts: dict[Part, Any] = {(name, "", 0): study.get(name) for name in LABELS if name not in LISTS}
    seen = Counter[tuple[str, str]]()
    for name, key in LISTS.items():
        for entry in study.get(name) or ():
            seen[name, str(entry[key])] += 1
            parts[name, str(entry[key]), seen[name, str(entry[key])]] = entry
    return parts


def _whole(parts: Mapping[Part, Any]) -> dict[str, Any]:
    study = {name: value for (name, _, _), value in parts.items() if name not in LISTS}
    return study | {name: [entry for part, entry in parts.items() if part[0] == name and entry] for name in LISTS}


def _comparable(name: str, value: Any, plain: Callable[[Filter], Filter]) -> Any:
    """Remove from a value the differences that Prolific makes by itself when it stores it."""
    if name == "device_compatibility":
        return set(value or DEVICES)
    if not value:
        return None
    if name == "filters":
        return plain(value)
    if name == "completion_codes":
        actions = ({key: said for key, said in action.items() if said} for action in value.get("actions") or ())
        return value.get("actor") or "participant", sorted(json.dumps(action, sort_keys=True) for action in actions)
    return " ".join(unescape(value).split()) if isinstance(value, str) else value


def _blocklist(name: str, *sides: Filter | None) -> Filter | None:
    """Merge a blocklist. Whoever either side added is blocked, so two changes never conflict."""
    old, new, now = (set((side or {}).get("selected_values", ())) for side in sides)
    blocked = sorted((now - (old - new)) | (new - old))
    return {"filter_id": name, "selected_values": blocked} if blocked else None


def _label(part: Part) -> str:
    return f'{LABELS[part[0]]} "{part[1]}"' if part[1] else LABELS[part[0]]

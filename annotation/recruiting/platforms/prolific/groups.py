"""A follow-up's allowlist. A published study's filters are frozen, but a participant group in them can change.

The group is named "Due for SLUG". No sync takes off its last member, so it is never empty, and each arrival is checked
here as well. It holds those who gave a Prolific id on the earlier study's link, but no id that Prolific did not list
among that study's submissions.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from annotation.recruiting.platforms.interface import Busy, Refused
from annotation.recruiting.platforms.prolific.api import Api, NotFound, parsed
from annotation.recruiting.platforms.prolific.filters import Filter

PATH = "/participant-groups/"
ALLOWLIST = "participant_group_allowlist"
AT_ONCE = 500


def find_or_make(api: Api, in_workspace: Mapping[str, str], name: str) -> str:
    for group in api.results(PATH, **in_workspace):
        if group.get("name") == name and not group.get("is_deleted"):
            return str(group["id"])
    return str(parsed(api.call("POST", PATH, {"name": name, **in_workspace}))["id"])


def set_members(api: Api, group: str, people: Collection[str]) -> int:
    """Make these the group's members, but never empty it. Return how many of them Prolific would not take."""
    path = f"{PATH}{group}/participants/"
    try:
        members = {str(row["participant_id"]) for row in api.results(path)}
    except NotFound:
        remedy = "Close this listing, and launch again."
        raise Refused(f"The participant group of those who are due was deleted on Prolific. {remedy}") from None
    new = [person for person in people if person not in members]
    refused = sum(_add(api, path, new[start : start + AT_ONCE]) for start in range(0, len(new), AT_ONCE))
    if (gone := sorted(members.difference(people))) and refused < len(people):
        api.call("DELETE", path, {"participant_ids": gone})
    return refused


def _add(api: Api, path: str, people: Sequence[str]) -> int:
    """Add people, and count those who are refused. Halving finds them, so that one bad id keeps nobody else out."""
    try:
        api.call("POST", path, {"participant_ids": list(people)})
    except Busy:
        raise
    except Refused:
        half = len(people) // 2
        return _add(api, path, people[:half]) + _add(api, path, people[half:]) if half else 1
    return 0


def only(group: str) -> Filter:
    return {"filter_id": ALLOWLIST, "selected_values": [group]}


def allowlists(filters: Iterable[Filter]) -> list[Filter]:
    """Pick out the filters that let in a list of people."""
    return [found for found in filters if found["filter_id"] in (ALLOWLIST, "custom_allowlist")]

"""The registry of recruiting platforms. Each has a folder of the same name in `annotation/recruiting/platforms`.

An entry holds only what `analysis` needs to report on an export without the app. The rest is in the folder.
"""

from typing import NamedTuple

from studytext.wording import listed


class PlatformName(NamedTuple):
    label: str
    recruited: str  # Completes "We recruited participants".
    id_parameter: str = ""  # The URL parameter in which it sends a person's id.
    id_shape: str = ""  # A regular expression for those ids, which are masked in free text and in logs.


LINK = "link"
PLATFORM_NAMES = {
    LINK: PlatformName("Link", "through a link"),
    "prolific": PlatformName(
        "Prolific", "on Prolific", "PROLIFIC_PID", r"(?=\d*[a-fA-F])(?=[a-fA-F]*\d)[0-9a-fA-F]{24}"
    ),
    "mturk": PlatformName(
        "MTurk", "on Amazon Mechanical Turk", "workerId", r"A(?=[A-Z]*\d)(?=(?:\d*[A-Z]){3})[0-9A-Z]{11,20}"
    ),
}
ID_SHAPES = "|".join(entry.id_shape for entry in PLATFORM_NAMES.values() if entry.id_shape)
LISTING_NAMES = [name for name in PLATFORM_NAMES if name != LINK]
LISTING_LABELS = [PLATFORM_NAMES[name].label for name in LISTING_NAMES]


def listing_labels() -> str:
    return listed(LISTING_LABELS, "or")


def platform_choices() -> list[tuple[str, str]]:
    """A model field's choices. Migrations refer to this function, so a new platform needs none."""
    return [(name, entry.label) for name, entry in PLATFORM_NAMES.items()]

"""What is wrong with a study folder: where, what, and how to mend it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

# The problems that some code treats in a way of its own. All others have no kind.
Kind = Literal[
    "",
    "no_file",
    "no_media",
    "no_column",
    "column_name",
    "repeated_header",
    "short_rows",
    "totals",
    "error_cell",
    "unread_keys",
]


@dataclass(frozen=True)
class Problem:
    place: str
    what: str
    remedy: str
    kind: Kind = ""
    subject: str = ""  # The value of an "error_cell", or the "unread_keys", one on each line.

    def __str__(self) -> str:
        return f"{self.place}: {self.what}. {self.remedy}"


class DesignError(Exception):
    """A study folder, or a file in it, cannot be used as it stands."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


@dataclass
class Findings:
    """Collects problems, so that one run reports all of them. Errors stop a load, and warnings do not."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def error(self, place: str, what: str, remedy: str, *, kind: Kind = "") -> None:
        self.errors.append(Problem(place, what, remedy, kind))

    def warn(self, place: str, what: str, remedy: str) -> None:
        self.warnings.append(Problem(place, what, remedy))

    def raise_errors(self) -> None:
        if self.errors:
            raise DesignError(*dict.fromkeys(self.errors))


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """Word the remedy for a name that is not among the known ones."""
    known = list(known)
    if match := nearest(name, known):
        return f'Did you mean "{match}"?'
    return f"Use one of: {quoted(known, 40)}." if known else "Remove it."


def quoted(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    shown = ", ".join(f'"{name if len(name) <= 60 else name[:57] + "..."}"' for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"

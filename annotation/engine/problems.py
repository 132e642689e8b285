"""What is wrong with a study folder: where, what, and how to mend it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Literal

from rapidfuzz.distance import OSA

from studytext.wording import listed

WHOLE_UP_TO = 300  # Above every list that studyapp defines. Only a user's data or a platform's catalogue is longer.
FEW = 20  # Enough of a user's values to show what is wrong with them.
MOST_SUGGESTED = 3
MOST_SLIPS = 3
WORD = re.compile(r"[^\W_]+")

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
    withheld: dict[str, int] = field(default_factory=dict)  # The start of a place, and the first error to leave out.

    def error(self, place: str, what: str, remedy: str, *, kind: Kind = "") -> None:
        self.errors.append(Problem(place, what, remedy, kind))

    def warn(self, place: str, what: str, remedy: str) -> None:
        self.warnings.append(Problem(place, what, remedy))

    def has_error_in(self, section: str) -> bool:
        return any(error.place.startswith(section) for error in self.errors)

    def withhold(self, place: str) -> None:
        """Leave out later errors whose place starts like this, since they may only follow from one that was found."""
        self.withheld.setdefault(place, len(self.errors))

    def raise_errors(self) -> None:
        if self.errors:
            raise DesignError(*dict.fromkeys(one for at, one in enumerate(self.errors) if self._stands(at, one)))

    def _stands(self, at: int, error: Problem) -> bool:
        return not any(at >= first and error.place.startswith(place) for place, first in self.withheld.items())


def misspellings(name: str, known: Iterable[str]) -> list[str]:
    """List the known names that are the fewest slips away, if that is at most one slip in three letters.

    A slip is a letter added, dropped, changed or swapped with the next. Letter case and punctuation do not count.
    """
    typed, slips = _letters(name), {}
    for candidate in known:
        letters = _letters(candidate)
        most = min(MOST_SLIPS, max(len(typed), len(letters)) // 3)
        if (count := OSA.distance(typed, letters, score_cutoff=most)) <= most:
            slips[candidate] = count
    fewest = min(slips.values(), default=0)
    return [candidate for candidate, count in slips.items() if count == fewest]


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Find the one known name that this misspells."""
    found = misspellings(name, known)
    return found[0] if len(found) == 1 else None


def suggest(name: str, known: Iterable[str]) -> str:
    """Word the remedy for a name that is not among the known ones: the near ones, or else all of them."""
    known, words = list(dict.fromkeys(known)), _words(name)
    near = misspellings(name, known) or [candidate for candidate in known if words and words <= _words(candidate)]
    if 0 < len(near) <= MOST_SUGGESTED:
        return did_you_mean(near)
    if len(known) <= WHOLE_UP_TO:
        return f"Use one of: {quoted(known, longest=200)}." if known else "Remove it."
    likest = nlargest(FEW, known, key=lambda one: (words <= _words(one), _likeness(name, one)))
    return f"Use one of the {len(known):,} that there are. The {FEW} most like it are {quoted(likest, longest=200)}."


def did_you_mean(names: Sequence[str]) -> str:
    choices = listed((f'"{name}"' for name in names), "or")
    return f"Did you mean {choices}?"


def quoted(names: Iterable[str], most: int = WHOLE_UP_TO, longest: int = 60) -> str:
    """List all the names, or if there are over `most`, the first few and how many there are."""
    return in_brief([f'"{name if len(name) <= longest else name[: longest - 3] + "..."}"' for name in names], most)


def in_brief(values: Sequence[str], most: int = FEW) -> str:
    shown = min(most, FEW // 2)
    if len(values) <= most:
        return ", ".join(values)
    return f"{', '.join(values[:shown])} (the first {shown} of {len(values):,})"


def _letters(name: str) -> str:
    return "".join(WORD.findall(name.casefold())) or name


def _words(name: str) -> set[str]:
    return set(WORD.findall(name.casefold()))


def _likeness(name: str, other: str) -> float:
    return OSA.normalized_similarity(_letters(name), _letters(other))

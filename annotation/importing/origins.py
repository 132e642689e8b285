"""What can be said of where imported data came from, and the words for its people and rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    recruiter: str  # Blank if the files do not show it.
    title: str
    source: str  # Completes "imported from ...".
    person: str
    row: str


MTURK = Origin("mturk", "Imported from MTurk", "Amazon Mechanical Turk", "worker", "assignment")
UNKNOWN = Origin("", "Imported data", "a table of answers", "rater", "row")

"""What people read for a critique's options, which are stored the same way in every language."""

import re
from collections.abc import Mapping

from annotation.rationales.feedback import ISSUES, MISSING, NO_ERROR
from annotation.rationales.parsing.steps import WHOLE
from studytext.placeholders import fill

FIXED = {MISSING: "step_missing", NO_ERROR: "no_error", WHOLE: "whole_rationale"}
FIXED |= {issue: f"issue_{issue.split()[0]}" for issue in ISSUES}
NUMBERED = {
    r"Step (\d\w*)": "step",
    r"Q(\d\w*)": "subquestion",
    r"Q(\d\w*)-Yes": "branch_yes",
    r"Q(\d\w*)-No": "branch_no",
}


def label_of(stored: str, words: Mapping[str, str]) -> str:
    """A study's own kinds of error are shown as written."""
    if stored in FIXED:
        return words[FIXED[stored]]
    for pattern, phrase in NUMBERED.items():
        if found := re.fullmatch(pattern, stored):
            return fill(words[phrase], {"number": found[1]})
    return stored

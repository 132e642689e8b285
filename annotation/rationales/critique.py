"""The four-part critique of a rationale, and the reading of a model critic's or judge's reply."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from annotation.llm.reasoning import without_thinking
from annotation.llm.replies import read_label
from annotation.rationales.parsing.lines import joined, lines_of
from annotation.rationales.parsing.steps import WHOLE, Rationale
from studytext.placeholders import fill

ISSUES = ("insufficient information", "irrelevant information", "incorrect inference", "misread context", "other")
MISSING = "a step is missing"
NO_ERROR = "no error found"

ISSUE_SIGNS = (r"insufficient|missing|incomplete", r"irrelevant", r"inferen", r"misread|misinterpret", r"\bother\b")
CRITIQUE_FIELDS = {
    "location": r"(?:error[ _])?locations?(?: of(?: the)? error)?",
    "issue": r"issues?(?:[ _]types?)?|(?:error[ _])?type(?: of error)?",
    "description": r"(?:error[ _])?description(?: of(?: the)? error)?",
    "suggestion": r"(?:actionable )?suggestions?",
}
JUDGEMENT_FIELDS = {"edit": r"edit(?:[ _]made)?", "leak": r"leak(?:ed)?", "reason": r"reason(?:ing)?"}
PLACE = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,2})*[a-z]?)\b(?: ?[-–:(]? ?(yes|no)\b)?", re.I)
RANGE = re.compile(r"\b(\d{1,2}) ?(?:-|–|to) ?(\d{1,2})\b")
FIXED = {MISSING: "step_missing", NO_ERROR: "no_error", WHOLE: "whole_rationale"}
FIXED |= {issue: f"issue_{issue.split()[0]}" for issue in ISSUES}
NUMBERED = {
    r"Step (\d\w*)": "step",
    r"Q(\d\w*)": "subquestion",
    r"Q(\d\w*)-Yes": "branch_yes",
    r"Q(\d\w*)-No": "branch_no",
}


@dataclass(frozen=True)
class Critique:
    location: tuple[str, ...]
    issue: tuple[str, ...]
    description: str
    suggestion: str

    def __str__(self) -> str:
        return (
            f"Error Location: {', '.join(self.location)}\nIssue: {', '.join(self.issue)}\n"
            f"Description: {self.description}\nSuggestion: {self.suggestion}"
        )


def read_critique(reply: str, rationale: Rationale) -> Critique | None:
    """None unless the reply names a place that the rationale has and, for an error, says something about it."""
    fields = _fields(reply, CRITIQUE_FIELDS)
    location = _location(fields.get("location", ""), rationale)
    description, suggestion = fields.get("description", ""), fields.get("suggestion", "")
    if location == (NO_ERROR,):
        return Critique(location, (), description, suggestion)
    if not location or not (description or suggestion):
        return None
    named = fields.get("issue", "")
    issues = tuple(issue for issue, sign in zip(ISSUES, ISSUE_SIGNS, strict=True) if re.search(sign, named, re.I))
    return Critique(location, issues or ("other",), description, suggestion)


def read_judgement(reply: str) -> tuple[bool | None, bool | None]:
    """Read whether the edit was made, and whether the feedback leaked. None is a label that the judge did not give."""
    fields = _fields(reply, JUDGEMENT_FIELDS)
    return _yes_or_no(fields.get("edit", "" if fields else reply)), _yes_or_no(fields.get("leak", ""))


def _yes_or_no(text: str) -> bool | None:
    label = read_label(text, ("yes", "no", "true", "false"))
    return None if label is None else label in ("yes", "true")


def _location(text: str, rationale: Rationale) -> tuple[str, ...]:
    text = RANGE.sub(lambda found: " ".join(map(str, range(int(found[1]), int(found[2]) + 1))), text.lower())
    named = set(PLACE.findall(text))
    steps = [step.id for step in rationale.steps if _is_named(step.id, named)]
    missing = [MISSING] if "missing" in text else []
    if not (steps or missing) and re.match(r"\W*(?:no errors?|none)\b", text):
        return (NO_ERROR,)
    return (*steps, *missing) if rationale.parsed or missing or not text else (WHOLE,)


def _is_named(step: str, named: set[tuple[str, str]]) -> bool:
    """A question that is named without a branch stands for both of its branches."""
    number, branch = PLACE.findall(step.lower())[0]
    return (number, branch) in named or (number, "") in named or (not branch and number in dict(named))


def _fields(reply: str, names: Mapping[str, str]) -> dict[str, str]:
    """The text after each label. The first use of a label wins, since a model that runs on invents further cases."""
    labels = "|".join(f"(?P<{name}>{pattern})" for name, pattern in names.items())
    label = re.compile(rf"(?:^(?:\d[.)] )?|(?<=[ ,;]))(?:{labels}) ?[:：]", re.I | re.M)
    text = joined(lines_of(_unwrapped(without_thinking(reply))))
    fields: dict[str, str] = {}
    name, start = "", 0
    for found in label.finditer(text):
        opens_line = text[found.start() - 1 : found.start()] in ("", "\n")
        if found.lastgroup in (name, *fields) and not opens_line:
            continue
        fields.setdefault(name, text[start : found.start()].strip())
        name, start = str(found.lastgroup), found.end()
    fields.setdefault(name, text[start:].strip())
    return {name: value for name, value in fields.items() if name}


def _unwrapped(reply: str) -> str:
    """A JSON object as labelled lines, and any other reply as it is."""
    try:
        record = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
    except (ValueError, RecursionError):
        return reply
    if reply[: reply.index("{")].strip() not in ("", "```", "```json"):
        return reply
    values = (", ".join(map(str, value)) if isinstance(value, list) else value for value in record.values())
    return "\n".join(f"{key}: {value}" for key, value in zip(record, values, strict=True))


def label_of(stored: str, words: Mapping[str, str]) -> str:
    """Word a stored location or kind of error in the study's language. Its own kinds are shown as written."""
    if stored in FIXED:
        return words[FIXED[stored]]
    for pattern, phrase in NUMBERED.items():
        if found := re.fullmatch(pattern, stored):
            return fill(words[phrase], {"number": found[1]})
    return stored

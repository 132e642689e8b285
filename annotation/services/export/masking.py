"""Hides platform ids in what people typed. The more an id looks like ordinary text, the more evidence it takes."""

import re
from collections.abc import Iterable
from typing import Any

from annotation.models import Assignment

MASK = "[id removed]"
LABEL = r"\b(?:id|pid|workerid|prolific_pid|username|participant(?=\s*[:=]))(?:\s+is\b)?[\s:=#\"']+"


class Masker:
    def __init__(self, platform_ids: Iterable[str]) -> None:
        """`platform_ids` are those of everyone in the study: a person can paste another's, or a second account's."""
        self.codes = {platform_id.lower() for platform_id in platform_ids if _is_code(platform_id)}
        self.lengths = sorted(set(map(len, self.codes)))
        self.long_words = re.compile(rf"\S{{{min(self.lengths, default=1)},}}")

    def mask(self, text: str, own_id: str | None) -> str:
        lowered = text.lower()
        found = self._codes_in(lowered) if self.codes else set()
        if own_id and own_id.lower() in lowered:
            found.add(own_id)
        for platform_id in sorted(found, key=lambda platform_id: (-len(platform_id), platform_id)):
            text = re.sub(_pattern(platform_id), rf"\g<kept>{MASK}", text, flags=re.IGNORECASE)
        return text

    def mask_all(self, value: Any, own_id: str | None = None) -> Any:
        """Every text in a JSON value. Keys come sorted, because each database keeps them in an order of its own."""
        if isinstance(value, dict):
            return {key: self.mask_all(value[key], own_id) for key in sorted(value)}
        if isinstance(value, list):
            return [self.mask_all(part, own_id) for part in value]
        return self.mask(value, own_id) if isinstance(value, str) else value

    def _codes_in(self, lowered: str) -> set[str]:
        return self.codes.intersection(
            word[start : start + length]
            for word in self.long_words.findall(lowered)
            for length in self.lengths
            for start in range(len(word) - length + 1)
        )


def masker_of(study_id: int) -> Masker:
    """Also hides what else a person can copy from their address bar: a session's id, and their private address."""
    people = Assignment.objects.filter(study=study_id, kind=Assignment.Kind.HUMAN)
    known = people.values_list("participant__platform_id", "submission_id", "token").iterator()
    return Masker(one for ids in known for one in ids if one)


def _is_code(platform_id: str) -> bool:
    """Whether no text would hold it by chance, like the ids of Prolific and MTurk, or an email address."""
    if _is_mixed(platform_id):
        return len(platform_id) >= 8
    return len(platform_id) >= (12 if platform_id.isupper() else 16)


def _is_mixed(platform_id: str) -> bool:
    return any(map(str.isalpha, platform_id)) and any(char.isdigit() or char in "@_" for char in platform_id)


def _pattern(platform_id: str) -> str:
    """Matches the id where it can only be the id. The group `kept` holds the words that lead up to it."""
    literal, lettered = re.escape(platform_id), any(map(str.isalpha, platform_id))
    if _is_code(platform_id):
        return f"(?P<kept>){literal}"
    if _is_mixed(platform_id) or len(platform_id) >= (8 if lettered else 5):
        return rf"(?P<kept>)(?<![^\W_]){literal}(?![^\W_])"
    alone = rf"|\A\s*(?={literal}\s*\Z)" if lettered and len(platform_id) >= 3 else ""
    return rf"(?P<kept>{LABEL}{alone}){literal}(?![^\W_])"

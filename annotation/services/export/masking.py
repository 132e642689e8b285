"""Hides platform ids in what people typed. The more an id looks like ordinary text, the more evidence it takes."""

import re
from collections.abc import Iterable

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

    def _codes_in(self, lowered: str) -> set[str]:
        return self.codes.intersection(
            word[start : start + length]
            for word in self.long_words.findall(lowered)
            for length in self.lengths
            for start in range(len(word) - length + 1)
        )


def _is_code(platform_id: str) -> bool:
    """Whether no text would hold it by chance, like the ids of Prolific and MTurk, or an email address."""
    mixed = any(map(str.isalpha, platform_id)) and any(c.isdigit() or c in "@_" for c in platform_id)
    return len(platform_id) >= (8 if mixed else 12 if platform_id.isupper() else 16)


def _pattern(platform_id: str) -> str:
    literal = re.escape(platform_id)
    if _is_code(platform_id):
        return f"(?P<kept>){literal}"
    shortest = 8 if platform_id.isalpha() else 5 if platform_id.isdigit() else 4
    before = r"(?<![^\W_])" if len(platform_id) >= shortest else LABEL
    return rf"(?P<kept>{before}){literal}(?![^\W_])"

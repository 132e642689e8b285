"""The layouts in which question-answering data sets are published, as flat tables."""

import re
from collections.abc import Sequence
from itertools import combinations

from annotation.engine.tables import Table
from annotation.engine.tables.decoding import with_lf
from annotation.engine.tables.nested import structure_in

QUOREF_ID = re.compile("[0-9a-f]{40}")


def passage_of(cell: str) -> str:
    """PubMedQA's passage is a list of sections, which its Hugging Face copy wraps in an object."""
    value = structure_in(cell)
    sections = value.get("contexts") if isinstance(value, dict) else value
    if isinstance(sections, list) and all(isinstance(section, str) for section in sections):
        return with_lf("\n\n".join(sections))
    return cell


def listed_answers(cell: str) -> list[str] | None:
    """The answers in `["a"]`, `[{"text": "a"}]` or `{"text": ["a"]}`, or None for any other cell."""
    value = structure_in(cell)
    entries = value.get("text") if isinstance(value, dict) else value
    if not isinstance(entries, list):
        return [entries] if isinstance(entries, str) else None
    texts = [entry.get("text") if isinstance(entry, dict) else entry for entry in entries]
    strings = [text.strip() for text in texts if isinstance(text, str)]
    return list(filter(None, strings)) if len(strings) == len(texts) else None


def meaning_of_several(table: Table, ids: Sequence[str], answers: Sequence[list[str]]) -> str | None:
    """Whether a list of answers holds "parts" or "alternatives", where the file shows which. `table` is unflattened."""
    first, name = table.rows[0], table.name.lower()
    if '"context_id":' in first.get("paragraphs", "") or all(map(QUOREF_ID.fullmatch, ids)) or "quoref" in name:
        return "parts"
    if "url" in first and "paragraphs" in first:
        return "parts"
    has_version = any(note.kind == "unread_keys" and "version" in note.subject.splitlines() for note in table.notes)
    if "quad" in name or has_version:
        return "alternatives"
    several = [texts for texts in answers if len(texts) > 1]
    return "alternatives" if sum(map(_overlapping, several)) * 2 >= len(several) else None


def _overlapping(texts: list[str]) -> bool:
    return any(one in other or other in one for one, other in combinations([text.lower() for text in texts[:10]], 2))

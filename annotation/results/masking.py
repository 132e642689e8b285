"""Hides who people are in what they typed. Every page, search, download, export and report masks through this.

It hides the ids that the study knows, and the contact details that `analysis.data.contacts` finds. The more an id looks
like ordinary text, the more evidence it takes.

- The id, submission id, private link or completion code of anyone in the study, and its entry link, become `[id
  removed]`, even with `--identifiers`. An id that is also an ordinary word is masked only where it is the whole answer,
  or is called an id.
- Other platform ids, other studyapp links, anything that is called an id, email addresses and phone numbers are masked
  unless `--identifiers` is given, or they are part of the item, the question, its key or an analysis rule.
- Closed answers and models' own answers are never masked. Answers are stored and scored as they were typed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet

from analysis.data.contacts import ID, Contact, Shown, mask_contacts
from annotation.engine.planning.items import Row
from annotation.engine.spec.schema import Design
from annotation.models import Assignment, Recruitment, Response
from annotation.models.people import UNAMBIGUOUS
from annotation.studies.edits.rescoring import Reading
from annotation.studies.version_cache import row_of
from annotation.studies.versions import readings_of_each
from studytext.platforms import PLATFORM_NAMES

Mask = Callable[[Any], Any]  # Masks a text, or every text in a JSON value.
Masked = Iterator[tuple[int, dict[str, Any]]]  # The id of each row that has something hidden, and its masked fields.

MASK = ID
ID_PARAMETERS = "|".join(entry.id_parameter for entry in PLATFORM_NAMES.values() if entry.id_parameter)
LABEL = rf"\b(?:id|pid|{ID_PARAMETERS}|username|participant(?=\s*[:=]))(?:\s+is\b)?[\s:=#\"']+"
COMPLETION_CODE = re.compile(rf"\bC[{UNAMBIGUOUS}]{{7}}\b", re.IGNORECASE)


class Masker:
    def __init__(
        self, platform_ids: Iterable[str], completion_codes: Iterable[str] = (), keeps_contacts: bool = False
    ) -> None:
        """`platform_ids` are those of everyone in the study: a person can paste another's, or a second account's."""
        self.codes = {platform_id.lower() for platform_id in platform_ids if _is_code(platform_id)}
        self.lengths = sorted(set(map(len, self.codes)))
        self.long_words = re.compile(rf"\S{{{min(self.lengths, default=1)},}}")
        self.completion_codes, self.keeps_contacts = set(completion_codes), keeps_contacts

    def typed(self, text: str, own_id: str | None, shown: Shown = tuple) -> str:
        """Mask a person's own words: ids, and any contact details that were not `shown` to them."""
        return self.mask(text if self.keeps_contacts else mask_contacts(text, shown), own_id)

    def answer(
        self, cell: str, data: Any, reading: Reading, own_id: str | None, item: Callable[[], Row], gold: str
    ) -> tuple[str, Any]:
        """Mask the cell and the JSON of an answer that `is_free_text`. `item` gives the row that it is about.

        The cell is written again from the masked JSON, because its escapes can disguise an id. If it still holds
        something to hide, such as a number, the masked cell replaces the JSON.
        """
        hide = partial(self.typed, own_id=own_id, shown=lambda: [gold, *_shown_with(reading, item())])
        if data != cell and (masked := _map_texts(hide, data, change_key=hide)) != data:
            has_its_keys = masked == _map_texts(hide, data)  # Otherwise its kind may be unable to read it.
            cell = reading.then.question.cell(masked) if has_its_keys else json.dumps(masked, ensure_ascii=False)
            data = masked
        shown = hide(cell)
        return (cell, data) if shown == cell else (shown, shown)

    def mask(self, text: str, own_id: str | None) -> str:
        """Mask only the ids that the study knows."""
        lowered = text.lower()
        found = self._codes_in(lowered) if self.codes else set()
        if own_id and own_id.lower() in lowered:
            found.add(own_id)
        for platform_id in sorted(found, key=lambda platform_id: (-len(platform_id), platform_id)):
            text = re.sub(_pattern(platform_id), rf"\g<kept>{MASK}", text, flags=re.IGNORECASE)
        return COMPLETION_CODE.sub(self._hide_code, text) if self.completion_codes else text

    def mask_all(self, value: Any, own_id: str | None = None, contacts: Sequence[Contact] = ()) -> Any:
        """Mask the known ids, and these contact details, in every text of a JSON value."""

        def hide(text: str) -> str:
            for contact in contacts:
                text = re.sub(re.escape(contact.text), contact.mask, text, flags=re.IGNORECASE)
            return self.mask(text, own_id)

        return _map_texts(hide, value)

    def _hide_code(self, found: re.Match[str]) -> str:
        return MASK if found[0].upper() in self.completion_codes else found[0]

    def _codes_in(self, lowered: str) -> set[str]:
        return self.codes.intersection(
            word[start : start + length]
            for word in self.long_words.findall(lowered)
            for length in self.lengths
            for start in range(len(word) - length + 1)
        )


def masker_of(study_id: int, keeps_contacts: bool = False) -> Masker:
    return maskers_of([study_id], keeps_contacts)[study_id]


def maskers_of(study_ids: Collection[int], keeps_contacts: bool = False) -> dict[int, Masker]:
    """Make each study's masker, which knows its ids, entry and private links, and completion codes."""
    known: dict[int, list[str | None]] = defaultdict(list)
    codes = defaultdict(list)
    people = Assignment.objects.filter(study__in=study_ids, kind=Assignment.Kind.HUMAN)
    for study, code, *ids in people.values_list("study", "code", "participant__platform_id", "submission_id", "token"):
        known[study] += ids
        codes[study].append(code)
    for study, code, token in people.exclude(earlier=None).values_list("study", "earlier__code", "earlier__token"):
        known[study].append(token)
        codes[study].append(code)
    offers = Recruitment.objects.filter(study__in=study_ids)
    for study, *ids in offers.values_list("study", "token", "invitations__token", "invitations__platform_id"):
        known[study] += ids
    return {pk: Masker(filter(None, known[pk]), filter(None, codes[pk]), keeps_contacts) for pk in study_ids}


def without_listed_ids(content: bytes, design: Design) -> bytes:
    """Mask, in one of a study's files, the ids in its allowlist and blocklist."""
    listed = {platform_id.lower().encode() for platform_id in (*design.recruit.allowlist, *design.recruit.blocklist)}
    if not listed:
        return content
    return re.sub(rb"\w+", lambda word: MASK.encode() if word[0].lower() in listed else word[0], content)


def is_free_text(reading: Reading) -> bool:
    return reading.then.question.holds_free_text or reading.now.question.holds_free_text


def masked_answers(answers: QuerySet[Response], studies: set[int], keeps_contacts: bool = False) -> Masked:
    """Mask the free texts among these answers, which belong to these studies. It saves nothing."""
    readings, who = readings_of_each(studies), "trial__assignment"
    texts = {name for own in readings.values() for (_, _, name), reading in own.items() if is_free_text(reading)}
    maskers = maskers_of(studies, keeps_contacts) if texts else {}
    whose = (f"{who}__study", f"{who}__version", f"{who}__participant__platform_id")
    asked = (f"{who}__version__number", "trial__block", "question")
    rows = answers.filter(question__in=texts).values_list("pk", "answer", "data", "gold", "trial__item", *whose, *asked)
    for pk, given, data, gold, item, study, version, own_id, *where in rows.iterator(500):
        if is_free_text(reading := readings[study][tuple(where)]):
            shown = maskers[study].answer(given, data, reading, own_id, partial(row_of, version, item), gold)
            if shown != (given, data):
                yield pk, {"answer": shown[0], "data": shown[1]}


def _map_texts(change: Callable[[str], str], value: Any, change_key: Callable[[str], str] = str) -> Any:
    """Change every text in a JSON value. Keys come sorted, because each database keeps them in an order of its own."""
    if isinstance(value, dict):
        return {change_key(key): _map_texts(change, value[key], change_key) for key in sorted(value)}
    if isinstance(value, list):
        return [_map_texts(change, part, change_key) for part in value]
    return change(value) if isinstance(value, str) else value


def _shown_with(reading: Reading, row: Row) -> Iterator[str]:
    """List the texts whose contact details stay: the item, the question, and any answer that a rule looks for."""
    yield from (row.get(column, "") for column in (*reading.then.block.shown, *reading.then.question.reads))
    yield from (step.text for step in reading.then.block.step)
    yield from (reading.then.block.text, reading.then.question.label, reading.then.question.help)
    latest = reading.history.editions[max(reading.history.editions)].design
    yield latest.analysis.model_dump_json()


def _is_code(platform_id: str) -> bool:
    """Tell whether no text would hold the id by chance, like a platform's id or an email address."""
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

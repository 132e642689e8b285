"""Applies the export's masking to the rows that a page shows, and to what a viewer can search."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.utils.text import smart_split, unescape_string_literal

from annotation.models import Assignment, Response, Study
from annotation.results.masking import free_text_questions, is_free_text, maskers_of
from annotation.studies.version_cache import row_of
from annotation.studies.versions import readings_of_each

Masked = Iterator[tuple[int, dict[str, Any]]]  # The id of each row that has something hidden, and its masked fields.
FindMasked = Callable[[QuerySet[Any], set[int]], Masked]  # It is given the rows, and the ids of their studies.
WHO = "trial__assignment"
STUDY = f"{WHO}__study"
BATCH = 500


def mask(rows: Iterable[Any], find: FindMasked) -> list[Any]:
    """Mask rows of what people typed, in memory only."""
    shown = {row.pk: row for row in rows}
    for model in {type(row) for row in shown.values()}:
        for pk, fields in _masked(model.objects.filter(pk__in=shown), find):
            vars(shown[pk]).update(fields)
    return list(shown.values())


def visible_matches(
    found: QuerySet[Any], find: FindMasked, user: Any, term: str, search_fields: Sequence[str]
) -> QuerySet[Any]:
    """Drop the rows that a search found only by what is masked, in the studies that `user` does not own."""
    if not term.strip() or not is_viewer_of_any(user):
        return found
    words = [_unquoted(word).lower() for word in smart_split(term)]
    masked = dict(_masked(found.exclude(**{f"{STUDY}__in": user.studies.values("pk")}), find))
    ids, hidden = list(masked), []
    for start in range(0, len(ids), BATCH):
        for row in found.model.objects.filter(pk__in=ids[start : start + BATCH]).values("pk", *search_fields):
            pk = row.pop("pk")
            texts = [text.lower() for text in (row | masked[pk]).values()]
            if not all(any(word in text for text in texts) for word in words):
                hidden.append(pk)
    return found.exclude(pk__in=hidden)


def is_viewer_of_any(user: Any) -> bool:
    return not user.is_superuser and Study.objects.visible_to(user).exclude(owners=user).exists()


def _unquoted(word: str) -> str:
    """Strip a search word's quotes, as Django's admin does."""
    return unescape_string_literal(word) if word.startswith(('"', "'")) and word[0] == word[-1] else word


def _masked(rows: QuerySet[Any], find: FindMasked) -> Masked:
    typed = rows.exclude(**{f"{WHO}__kind": Assignment.Kind.MODEL}).order_by()
    studies = set(typed.values_list(STUDY, flat=True).distinct())
    return find(typed, studies)


def masked_answers(answers: QuerySet[Response], studies: set[int]) -> Masked:
    readings = readings_of_each(studies)
    texts = free_text_questions(readings.values())
    maskers = maskers_of(studies) if texts else {}
    whose = (STUDY, f"{WHO}__version", f"{WHO}__participant__platform_id")
    asked = (f"{WHO}__version__number", "trial__block", "question")
    rows = answers.filter(question__in=texts).values_list("pk", "answer", "data", "gold", "trial__item", *whose, *asked)
    for pk, given, data, gold, item, study, version, own_id, *where in rows.iterator():
        if is_free_text(reading := readings[study][tuple(where)]):
            shown = maskers[study].answer(given, data, reading, own_id, partial(row_of, version, item), gold)
            if shown != (given, data):
                yield pk, {"answer": shown[0], "data": shown[1]}

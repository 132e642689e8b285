"""How a page depends on a person's earlier answers: through `when`, and through `{answer.NAME}`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked, Question, dotted
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER, fill
from studytext.wording import listed

ANSWER = "answer."


class Recalled(NamedTuple):
    """An earlier answer. Its cell is blank if the question was left empty, or was not asked."""

    question: Question
    cell: str = ""
    words: str = ""  # The answer as the person saw it.
    place: tuple[str, str] = ("", "")  # Its block and item.
    is_asked: bool = True
    by_item: Mapping[str, Any] = MappingProxyType({})  # The latest `Recalled` of that name about each item.


Known = Mapping[str, Recalled]  # The latest answer under each stored name, which is folded.
Fills = tuple[tuple[str, str], ...]


def recalled(asked: Asked, screen: Screen, cell: str = "", is_asked: bool = True) -> dict[str, Recalled]:
    words = cell and asked.question.in_words(asked, cell) if asked.question.depends_on_screen else cell
    return {fold(asked.stored_as): Recalled(asked.question, cell, words, screen[:2], is_asked)}


def replaces(new: Recalled, old: Recalled | None) -> bool:
    """Whether `new` is now the latest. Skipping a question blanks only its answer on an earlier item of the block."""
    return new.is_asked or old is None or (old.place[0] == new.place[0] and old.place != new.place)


def by_item_after(by_item: Mapping[str, Recalled], news: Iterable[tuple[str, Recalled]]) -> dict[str, Recalled]:
    """Add later answers, each given with its item. Skipping a question leaves an earlier answer about that item."""
    found = dict(by_item)
    for item, one in news:
        if item and (one.is_asked or item not in found):
            found[item] = one
    return found


def updated(known: Known, news: Iterable[Mapping[str, Recalled]]) -> Known:
    found = dict(known)
    for name, one in (pair for new in news for pair in new.items()):
        old = found.get(name)
        by_item = by_item_after(old.by_item if old else {}, [(one.place[1], one)])
        found[name] = (old if old and not replaces(one, old) else one)._replace(by_item=by_item)
    return found


def about_item(known: Known, item: str) -> Known:
    """What a screen with this item reads. Of a question that was asked about several items, it gets its own answer."""
    several = ((name, one) for name, one in known.items() if item and one.place[1] and len(one.by_item) > 1)
    own = {name: one.by_item.get(item) or Recalled(one.question, is_asked=False) for name, one in several}
    return {**known, **own} if own else known


def hidden(known: Known, phrase: str) -> Known:
    """Put a fixed phrase wherever these answers would be repeated. Conditions on them still hold."""
    return {name: one._replace(words=phrase, by_item=hidden(one.by_item, phrase)) for name, one in known.items()}


def source_of(name: str, about: str, names: Iterable[str]) -> str:
    """Find the stored name that a condition means. A question about one text reads the answer about that text."""
    own = fold(dotted(name, about))
    return own if own in names else fold(name)


def holds(when: Mapping[str, tuple[str, ...]], known: Known, about: str = "") -> bool:
    """Whether every named question got one of its listed answers."""
    found = ((known.get(source_of(name, about, known)), wanted) for name, wanted in when.items())
    return all(given is not None and given.question.meets(wanted, given.cell) for given, wanted in found)


def in_words(when: Mapping[str, tuple[str, ...]], min_seconds: float = 0) -> str:
    """Word a condition and a least time for a researcher. Blank if there is neither."""
    tests = " and ".join(f"{name} is {listed(wanted, 'or')}" for name, wanted in when.items())
    return ", ".join([f"if {tests}"] * bool(when) + [f"for at least {min_seconds:g} s"] * bool(min_seconds))


def answers_named_in(*texts: str) -> list[str]:
    """List the folded NAME of each `{answer.NAME}`."""
    names = (fold(name) for text in texts if "{" in text for name in PLACEHOLDER.findall(text))
    return list(dict.fromkeys(name.removeprefix(ANSWER) for name in names if name.startswith(ANSWER)))


def fills_for(known: Known, *texts: str) -> Fills:
    """Give the value of each `{answer.NAME}` in these texts. One with no answer is blank."""
    return tuple((ANSWER + name, known[name].words if name in known else "") for name in answers_named_in(*texts))


def still_asked(fields: Iterable[Asked], known: Known) -> Iterator[Asked]:
    """Drop the fields that earlier pages rule out, and fill in the rest.

    A field that depends on an earlier field of its own page stays, and says so in its `when`.
    """
    on_page: dict[str, Asked] = {}
    before = dict(known)
    for asked in fields:
        field, when = asked.field, asked.question.when
        sources = {name: on_page.get(source_of(name, asked.about, {*on_page, *before})) for name in when}
        if not holds({name: when[name] for name, source in sources.items() if not source}, before, asked.about):
            before[fold(asked.stored_as)] = Recalled(asked.question)
            continue
        needs = tuple(
            (source.field.name, tuple(spelt for value in when[name] for spelt in source.question.spell(value)))
            for name, source in sources.items()
            if source
        )
        values = dict(fills_for(known, field.label, field.part, field.help))
        worded = {name: fill(getattr(field, name), values) for name in ("label", "part", "help")}
        on_page[fold(asked.stored_as)] = asked
        yield replace(asked, field=replace(field, when=needs, **worded))  # type: ignore[arg-type]

"""What a new version changed about the items and the questions, in sentences."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from annotation.engine.planning.items import Row
from annotation.engine.questions import Question
from annotation.engine.questions.keys import Key, UnknownAnswer
from annotation.studies.edits.comparing import Seen, match_options
from annotation.studies.edits.history import History, SameQuestion
from studytext.wording import counted, listed, quoted


@dataclass(frozen=True)
class Change:
    text: str
    rescores: bool = False  # Whether it can change what was measured from earlier answers, and so is a deviation.


def changes_in(history: History, number: int) -> list[Change]:
    """List the changes since the version before. Edits to pay, instructions and the like are not listed."""
    before = max((own for own in history.editions if own < number), default=None)
    if before is None or number not in history.editions:
        return []
    return list(dict.fromkeys([*_of_questions(history, before, number), *_of_items(history, before, number)]))


def _of_questions(history: History, before: int, after: int) -> Iterator[Change]:
    asked_now = {same.versions[after].name for same in history.asked_in(after)}
    for same in history.asked_in(before):
        name = quoted(same.versions[before].name)
        if after in same.versions:
            yield from _of_wording(name, same.versions[before], same.versions[after])
            yield from _of_keys(history, name, same, before, after)
        elif same.versions[before].name in asked_now:
            yield Change(f"{name} became a different question. Answers to its earlier form are reported apart.")
        else:
            yield Change(f"{name} is no longer asked.")


def _of_wording(name: str, old: Question, new: Question) -> Iterator[Change]:
    spelling = match_options(old, new) or {}
    for option, respelt in spelling.items():
        yield Change(f"In {name}, the option {quoted(option)} is now {quoted(respelt)}. They count as one option.")
    if {spelling.get(option, option): value for option, value in old.option_values.items()} != new.option_values:
        points = listed(f"{quoted(option)} as {value:g}" for option, value in new.option_values.items())
        yield Change(f"The scale of {name} now counts {points}. Every rating is counted that way.", True)


def _of_keys(history: History, name: str, same: SameQuestion, before: int, after: int) -> Iterator[Change]:
    old, new = same.versions[before], same.versions[after]
    spelling, rescored = match_options(old, new) or {}, "Every answer is scored by the new one."
    scores = {block.name: block.score for block in same.blocks[before]}
    for block in (block for block in same.blocks[after] if scores.get(block.name, block.score) != block.score):
        yield Change(f"The block {quoted(block.name)} now scores {name} by the key {quoted(block.score)}.", True)
    for by in dict.fromkeys([*old.all_keys, *new.all_keys]):
        was, now = _respelt(old.all_keys.get(by), spelling), new.all_keys.get(by)
        key = f"The key of {name}" if by == "gold" else f"The key {quoted(by)} of {name}"
        if was != now:
            yield Change(
                f"{key} was {'changed' if was else 'added'}. {rescored}" if now else f"{key} was removed.", True
            )
        elif now and now.column:
            differ = sum(
                {spelling.get(answer, answer) for answer in _right(old, by, item.versions[before].columns)}
                != set(_right(new, by, item.versions[after].columns))
                for item in history.edited_items
                if before in item.versions and after in item.versions
            )
            if differ:
                yield Change(f"{key} was changed for {counted(differ, 'item')}. {rescored}", True)


def _respelt(key: Key | None, spelling: dict[str, str]) -> Key | None:
    def spelt(answers: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(spelling.get(answer, answer) for answer in answers)

    return key and Key(answers=spelt(key.answers), column=key.column, map={k: spelt(v) for k, v in key.map.items()})


def _right(question: Question, by: str, row: Row) -> tuple[str, ...]:
    with suppress(UnknownAnswer):  # The row may be one that this question is never asked about.
        return question.right_answers(question.all_keys[by], row)
    return ()


def _of_items(history: History, before: int, after: int) -> Iterator[Change]:
    old, new = history.editions[before], history.editions[after]
    keys = {key.column for question in new.design.question for key in question.all_keys.values()}
    counts, corrected = Counter[str](), Counter[str]()
    for same in history.edited_items:
        was, now = same.versions.get(before), same.versions.get(after)
        if not (was and now):
            counts["removed"] += bool(was)
            counts["added"] += bool(now)
            continue
        counts["mended"] += Seen(old, was).content != Seen(new, now).content
        hidden = (was.columns.keys() & now.columns.keys()) - keys - set(new.shown.get(now.source, ()))
        corrected.update(name for name in hidden if was.columns[name] != now.columns[name])
    if counts["removed"]:
        yield Change(f"Removed or replaced: {counted(counts['removed'], 'item')}. Each keeps its own answers.")
    if counts["added"]:
        yield Change(f"New: {counted(counts['added'], 'item')}.")
    if counts["mended"]:
        yield Change(
            f"Mended: the text of {counted(counts['mended'], 'item')}. Earlier answers count for the new text."
        )
    for name, items in sorted(corrected.items()):
        yield Change(f"The column {quoted(name)} changed for {counted(items, 'item')}. The report uses the new values.")

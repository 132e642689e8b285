"""Sorts examples by how many formats answered wrongly, and makes items of those that a study keeps."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from annotation.engine.planning.items import Item
from annotation.engine.problems import DesignError, Problem
from annotation.engine.spec.studyfile import NAME
from annotation.rationales.design.settings import MADE_COLUMNS, Rationales
from studytext.matching import fold
from studytext.wording import counted

if TYPE_CHECKING:
    from annotation.rationales.design.material import Material
    from annotation.rationales.examples import Example

WAITING = "(written by the model, in studyapp generate)"


class Output(NamedTuple):
    """What became of one example in one format."""

    example: str
    format: str
    rationale: str
    answer: str
    correct: bool | None  # None when there is no answer, which is never counted as a wrong one.


class EmptyPool(DesignError):
    pass


def wrong_counts(outputs: Iterable[Output], formats: Sequence[str]) -> dict[str, int]:
    """How many formats answered each example wrongly, for the examples that every format answered."""
    marks = defaultdict(list)
    for output in outputs:
        if output.format in formats and output.correct is not None:
            marks[output.example].append(output.correct)
    return {example: found.count(False) for example, found in marks.items() if len(found) == len(formats)}


def item_key(example: str, format_name: str) -> str:
    return f"{example}/{format_name}"


def kept_items(material: Material, outputs: Sequence[Output]) -> list[Item]:
    settings, counts = material.settings, wrong_counts(outputs, material.formats)
    found, wanted = {(o.example, o.format): o for o in outputs}, settings.wrong_in(len(material.formats))
    items = [
        _item(material, example, output, counts[example.id])
        for example in material.examples
        if counts.get(example.id, -1) in wanted
        for output in (found[example.id, name] for name in material.formats)
        if settings.keeps(bool(output.correct))
    ]
    if not items:
        raise EmptyPool(_no_pool(settings, len(material.formats), Counter(counts.values())))
    return items


def stand_ins(material: Material) -> Iterator[Item]:
    """Items with no rationale yet, on which a design is checked before any call is paid for."""
    for example in material.examples:
        for name in material.formats:
            output = Output(example.id, name, f"{name} {WAITING}", WAITING, None)
            yield _item(material, example, output, material.settings.wrong_in(len(material.formats)).start)


def describe_range(wanted: range, formats: int) -> str:
    if len(wanted) > 1:
        return f"wrong in {wanted[0]} to {min(wanted[-1], formats)} formats"
    if wanted[0] in (0, formats):
        return f"{'wrong' if wanted[0] else 'right'} in {f'all {formats} formats' if formats > 1 else 'its one format'}"
    return f"wrong in exactly {counted(wanted[0], 'format')}"


def _item(material: Material, example: Example, output: Output, wrong: int) -> Item:
    steps = json.dumps(material.kit.formats[output.format].parse(output.rationale).locations, ensure_ascii=False)
    made = (example.id, output.format, output.rationale, output.answer, str(wrong), steps)
    own = {name: value for name, value in example.as_row().items() if fold(name) not in MADE_COLUMNS}
    columns = dict(zip(MADE_COLUMNS, made, strict=True)) | own
    return Item(item_key(example.id, output.format), columns, f'example "{example.id}"')


def _no_pool(settings: Rationales, formats: int, sizes: Counter[int]) -> Problem:
    what = f"the pool is empty: no example is {describe_range(settings.wrong_in(formats), formats)}"
    if not sizes:
        remedy = "No example has an answer in every format, and a missing answer is not a wrong one."
    elif any(count in settings.wrong_in(formats) for count in sizes):
        what, remedy = f"the pool is empty: its examples have no {settings.keep} answer", "Remove keep."
    else:
        found = "; ".join(f"{n:,} {describe_range(range(k, k + 1), formats)}" for k, n in sorted(sizes.items()))
        remedy = f"There are {found}. Use more examples, or set wrong to a range that holds some and load again."
    return Problem(f"{NAME}, rationales, wrong", what, remedy)

"""Sorts examples into pools, by how many formats answered them wrongly."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from annotation.engine.problems import Problem
from annotation.engine.spec.studyfile import NAME
from annotation.rationales.design.settings import Rationales
from studytext.wording import counted

WAITING = "(written by the model, in studyapp generate)"


class Output(NamedTuple):
    """What became of one example in one format."""

    example: str
    format: str
    rationale: str
    answer: str
    correct: bool | None  # None when there is no answer, which is never counted as a wrong one.


def wrong_counts(outputs: Iterable[Output], formats: Sequence[str]) -> dict[str, int]:
    """How many formats answered each example wrongly, for the examples that every format answered."""
    marks = defaultdict(list)
    for output in outputs:
        if output.format in formats and output.correct is not None:
            marks[output.example].append(output.correct)
    return {example: found.count(False) for example, found in marks.items() if len(found) == len(formats)}


def describe_range(wanted: range, formats: int) -> str:
    if len(wanted) > 1:
        return f"wrong in {wanted[0]} to {min(wanted[-1], formats)} formats"
    if wanted[0] in (0, formats):
        return f"{'wrong' if wanted[0] else 'right'} in {f'all {formats} formats' if formats > 1 else 'its one format'}"
    return f"wrong in exactly {counted(wanted[0], 'format')}"


def why_empty(settings: Rationales, formats: int, sizes: Counter[int]) -> Problem:
    """`sizes` has how many examples are wrong in each number of formats."""
    what = f"the pool is empty: no example is {describe_range(settings.wrong_in(formats), formats)}"
    if not sizes:
        remedy = "No example has an answer in every format, and a missing answer is not a wrong one."
    elif any(count in settings.wrong_in(formats) for count in sizes):
        what, remedy = f"the pool is empty: its examples have no {settings.keep} answer", "Remove keep."
    else:
        found = "; ".join(f"{n:,} {describe_range(range(k, k + 1), formats)}" for k, n in sorted(sizes.items()))
        remedy = f"There are {found}. Use more examples, or set wrong to a range that holds some and load again."
    return Problem(f"{NAME}, rationales, wrong", what, remedy)

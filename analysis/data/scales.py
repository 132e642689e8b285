"""The number that each option of a rating scale stands for. Studies, imports and reports all ask here.

Labels that hold numbers count as those, as in `"-2 (much worse)"` or `"Poor (1)"`. A label with no number continues the
even steps of the others, so `["Very bad", "1", "2", "3", "Very good"]` is 0 to 4. Otherwise they count from 1.

Unless `off_scale` is set, wordings such as "N/A", "Don't know", "Can't tell" and "Prefer not to say" are off the scale.
So are "No opinion" and "Not sure" at its end, and a last option with no number after options that all have one. "Don't
know" in the very middle is the neutral point, and "Not sure" beside "Very sure" is the lowest point.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainSerializer

from studytext.matching import fold

Scale = dict[str, float]  # By label, in the order offered. An option that is off the scale is not in it.

NUMBER = r"(?P<number>[-+]?\d{1,9}(?:[.,]\d{1,2})?)(?!\d)"
# "4", "4 - Good", "(4) Good", "Good (4)" and "Good = 4". A range such as "4-6" has no number of its own.
MARKED = re.compile(rf"[(\[]?{NUMBER} ?(?:$|[-—:=.,()\[\]%](?! ?\d))")
TRAILING = re.compile(rf"\D+(?:[(\[=:]| -) ?{NUMBER}[)\]]?")
BEFORE_A_WORD = re.compile(rf"{NUMBER} (?!to \d)[^\W\d]")  # "4 stars", but also "30 seconds" beside "2 minutes".
NOT_A_RATING = re.compile(
    r"n/?a|n\.a|not applicable|(i )?(do not|don't) know|(i )?(prefer not to|would rather not) (say|answer)"
    r"|(i )?(cannot|can't|can not|unable to) (tell|say|judge|rate|assess|answer|evaluate)|no answer|skip"
    r"|sans objet|non applicable|(je )?ne sais pas|keine angabe|weiss nicht|no aplica|no (lo )?sé"
)
# In the middle of a scale these are its neutral point.
NOT_A_RATING_AT_THE_END = re.compile(
    r"no opinion|(i'm |i am )?(not sure|unsure)|(does not|doesn't) apply|other|none of (these|the above)|sans opinion"
)
# With one of these in another label, "Not sure" or "Does not apply" is the scale's own lowest point.
SHARED_WORD = re.compile(r"sure|certain|confident|appl|know")
NEUTRAL = re.compile(
    r"\b(neither|neutral|neutre|undecided|same|equal(ly)?|no (difference|preference|opinion)|ni|weder)\b"
)
OPPOSED = re.compile(r"disagree|dissatisfied|negative")


def number_options(
    options: Sequence[str], values: Sequence[float] = (), off_scale: Sequence[str] | None = None
) -> Scale:
    """Use `values` if there are any, or else the labels' own numbers, or else count from 1.

    `values` has an entry for every option, or for every option on the scale. With no `off_scale`, options such as
    "Not applicable" are recognised by their wording.
    """
    points = points_of(options, values, off_scale)
    if values:
        given = dict(zip(options if len(values) == len(options) else points, values, strict=False))
        return {point: as_written(given[point]) for point in points if point in given}
    return dict(zip(points, map(as_written, _own_numbers(points) or range(1, len(points) + 1)), strict=True))


def points_of(options: Sequence[str], values: Sequence[float], off_scale: Sequence[str] | None) -> list[str]:
    """The options that are on the scale."""
    off = set(map(fold, _not_ratings(options, bool(values)) if off_scale is None else off_scale))
    return [option for option in options if fold(option) not in off]


def has_neutral_middle(scale: Scale) -> bool:
    """Whether a scale runs two ways from a point in its middle, as agreement does and quality does not."""
    if len(scale) < 3 or len(scale) % 2 == 0:
        return False
    (first, low), (middle, value), (last, high) = (list(scale.items())[place] for place in (0, len(scale) // 2, -1))
    ends = f"{_plain_text(first)} {_plain_text(last)}"
    return (value == 0 and low * high < 0) or bool(NEUTRAL.search(_plain_text(middle)) or OPPOSED.search(ends))


def marked_number(label: str) -> float | None:
    """The number that a label plainly gives itself, as "4 - Good" does."""
    text = _plain_text(label)
    return _number(MARKED.match(text) or TRAILING.fullmatch(text))


def _own_numbers(points: Sequence[str]) -> list[float]:
    """Read the numbers in the labels, and fill in evenly between them. Empty if they do not number the scale."""
    marked = [number for point in points if (number := marked_number(point)) is not None]
    if len(set(marked)) == len(points):
        return marked
    known = {place: number for place, point in enumerate(points) if (number := _any_number(point)) is not None}
    steps = {round((known[after] - known[before]) / (after - before), 9) for before, after in pairwise(known)}
    if len(steps) != 1 or not (step := steps.pop()):
        return []
    first = min(known)
    return [round(known[first] + step * (place - first), 9) for place in range(len(points))]


def _not_ratings(options: Sequence[str], has_values: bool) -> list[str]:
    words = {option: re.sub(r"^[\W\d]+|[\W\d]+$", "", _plain_text(option)) for option in options}

    def says(option: str, phrases: re.Pattern[str]) -> bool:
        parts = [words[option], *re.split(r" / | or | \(", words[option])]
        if SHARED_WORD.search(words[option]) and any(SHARED_WORD.search(words[o]) for o in ratings if o != option):
            return False
        return any(map(phrases.fullmatch, parts))

    either = re.compile(f"{NOT_A_RATING.pattern}|{NOT_A_RATING_AT_THE_END.pattern}")
    ratings = [option for option in options if not either.fullmatch(words[option])]
    found = [*takewhile(lambda option: says(option, either), reversed(options))]
    found += [option for option in options if says(option, NOT_A_RATING) and not _is_between(option, options)]
    rest = [option for option in options if option not in found]
    if not has_values and _follows_a_numbered_scale(rest):
        found.append(rest.pop())
    return found if len(rest) > 1 else []


def _is_between(option: str, options: Sequence[str]) -> bool:
    """Whether it is the very middle of the scale, where "Don't know" is the neutral point."""
    is_middle = 2 * options.index(option) == len(options) - 1
    return is_middle and not re.search(r"\bn/?a\b|applica", fold(option))


def _follows_a_numbered_scale(options: Sequence[str]) -> bool:
    """Whether the last option is words alone and every other has its number, as in 1 to 5 and then "No idea"."""
    numbered = all(marked_number(option) is not None for option in options[:-1])
    return len(options) > 2 and numbered and not re.search(r"\d", options[-1])


def _any_number(label: str) -> float | None:
    marked = marked_number(label)
    return _number(BEFORE_A_WORD.match(_plain_text(label))) if marked is None else marked


def _plain_text(label: str) -> str:
    return re.sub("[−–]", "-", fold(label)).replace("’", "'")


def _number(found: re.Match[str] | None) -> float | None:
    return float(found["number"].replace(",", ".")) if found else None


def as_written(number: float) -> float:
    """Turn a whole number into an int, so that it is written as 4 and not 4.0."""
    return int(number) if number == int(number) else number


LARGEST_VALUE = 999_999_999
# A whole number is kept as an int, because the design's hash tells 4 from 4.0.
Value = Annotated[
    float,
    Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE),
    AfterValidator(as_written),
    PlainSerializer(as_written, return_type=Any),
]

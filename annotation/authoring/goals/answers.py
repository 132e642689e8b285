"""Proposes a question's kind and options from the answers that a column already holds."""

from collections.abc import Sequence
from math import ceil, floor, isfinite

from annotation.authoring.adaptation import NO_LABEL
from annotation.authoring.builder.additions import STARTS
from annotation.authoring.builder.document import Settings
from studytext.matching import fold_value

MOST_OPTIONS, MOST_POINTS = 30, 11
USUAL_SCALES = ((0, 1), (1, 5), (1, 7), (1, 10), (0, 5), (0, 10), (0, 100))


def labelled_by(column: str, cells: Sequence[str]) -> Settings:
    """Offer a key's labels as the options, or ask for text if hardly two are alike.

    Labels such as 0 and 1 are mapped to themselves. What they mean is never guessed.
    """
    labels = _distinct([cell for cell in cells if cell != NO_LABEL])
    unscored = {NO_LABEL: ""} if NO_LABEL in cells else {}
    if len(labels) > min(MOST_OPTIONS, max(3, len(cells) // 2)):
        return {"kind": "text", "gold": {"column": column} | ({"map": unscored} if unscored else {})}
    meanings = {label: label for label in labels if not any(map(str.isalpha, label))} | unscored
    gold = {"column": column} | ({"map": meanings} if meanings else {})
    return {"kind": "choice", "options": labels if len(labels) > 1 else [*labels, "Something else"], "gold": gold}


def judged_by(cells: Sequence[str]) -> Settings:
    """Ask people on the scale that a judge used. That is the narrowest usual one that holds all its answers."""
    if not (numbers := _numbers(cells)):
        labels = _distinct(cells)
        return {"kind": "choice", "options": labels} if 1 < len(labels) <= MOST_OPTIONS else rated()
    least, most = min(numbers), max(numbers)
    low, high = next((s for s in USUAL_SCALES if s[0] <= least and most <= s[1]), (floor(least), ceil(most)))
    if all(number.is_integer() for number in numbers) and high - low < MOST_POINTS:
        return {"kind": "likert", "options": [str(point) for point in range(low, high + 1)]}
    return {"kind": "slider", "scale": [low, high]}


def rated() -> Settings:
    return {"kind": "likert", "options": list(STARTS["likert"]["options"])}


def _distinct(cells: Sequence[str]) -> list[str]:
    spelt = {fold_value(cell): cell for cell in reversed(dict.fromkeys(cells))}.values()
    return sorted(spelt, key=lambda label: (_numbers([label]), label.casefold()))


def _numbers(cells: Sequence[str]) -> list[float]:
    """Read every cell as a number. Empty if any is not one."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in set(cells)]
    except ValueError:
        return []
    return numbers if all(map(isfinite, numbers)) else []

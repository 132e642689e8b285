"""The rules that keep a person out of the analysis. Each takes columns that an export has, and changes nothing."""

import json
import math
import statistics
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Literal, TypeVar

from analysis.estimates import NotDefined
from analysis.wording import fold

Who = TypeVar("Who", bound=Hashable)


def speeder_cutoff(seconds: Iterable[float | None]) -> float:
    """The mean less one sample standard deviation. Missing times are left out, and with under two it is not defined."""
    times = [float(time) for time in seconds if time is not None and not math.isnan(time)]
    if len(times) < 2:
        return NotDefined("a cutoff needs at least two times")
    return statistics.mean(times) - statistics.stdev(times)


def too_fast(total_ms: Mapping[Who, float], faster_than: float | Literal["mean - sd"]) -> set[Who]:
    """Who took strictly less than the cutoff. Pass every completer at once: the cutoff is computed from them."""
    seconds = {who: ms / 1000 for who, ms in total_ms.items()}
    cutoff = speeder_cutoff(seconds.values()) if isinstance(faster_than, str) else faster_than
    return {who for who, time in seconds.items() if time < cutoff}


def count_correct(answers: Iterable[tuple[Who, int, int, object]]) -> dict[Who, int]:
    """Each person's right answers on the last try at each screen.

    `answers` has the columns participant, position, try_number and correct, in any order of rows.
    """
    counts: Counter[Who] = Counter()
    superseded, right = set(), []
    for who, position, try_number, correct in answers:
        counts[who] += 0
        if try_number > 1:
            superseded.add((who, position - 1))
        if correct in (1, "1"):
            right.append((who, position))
    counts.update(who for who, position in right if (who, position) not in superseded)
    return dict(counts)


def too_few_correct(correct: Mapping[Who, int], min_correct: int) -> set[Who]:
    return {who for who, count in correct.items() if count < min_correct}


def answered_otherwise(answers: Iterable[tuple[Who, str]], allowed: Collection[str]) -> set[Who]:
    """Whose last answer to a question was none of those allowed. `answers` are in the order given."""
    wanted = set(map(fold, allowed))
    return {who for who, answer in dict(answers).items() if wanted.isdisjoint(map(fold, [answer, *ticked(answer)]))}


def ticked(answer: str) -> list[str]:
    """The options in an answer, which is a JSON array if several could be ticked."""
    try:
        return list(map(str, json.loads(answer))) if answer.startswith('["') else [answer]
    except ValueError:
        return [answer]


def cutoff_warning(name: str, cutoff: float, people: int) -> str:
    """Why a speed rule cannot do its work. Blank if it can."""
    if cutoff <= 0:
        cause = f"The cutoff of the rule “{name}” is {cutoff:,.1f} s, which is not above zero, so it excludes nobody."
        return f"{cause} A few very slow people have inflated the standard deviation. A fixed cutoff avoids that."
    if math.isnan(cutoff) and people > 1:
        return f"The rule “{name}” excludes nobody, because fewer than two people have a time."
    return ""

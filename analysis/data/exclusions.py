"""The rules that keep a person out of the analysis. Each takes columns that an export has, and changes nothing.

A rule does not apply to a model, or to someone who was never given its blocks or its question. A rule about speed does
not apply to someone whose time is unknown.
"""

import json
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from analysis.stats.estimates import NotDefined
from studytext.matching import fold
from studytext.wording import listed, quoted

Who = TypeVar("Who", bound=Hashable)
MOST_NAMED = 6  # Conditions in one sentence.


@dataclass(frozen=True)
class Cutoff(Generic[Who]):
    condition: str  # Blank if the cutoff is everyone's.
    seconds: float
    times: Mapping[Who, float]  # In seconds, of the people in the condition.

    @property
    def is_defined(self) -> bool:
        return not math.isnan(self.seconds)

    @property
    def too_fast(self) -> set[Who]:
        return {who for who, time in self.times.items() if time < self.seconds}


def speeder_cutoff(seconds: Iterable[float | None]) -> float:
    """The mean less one sample standard deviation. Missing times are left out, and with under two it is not defined."""
    times = [float(time) for time in seconds if time is not None and not math.isnan(time)]
    if len(times) < 2:
        return NotDefined("a cutoff needs at least two times")
    return statistics.mean(times) - statistics.stdev(times)


def apply_cutoffs(
    total_ms: Mapping[Who, float], faster_than: float | Literal["mean - sd"], values: Mapping[Who, Sequence[str]]
) -> list[Cutoff[Who]]:
    """Find a cutoff for each group of people with the same `values`. Pass every completer, since all count."""
    groups: dict[tuple[str, ...], dict[Who, float]] = defaultdict(dict)
    for who, ms in total_ms.items():
        groups[tuple(map(fold, values.get(who, ())))][who] = ms / 1000
    cutoffs = []
    for _, times in sorted(groups.items()):
        seconds = speeder_cutoff(times.values()) if isinstance(faster_than, str) else float(faster_than)
        cutoffs.append(Cutoff(min(" / ".join(values.get(who, ())) for who in times), seconds, times))
    return cutoffs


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


def could_meet(allowed: Iterable[str], offered: Collection[str]) -> bool:
    """Whether any allowed answer was offered, so that a rule can judge the person. Free text offers no options."""
    return not offered or not set(map(fold, allowed)).isdisjoint(map(fold, offered))


def answered_otherwise(answers: Iterable[tuple[Who, str]], allowed: Collection[str]) -> set[Who]:
    """Find the people whose last answer is not an allowed one. `answers` are in the order given."""
    wanted = set(map(fold, allowed))
    return {who for who, answer in dict(answers).items() if wanted.isdisjoint(map(fold, [answer, *ticked(answer)]))}


def ticked(answer: str) -> list[str]:
    """Split an answer into its options. It is a JSON array if several could be ticked."""
    try:
        return list(map(str, json.loads(answer))) if answer.startswith('["') else [answer]
    except ValueError:
        return [answer]


def cutoff_warnings(name: str, cutoffs: Sequence[Cutoff[Who]], people: int) -> list[str]:
    """Explain why a speed rule cannot exclude anyone. Empty if it can."""
    if useless := [cutoff for cutoff in cutoffs if cutoff.seconds <= 0]:
        nobody = "nobody there" if useless[0].condition else "nobody"
        named = [quoted(cutoff.condition) for cutoff in useless if cutoff.condition]
        where = f" in {len(named):,} conditions" if len(named) > MOST_NAMED else f" for {listed(named)}" * bool(named)
        cause = f"The cutoff of the rule “{name}” is not above zero{where}, so it excludes {nobody}."
        return [f"{cause} A few very slow people have inflated the standard deviation. A fixed cutoff avoids that."]
    timed = sum(len(cutoff.times) for cutoff in cutoffs)
    if people > 1 and timed < 2 and not any(c.is_defined for c in cutoffs):
        return [f"The rule “{name}” excludes nobody, because fewer than two people have a time."]
    return []


def cutoffs_in_words(seconds: Mapping[str, float], digits: int = 2) -> str:
    """Put each condition's cutoff into words, or their range if there are many."""
    if len(seconds) > MOST_NAMED:
        low, high = min(seconds.values()), max(seconds.values())
        return f"{low:,.{digits}f} to {high:,.{digits}f} s in {len(seconds):,} conditions"
    return listed(f"{s:,.{digits}f} s" + f" for {quoted(name)}" * bool(name) for name, s in sorted(seconds.items()))

"""What people do with advice. Each measure is a score for every screen, and NaN where the screen does not count.

- `accuracy_before`, `accuracy_after`: the first, or the final, answer is right. A model's reply with no answer is
  wrong.
- `switching`: the two answers differ, among the screens that have both.
- `switching_to_advice`: the final answer is the advised one, where the first was not.
- `over_reliance`: the final answer is the advised one, where the advice is wrong.
- `under_reliance`: the final answer is wrong, where the advice is right.
- `misled`: the final answer is the advised one, where the first was right and the advice is wrong.
- `corrected`: the final answer is the advised one, where the first was wrong and the advice is right.
- `confidence`: the stated chance that the final answer is right.
- `overconfidence`: that chance, less 1 if the answer is right.
- `brier`: the square of that difference. Lower is better.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.stats.intervals import Scale
from analysis.stats.resampling import Floats


@dataclass(frozen=True)
class Decisions:
    """Each array has an entry for each screen. Answers and advice are "" where there is none."""

    before: Any
    after: Any
    advice: Any
    was_right: Any  # The first answer.
    is_right: Any  # The final answer.
    is_advice_right: Any
    confidence: Floats | None = None  # That the final answer is right, from 0 to 1.

    def scores(self) -> dict[str, Floats]:
        is_answered = (self.before != "") & (self.after != "")
        is_advised, follows = is_answered & (self.advice != ""), self.after == self.advice
        good, bad = is_advised & self.is_advice_right, is_advised & ~self.is_advice_right
        found = {
            "accuracy_before": self.was_right.astype(float),
            "accuracy_after": self.is_right.astype(float),
            "switching": np.where(is_answered, self.before != self.after, np.nan),
            "switching_to_advice": np.where(is_advised & (self.before != self.advice), follows, np.nan),
            "over_reliance": np.where(bad, follows, np.nan),
            "under_reliance": np.where(good, ~follows & ~self.is_right, np.nan),
            "misled": np.where(bad & self.was_right, follows, np.nan),
            "corrected": np.where(good & ~self.was_right, follows, np.nan),
        }
        if self.confidence is None:
            return found
        error = self.confidence - self.is_right
        return found | {"confidence": self.confidence, "overconfidence": error, "brier": error**2}


def scale_of(measure: str) -> Scale | None:
    return None if measure == "overconfidence" else (0, 1)

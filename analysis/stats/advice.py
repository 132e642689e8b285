"""What people do with advice. Each measure is a score for every screen, and NaN where the screen does not count."""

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

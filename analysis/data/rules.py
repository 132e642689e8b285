"""A rule that people must meet to stay in the analysis or to belong to a subgroup, and the same in words."""

from dataclasses import dataclass
from typing import Literal

from studytext.wording import listed, quoted

MANUAL = "researcher"  # The reason of someone whom a researcher excluded, before a colon and their words.


@dataclass(frozen=True)
class Rule:
    faster_than: float | Literal["mean - sd"] | None = None
    within: tuple[str, ...] | None = None  # None stands for the conditions that differ between people.
    blocks: tuple[str, ...] = ()
    min_correct: int | None = None
    question: str | None = None
    answers: tuple[str, ...] = ()

    @property
    def is_relative(self) -> bool:
        """Whether its cutoff depends on the data."""
        return isinstance(self.faster_than, str)

    def met(self) -> str:
        """Completes "people who ..."."""
        if self.faster_than is not None:
            return f"took at least {self._cutoff()}{self._where()}{self._among()}"
        if self.question:
            return f"answered {listed(map(quoted, self.answers), 'or')} to {quoted(self.question)}"
        return f"got at least {self.min_correct} right{self._where()}"

    def broken(self) -> str:
        if self.faster_than is not None:
            return f"took less than {self._cutoff()}{self._where()}{self._among()}"
        if self.question:
            return f"did not answer {listed(map(quoted, self.answers), 'or')} to {quoted(self.question)}"
        return f"got fewer than {self.min_correct} right{self._where()}"

    def _cutoff(self) -> str:
        return "the mean time less one standard deviation" if self.is_relative else f"{self.faster_than:g} s"

    def _among(self) -> str:
        if not self.is_relative or self.within == ():
            return ""
        return f" among those with the same {listed(self.within)}" if self.within else " among those in their condition"

    def _where(self) -> str:
        return f" in {listed(map(quoted, self.blocks))}" if self.blocks else ""

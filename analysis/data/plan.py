"""The `[analysis]` section of a study file, as an export holds it, and the same in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.data.rules import Rule
from studytext.wording import listed, quoted


@dataclass(frozen=True)
class Comparison:
    column: str
    between: tuple[str, ...]
    paired_on: str | None = None
    margin: float | None = None
    question: str | None = None
    answer: str | None = None

    def __str__(self) -> str:
        first, second = self.between
        measure = f", on {quoted(self.question)}" if self.question else ""
        measure += f", in the share of the answer {quoted(self.answer)}" if self.answer else ""
        paired = f", paired on {self.paired_on}" if self.paired_on else ""
        claim = f", about equal within {self.margin:g}" if self.margin else ""
        return f"{self.column}: {quoted(first)} against {quoted(second)}{measure}{paired}{claim}"


@dataclass(frozen=True)
class Plan:
    blocks: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    split: tuple[str, ...] = ()
    resample: str = "both"
    units: tuple[str, ...] | None = None
    exclude: Mapping[str, Rule] = field(default_factory=dict)
    group: Mapping[str, Rule] = field(default_factory=dict)
    compare: tuple[Comparison, ...] = ()
    hypotheses: tuple[str, ...] = ()

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Plan":
        rules: dict[str, Any] = {
            kind: {name: Rule(**_known(Rule, rule)) for name, rule in stored.get(kind, {}).items()}
            for kind in ("exclude", "group")
        }
        rules["compare"] = tuple(Comparison(**_known(Comparison, entry)) for entry in stored.get("compare", ()))
        return cls(**_known(cls, stored) | rules)

    def statements(self) -> list[str]:
        """One sentence for each setting, so that two plans differ exactly where these do."""
        return [
            *(f"Hypothesis: {text}" for text in self.hypotheses),
            f"Analyse {listed(map(quoted, self.blocks)) or 'every screen that has an item and is not a check'}.",
            *([f"Break the results down by {listed(self.by, 'and then')}."] if self.by else []),
            *(f"Repeat the results for each answer to {quoted(name)}." for name in self.split),
            f"Resample {self._resampled()} for intervals and tests.",
            *(f"Exclude, as {quoted(name)}, people who {rule.broken()}." for name, rule in self.exclude.items()),
            *(f"Show the subgroup {quoted(name)}: people who {rule.met()}." for name, rule in self.group.items()),
            *(f"Compare by {comparison}." for comparison in self.compare),
        ]

    def _resampled(self) -> str:
        units = "items, together where the design shows that they share a sampled unit such as a document,"
        if self.units is not None:
            units = (
                f"items, together where they share {listed(map(quoted, self.units), 'or')}," if self.units else "items"
            )
        return {"both": f"both participants and {units}", "items": units}.get(self.resample, self.resample)


def _known(kind: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in stored.items() if name in kind.__dataclass_fields__}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}

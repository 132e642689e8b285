"""Which sections a report has, and the number and file name of each table and figure."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analysis.data.dataset import Dataset
from analysis.report.records import as_json, table_json
from analysis.sections import (
    accuracy,
    agreement,
    comparisons,
    controls,
    deviations,
    labels,
    learning,
    methods,
    participants,
    ratings,
    sensitivity,
    splits,
    survey,
    unreported,
    wins,
)
from analysis.sections.parts import Figure, Part, Section, Table, Text
from analysis.sections.rationales import initial_scores, repairs

FORMAT = 1
SECTIONS = (
    *(deviations, unreported, participants, accuracy),
    *(initial_scores, repairs, wins, ratings),
    *(comparisons, sensitivity, controls, splits, learning, labels, agreement, survey),
)


@dataclass(frozen=True)
class Placed:
    part: Part
    name: str = ""  # Safe in a path, in LaTeX and as an HTML id.
    number: int = 0

    @property
    def kind(self) -> str:
        return type(self.part).__name__.lower()


class Report:
    def __init__(self, data: Dataset, also_by: Sequence[str] = ()) -> None:
        self.data = data
        built = [*(module.build(data) for module in SECTIONS), accuracy.explore(data, also_by)]
        found = [section for section in built if section]
        self.sections = [methods.build(data, found), *found]
        self._numbers: Counter[type] = Counter()
        self._names: set[tuple[type, str]] = set()
        self.placed = {section.key: [self._place(part) for part in section.parts] for section in self.sections}

    @property
    def methods(self) -> str:
        return self.sections[0].methods

    @cached_property
    def warnings(self) -> list[str]:
        parts = (part for section in self.sections for part in section.parts)
        return list(dict.fromkeys(part.text for part in parts if isinstance(part, Text) and part.warning))

    def all(self, kind: type) -> list[Any]:
        return [placed for parts in self.placed.values() for placed in parts if isinstance(placed.part, kind)]

    def as_json(self) -> dict[str, Any]:
        data, version = self.data, self.data.version
        hashes = {name: version.get(name) for name in ("design_hash", "analysis_hash")}
        return {
            "format": FORMAT,
            "study": {"slug": data.about.get("slug"), "title": data.title, "version": version.get("number"), **hashes},
            "simulated": data.simulated,
            "methods": self.methods,
            "warnings": self.warnings,
            "sections": {section.key: self._section_json(section) for section in self.sections},
        }

    def _section_json(self, section: Section) -> dict[str, Any]:
        parts = ((placed.name, placed.part) for placed in self.placed[section.key])
        tables = {name: table_json(part) for name, part in parts if isinstance(part, Table) and not part.data_file}
        return {"title": section.title, **as_json(section.results), "tables": tables}

    def _place(self, part: Part) -> Placed:
        if not isinstance(part, Table | Figure):
            return Placed(part)
        kind, stem = type(part), re.sub(r"[^a-z0-9_]+", "-", part.key.lower())[:80].strip("-") or "untitled"
        names = (stem, *(f"{stem}-{count}" for count in range(2, len(self._names) + 3)))
        name = next(name for name in names if (kind, name) not in self._names)
        self._names.add((kind, name))
        self._numbers[kind] += 1
        return Placed(part, name, self._numbers[kind])

"""A report: its sections, with a number and a file name for each table and figure."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from analysis.data.dataset import Dataset
from analysis.report.records import as_json, table_json
from analysis.sections.parts import Figure, Finding, Part, Section, Table, Text
from analysis.sections.parts.names import readable, titled
from analysis.sections.registry import METHODS, build_sections, titles_in

FORMAT = 1
MOST_FINDINGS, MOST_FROM_ONE = 6, 4  # Besides the planned tests.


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
        self.data, self.titles = data, titles_in(data)
        with titled(self.titles):
            self.sections = build_sections(data, also_by)
            self.findings = [(key, replace(one, text=readable(one.text))) for key, one in _leading(self.sections)]
        self._numbers: Counter[type] = Counter()
        self._names: set[tuple[type, str]] = set()
        drawn = (one.figure for section in self.sections.values() for one in section.findings if one.figure)
        self.main_figure = self._place(main) if (main := next(drawn, None)) else None
        self.placed = {
            key: [
                self.main_figure if self.main_figure and part is main else self._place(part) for part in section.parts
            ]
            for key, section in self.sections.items()
        }

    @property
    def contents(self) -> dict[str, list[str]]:
        """The sections' keys, under the two headings of the table of contents."""
        keys = list(self.sections)
        return {"Results": keys[: keys.index(METHODS)], "How they came about": keys[keys.index(METHODS) :]}

    @property
    def methods(self) -> str:
        return self.sections[METHODS].methods

    @cached_property
    def warnings(self) -> list[str]:
        parts = (part for section in self.sections.values() for part in section.parts)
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
            "interim": data.progress.is_interim,
            "findings": [{"section": key, "text": finding.text} for key, finding in self.findings],
            "main_figure": self.main_figure and self.main_figure.name,
            "methods": self.methods,
            "warnings": self.warnings,
            "sections": {key: self._section_json(key, section) for key, section in self.sections.items()},
        }

    def _section_json(self, key: str, section: Section) -> dict[str, Any]:
        parts = ((placed.name, placed.part) for placed in self.placed[key])
        tables = {name: table_json(part) for name, part in parts if isinstance(part, Table) and not part.data_file}
        return {"title": section.title, **as_json(section.results), "tables": tables}

    def _place(self, part: Part) -> Placed:
        if not isinstance(part, Table | Figure):
            return Placed(part)
        kind, stem = type(part), re.sub(r"[^a-z0-9_]+", "-", part.key.lower())[:80].strip("-") or "untitled"
        names = (stem, *(f"{stem}-{count}" for count in range(2, len(self._names) + 3)))
        name = next(name for name in names if (kind, name) not in self._names)
        self._names.add((kind, name))
        self._numbers[kind] += isinstance(part, Figure) or part.on_page
        return Placed(part, name, self._numbers[kind])


def _leading(sections: dict[str, Section]) -> list[tuple[str, Finding]]:
    """Choose the findings that open the report, each with its section's key."""
    told: dict[str, str] = {}
    planned, others = [], []
    for key, section in sections.items():
        planned += [(key, one) for one in section.findings if one.is_planned]
        own = [one for one in section.findings if not one.is_planned]
        others += [(key, one) for one in own if not one.about or told.setdefault(one.about, key) == key][:MOST_FROM_ONE]
    return [*planned, *others[:MOST_FINDINGS]]

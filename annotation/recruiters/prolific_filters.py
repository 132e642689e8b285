"""Turns eligibility into Prolific's filters. Their values are ids, which are looked up by label at each launch."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from analysis.wording import fold
from annotation.design.countries import COUNTRIES, country_key
from annotation.design.problems import suggest
from annotation.design.recruiting import Eligibility
from annotation.recruiters.interface import Refused

Filter = dict[str, Any]
EDUCATION = "highest-education-level-completed"
DEGREE = re.compile(r"graduate degree|doctorate|bachelor|master|university degree")
DEGREE_IDS = ("4", "5", "6")


def filters_for(wanted: Eligibility, offered: Iterable[Filter]) -> list[Filter]:
    """Refuses on any miss: a study that went out with a filter left off would pay the wrong people."""
    known = _Catalogue(offered)
    filters = [
        known.select("current-country-of-residence", "countries", wanted.countries, _same_country),
        known.select("fluent-languages", "languages", wanted.languages, _same_text),
        known.select("employment-sector", "sectors", wanted.sectors, _same_sector),
        known.degree() if wanted.degree else None,
        known.range("approval_rate", "min_approval", wanted.min_approval, wanted.min_approval and 100),
        known.range("approval_numbers", "min_submissions", wanted.min_submissions),
        known.range("age", "min_age and max_age", wanted.min_age, wanted.max_age),
    ]
    return [found for found in filters if found]


class _Catalogue:
    def __init__(self, offered: Iterable[Filter]) -> None:
        self.filters = {found.get("filter_id"): found for found in offered}

    def select(self, name: str, setting: str, wanted: Iterable[str], same: Callable[[str, str], bool]) -> Filter | None:
        values = []
        for value in wanted:
            choices = self._choices(name, setting)
            found = [key for key, label in choices.items() if same(value, label)]
            if not found:
                shown = COUNTRIES.get(value, value)
                remedy = suggest(shown, list(choices.values()))
                raise Refused(f'study.toml, recruit, {setting}: Prolific has no choice "{shown}". {remedy}')
            values += found
        return {"filter_id": name, "selected_values": list(dict.fromkeys(values))} if values else None

    def degree(self) -> Filter:
        choices = self._choices(EDUCATION, "degree")
        values = [key for key, label in choices.items() if DEGREE.search(fold(label))]
        if not values and not set(DEGREE_IDS) <= set(choices):
            raise Refused("study.toml, recruit, degree: Prolific lists no university degrees. Set degree = false.")
        return {"filter_id": EDUCATION, "selected_values": values or list(DEGREE_IDS)}

    def range(self, name: str, setting: str, lower: int, upper: int = 0) -> Filter | None:
        bounds = {side: bound for side, bound in (("lower", lower), ("upper", upper)) if bound}
        if bounds:
            self._choices(name, setting)
        return {"filter_id": name, "selected_range": bounds} if bounds else None

    def _choices(self, name: str, setting: str) -> dict[str, str]:
        if name not in self.filters:
            raise Refused(f'study.toml, recruit, {setting}: Prolific offers no filter "{name}". Turn that setting off.')
        return {str(key): str(label) for key, label in (self.filters[name].get("choices") or {}).items()}


def _same_text(wanted: str, label: str) -> bool:
    return fold(wanted) == fold(label)


def _same_country(wanted: str, label: str) -> bool:
    return _same_text(wanted, country_key(label))


def _same_sector(wanted: str, label: str) -> bool:
    """Prolific does not document its sectors' labels, so "healthcare" stands for any that names health or medicine."""
    return (
        bool(re.search(r"\b(health|medic)", fold(label))) if fold(wanted) == "healthcare" else _same_text(wanted, label)
    )

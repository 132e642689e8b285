"""Turns eligibility into Prolific's filters, and back into words. Names are looked up in the account at each launch."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

from annotation.engine.problems import suggest
from annotation.engine.spec.countries import COUNTRIES, country_key
from annotation.engine.spec.recruit_settings import Eligibility, Range, Targeting, filter_phrase
from annotation.recruiting.platforms.interface import Refused
from annotation.recruiting.platforms.prolific.api import Api
from studytext.matching import fold
from studytext.wording import counted, listed

Filter = dict[str, Any]
EDUCATION = "highest-education-level-completed"
DEGREE = re.compile(r"graduate degree|doctorate|bachelor|master|university degree")
DEGREE_IDS = ("4", "5", "6")
STUDY_BLOCKLIST = "previous_studies_blocklist"
PEOPLE_LISTS = {"custom_allowlist": "allowlist", "custom_blocklist": "blocklist"}  # With the setting for each.
GROUPS = ("and", "or")


class Catalogue:
    """The filters, filter sets and participant groups of one workspace. Each is read once, and only if it is needed."""

    def __init__(self, api: Api, in_workspace: Callable[[], Mapping[str, str]]) -> None:
        self.api, self.in_workspace = api, in_workspace

    def filters_for(self, wanted: Eligibility, blocked: Iterable[str] = ()) -> list[Filter]:
        """Turn eligibility into filters. Refuse on any miss: leaving a filter off would pay the wrong people."""
        filters = [
            self._select("current-country-of-residence", "countries", wanted.countries, _same_country),
            self._select("fluent-languages", "languages", wanted.languages, _same_text),
            self._select("employment-sector", "sectors", wanted.sectors, _same_sector),
            self._degree() if wanted.degree else None,
            self._range(
                "approval_rate", "min_approval", wanted.min_approval or None, 100 if wanted.min_approval else None
            ),
            self._range("approval_numbers", "min_submissions", wanted.min_submissions or None, None),
            self._range("age", "min_age and max_age", wanted.min_age or None, wanted.max_age or None),
            *self._targeted(wanted.targeting),
            _selected(STUDY_BLOCKLIST, blocked),
        ]
        return _combined(found for found in filters if found)

    def filters_of(self, study: Mapping[str, Any]) -> list[Filter]:
        """A study's own filters, or those of the filter set that it names."""
        if study.get("filters") or not study.get("filter_set_id"):
            return list(study.get("filters") or ())
        version = {"version_number": study["filter_set_version"]} if study.get("filter_set_version") else {}
        return list(self.api.get(f"/filter-sets/{study['filter_set_id']}/", **version)["filters"])

    def words(self, filters: list[Filter], asked: Eligibility) -> str:
        """Complete "People must" from filters. The everyday settings keep their own wording, if all are among them."""
        everyday, others = replace(asked, targeting=Targeting()), filters
        with suppress(Refused):
            theirs, ours = list(map(self.plain, filters)), list(map(self.plain, self.filters_for(everyday)))
            if all(found in theirs for found in ours):
                others = [found for found in filters if self.plain(found) not in ours]
                return listed([*everyday.phrases, *map(self._phrase, others)])
        return listed(map(self._phrase, others))

    def plain(self, chosen: Filter) -> Filter:
        """The form in which two filters that admit the same people are equal, whatever defaults Prolific filled in."""
        name, bounds = chosen["filter_id"], chosen.get("selected_range") or {}
        limits = self._offered.get(name, {}) if bounds else {}
        sides = (("lower", limits.get("min")), ("upper", limits.get("max")))
        parts = {
            "selected_values": sorted(map(str, chosen.get("selected_values") or ())),
            "selected_range": {side: bounds[side] for side, limit in sides if bounds.get(side) not in (None, limit)},
            "selected_filters": [self.plain(child) for child in chosen.get("selected_filters") or ()],
            "weightings": chosen.get("weightings"),
        }
        return {"filter_id": name} | {part: value for part, value in parts.items() if value}

    def _targeted(self, wanted: Targeting) -> Iterator[Filter | None]:
        for name, chosen in wanted.filters.items():
            yield self._named(name, chosen)
        if wanted.filter_set:
            yield from self._look_up("/filter-sets/", "filter_set", "filter set", [wanted.filter_set])[0]["filters"]
        for side, setting in (("allowlist", "groups"), ("blocklist", "exclude_groups")):
            if names := getattr(wanted, setting):
                found = self._look_up("/participant-groups/", setting, "participant group", names)
                yield self._ids(f"participant_group_{side}", setting, [group["id"] for group in found])
        for name, setting in PEOPLE_LISTS.items():
            yield self._ids(name, setting, getattr(wanted, setting))

    def _named(self, name: str, chosen: tuple[str, ...] | Range) -> Filter | None:
        """A filter by its id or its title, with choices by their labels or their ids."""
        setting, titles = f"filters, {name}", {key: str(one.get("title") or key) for key, one in self._offered.items()}
        if not (found := [name] if name in titles else [key for key in titles if _is_named(name, key, titles[key])]):
            raise _refusal(setting, f"Prolific offers no such filter. {suggest(name, [*titles, *titles.values()])}")
        if len(found) > 1:
            raise _refusal(setting, f"several filters have this title. Use one of their ids: {', '.join(found)}.")
        (key,) = found
        if key in PEOPLE_LISTS:
            raise _refusal(setting, f"write these ids in {PEOPLE_LISTS[key]} = [...], which keeps them out of exports.")
        if isinstance(chosen, Range) != (self._offered[key].get("type") == "range"):
            shape = 'a list of choices, such as ["Yes"]' if isinstance(chosen, Range) else "{ min = ..., max = ... }"
            raise _refusal(setting, f"this filter takes {shape}.")
        if isinstance(chosen, Range):
            return self._range(key, setting, chosen.min, chosen.max)
        return self._select(key, setting, chosen, _same_text, by_id=True)

    def _select(
        self, name: str, setting: str, wanted: Iterable[str], same: Callable[[str, str], bool], by_id: bool = False
    ) -> Filter | None:
        values = []
        for value in wanted:
            choices = self._choices(name, setting)
            found = [key for key, label in choices.items() if same(value, label)]
            if not found and not (by_id and value in choices):
                shown = value if by_id else COUNTRIES.get(value, value)
                raise _refusal(setting, f'Prolific has no choice "{shown}". {suggest(shown, choices.values())}')
            values += found or [value]
        return _selected(name, values)

    def _degree(self) -> Filter | None:
        choices = self._choices(EDUCATION, "degree")
        values = [key for key, label in choices.items() if DEGREE.search(fold(label))]
        if not values and not set(DEGREE_IDS) <= set(choices):
            raise _refusal("degree", "Prolific lists no university degrees. Set degree = false.")
        return _selected(EDUCATION, values or DEGREE_IDS)

    def _range(self, name: str, setting: str, lower: float | date | None, upper: float | date | None) -> Filter | None:
        if lower is None and upper is None:
            return None
        offered, sides = self._filter(name, setting), (("lower", lower), ("upper", upper))
        bounds = {side: str(bound) if isinstance(bound, date) else bound for side, bound in sides if bound is not None}
        _check_bounds(list(bounds.values()), offered, setting)
        return {"filter_id": name, "selected_range": bounds}

    def _ids(self, name: str, setting: str, ids: Iterable[str]) -> Filter | None:
        if found := _selected(name, ids):
            self._filter(name, setting)
        return found

    def _look_up(self, path: str, setting: str, noun: str, names: Iterable[str]) -> list[dict[str, Any]]:
        known, found = [one for one in self.api.results(path, **self.in_workspace()) if not one.get("is_deleted")], []
        for name in names:
            named = [one for one in known if _is_named(name, one["id"], one["name"])]
            if not named:
                remedy = suggest(name, [one["name"] for one in known])
                raise _refusal(setting, f'this Prolific workspace has no {noun} "{name}". {remedy}')
            if len(named) > 1:
                ids = ", ".join(one["id"] for one in named)
                raise _refusal(setting, f'several are named "{name}". Use one of their ids: {ids}.')
            found += named
        return found

    def _phrase(self, chosen: Filter) -> str:
        name, values = chosen["filter_id"], chosen.get("selected_values") or ()
        if name in GROUPS:
            return f"({listed(map(self._phrase, chosen['selected_filters']), name)})"
        if _is_list(name):
            return "not " * name.endswith("blocklist") + _list_phrase(name, len(values))
        title = str(self._offered.get(name, {}).get("title") or name)
        if bounds := chosen.get("selected_range"):
            return filter_phrase(title, Range.model_construct(min=bounds.get("lower"), max=bounds.get("upper")))
        labels = self._offered.get(name, {}).get("choices") or {}
        return filter_phrase(title, tuple(str(labels.get(value, value)) for value in values))

    def _choices(self, name: str, setting: str) -> dict[str, str]:
        return {str(key): str(label) for key, label in (self._filter(name, setting).get("choices") or {}).items()}

    def _filter(self, name: str, setting: str) -> Filter:
        if name not in self._offered:
            raise _refusal(setting, f'Prolific offers no filter "{name}". Turn that setting off.')
        return self._offered[name]

    @cached_property
    def _offered(self) -> dict[str, Filter]:
        return {str(found.get("filter_id")): found for found in self.api.results("/filters/", **self.in_workspace())}


def prescreeners(filters: Iterable[Filter]) -> list[Filter]:
    """The filters that stand for something a person told Prolific, in a fixed order."""
    asked = (found for found in filters if not _is_list(found["filter_id"]))
    return sorted(asked, key=lambda found: found["filter_id"])


def _combined(filters: Iterable[Filter]) -> list[Filter]:
    """List each filter once, as Prolific requires. Two blocklists add up, and any other repeat is refused."""
    once: dict[object, Filter] = {}
    for number, found in enumerate(filters):
        name = found["filter_id"]
        earlier = once.setdefault(number if name in GROUPS else name, found)
        if name.endswith("blocklist"):
            once[name] = _selected(name, [*earlier["selected_values"], *found["selected_values"]]) or found
        elif earlier != found:
            both = "among the preset, filter_set, filters and the other settings"
            raise Refused(f'study.toml, recruit: the filter "{name}" is set twice, {both}. Keep one.')
    return list(once.values())


def _check_bounds(bounds: list[Any], offered: Filter, setting: str) -> None:
    least, most, kind = offered.get("min"), offered.get("max"), offered.get("data_type")
    is_date = kind == "date" or isinstance(least, str)
    if any(isinstance(bound, str) != is_date or (kind == "integer" and bound % 1) for bound in bounds):
        wanted = "dates, such as 2025-07-11" if is_date else "whole numbers" if kind == "integer" else "numbers"
        raise _refusal(setting, f"this filter takes {wanted}.")
    if bounds != sorted(bounds):
        raise _refusal(setting, "the lowest value is above the highest. Swap them.")
    limits: list[Any] = [limit[:10] if isinstance(limit, str) else limit for limit in (least, most)]  # No time of day.
    least, most = limits
    if (least is not None and bounds[0] < least) or (most is not None and bounds[-1] > most):
        raise _refusal(setting, f"Prolific takes values of {Range.model_construct(min=least, max=most).words}.")


def _list_phrase(name: str, size: int) -> str:
    if name.startswith("previous_studies"):
        return f"have taken part in {'any of ' * (size > 1)}{counted(size, 'earlier study', 'earlier studies')}"
    if name.startswith("participant_group"):
        return f"be in {'any of ' * (size > 1)}{counted(size, 'participant group')}"
    return f"be on a list of {counted(size, 'person', 'people')}"


def _selected(name: str, values: Iterable[str]) -> Filter | None:
    distinct = list(dict.fromkeys(values))
    return {"filter_id": name, "selected_values": distinct} if distinct else None


def _refusal(setting: str, what: str) -> Refused:
    return Refused(f"study.toml, recruit, {setting}: {what}")


def _is_list(name: str) -> bool:
    return name.endswith(("allowlist", "blocklist"))


def _is_named(wanted: str, key: str, title: str) -> bool:
    return fold(wanted) in (fold(key), fold(title))


def _same_text(wanted: str, label: str) -> bool:
    return fold(wanted) == fold(label)


def _same_country(wanted: str, label: str) -> bool:
    return _same_text(wanted, country_key(label))


def _same_sector(wanted: str, label: str) -> bool:
    """Prolific does not document its sectors' labels, so "healthcare" stands for any that names health or medicine."""
    if fold(wanted) == "healthcare":
        return bool(re.search(r"\b(health|medic)", fold(label)))
    return _same_text(wanted, label)

"""Reads what a version froze. It never changes, so each process keeps it."""

import json
from functools import lru_cache

from annotation.design.items import Row
from annotation.design.plan import Screen
from annotation.design.schema import Design
from annotation.design.script import Script
from annotation.models import Item, Version


@lru_cache(maxsize=256)
def script_of(version_id: int) -> Script:
    """The analysis settings in it may be out of date: read those with `design_of`."""
    version = Version.objects.get(pk=version_id)
    return Script(design_of(version), version.texts)


def design_of(version: Version) -> Design:
    return Design.model_validate_json(version.design)


def store_design(design: Design) -> str:
    """As text, because PostgreSQL would reorder a JSON object's keys, and with them the rows of a grid."""
    return json.dumps(design.model_dump(mode="json"))


@lru_cache(maxsize=4096)
def row_of(version_id: int, key: str) -> Row:
    return Item.objects.values_list("columns", flat=True).get(version_id=version_id, key=key) if key else {}


def as_screens(stored: list[list[object]]) -> tuple[Screen, ...]:
    return tuple(map(Screen._make, stored))


def forget() -> None:
    """For when the database is replaced under a running process."""
    script_of.cache_clear()
    row_of.cache_clear()

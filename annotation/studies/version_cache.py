"""Reads a version's design and items. They never change, so each process caches them."""

import json
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

from django.db.models import F

from annotation.core.db import guard
from annotation.core.errors import Refusal
from annotation.engine.flow.script import Script
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.spec.schema import Design
from annotation.models import Item, Study, Version, statements

P = ParamSpec("P")
T = TypeVar("T")
CACHES: list[Any] = []


def kept(most: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`lru_cache` for a function of row ids. A result is not reused once the ids may have come to mean other rows."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @lru_cache(maxsize=most)
        def cached(scope: Hashable, *args: Any, **kwargs: Any) -> T:
            return function(*args, **kwargs)

        @wraps(function)
        def in_scope(*args: P.args, **kwargs: P.kwargs) -> T:
            return cached(guard.current().cache_scope, *args, **kwargs)  # type: ignore[arg-type]

        CACHES.append(cached)
        return in_scope

    return decorate


@kept(256)
def script_of(version_id: int | None) -> Script:
    """Get a version's cached script. Its analysis and model settings may be stale: read those with `design_of`."""
    version = Version.objects.get(pk=version_id or 0)
    return Script(design_of(version), version.texts)


def design_of(version: Version) -> Design:
    return Design.model_validate_json(version.design)


def latest_design(study_id: int) -> Design:
    """Read a study's current design, uncached, because the settings for models can change within a version."""
    return design_of(Version.objects.only("design").get(study=study_id, study__current=F("pk")))


def store_design(design: Design) -> str:
    """Write a design as text. In a JSON column, PostgreSQL would reorder its keys, and so the rows of a grid."""
    return json.dumps(design.model_dump(mode="json"))


@kept(4096)
def row_of(version_id: int, key: str) -> Row:
    return statements.get(Item, version=version_id, key=key).columns if key else {}


def require_plan(study: Study) -> None:
    if study.version.state != Version.State.PLANNED:
        items = design_of(study.version).source_section
        raise Refusal(
            f"{study.slug} has no plan yet, because a model has to write its {items}. "
            f'Choose "Generate {items}" on its page, or use the command studyapp generate {study.slug}.'
        )


def require_not_archived(study: Study) -> None:
    if study.archived_at:
        raise Refusal(f'{study.slug} is archived. Choose "Bring back from the archive" on its page first.')


def as_screens(stored: list[list[object]]) -> tuple[Screen, ...]:
    return tuple(map(Screen._make, stored))


def forget() -> None:
    """Empty every cache, as in a new process."""
    guard.current().begin_work()
    for cache in CACHES:
        cache.cache_clear()

"""Writes names such as `surface_control` as words, wherever people read them. CSV and JSON files keep the names."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from analysis.data.dataset import Dataset

JOINED = re.compile(r"(?<![\w-])[^\W_]+(?:_[^\W_]+)+(?![\w-])")
_TITLES: ContextVar[Mapping[str, str]] = ContextVar("titles")


def in_study(data: Dataset) -> dict[str, str]:
    """Give words for the names of a study's parts and columns. A table's values, such as systems, stay as written."""
    plan, questions = data.plan, data.questions.values()
    names = [
        *(*data.questions, *data.blocks, *data.arms, *plan.exclude, *plan.group, *plan.change, *plan.by, *plan.split),
        *(name for question in questions for name in (*question.grid, *question.parts)),
        *(name for question in questions if not question.names_systems for name in question.compares),
        *(name for comparison in plan.compare for name in comparison.columns),
    ]
    return {name: name.replace("_", " ") for name in names}


@contextmanager
def titled(titles: Mapping[str, str]) -> Iterator[None]:
    token = _TITLES.set(titles)
    try:
        yield
    finally:
        _TITLES.reset(token)


def readable(text: str) -> str:
    titles = _TITLES.get({})
    return JOINED.sub(lambda name: titles.get(name[0], name[0]), text) if "_" in text else text

"""Gives an export of release 0.1.0 what later ones carry: current scores, and which answers belong together."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from annotation.design.compiler import read_items
from annotation.design.edits import Edition
from annotation.design.history import History
from annotation.design.items import Item, Row
from annotation.design.rescoring import Readings
from annotation.design.schema import Design
from annotation.services.export.history import describe_history

Json = dict[str, Any]
Tables = dict[str, pd.DataFrame]
Rows = dict[tuple[int, str], Row]


def upgrade(folder: Path, tables: Tables, about: Json) -> tuple[Tables, Json]:
    """Such an export does not say which edits were minor, so a respelt question counts as another one."""
    if "edits" in about or "imported" in about:
        return tables, about
    answers = tables["responses"].astype({"version": int})
    rows, planned = _rows(answers), [version for version in about["versions"] if version["cells"]]
    editions = [Edition(version["number"], Design.model_validate(version["design"])) for version in planned]
    items = [_items(folder / v["folder"], edition, rows) for v, edition in zip(planned, editions, strict=True)]
    readings = Readings(History(zip(editions, items, strict=True)))

    @cache
    def read(number: int, block: str, name: str, item: str, given: str) -> tuple[Any, ...]:
        reading = readings[number, block, name]
        return readings.history.item_name(number, item), reading.name, *reading.score(given, item, rows[number, item])

    found = [read(*stored) for stored in answers[["version", "block", "question", "item", "answer"]].to_numpy()]
    new = pd.DataFrame(found, answers.index, ["same_item", "same_question", "gold", "correct"], object)
    before = {"original_correct": answers["correct"], "original_value": answers["value"]}
    responses = tables["responses"].assign(**before, **new.astype({"correct": float}))
    return tables | {"responses": responses}, about | describe_history(readings.history, {})


def _rows(answers: pd.DataFrame) -> Rows:
    shown = answers.drop_duplicates(["version", "item"]).set_index(["version", "item"]).filter(regex=r"^item\.")
    names = [name.removeprefix("item.") for name in shown.columns]
    return {key: dict(zip(names, cells, strict=True)) for key, *cells in shown.itertuples()}


def _items(folder: Path, edition: Edition, rows: Rows) -> Iterator[Item]:
    """Rationales that a model wrote are in no folder, so of those only the ones that were answered are known."""
    if edition.design.rationales:
        yield from (Item(key, row) for (number, key), row in rows.items() if number == edition.number and key)
    else:
        yield from read_items(folder, edition.design)

"""Tells the analysis what it cannot see in a rationale study's items."""

from collections.abc import Sequence

from analysis.data.traits import ItemSource
from analysis.sections.rationales import FORMAT_ORDER
from annotation.engine.planning.items import Item
from annotation.engine.planning.traits import SOURCE_TRAITS, SourceTraits
from annotation.engine.spec.schema import Design
from annotation.rationales.design.pools import WAITING
from annotation.rationales.design.settings import MADE_COLUMNS, rationales_of
from studytext.matching import fold


def _model_decides(design: Design, items: Sequence[Item], columns: Sequence[str]) -> bool:
    """Once a model has answered, it has also decided which examples are kept, and so every column's values."""
    if not (settings := rationales_of(design)) or settings.file:
        return False
    written = set(MADE_COLUMNS) - {"example", "format"}
    return items[0].columns["model_answer"] != WAITING or not written.isdisjoint(map(fold, columns))


SOURCE_TRAITS["rationales"] = SourceTraits(ItemSource(units=["example"], by={"format": FORMAT_ORDER}), _model_decides)

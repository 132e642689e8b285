"""A source of items: a section of `study.toml` that makes the main items from the rows of `[items]`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from analysis.data import traits
from annotation.engine.folder import Folder
from annotation.engine.planning.items import Item
from annotation.engine.problems import DesignError
from annotation.engine.spec.schema import Design, add_source_section
from annotation.engine.tables import Saved, Table
from studytext.values import Section


class NoItems(DesignError):
    """The folder is sound, but none of what was generated for it makes an item."""


class Material(Protocol):
    """All that a source read from one folder."""

    @property
    def inputs(self) -> Sequence[Item]:
        """The rows that it makes items from. A version that still needs generation stores these."""

    @property
    def texts(self) -> Mapping[str, str]:
        """Files that are frozen with the study's own texts."""

    @property
    def content(self) -> Sequence[object]:
        """What the design's hash covers in place of the items, so that it is the same before and after generation."""

    def items(self, outputs: Sequence[Any] | None) -> tuple[list[Item], bool]:
        """The items that generated `outputs` make, and whether they are only stand-ins, because there are none yet."""

    def outlook(self) -> list[str]:
        """Lines for the overview of a study that still needs generation."""


@dataclass(frozen=True)
class ItemSource:
    section: str
    description: str
    settings: type[Section]
    unseen: Collection[str]  # The settings whose change makes no new version.
    # Reads the file of `[items]`, given the unchecked study file. Returns an empty table with the columns that the
    # items will have, and the rows.
    read_rows: Callable[[Folder, str, Saved, dict[str, Any]], tuple[Table, Sequence[Any]]]
    read_material: Callable[[Folder, Any, Sequence[Any]], Material]  # Given the section's settings, and those rows.
    codebook: traits.ItemSource | None = None
    # Given the items and some columns' names, says whether generation decides which values those columns have.
    decides: Callable[[Design, Sequence[Item], Sequence[str]], bool] | None = None


SOURCES: dict[str, ItemSource] = {}


def register(source: ItemSource) -> None:
    SOURCES[source.section] = source
    add_source_section(source.section, source.settings, source.description)

"""The `[analysis]` section of `study.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from annotation.design.values import Column, Count, Lowered, Name, Names, Section, Texts


class Rule(Section):
    """What a person must do to stay in the analysis, or to belong to a group."""

    faster_than: Annotated[Annotated[float, Field(gt=0)] | Literal["mean - sd"] | None, Lowered] = None
    blocks: Names = ()
    min_correct: Count | None = None


class Comparison(Section):
    column: str
    between: Annotated[Texts, Field(min_length=2, max_length=2)]
    paired_on: Column | None = None
    margin: Annotated[float, Field(gt=0, lt=1)] | None = None


class Analysis(Section):
    blocks: Names = ()
    by: Texts = ()
    exclude: dict[Name, Rule] = {}
    group: dict[Name, Rule] = {}
    compare: tuple[Comparison, ...] = ()

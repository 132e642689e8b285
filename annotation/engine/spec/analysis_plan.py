"""The `[analysis]` section of `study.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from studytext.values import Count, Label, Lowered, Name, Names, Section, Texts


class Rule(Section):
    """What a person must do to stay in the analysis, or to belong to a group."""

    faster_than: Annotated[
        Annotated[float, Field(gt=0, allow_inf_nan=False)] | Literal["mean - sd"] | None, Lowered
    ] = None
    within: Texts | None = None  # Unset means each condition that differs between people.
    blocks: Names = ()
    min_correct: Count | None = None
    question: Label | None = None
    answers: Texts = ()


class Comparison(Section):
    column: Label
    between: Annotated[Texts, Field(min_length=2, max_length=2)]
    paired_on: Label | None = None
    margin: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    question: Label | None = None  # Unset means the first question that has a right answer.
    answer: Label | None = None  # Compares the share of this answer, in place of accuracy or a Likert value.


class Analysis(Section):
    hypotheses: Texts = ()
    blocks: Names = ()
    by: Texts = ()
    split: Texts = ()
    resample: Annotated[Literal["both", "participants", "items"], Lowered] = "both"
    units: Texts | None = None  # Unset means those that the design shows to be sampled.
    exclude: dict[Name, Rule] = {}
    group: dict[Name, Rule] = {}
    compare: tuple[Comparison, ...] = ()

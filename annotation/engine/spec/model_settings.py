"""The `[models]` section of `study.toml`: how a model takes the study. No person sees any of it."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from studytext.values import Count, Label, Lowered, Names, Section, Text

Price = Annotated[Decimal, Field(ge=0, le=100_000)]


class Prices(Section):
    """US dollars for a million tokens."""

    input: Price
    output: Price


class Models(Section):
    system: Text = ""
    blocks: Names = ()  # Empty for every block that shows items and is not a check.
    instructions: bool = True
    question: bool = True  # Whether the question and its options follow the stimulus.
    pick: Annotated[Literal["ask", "likelihood"], Lowered] = "ask"
    history: bool = False
    json_schema: bool = True  # Whether a server is asked to hold the reply to the options.
    samples: Annotated[Count, Field(le=1_000)] = 1
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None  # Unset means 0, unless the model refuses that.
    max_tokens: Annotated[Count, Field(le=1_000_000)] | None = None
    parameters: dict[Label, JsonValue] = {}
    prices: dict[Label, Prices] = {}

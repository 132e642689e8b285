"""The `[rationales]` section of `study.toml`: a model makes the items, and its mistakes decide which are kept."""

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, PlainValidator
from pydantic_core import PydanticCustomError

from studytext.matching import fold
from studytext.values import Count, Label, Lowered, Names, Section

# What an item has beside its example's own columns. The first five have a place of their own on the screen.
ROLES = ("passage", "question", "answer", "model_answer", "rationale")
MADE_COLUMNS = ("example", "format", "rationale", "model_answer", "wrong_formats", "steps")
# The longest replies. They change no prompt, so raising one keeps the version and its finished rationales.
USUAL_LIMITS = {"rationale_tokens": 512, "answer_tokens": 64}

Tokens = Annotated[Count, Field(le=10_000_000)]


def _how_many(value: Any) -> Any:
    if isinstance(value, str) and fold(value) in ("all", "none"):
        return "all" if fold(value) == "all" else [0, 0]
    bounds = list(value) if isinstance(value, list | tuple) else [value, value]
    if len(bounds) == 2 and all(type(bound) is int for bound in bounds) and 0 <= bounds[0] <= bounds[1]:
        return bounds
    raise PydanticCustomError("range", 'Write "all", a number such as 3, or a range such as [3, 5]')


class Rationales(Section):
    file: Label | None = None  # Rationales and answers that exist already.
    model: Label | None = None  # What revises those.
    columns: dict[Literal["passage", "question", "answer"], Label] = {}
    several: Annotated[Literal["parts", "alternatives"] | None, Lowered] = None
    formats: Names = ()  # Empty for those in `file`, or else for all that there are.
    wrong: Annotated[Any, PlainValidator(_how_many)] = "all"
    keep: Annotated[Literal["wrong", "right", "all"] | None, Lowered] = None
    new_people: bool = False
    exemplars: Label | None = None
    most_exemplars: Annotated[int, Field(ge=0)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None  # Unset means 0, unless the model refuses that.
    rationale_tokens: Tokens | None = None  # Unset means USUAL_LIMITS, and more room after a cut-off.
    use_cut_off: bool = False  # Whether a rationale that ran into that limit is used as far as it goes.
    answer_tokens: Tokens | None = None
    context_tokens: Tokens = 4096
    parameters: dict[Label, JsonValue] = {}

    def wrong_in(self, formats: int) -> range:
        """How many of an example's formats may have answered wrongly, for it to be kept."""
        low, high = (formats, formats) if self.wrong == "all" else self.wrong
        return range(low, high + 1)

    def keeps(self, correct: bool) -> bool:
        """Whether one format of a kept example is shown. Unless 0 is in the range, only the wrong ones are."""
        keep = self.keep or ("wrong" if self.wrong == "all" or self.wrong[0] else "all")
        return keep != ("wrong" if correct else "right")

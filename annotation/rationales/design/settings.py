"""The `[rationales]` section of `study.toml`: a model makes the items, and its mistakes decide which are kept."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator
from pydantic_core import PydanticCustomError

from annotation.engine.spec.schema import Design
from studytext.matching import fold
from studytext.values import Count, Label, Lowered, Names, Parameters, Section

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
    file: Label | None = None
    """A table of rationales and answers that you have already, in place of `generate`."""
    model: Label | None = None
    """The model that revises those in `file`. Setting it later makes no new version."""
    columns: dict[Literal["passage", "question", "answer"], Label] = {}
    """Your columns for `passage`, `question` and `answer`: see [questions](rationales.md#questions)."""
    several: Annotated[Literal["parts", "alternatives"] | None, Lowered] = None
    """Whether [several answers](rationales.md#questions) are the `"parts"` of one, or `"alternatives"`."""
    by_dataset: bool = False
    """Treats each value of the questions' column `dataset`, if they have one, as a data set. Each has its own kind of
    answer, and the report shows them side by side."""
    datasets: dict[Label, Label] = {}
    """Data sets that are in files of their own, each under its name, as in `{ Quoref = "quoref.json", PubMedQA =
    "ori_pqal.json" }`. Their questions join those in `[items]`, whose file you can list too, to name it."""
    formats: Names = ()
    """The formats to use. By default all, or those in `file`."""
    wrong: Annotated[Any, PlainValidator(_how_many)] = "all"
    """How many formats must answer an example wrongly to keep it: `"all"`, a number, or a range such as `[3, 5]`."""
    keep: Annotated[Literal["wrong", "right", "all"] | None, Lowered] = None
    """Which formats of a kept example are shown: `"wrong"`, `"right"` or `"all"`. By default the wrong ones, or all if
    `wrong` allows 0."""
    control: bool = False
    """Has the model also revise each criticised rationale with no feedback, which takes two more calls for each. The
    report compares feedback with that. Setting it later makes no new version."""
    new_people: bool = False
    """Turns away whoever took another study of the same questions."""
    exemplars: Label | None = None
    """A file of [few-shot exemplars](rationales.md#exemplars), in place of the pool that ships."""
    most_exemplars: Annotated[int, Field(ge=0)] | None = None
    """The most exemplars in a prompt. By default all that fit."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """The temperature of every call. By default 0, unless the model refuses that."""
    rationale_tokens: Tokens | None = None
    """The longest rationale, with its reasoning. By default the paper's 512, and more after a cut-off."""
    use_cut_off: bool = False
    """Uses a rationale that ran into `rationale_tokens` as far as it goes, and gives it no more room. It stays marked
    `truncated`."""
    answer_tokens: Tokens | None = None
    """The longest answer, with its reasoning. By default the paper's 64, and more after a cut-off."""
    context_tokens: Tokens = 4096
    """The budget for a prompt and a reply of 512 or 64 tokens, which decides how many exemplars fit. A longer reply
    needs a larger context on the server."""
    parameters: Parameters = {}
    """Sent to the API as they are."""

    @property
    def has_datasets(self) -> bool:
        return self.by_dataset or bool(self.datasets)

    def wrong_in(self, formats: int) -> range:
        """How many of an example's formats may have answered wrongly, for it to be kept."""
        low, high = (formats, formats) if self.wrong == "all" else self.wrong
        return range(low, high + 1)

    def keeps(self, correct: bool) -> bool:
        """Whether one format of a kept example is shown. Unless 0 is in the range, only the wrong ones are."""
        keep = self.keep or ("wrong" if self.wrong == "all" or self.wrong[0] else "all")
        return keep != ("wrong" if correct else "right")


def rationales_of(design: Design) -> Rationales | None:
    return design.source if isinstance(design.source, Rationales) else None


def shows_rationale(design: Design, block: str) -> bool:
    draw = design.blocks[block].draw
    return bool(rationales_of(design)) and "rationale" in design.blocks[block].shown and not (draw and draw.file)

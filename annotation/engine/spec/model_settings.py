"""The `[models]` section of `study.toml`: how a model takes the study, and what models cost. No person sees it."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from studytext.values import BLOCK, Count, Label, Lowered, Names, Parameters, Section, Text

Price = Annotated[Decimal, Field(ge=0, le=100_000)]


class Prices(Section):
    input: Price
    """US dollars for a million tokens of prompt."""
    output: Price
    """US dollars for a million tokens of reply."""


class Models(Section):
    system: Text = ""
    """The system prompt."""
    blocks: Annotated[Names, BLOCK] = ()
    """The blocks that models take. By default those that show items and are not checks, and in a
    survey all but checks. A model takes no block that has a chat."""
    instructions: bool = True
    """Whether the model reads the instructions that people read."""
    question: bool = True
    """Whether the question and its options follow the stimulus. Turn it off when the stimulus asks its own."""
    audio: bool = False
    """Sends the study's sound clips, to a model that takes sound. Without it, a run that needs them is refused.
    Providers can charge far more for sound than for text, so give that price as `input` in `prices`."""
    pick: Annotated[Literal["ask", "likelihood"], Lowered] = "ask"
    """`"likelihood"` chooses among texts shown side by side by taking [the
    likeliest](models.md#likelihood-of-whole-texts), as for minimal pairs."""
    history: bool = False
    """One conversation for each distinct walk, with the earlier screens, answers and feedback."""
    json_schema: bool = True
    """Asks the server to [hold the reply to the options](models.md#asking-for-an-answer). Turn it off if your system
    prompt asks for an explanation."""
    samples: Annotated[Count, Field(le=1_000)] = 1
    """How often each screen is asked. Raising it extends the same run."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """If you set it, a model that refuses it stops the run. By default 0, which is dropped for such a model, and the
    run notes that."""
    max_tokens: Annotated[Count, Field(le=1_000_000)] | None = None
    """The longest reply, with its reasoning. A limit that you set is never passed. By default 256 for one choice,
    otherwise 1,024, and [more after a cut-off](models.md#cut-off-replies)."""
    parameters: Parameters = {}
    """Sent to the API as they are, such as `{ reasoning_effort = "low" }`."""
    prices: dict[Label, Prices] = {}
    """Prices for each model's name. Without them, cost is shown in tokens."""
    chat_budget: Annotated[Decimal, Field(gt=0, le=1_000_000, decimal_places=2)] | None = None
    """The most US dollars that [live chats](chat.md#the-cap-on-cost) may cost. It needs `prices`. By default, what
    the launched places would cost if every message and reply were as long as it may be."""
    chat_tokens: Count | None = None
    """The same cap in tokens, for models with no `prices`."""

    def prices_of(self, model: str) -> Prices | None:
        return self.prices.get(model) or self.prices.get(model.partition(":")[2])

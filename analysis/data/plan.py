"""The `[analysis]` section of a study file or an import's mapping, and the same in words."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from studytext.values import Count, Label, Lowered, Name, Names, Section, Texts
from studytext.wording import listed, quoted

MANUAL = "researcher"  # The reason of someone whom a researcher excluded, before a colon and their words.
SYSTEM = "system"
# What results can be broken down by, besides the questions and the items' columns.
OWN_COLUMNS = ("arm", "cell", "block", "position", "item", "participant", "gold", "version", "model", SYSTEM)
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Rule(Section):
    """What a person must do to stay in the analysis, or to belong to a group."""

    faster_than: Annotated[Positive | Literal["mean - sd"] | None, Lowered] = None
    """The least time that a person may take, in seconds. `"mean - sd"` is the mean time less one sample standard
    deviation, over everyone in the same [condition](exclusions.md#conditions) who completed the study."""
    within: Texts | None = None
    """The columns within whose values a `"mean - sd"` cutoff is taken. By default they are the conditions that differ
    between people. `[]` gives one cutoff for everyone."""
    blocks: Names = ()
    """The blocks that `min_correct` counts right answers in, or that `faster_than` times. By default, time is the sum
    over the screens that have an item."""
    min_correct: Count | None = None
    """How many answers a person must get right in `blocks`, on the last try."""
    question: Label | None = None
    """The question to which a person must give one of `answers`."""
    answers: Texts = ()
    """The answers to `question` that meet the rule."""

    @property
    def is_relative(self) -> bool:
        """Whether its cutoff depends on the data."""
        return isinstance(self.faster_than, str)

    def met(self) -> str:
        """Describe the people who meet the rule, in words that follow "people who"."""
        return self._in_words("took at least", "answered", "got at least", self.within)

    def broken(self, within: Sequence[str] | None = None) -> str:
        """Describe the people who break it. `within` names the conditions that were inferred for its cutoff."""
        within = self.within if within is None else within
        return self._in_words("took less than", "did not answer", "got fewer than", within)

    def _in_words(self, took: str, answered: str, got: str, within: Sequence[str] | None) -> str:
        where = f" in {listed(map(quoted, self.blocks))}" if self.blocks else ""
        if self.is_relative:
            among = f" among those with the same {listed(within)}" if within else ""
            among = " among those in their condition" if within is None else among
            return f"{took} the mean time less one standard deviation{where}{among}"
        if self.faster_than is not None:
            return f"{took} {self.faster_than:g} s{where}"
        if self.question:
            return f"{answered} {listed(map(quoted, self.answers), 'or')} to {quoted(self.question)}"
        return f"{got} {self.min_correct} right{where}"


class Comparison(Section):
    """A planned test of the difference between two means."""

    column: Label
    """What is compared: anything that `by` takes."""
    between: Annotated[Texts, Field(min_length=2, max_length=2)]
    """Two values of `column`. With `column = "model"` they are `People` and names such as `openai:NAME`."""
    paired_on: Label | None = None
    """Use only the values of this column, such as `document`, that have answers on both sides, and give each the same
    weight."""
    margin: Positive | None = None
    """Claim that the two are about equal: within this much, where 0.1 is ten percentage points. It is tested by two
    one-sided tests."""
    question: Label | None = None
    """The question whose accuracy, or whose mean rating, is measured. By default it is the first question that has a
    right answer."""
    answer: Label | None = None
    """Measure the share of this answer instead. If it is one of the columns that the question shows side by side,
    measure that text's win rate, mean rank or best-worst score."""

    def __str__(self) -> str:
        first, second = self.between
        measure = f", on {quoted(self.question)}" if self.question else ""
        measure += f", in the share of the answer {quoted(self.answer)}" if self.answer else ""
        paired = f", paired on {self.paired_on}" if self.paired_on else ""
        claim = f", about equal within {self.margin:g}" if self.margin else ""
        return f"{self.column}: {quoted(first)} against {quoted(second)}{measure}{paired}{claim}"


class Leaderboard(Section):
    """Which systems are [ranked](leaderboards.md), and on which questions."""

    of: Label = SYSTEM
    """The column that names each item's system, or `arm`. A question that compares texts ranks those instead."""
    question: Texts = ()
    """The questions to rank on. By default all that have a score."""
    better: dict[Label, Annotated[Literal["higher", "lower"], Lowered]] = {}
    """Which mean is the better, as `{ toxic = "lower" }`. By default the lower for spans and edits, and otherwise the
    higher."""

    def __str__(self) -> str:
        ways = "".join(f" On {quoted(name)}, {way} is better." for name, way in self.better.items())
        return (
            f"Rank each {self.of} on {listed(map(quoted, self.question)) or 'every question that has a score'}.{ways}"
        )


class Analysis(Section):
    """The analysis plan, which is frozen by preregistering or at launch."""

    hypotheses: Texts = ()
    """Sentences for the preregistration."""
    blocks: Names = ()
    """The blocks whose answers are analysed. By default, every screen that has an item and is not a check, and in
    a survey every screen but checks. Other scored blocks are shown as controls."""
    by: Texts = ()
    """What to break results down by: an item's column, a question, or `arm`, `cell`, `block`, `position`, `item`,
    `participant`, `gold`, `version`, `model`, or the `system` of a text that is rated among others."""
    split: Texts = ()
    """Questions, such as a screener. The main result and the controls are repeated for each answer."""
    resample: Annotated[Literal["both", "participants", "items"], Lowered] = "both"
    """What [intervals and tests](statistics.md) treat as a sample: `"participants"`, `"items"` with their units, or
    `"both"`. For a model it is never participants. Each table says what it used."""
    units: Texts | None = None
    """The items' columns that name what was sampled, such as `["document"]`. Answers that share a value of one are not
    taken as independent. By default they are [inferred](statistics.md) from a join's tables, `cells`, `paired_on` and
    rows that share a shown text."""
    exclude: dict[Name, Rule] = {}
    """The [rules](exclusions.md) that people must meet to stay in the analysis, each under a name."""
    group: dict[Name, Rule] = {}
    """Rules that define subgroups, each under a name. They exclude nobody."""
    compare: tuple[Comparison, ...] = ()
    """The planned [comparisons](report.md#comparisons)."""
    leaderboard: Leaderboard | None = None
    """Ranks systems. It is automatic where the design names them, or the items have a column `system`."""

    def statements(self) -> list[str]:
        """Put each setting into a sentence. Deviations are found by comparing these, so none may be left out."""
        return [
            *(f"Hypothesis: {text}" for text in self.hypotheses),
            f"Analyse {listed(map(quoted, self.blocks)) or 'every screen that has an item and is not a check'}.",
            *([f"Break the results down by {listed(self.by, 'and then')}."] if self.by else []),
            *(f"Repeat the results for each answer to {quoted(name)}." for name in self.split),
            f"Resample {self._resampled()} for intervals and tests.",
            *(f"Exclude, as {quoted(name)}, people who {rule.broken()}." for name, rule in self.exclude.items()),
            *(f"Show the subgroup {quoted(name)}: people who {rule.met()}." for name, rule in self.group.items()),
            *(f"Compare by {comparison}." for comparison in self.compare),
            *([str(self.leaderboard)] if self.leaderboard else []),
        ]

    def _resampled(self) -> str:
        units = "items, together where the design shows that they share a sampled unit such as a document,"
        if self.units is not None:
            shared = listed(map(quoted, self.units), "or")
            units = f"items, together where they share {shared}," if self.units else "items"
        return {"both": f"both participants and {units}", "items": units}.get(self.resample, self.resample)

"""The `[analysis]` section of a study file or an import's mapping, and the same in words."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from studytext.values import (
    ANY_COLUMN,
    ANY_QUESTION,
    BLOCK,
    FACTOR,
    Count,
    Label,
    Labels,
    Lowered,
    Name,
    Names,
    Section,
    Texts,
)
from studytext.wording import listed, quoted

MANUAL = "researcher"  # The reason of someone whom a researcher excluded, before a colon and their words.
SYSTEM = "system"
# What results can be broken down by, besides the questions and the items' columns.
OWN_COLUMNS = ("arm", "cell", "block", "position", "item", "participant", "gold", "version", "model", SYSTEM)
EARLIER = "earlier."  # Before a question's name, it means that question in the study that this one follows.
# What a study of advice measures, each in words. The last three need a question about confidence.
ADVICE_MEASURES = {
    "accuracy_before": "accuracy before advice",
    "accuracy_after": "accuracy after advice",
    "switching": "rate of switching",
    "switching_to_advice": "rate of switching to the advice",
    "over_reliance": "rate of over-reliance",
    "under_reliance": "rate of under-reliance",
    "misled": "rate of being misled",
    "corrected": "rate of being corrected",
    "confidence": "mean confidence",
    "overconfidence": "overconfidence",
    "brier": "Brier score",
}
OF_CONFIDENCE = ("confidence", "overconfidence", "brier")
FEWEST_AT_A_LOOK = 5  # People. Tests on fewer are too unlike normal ones for the boundaries to hold.
MOST_LOOKS = 10
GO_ON, SIGNIFICANT, FUTILE, COMPLETE = "continue", "significant", "futile", "complete"  # What a look can decide.
OUTCOMES = {
    GO_ON: "went on",
    SIGNIFICANT: "stopped: significant",
    FUTILE: "stopped: futile",
    COMPLETE: "stopped: the sample is complete",
}
SPENDING_NAMES = {"obrien-fleming": "O’Brien–Fleming", "pocock": "Pocock"}
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Rule(Section):
    """What a person must do to stay in the analysis, or to belong to a group."""

    faster_than: Annotated[Positive | Literal["mean - sd"] | None, Lowered] = None
    """The least time that a person may take, in seconds. `"mean - sd"` is the mean time less one sample standard
    deviation, over everyone in the same [condition](analysis.md#conditions) who completed the study."""
    within: Annotated[Texts | None, FACTOR] = None
    """The columns within whose values a `"mean - sd"` cutoff is taken. By default they are the conditions that differ
    between people. `[]` gives one cutoff for everyone."""
    blocks: Annotated[Names, BLOCK] = ()
    """The blocks that `min_correct` counts right answers in, or that `faster_than` times. By default, time is the sum
    over the screens that have an item."""
    min_correct: Count | None = None
    """How many answers a person must get right in `blocks`, on the last try."""
    question: Annotated[Label | None, ANY_QUESTION] = None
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


class Change(Section):
    """A later answer less the same person's earlier one."""

    before: Annotated[Label, ANY_QUESTION]
    """The earlier question. In a follow-up, `earlier.NAME` is a question of the study that it follows."""
    after: Annotated[Label, ANY_QUESTION]
    """The later question, on the same scale. Its mean rating, or its accuracy, is measured."""
    answer: Label | None = None
    """Measure the share of this answer to both questions instead."""

    def __str__(self) -> str:
        share = f"in the share of the answer {quoted(self.answer)} " if self.answer else ""
        return f"{share}from {quoted(self.before)} to {quoted(self.after)}"


class Advice(Section):
    """The questions and the column of a study in which people answer, see advice, and answer again."""

    before: Annotated[Label, ANY_QUESTION]
    """The question that is answered before the advice. It needs a right answer."""
    after: Annotated[Label, ANY_QUESTION]
    """The question that is answered after it, on a later step of the same block."""
    column: Annotated[Label, ANY_COLUMN]
    """The items' column that holds the advised option. It is blank for an item with no advice."""
    confidence: Annotated[Label | None, ANY_QUESTION] = None
    """A question about the chance that the final answer is right, on a scale that ends at 100 or at 1."""

    def __str__(self) -> str:
        calibration = f", and calibration from {quoted(self.confidence)}" if self.confidence else ""
        answers = f"from the answers {quoted(self.before)} and {quoted(self.after)}"
        return f"Measure reliance on the advice in {quoted(self.column)} {answers}{calibration}."


class Across(Section):
    """The two groups in which a comparison is made, to test whether it comes out differently."""

    column: Annotated[Label, FACTOR]
    """What divides the groups: anything that `by` takes."""
    between: Annotated[Texts, Field(max_length=2)] = ()
    """Two values of `column`. With `column = "model"`, leave it out to set people against each model that ran."""

    def __str__(self) -> str:
        return f"{self.column}: {' against '.join(map(quoted, self.between)) or 'people against each model'}"


class Comparison(Section):
    """A planned test of the difference between two means, or between two such differences."""

    column: Annotated[Label, FACTOR]
    """What is compared: anything that `by` takes."""
    between: Annotated[Texts, Field(min_length=2, max_length=2)]
    """Two values of `column`. With `column = "model"` they are `People` and names such as `openai:NAME`."""
    paired_on: Annotated[Label | None, FACTOR] = None
    """Use only the values of this column, such as `document`, that have answers on both sides, and give each the same
    weight."""
    margin: Positive | None = None
    """Claim that the two are about equal: within this much, where 0.1 is ten percentage points. It is tested by two
    one-sided tests."""
    question: Annotated[Label | None, ANY_QUESTION] = None
    """The question whose accuracy, or whose mean rating, is measured. By default it is the first question that has a
    right answer."""
    answer: Label | None = None
    """Measure the share of this answer instead. If it is one of the columns that the question shows side by side,
    measure that text's win rate, mean rank or best-worst score."""
    measure: Label | None = None
    """In place of `question`: the name of a `change`, or a [measure of advice](analysis.md#advice) such as
    `over_reliance`."""
    adjust_for: Annotated[Texts, ANY_QUESTION] = ()
    """Earlier questions, or `earlier.NAME`, whose answers are [held equal](analysis.md#adjusting-for-an-earlier-answer)
    on the two sides."""
    across: Across | None = None
    """Test the [difference of two differences](analysis.md#the-difference-of-two-differences): this one in a first
    group, less the same in a second."""
    judge: Label | None = None
    """A model, or a judge's column, whose scores of the items outside people's sample [sharpen this
    test](judges.md#planned-comparisons)."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns whose values it sets against each other."""
        return (self.column, self.across.column) if self.across else (self.column,)

    def __str__(self) -> str:
        first, second = self.between
        measure = f", on {quoted(self.question)}" if self.question else ""
        measure += f", in the share of the answer {quoted(self.answer)}" if self.answer else ""
        measure += f", on the measure {quoted(self.measure)}" if self.measure else ""
        measure += f", adjusted for {listed(map(quoted, self.adjust_for))}" if self.adjust_for else ""
        across = f", and that difference by {self.across}" if self.across else ""
        paired = f", paired on {self.paired_on}" if self.paired_on else ""
        claim = f", about equal within {self.margin:g}" if self.margin else ""
        claim += f", prediction-powered by the judge {quoted(self.judge)}" if self.judge else ""
        return f"{self.column}: {quoted(first)} against {quoted(second)}{measure}{paired}{across}{claim}"


class Leaderboard(Section):
    """Which systems are [ranked](systems.md#leaderboards), and on which questions."""

    of: Annotated[Label, FACTOR] = SYSTEM
    """The column that names each item's system, or `arm`. A question that compares texts ranks those instead."""
    question: Annotated[Texts, ANY_QUESTION] = ()
    """The questions to rank on. By default all that have a score."""
    better: dict[Annotated[Label, ANY_QUESTION], Annotated[Literal["higher", "lower"], Lowered]] = {}
    """Which mean is the better, as `{ toxic = "lower" }`. By default the lower for spans and edits, and otherwise the
    higher."""

    def __str__(self) -> str:
        ways = "".join(f" On {quoted(name)}, {way} is better." for name, way in self.better.items())
        return (
            f"Rank each {self.of} on {listed(map(quoted, self.question)) or 'every question that has a score'}.{ways}"
        )


class Judge(Section):
    """How a [model judge](judges.md) is checked against people."""

    question: Annotated[Texts, ANY_QUESTION] = ()
    """The questions to check it on. By default all that both answered."""
    epsilon: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """How much less often than a person the judge may be the closer to the others, and still pass. The test's authors
    suggest 0.1 for crowd workers, 0.15 for skilled raters and 0.2 for experts."""
    column: Annotated[Labels, ANY_COLUMN] = ()
    """Columns of the items that each hold a judge's answer to `question`. With several questions, write `{question}`
    for each one's name, as in `"gpt_{question}"`."""
    own: dict[Label, Labels] = {}
    """The systems whose outputs are a judge's own, as `{ "openai:gpt-4o" = "GPT 4o" }`. By default the system that
    has the judge's name."""

    def columns(self) -> list[tuple[str, str, str]]:
        """List each judge that the items hold: its name, a question, and the column of its answers to that."""
        return [
            (column.replace("{question}", "").strip(" ._-") or column, name, column.replace("{question}", name))
            for column in self.column
            for name in self.question
        ]

    def __str__(self) -> str:
        on = listed(map(quoted, self.question)) or "every question that both answered"
        held = f" The items hold a judge’s answers in {listed(map(quoted, self.column))}." * bool(self.column)
        own = "".join(f" {quoted(name)} wrote {listed(map(quoted, wrote))}." for name, wrote in self.own.items())
        return f"Test whether a model judge can stand in for people on {on}, with ε = {self.epsilon:g}.{held}{own}"


class Looks(Section):
    """Recruits in stages, and [stops when the planned comparisons are decided](sample-size.md#planned-looks)."""

    count: Annotated[Count, Field(ge=2, le=MOST_LOOKS)] | None = None
    """How many looks to take, from 2 to 10. They are evenly spaced, and the last is at `assign.people`."""
    at: Annotated[tuple[Count, ...], Field(max_length=MOST_LOOKS)] = ()
    """In place of `count`: the people per cell at each look, such as `[4, 8, 12]`. The last is `assign.people`."""
    spending: Annotated[Literal["obrien-fleming", "pocock"], Lowered] = "obrien-fleming"
    """How the 5% is shared among the looks. `"obrien-fleming"` keeps most of it for the last. `"pocock"` stops sooner,
    and needs a larger sample for the same power."""
    futility: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    """Also stop when the chance that the last look would find the effect is below this, such as `0.1`."""

    def sizes(self, people: int) -> tuple[int, ...]:
        """Give the people per cell at each look, if the last has `people`."""
        count = self.count or 1
        return self.at or tuple(dict.fromkeys(math.ceil(people * n / count) for n in range(1, count + 1)))

    def __str__(self) -> str:
        when = f"at {listed(map(str, self.at))} people per cell" if self.at else f"{self.count} times, evenly spaced"
        hopeless = f", or has under a {self.futility * 100:g}% chance of that at the last look" if self.futility else ""
        return (
            f"Look at the planned comparisons {when}, with {SPENDING_NAMES[self.spending]} alpha spending "
            f"(Lan–DeMets). Stop recruiting when each is significant{hopeless}."
        )


class Analysis(Section):
    """The analysis plan, which is frozen by preregistering or at launch."""

    hypotheses: Texts = ()
    """Sentences for the preregistration."""
    blocks: Annotated[Names, BLOCK] = ()
    """The blocks whose answers are analysed. By default, every screen that has an item and is not a check, and in
    a survey every screen but checks. Other scored blocks are shown as controls."""
    by: Annotated[Texts, FACTOR] = ()
    """What to break results down by: an item's column, a question, or `arm`, `cell`, `block`, `position`, `item`,
    `participant`, `gold`, `version`, `model`, or the `system` of a text that is rated among others."""
    split: Annotated[Texts, ANY_QUESTION] = ()
    """Questions, such as a screener. The main result and the controls are repeated for each answer."""
    resample: Annotated[Literal["both", "participants", "items"], Lowered] = "both"
    """What [intervals and tests](statistics.md) treat as a sample: `"participants"`, `"items"` with their units, or
    `"both"`. For a model it is never participants. Each table says what it used."""
    units: Annotated[Texts | None, ANY_COLUMN] = None
    """The items' columns that name what was sampled, such as `["document"]`. Answers that share a value of one are not
    taken as independent. By default they are [inferred](statistics.md) from a join's tables, `cells`, `paired_on` and
    rows that share a shown text."""
    exclude: dict[Name, Rule] = {}
    """The [rules](analysis.md#exclusions) that people must meet to stay in the analysis, each under a name."""
    group: dict[Name, Rule] = {}
    """Rules that define subgroups, each under a name. They exclude nobody."""
    change: dict[Name, Change] = {}
    """[Changes](analysis.md#changes) between two questions or two waves, each under a name."""
    advice: Advice | None = None
    """Measures [what people do with advice](analysis.md#advice)."""
    compare: tuple[Comparison, ...] = ()
    """The planned [comparisons](analysis.md#comparisons)."""
    leaderboard: Leaderboard | None = None
    """Ranks systems. It is automatic where the design names them, or the items have a column `system`."""
    judge: Judge | None = None
    """Checks [model judges](judges.md). It is automatic where people and a model answered the same question."""
    looks: Looks | None = None
    """Plans [looks](sample-size.md#planned-looks) at the comparisons, so that recruiting can stop early."""

    @property
    def earlier_questions(self) -> list[str]:
        """The questions whose answers changes start from, and comparisons are adjusted for."""
        adjusted = (name for comparison in self.compare for name in comparison.adjust_for)
        return list(dict.fromkeys([*(change.before for change in self.change.values()), *adjusted]))

    def in_questions(self, comparison: Comparison) -> Comparison:
        """Replace a comparison's `measure` by the question, and the answer, that it is worked out from."""
        if change := self.change.get(comparison.measure or ""):
            return comparison.changed(question=change.after, answer=change.answer)
        return comparison.changed(question=self.advice.after) if comparison.measure and self.advice else comparison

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
            *(f"Measure, as {quoted(name)}, the change {change}." for name, change in self.change.items()),
            *([str(self.advice)] if self.advice else []),
            *(f"Compare by {comparison}." for comparison in self.compare),
            *map(str, filter(None, (self.leaderboard, self.judge, self.looks))),
        ]

    def _resampled(self) -> str:
        units = "items, together where the design shows that they share a sampled unit such as a document,"
        if self.units is not None:
            shared = listed(map(quoted, self.units), "or")
            units = f"items, together where they share {shared}," if self.units else "items"
        return {"both": f"both participants and {units}", "items": units}.get(self.resample, self.resample)

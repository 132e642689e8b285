"""The comparisons that the plan declares, with Holm's correction."""

from collections.abc import Iterator
from functools import partial

from analysis.data.dataset import PEOPLE, Dataset
from analysis.measures.comparisons import Outcome, run_plan
from analysis.sections.parts import Canvas, Column, Figure, Finding, Part, Section, figure_in, style
from analysis.sections.parts.cells import NOT_DEFINED, number, p_in_words
from analysis.sections.parts.charts import draw_around_zero
from analysis.sections.parts.sentences import stated, verdict
from analysis.sections.parts.tables import comparison_row, comparisons_table
from analysis.stats.estimates import ALPHA, INTERIM, is_defined
from studytext.wording import counted, listed, quoted

CAPTION = "The first side less the second, with a 95% interval that is not corrected for several comparisons."
BAND = " A shaded band is the declared margin of “about equal”."
ADJUSTED = "Where a comparison is adjusted, we fitted a common slope for each earlier answer by least squares (ANCOVA)."
ACROSS = "To test whether a difference differs between two groups, we tested the difference of the two differences."
JUDGED = "A comparison that names a judge is prediction-powered (PPI++), and counts each item equally."
BORROWED = (
    "Since the raters were few, their disagreement about a difference in ratings was estimated partly from the other "
    "conditions that they rated."
)


def build(data: Dataset) -> Section | None:
    if not data.plan.compare:
        return None
    families = {who: run_plan(data, data.main, who) for who in data.series}
    people = families.pop(PEOPLE)
    planned, note = list(map(comparison_row, people)), " Holm’s correction is over these rows."
    parts: list[Part] = [*_figures(people), comparisons_table("comparisons", "Planned comparisons", planned, note)]
    if rows := [
        {"series": who} | comparison_row(outcome) for who, outcomes in families.items() for outcome in outcomes
    ]:
        note, leading = " Holm’s correction is over each model’s rows.", Column("series", "Model")
        parts.append(comparisons_table("model-comparisons", "The same comparisons for each model", rows, note, leading))
    findings = [
        Finding(_in_words(one), figure_in(parts), is_planned=True)
        for one in people
        if is_defined(one.result.difference)
    ]
    return Section("Planned comparisons", parts, methods=_methods(people), is_clustered=True, findings=findings)


def _in_words(outcome: Outcome) -> str:
    result, comparison, kind = outcome.result, outcome.comparison, str(outcome.measure.kind)
    gap, name = "points" if outcome.measure.is_share else "number", outcome.measure.name
    name += "," * bool(comparison.adjust_for) + f" with the judge {comparison.judge}" * bool(comparison.judge)
    first, second = map(quoted, comparison.between)
    if comparison.across and comparison.across.between:
        name, kind = f"difference in {name} between {first} and {second}", gap
        first, second = map(quoted, comparison.across.between)
    a, b = (number(side.value, kind) + " points" * (kind == "points") for side in (result.a, result.b))
    text = f"The {name} was {a} for {first} and {b} for {second}, a difference of {stated(result.estimate, gap)}."
    if not (comparison.margin and is_defined(outcome.p_holm)):
        return text + verdict(outcome.p_holm)
    margin = number(comparison.margin, gap).lstrip("+") + " points" * (gap == "points")
    shown = "were" if outcome.p_holm < ALPHA else "were not shown to be"
    return f"{text} They {shown} equal to within {margin} (Holm {p_in_words(outcome.p_holm)} for equality)."


def _methods(planned: list[Outcome]) -> str:
    outcomes = [outcome for outcome in planned if is_defined(outcome.result.p_of_claim)]
    untested = sum(outcome.p_holm is not INTERIM for outcome in planned) - len(outcomes)
    left = f" The data did not allow a test of {counted(untested, 'planned comparison')}." * bool(untested)
    if not outcomes:
        return left.strip()
    ways = listed(dict.fromkeys(name for outcome in outcomes for name in outcome.result.clusters))
    paired = listed(dict.fromkeys(filter(None, (outcome.comparison.paired_on for outcome in outcomes))))
    text = f"We tested {counted(len(outcomes), 'comparison')} with standard errors clustered on {ways}"
    text += f", pairing on {paired} where the plan says so" * bool(paired)
    text += ", and corrected p-values by Holm’s method." if len(outcomes) > 1 else "."
    margins = any(outcome.comparison.margin for outcome in outcomes)
    text += f" {BORROWED}" * any(outcome.result.is_borrowed for outcome in outcomes)
    text += f" {ADJUSTED}" * any(outcome.comparison.adjust_for for outcome in outcomes)
    text += f" {ACROSS}" * any(outcome.comparison.across for outcome in outcomes)
    text += f" {JUDGED}" * any(outcome.comparison.judge for outcome in outcomes)
    return text + " Claims of equality were tested against a declared margin, by two one-sided tests." * margins + left


def _figures(outcomes: list[Outcome]) -> Iterator[Figure]:
    """Draw one figure for shares and one for ratings, since they cannot have the same axis."""
    for shares, key, what in ((True, "comparisons", ""), (False, "comparisons-of-ratings", " in ratings")):
        if alike := [outcome for outcome in outcomes if outcome.measure.is_share == shares]:
            caption = CAPTION + BAND * any(outcome.comparison.margin for outcome in alike)
            height = 0.65 + len(alike) * (0.24 + 0.12 * max(label.count("\n") for label in _labels(alike)))
            yield Figure(key, f"Planned differences{what}", caption, partial(_draw, alike), height)


def _draw(outcomes: list[Outcome], canvas: Canvas) -> None:
    axes = canvas.subplots()
    unit, measures = 100 if outcomes[0].measure.is_share else 1, {outcome.measure.name for outcome in outcomes}
    for place, outcome in enumerate(outcomes):
        if margin := unit * (outcome.comparison.margin or 0):
            axes.fill_betweenx([place - 0.35, place + 0.35], -margin, margin, color=style.FAINT, linewidth=0)
        axes.text(1.02, place, _verdict(outcome), transform=axes.get_yaxis_transform(), va="center", size=6.5)
    draw_around_zero(axes, [outcome.result.estimate for outcome in outcomes], _labels(outcomes), unit)
    what = f"Difference in {style.label(min(measures), 44, 2)}" if len(measures) == 1 else "Difference"
    is_lower = all(outcome.measure.lower_is_better for outcome in outcomes)
    axes.set_xlabel(what + " (percentage points)" * (unit > 1) + "\n(below 0, the first is better)" * is_lower)


def _labels(outcomes: list[Outcome]) -> list[str]:
    """Name each comparison, with its measure if they have several."""
    are_mixed = len({outcome.measure.name for outcome in outcomes}) > 1
    details = (f"{one.measure.name}, " * are_mixed + f"n = {one.result.n:,}" for one in outcomes)
    lines = (
        [*one.name.split(": ", bool(one.comparison.across)), more] for one, more in zip(outcomes, details, strict=True)
    )
    return ["\n".join(style.label(line, 40, 2) for line in own) for own in lines]


def _verdict(outcome: Outcome) -> str:
    if outcome.p_holm is INTERIM:
        return "interim"
    if not is_defined(outcome.p_holm):
        return f"p {NOT_DEFINED}"
    return f"Holm {p_in_words(outcome.p_holm)}" + "\nfor equality" * bool(outcome.comparison.margin)

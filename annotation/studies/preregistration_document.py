"""A study's design and analysis plan in words, as a Markdown document for a registry."""

import re
from collections.abc import Iterable, Iterator

from annotation.engine.spec.schema import Design
from studytext.wording import counted, listed

STATISTICS = (
    "Only people who complete the study are analysed. A cutoff that depends on the data is computed once, over all of "
    "them or within each condition, as its rule says. No rule applies to a model, and no exclusion changes pay.",
    "The conditions are the arms, and the columns that give each person one value and plan at least 5 people for each "
    "(10 for a column of cells that is not reported on). Fisher’s exact test compares their drop-out and exclusion.",
    "Intervals are 95%. Every interval and test, paired or not, is clustered on all that is resampled, at once.",
    "Tests are two-sided, at the 5% level, with Holm’s correction over the comparisons above.",
    "A comparison with a margin is tested for equivalence, by two one-sided tests.",
    "The main result is repeated with and without each exclusion rule, among everyone and in each subgroup.",
)


def sections(design: Design, cells: int) -> Iterator[str]:
    """Describe a design. `cells` is 0 if it is not known, as when the design was replaced before launch."""
    yield section("Sample", _sample(design, cells))
    yield section("Procedure", _procedure(design))
    yield section("Questions", _questions(design))
    yield section("Analysis", design.analysis.statements())
    yield section("Statistics", STATISTICS)


def section(title: str, points: Iterable[str]) -> str:
    return f"## {title}\n\n" + "\n".join(f"- {plain(point)}" for point in points)


def plain(text: str) -> str:
    """Put a text on one line, and escape whatever Markdown would take for markup."""
    return re.sub(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _sample(design: Design, cells: int) -> Iterator[str]:
    people, pay = design.assign.people, design.pay
    where = f"each of {counted(cells, 'cell')}: {people * cells:,} in all" if cells else "each cell"
    yield f"{counted(people, 'person', 'people')} in {where}. Someone who drops out is replaced."
    yield f"Every draw and order is fixed in advance, from the seed {design.seed}."
    if design.arm:
        yield f"Arms: {listed(design.arm_names)}."
    if words := design.recruit.eligibility.words:
        yield f"On a recruiting platform, participants must {words}."
    bonus = f", and {pay.format(pay.per_correct)} for each answer that earns the bonus" * bool(pay.per_correct)
    yield f"The study takes about {design.minutes:g} minutes. Pay is {pay.format(pay.base)}{bonus}."


def _procedure(design: Design) -> Iterator[str]:
    for block in (block for block in design.block if block.enabled):
        shows = f"shows {listed(block.shown)}, and " * bool(block.shown)
        notes = [f" It is a check ({block.check})." * bool(block.check), " It gives feedback." * bool(block.reveal)]
        asks = listed(question.name for question in design.asked[block.name])
        yield f"The block “{block.name}” {shows}asks {asks}.{''.join(notes)}"


def _questions(design: Design) -> Iterator[str]:
    asked = {question.name for block in design.block if block.enabled for question in design.asked[block.name]}
    for question in (question for question in design.question if question.name in asked):
        options = f" Answers: {'; '.join(question.answers)}." * bool(question.answers)
        yield f"{question.name} ({question.kind}): “{question.label}”{options}"

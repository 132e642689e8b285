"""Rules for people's sample of the items, and for the judges that answer the rest."""

from collections.abc import Iterator, Sequence

from analysis.data.judge_columns import read_answer, takes_column
from analysis.data.plan import SYSTEM, Comparison, Judge
from analysis.data.traits import Question as Traits
from annotation.engine.checks.comparison_rules import Fault, analysed_blocks, report_faults, stored_names
from annotation.engine.planning.items import Item
from annotation.engine.planning.sampling import drawn_as, eligible
from annotation.engine.planning.traits import with_traits
from annotation.engine.problems import FEW, Findings, quoted, suggest
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.matching import fold, is_among
from studytext.wording import counted

IMPORTED = "batch"  # The items' file in the design that stands for an import.
FEWEST_DRAWN = 20  # Below this, a judge's weight is too uncertain to save much.


def check_sample(design: Design, findings: Findings) -> None:
    assign, place = design.assign, f"{NAME}, assign"
    if assign.sample_by and not assign.sample:
        findings.error(f"{place}, sample_by", "there is no sample", "Say how many to draw, as in sample = 50.")
    if assign.sample and (design.source or not design.items.file):
        findings.error(f"{place}, sample", "a sample is drawn only from a table's rows", "Remove it.")


def check_judges(design: Design, columns: Sequence[str], findings: Findings) -> None:
    """Check `judge`, and the comparisons that name one. `columns` are the items'."""
    judge = design.analysis.judge or Judge()
    report_faults("judge", [*_question_faults(design, judge)] or _column_faults(design, judge, columns), findings)
    if findings.has_error_in(f"{NAME}, analysis, judge"):
        return
    for number, comparison in enumerate(design.analysis.compare, 1):
        faults = _comparison_faults(design, judge, comparison, columns) if comparison.judge else ()
        report_faults(f"compare {number}", faults, findings)


def review_sample(design: Design, items: Sequence[Item], findings: Findings) -> None:
    """Check the sample's size, and the judges' columns. The settings must have no errors."""
    rows, size, place = eligible(design, items), design.assign.sample, f"{NAME}, assign, sample"
    what = f'values of "{design.assign.sample_by}"' if design.assign.sample_by else "items"
    if size and size >= (count := len(set(map(drawn_as(design), rows)))):
        findings.warn(place, f"there are only {count:,} {what}, so people get them all", "Lower it, or remove it.")
    elif size and size < FEWEST_DRAWN:
        findings.warn(place, f"a judge saves little with so few {what}", f"Draw {FEWEST_DRAWN} or more.")
    for _, name, column in design.analysis.judge.columns() if design.analysis.judge and rows else ():
        _check_cells(design, name, next(one for one in rows[0].columns if fold(one) == fold(column)), rows, findings)


def _check_cells(design: Design, name: str, column: str, items: Sequence[Item], findings: Findings) -> None:
    traits = _traits(design, name)
    question, filled = design.questions[traits.name], [item for item in items if item.columns[column].strip()]

    def sides(item: Item) -> Sequence[str]:
        return [item.columns[own].strip() for own in question.system_columns] or question.compares

    if wrong := [
        item for item in filled if not read_answer(traits, item.columns[column], sides(item), traits.compares)
    ]:
        ends = " to ".join(f"{end:g}" for end in traits.bounds or ())
        numbers = [f"a number from {ends}" if ends else "a number"] * traits.is_rating
        offered = " or ".join([*[f"one of {quoted(traits.answers)}"] * bool(traits.answers), *numbers])
        cells = quoted(dict.fromkeys(item.columns[column] for item in wrong), FEW)
        what = f'the judge\'s column "{column}" holds {cells}, which is no answer to "{name}"'
        findings.error(wrong[0].place, what, f"Write {offered}, or leave it blank.")
    elif blank := len(items) - len(filled):
        what = f'the judge\'s column "{column}" is blank in {counted(blank, "row")}'
        findings.warn(f"{NAME}, analysis, judge, column", what, "Those items then tell the judge's estimates nothing.")


def _asked(design: Design) -> list[str]:
    questions = [question for block in analysed_blocks(design) for question in design.asked[block.name]]
    closed = (question for question in questions if question.level or question.has_mean)
    return list(dict.fromkeys(name for one in closed for name in (one.name, *stored_names(design, one))))


def _traits(design: Design, name: str) -> Traits:
    described = with_traits({"versions": [{"design": design.model_dump(mode="json")}]})["questions"]
    return Traits(
        **max((one for one in described if f"{name}.".startswith(f"{one['name']}.")), key=lambda q: q["name"])
    )


def _question_faults(design: Design, judge: Judge) -> Iterator[Fault]:
    for name in (name for name in judge.question if name not in _asked(design)):
        yield "question", f'"{name}" is no closed question of an analysed block', suggest(name, _asked(design))


def _column_faults(design: Design, judge: Judge, columns: Sequence[str]) -> Iterator[Fault]:
    if judge.column and not judge.question:
        yield "column", "it does not say which question the judge answered", "Add question = ..."
    if judge.question[1:] and not all("{question}" in column for column in judge.column):
        yield "column", "one column cannot answer several questions", 'Name one for each, as in "gpt_{question}".'
        return
    shown = (
        [name for block in design.blocks for name in design.columns_seen[block]]
        if design.items.file != IMPORTED
        else []
    )
    for _, name, column in judge.columns():
        traits = _traits(design, name)
        if not takes_column(traits) or (traits.grid and name == traits.name):
            remedy = (
                f'Name one row, as in "{name}.{next(iter(traits.grid))}".' if traits.grid else "Use runmodel for it."
            )
            yield "column", f'"{name}" has several answers for each item, which a cell cannot hold', remedy
        elif not is_among(column, columns):
            yield "column", f'"{column}" is not the name of any column', suggest(column, columns)
        elif is_among(column, shown):
            yield "column", f'people are shown "{column}", so they would be checking a judge that led them', "Hide it."


def _comparison_faults(design: Design, judge: Judge, comparison: Comparison, columns: Sequence[str]) -> Iterator[Fault]:
    name, held = comparison.judge or "", [(one, question) for one, question, _ in judge.columns()]
    for setting in ("paired_on", "measure", "adjust_for", "across"):
        if getattr(comparison, setting):
            remedy = (
                "Remove it: items that share a unit are paired anyway." if setting == "paired_on" else "Remove one."
            )
            yield setting, "it cannot be combined with judge", remedy
    if not (is_among(comparison.column, columns) or fold(comparison.column) == SYSTEM):
        yield "judge", f'"{comparison.column}" is no column of the items, so the rest have no side', "Remove judge."
    if any(question.level == "ranking" for question in design.question if question.name == comparison.question):
        yield "judge", "a ranking has no prediction-powered estimate", "Remove judge."
    if not design.assign.sample:
        remedy = (
            "Add random_sample = true if they were." if design.items.file == IMPORTED else "Set sample under [assign]."
        )
        yield "judge", "people's items are not a random sample of a larger table", remedy
    answered = [question for one, question in held if fold(one) == fold(name)]
    if answered and comparison.question not in answered:
        yield "judge", f'"{name}" holds answers to {quoted(answered)}', "Name that question in this comparison."
    elif not answered and ":" not in name and design.items.file != IMPORTED:
        remedy = 'Name a model with its backend, as in "openai:NAME", or a column that is under judge.'
        yield "judge", f'"{name}" is not the name of any judge', remedy

"""Rules that tie the analysis settings to the rest of a study file, and to its items."""

from collections.abc import Iterable, Sequence

from analysis.wording import fold
from annotation.design.analysis_plan import Comparison, Rule
from annotation.design.items import Item
from annotation.design.problems import Findings, suggest
from annotation.design.schema import Design, Question
from annotation.design.studyfile import NAME, check_known

OWN_COLUMNS = ("arm", "cell", "block", "position", "item", "participant", "gold", "version", "model")
# An export gives these as reasons too, so no rule can be called by one.
RESERVED = ("researcher", "active", "expired", "returned", "screened_out", "surplus", "voided", "withdrawn")


def check_analysis(design: Design, columns: Sequence[str] | None, findings: Findings) -> None:
    analysis = design.analysis
    check_known(analysis.blocks, design.blocks, "block", "analysis, blocks", findings)
    check_known(analysis.split, design.questions, "question", "analysis, split", findings)
    if columns is not None and not _draws_other_tables(design):
        known = [*columns, *OWN_COLUMNS, *design.questions]
        unknown = [factor for factor in factors(design) if fold(factor) not in map(fold, known)]
        check_known(unknown, known, "column", "analysis", findings)
    for kind in ("exclude", "group"):
        for name, rule in getattr(analysis, kind).items():
            _check_rule(design, name, rule, f"analysis, {kind}, {name}", findings)
    for number, comparison in enumerate(analysis.compare, 1):
        _check_comparison(design, comparison, f"analysis, compare {number}", findings)


def review_comparisons(design: Design, items: Sequence[Item], findings: Findings) -> None:
    """A misspelt value would be frozen at launch, and only found once the data was in."""
    for number, comparison in enumerate(design.analysis.compare, 1):
        known = _values_of(design, comparison.column, items)
        for value in comparison.between:
            if known and fold(value) not in map(fold, known):
                what = f'{comparison.column} is never "{value}", so this comparison cannot be made'
                findings.warn(f"{NAME}, analysis, compare {number}, between", what, suggest(value, known))


def factors(design: Design) -> list[str]:
    compared = (name for comparison in design.analysis.compare for name in (comparison.column, comparison.paired_on))
    return list(dict.fromkeys(filter(None, [*design.analysis.by, *compared])))


def _draws_other_tables(design: Design) -> bool:
    """Their columns can be analysed too, and are not known here."""
    blocks = (block for block in design.block if not block.check and block.name in design.analysis.blocks)
    return any(block.draw and block.draw.file for block in blocks)


def _check_rule(design: Design, name: str, rule: Rule, place: str, findings: Findings) -> None:
    check_known(rule.blocks, design.blocks, "block", place, findings)
    kinds = [rule.faster_than is not None, rule.min_correct is not None, rule.question is not None]
    if sum(kinds) != 1 or (rule.min_correct and not rule.blocks) or bool(rule.question) != bool(rule.answers):
        remedy = "Give faster_than, or blocks and min_correct, or question and answers."
        findings.error(f"{NAME}, {place}", "this is not one rule", remedy)
    elif rule.question and rule.blocks:
        findings.error(f"{NAME}, {place}", "a rule about a question takes no blocks", "Remove blocks.")
    elif rule.question:
        check_known([rule.question], design.questions, "question", place, findings)
        _check_answers(design.questions.get(rule.question), rule.answers, place, findings)
    if name in RESERVED or ";" in name:
        findings.error(f"{NAME}, {place}", "an export could not tell this name from another reason", "Rename the rule.")


def _check_comparison(design: Design, comparison: Comparison, place: str, findings: Findings) -> None:
    def error(what: str, remedy: str) -> None:
        findings.error(f"{NAME}, {place}", what, remedy)

    name = comparison.question or ""
    question = design.questions.get(name) or design.questions.get(name.partition(".")[0])
    if name and not question:
        check_known([name], design.questions, "question", place, findings)
    if fold(comparison.between[0]) == fold(comparison.between[1]):
        error("it compares a value with itself", "Give two different values in between.")
    if comparison.answer:
        _check_answers(question, [comparison.answer], place, findings)
    is_rating = bool(question and question.kind == "likert" and not comparison.answer)
    if question and not (is_rating or comparison.answer or question.all_keys):
        error(f'"{name}" has no right answer and no scale', 'Add answer = "..." to compare the share of one answer.')
    if not name and not any(question.all_keys for question in design.question):
        error("no question has a right answer, so there is no accuracy to compare", "Name one with question = ...")
    if comparison.margin and comparison.margin >= 1 and not is_rating:
        error("the margin must be a proportion", "Write 0.1 for ten percentage points.")


def _check_answers(question: Question | None, answers: Iterable[str], place: str, findings: Findings) -> None:
    if question and question.answers:
        unknown = [answer for answer in answers if fold(answer) not in map(fold, question.answers)]
        check_known(unknown, question.answers, "option", place, findings)


def _values_of(design: Design, column: str, items: Sequence[Item]) -> list[str]:
    """Empty if they cannot be known before the study has run."""
    names = {name for item in items for name in item.columns if fold(name) == fold(column)}
    if names:
        return list(dict.fromkeys(item.columns[name] for item in items for name in names if name in item.columns))
    own = {"arm": design.arm_names, "block": tuple(design.blocks)}
    asked = {fold(name): question.answers for name, question in design.questions.items()}
    return list((asked | own).get(fold(column), ()))

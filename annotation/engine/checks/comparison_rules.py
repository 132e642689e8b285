"""Refuses a comparison that no answers could ever make. It would be frozen at launch, and found only with the data."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice

from analysis.data.conditions import BLANK
from analysis.data.plan import ADVICE_MEASURES, OF_CONFIDENCE, Analysis, Comparison
from analysis.data.traits import is_part
from annotation.engine.planning.cells import Cell, make_cells
from annotation.engine.planning.draws import pools_of
from annotation.engine.planning.items import Item
from annotation.engine.problems import Findings, quoted, suggest
from annotation.engine.questions.base import Question, dotted
from annotation.engine.questions.chat import REPLIES, Chat
from annotation.engine.questions.keys import as_cell
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.matching import fold, fold_value, is_among

Answer = Mapping[str, str]  # Some columns of a row of responses.csv.
Fault = tuple[str, str, str]  # The setting, what is wrong with it, and the remedy.
MOST_SEARCHED = 500_000  # Possible answers. A comparison that these do not settle is allowed.


class PossibleAnswers:
    """The answers that a design could bring. A block that draws is taken to show every row that it might draw."""

    def __init__(self, design: Design, items: Sequence[Item]) -> None:
        self.design, self.items = design, {item.key: item for item in items}
        self.blocks, self.cells = analysed_blocks(design), make_cells(design, items)
        self.pools = pools_of(design, items)

    def answers(self, comparison: Comparison, column: str | None) -> Iterator[Answer]:
        """List the answers that a comparison measures. `column` is spelt as in the items, if they have it."""
        measured = measured_in(self.design, comparison)
        for cell in self.cells:
            asked = {
                name: [q for q in own if _is_asked(self.design, name, q, cell.arm)] for name, own in measured.items()
            }
            blocks = [block for block in self.blocks if asked.get(block.name) and block.runs_in(cell.arm)]
            is_alone = len(blocks) == 1 and bool(blocks[0].draw and blocks[0].draw.take == 1)
            for block in blocks:
                for item in self._rows(block, cell) if block.shown else self._behind_survey(cell, column):
                    person = f"{cell.name}/{item.key}" if is_alone else cell.name
                    place = {"participant": person, "cell": cell.name, "arm": cell.arm, "block": block.name}
                    place |= {"item": item.key * bool(block.shown)} | {f"item.{c}": v for c, v in item.columns.items()}
                    for question in asked[block.name]:
                        right = question.right_answers(question.all_keys.get(block.score), item.columns)
                        yield place | {"gold": as_cell(right, question.takes_many)}

    def _rows(self, block: Block, cell: Cell) -> list[Item]:
        if block.draw:
            return self.pools[block.name].equal_to(
                self.items[cell.items[0]].columns if cell.items else {}, block.draw.match
            )
        return [self.items[key] for key in cell.items]

    def _behind_survey(self, cell: Cell, column: str | None) -> list[Item]:
        """List the items whose value a survey answer could take, which all of its person's items must share."""
        if not column:
            return [Item("", {})]
        blocks = [block for block in self.blocks if block.shown and block.runs_in(cell.arm)]
        rows = [item for block in blocks for item in self._rows(block, cell)]
        values = {fold_value(item.columns.get(column, "")) for item in rows}
        return rows if len(values) == 1 or any(block.draw for block in blocks) else []


def check_comparisons(design: Design, columns: Sequence[str], findings: Findings) -> None:
    """Check the comparisons against the other settings. `columns` are the items'."""
    for number, declared in enumerate(design.analysis.compare, 1):
        if declared.measure and any(findings.has_error_in(f"{NAME}, analysis, {s}") for s in ("change", "advice")):
            continue  # Its questions come from there.
        comparison = design.analysis.in_questions(declared)
        faults = [*_named_measure_faults(design.analysis, declared)] or [*_measure_faults(design, comparison)]
        faults += [*_side_faults(design, comparison, columns), *_across_faults(design, comparison, columns)]
        report_faults(f"compare {number}", faults, findings)


def check_against_items(design: Design, items: Sequence[Item], findings: Findings) -> None:
    """Check the comparisons against the rows that people can be given. The settings must have no errors."""
    possible = PossibleAnswers(design, items)
    columns = {fold(name): name for item in {item.source: item for item in items}.values() for name in item.columns}

    def faults_of(comparison: Comparison, is_kept: Callable[[Answer], bool]) -> list[Fault]:
        column = columns.get(fold(comparison.column))
        elsewhere = (item.columns.get(column or "", "") for item in items)
        answers = filter(is_kept, possible.answers(comparison, column))
        return _value_faults(design, comparison, answers, columns.values(), elsewhere)

    for number, comparison in enumerate(map(design.analysis.in_questions, design.analysis.compare), 1):
        report_faults(f"compare {number}", _group_faults(comparison, columns.values(), faults_of), findings)
        report_faults(f"compare {number}", _system_faults(design, comparison, items), findings)


def check_against_answers(design: Design, responses: Sequence[Answer], findings: Findings) -> None:
    """Check the comparisons against existing answers, such as an import's. The settings must have no errors."""
    blocks = {block.name for block in analysed_blocks(design)}

    def faults_of(comparison: Comparison, is_kept: Callable[[Answer], bool]) -> list[Fault]:
        name = comparison.question
        rows = (row for row in responses if row["block"] in blocks and (not name or is_part(row["question"], name)))
        return _value_faults(design, comparison, filter(is_kept, rows), design.block[0].show, ())

    for number, comparison in enumerate(map(design.analysis.in_questions, design.analysis.compare), 1):
        report_faults(f"compare {number}", _group_faults(comparison, design.block[0].show, faults_of), findings)


def analysed_blocks(design: Design) -> list[Block]:
    """List the analysed blocks, including those that are switched off."""
    named = design.analysis.blocks
    return [block for block in design.block if (block.name in named if named else block.shown and not block.check)]


def stored_names(design: Design, question: Question) -> list[str]:
    """The names that a question's answers are stored under: one for each part or row, and each compared text."""
    compared, sets = design.questions.get(question.repeats_for or ""), design.items.sets
    of_sets = sets.each(sets.text) if sets and question.repeats_for == sets.text else [""]
    texts = (compared and compared.compares) or of_sets
    if isinstance(compared, Chat):
        texts = REPLIES[: compared.at_once]
    return [dotted(question.name, row, text) for row in question.parts or question.grid or [""] for text in texts]


def measured_in(design: Design, comparison: Comparison) -> dict[str, list[Question]]:
    """The questions that a comparison could measure, by the analysed blocks that are switched on and ask one."""

    def is_measured(block: Block, question: Question) -> bool:
        if comparison.question:
            return any(is_part(stored, comparison.question) for stored in stored_names(design, question))
        return block.score in question.all_keys

    blocks = [block for block in analysed_blocks(design) if block.enabled]
    asked = {block.name: [q for q in design.asked[block.name] if is_measured(block, q)] for block in blocks}
    return {name: questions for name, questions in asked.items() if questions}


def question_stored_as(design: Design, name: str) -> Question | None:
    """The question that has one answer under this name, in any letter case."""
    return next((q for q in design.question if is_among(name, stored_names(design, q))), None)


def report_faults(section: str, faults: Iterable[Fault], findings: Findings) -> None:
    for setting, what, remedy in faults:
        findings.error(", ".join(filter(None, (NAME, f"analysis, {section}", setting))), what, remedy)


def _is_asked(design: Design, block: str, question: Question, arm: str) -> bool:
    return any(question in part.questions and part.runs_in(arm) for part in design.parts[block])


def _named_measure_faults(analysis: Analysis, comparison: Comparison) -> Iterator[Fault]:
    if not (name := comparison.measure):
        return
    known = [*analysis.change, *(ADVICE_MEASURES if analysis.advice else ())]
    if comparison.question or comparison.answer:
        yield "measure", "it takes the place of question and answer", "Remove those, or remove measure."
    elif name not in known:
        remedy = suggest(name, known) if known else "Declare a change or advice in [analysis], or write question = ..."
        yield "measure", f'"{name}" is not the name of any change or measure of advice', remedy
    elif name in OF_CONFIDENCE and name not in analysis.change and analysis.advice and not analysis.advice.confidence:
        yield "measure", f'"{name}" needs a question about confidence', "Name one in advice, as confidence = ..."


def _between_groups(comparison: Comparison) -> Comparison | None:
    """Make the comparison of the two groups that `across` names, whose sides must exist as any others must."""
    if not (across := comparison.across) or len(across.between) < 2:
        return None
    return comparison.changed(column=across.column, between=across.between, paired_on=None, across=None)


def _across_faults(design: Design, comparison: Comparison, columns: Sequence[str]) -> Iterator[Fault]:
    if not (across := comparison.across):
        return
    if fold(across.column) == fold(comparison.column):
        yield "across, column", "it is the column that is compared", "Name another, such as model or arm."
    elif groups := _between_groups(comparison):
        yield from ((f"across, {setting}", *rest) for setting, *rest in _side_faults(design, groups, columns))  # type: ignore[misc]
    elif across.between or fold(across.column) != "model" or is_among("model", columns):
        yield "across, between", "it needs two values", f'Write between = ["...", "..."] with two of {across.column}.'


def _group_faults(
    comparison: Comparison,
    columns: Iterable[str],
    faults_of: Callable[[Comparison, Callable[[Answer], bool]], list[Fault]],
) -> list[Fault]:
    """Check that both sides can occur, and for a difference of two differences, that they can in each group."""
    if (faults := faults_of(comparison, bool)) or not (groups := _between_groups(comparison)):
        return faults
    if faults := faults_of(groups, bool):
        return [(f"across, {setting}", what, remedy) for setting, what, remedy in faults]
    key = _keys(columns).get(fold(groups.column))
    for value in groups.between if key and key != "participant" else ():
        if faults_of(comparison, partial(_can_have, key or "", fold_value(value))):
            what = f'the answers with {groups.column} "{value}" cannot have both sides of the comparison'
            return [("across", what, "Name a column whose values each meet both sides.")]
    return []


def _can_have(key: str, value: str, answer: Answer) -> bool:
    return key not in answer or fold_value(answer[key].strip() or BLANK) == value


def _keys(columns: Iterable[str]) -> dict[str, str]:
    """Give the key in an `Answer` of each name that has one."""
    own = {name: name for name in ("arm", "cell", "block", "item", "gold", "participant")}
    return own | {fold(name): f"item.{name}" for name in columns}


def _measure_faults(design: Design, comparison: Comparison) -> Iterator[Fault]:
    name, answer, measured = comparison.question, comparison.answer, measured_in(design, comparison)
    known = [part for question in design.question for part in (question.name, *stored_names(design, question))]
    if name and not any(is_part(stored, name) for stored in known):
        yield "question", f'"{name}" is not the name of any question', suggest(name, dict.fromkeys(known))
    elif name and not measured:
        remedy = "Name the block that asks it in the analysis's blocks, and switch that block on."
        yield "question", f'no analysed block asks "{name}"', remedy
    elif not measured:
        what = "no question in the analysed blocks has a right answer, so there is no accuracy to compare"
        yield "", what, "Name one with question = ..."
    else:
        question = next(q for q in design.question if any(q in asked for asked in measured.values()))
        is_scored = _is_scored(design, comparison)
        is_rating, offered = question.has_mean and not (answer or is_scored), question.answers or question.compares
        if answer and question.level and offered and not question.system_columns and not is_among(answer, offered):
            yield "answer", f'"{answer}" is not the name of any option', suggest(answer, offered)
        if not (is_rating or answer or is_scored):
            remedy = 'Add answer = "..." to compare the share of one answer.'
            yield "", f'"{name}" has no right answer and no scale', remedy
        if comparison.margin and comparison.margin >= 1 and not (is_rating or question.level == "ranking"):
            yield "margin", "the margin must be a proportion", "Write 0.1 for ten percentage points."


def _system_faults(design: Design, comparison: Comparison, items: Sequence[Item]) -> Iterator[Fault]:
    """Check the answer whose share is compared, where that is a system."""
    question = next((q for q in design.question if is_part(comparison.question or "", q.name)), None)
    if question and question.system_columns and (answer := comparison.answer):
        systems = {item.columns.get(column, "") for item in items for column in question.system_columns}
        systems |= {model for chat in design.every_chat for model in chat.models}
        if not is_among(answer, known := sorted(systems.union(question.answers) - {"", *question.compares})):
            yield "answer", f'"{answer}" is not the name of any system', suggest(answer, known)


def _side_faults(design: Design, comparison: Comparison, columns: Sequence[str]) -> Iterator[Fault]:
    column, paired = comparison.column, comparison.paired_on or ""
    if fold(comparison.between[0]) == fold(comparison.between[1]):
        yield "between", "it compares a value with itself", "Give two different values in between."
    if fold(paired) == fold(column):
        yield _unpaired(comparison)
    for setting, name in (("column", column), ("paired_on", paired)):
        question = None if is_among(name, columns) else question_stored_as(design, name)
        if question and not _blocks_asking(design, question):
            remedy = "Switch its block on, or remove this comparison."
            yield setting, f'no block that is switched on asks "{name}"', remedy
    if not is_among(column, columns):
        yield from _own_column_faults(design, comparison)


def _own_column_faults(design: Design, comparison: Comparison) -> Iterator[Fault]:
    """Check the compared values of a column that is not the items', such as `model`, `arm` or a question."""
    column, question = fold(comparison.column), question_stored_as(design, comparison.column)
    is_personal = column in ("model", "version")
    options = question.answers if question and not question.takes_many else ()
    for value in comparison.between:
        if column == "model" and fold(value) != "people" and ":" not in value:
            yield _never(comparison, value, 'Write "People", or a model with its backend, as in "openai:NAME".')
        elif column in ("position", "version") and not value.strip().isdecimal():
            yield _never(comparison, value, "Write a whole number.")
        elif column == "arm" and not design.arm:
            yield _never(comparison, value, "This study has no arms: add them, or compare by a column of the items.")
        elif question and question.takes_many and not value.startswith("["):
            yield _never(comparison, value, "Several options can be ticked, so compare by a question with one answer.")
        elif options and not is_among(value, [*options, BLANK]):
            yield _never(comparison, value, suggest(value, options))
    if question and (asking := _blocks_asking(design, question)):
        is_personal = not set(asking) & set(measured_in(design, comparison))
    if is_personal and fold(comparison.paired_on or "") == "participant":
        yield _unpaired(comparison)


def _value_faults(
    design: Design, comparison: Comparison, answers: Iterable[Answer], columns: Iterable[str], elsewhere: Iterable[str]
) -> list[Fault]:
    """Check that both sides occur in `answers`. `elsewhere` has the column's values in all rows, analysed or not."""
    keys = _keys(columns)
    key, pair = keys.get(fold(comparison.column)), keys.get(fold(comparison.paired_on or ""))
    if key in (None, "participant"):
        return []
    needs_key, folded = _is_scored(design, comparison) and not comparison.answer, cache(fold_value)
    wanted, values, sides = set(map(folded, comparison.between)), dict[str, str](), defaultdict[str, set[str]](set)
    remaining = iter(answers)
    for answer in (answer for answer in islice(remaining, MOST_SEARCHED) if answer["gold"] or not needs_key):
        if key not in answer and not answer["item"]:  # An imported survey answer, whose person's items decide.
            return []
        value = answer.get(key, "").strip() or BLANK
        values.setdefault(folded(value), value)
        if folded(value) in wanted:
            found = sides[folded(answer.get(pair, "")) if pair else ""]
            found.add(folded(value))
            if found == wanted:
                return []
    if next(remaining, None):
        return []
    missing, others = [v for v in comparison.between if folded(v) not in values], set(map(folded, elsewhere))
    faults = [_absent(comparison, value, [*values.values()], folded(value) in others) for value in missing]
    return faults or [_unpaired(comparison)]


def _absent(comparison: Comparison, value: str, values: Sequence[str], is_elsewhere: bool) -> Fault:
    if values and not is_elsewhere:
        return _never(comparison, value, suggest(value, values))
    what = f'no answer that this comparison measures can have {comparison.column} "{value}"'
    remedy = "Check that such rows are assigned, are in the analysed blocks, and have a key if accuracy is compared."
    hint = f"The answers can have {quoted(values)}." if values else "For a survey question, give each person one value."
    return "between", what, f"{remedy} {hint}"


def _never(comparison: Comparison, value: str, remedy: str) -> Fault:
    return "between", f'{comparison.column} is never "{value}", so this comparison cannot be made', remedy


def _unpaired(comparison: Comparison) -> Fault:
    first, second = comparison.between
    what = f'no {comparison.paired_on} has both "{first}" and "{second}", so there are no pairs'
    return "paired_on", what, "Remove paired_on, or pair on a column whose values meet both."


def _is_scored(design: Design, comparison: Comparison) -> bool:
    measured = measured_in(design, comparison)
    return any(design.blocks[block].score in question.all_keys for block in measured for question in measured[block])


def _blocks_asking(design: Design, question: Question) -> list[str]:
    return [block.name for block in design.block if block.enabled and question in design.asked[block.name]]

"""What a study's analysis will have to work on, as far as its design says before anyone has answered."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from analysis.data.plan import Comparison
from annotation.engine.planning.cells import Cell
from annotation.engine.planning.items import Item, select
from annotation.engine.questions.base import Question, dotted
from annotation.engine.questions.keys import as_cell
from annotation.engine.spec.schema import Block, Design
from studytext.matching import fold_value

Answer = Mapping[str, str]  # Some columns of a row of responses.csv.


def analysed_blocks(design: Design) -> list[Block]:
    """List the analysed blocks, including those that are switched off."""
    named = design.analysis.blocks
    return [block for block in design.block if (block.name in named if named else block.shown and not block.check)]


def stored_names(design: Design, question: Question) -> list[str]:
    """The names that a question's answers are stored under: one for each part or row, and each compared text."""
    compared = design.questions.get(question.repeats_for or "")
    texts = (compared and compared.compares) or [""]
    return [dotted(question.name, row, text) for row in question.parts or question.grid or [""] for text in texts]


def is_part(stored: str, name: str) -> bool:
    """Whether the stored name is `name`, or one of its parts."""
    return f"{stored}.".startswith(f"{name}.")


def measured_in(design: Design, comparison: Comparison) -> dict[str, list[Question]]:
    """The questions that a comparison could measure, by the analysed blocks that are switched on and ask one."""

    def is_measured(block: Block, question: Question) -> bool:
        if comparison.question:
            return any(is_part(stored, comparison.question) for stored in stored_names(design, question))
        return block.score in question.all_keys

    blocks = [block for block in analysed_blocks(design) if block.enabled]
    asked = {block.name: [q for q in design.asked[block.name] if is_measured(block, q)] for block in blocks}
    return {name: questions for name, questions in asked.items() if questions}


class PossibleAnswers:
    """The answers that a design could bring. A block that draws is taken to show every row that it might draw."""

    def __init__(self, design: Design, items: Sequence[Item], cells: Sequence[Cell]) -> None:
        self.design, self.cells, self.items = design, cells, {item.key: item for item in items}
        self.blocks = analysed_blocks(design)
        self._pools: dict[tuple[str, ...], dict[tuple[str, ...], list[Item]]] = {}

    def answers(self, comparison: Comparison, column: str | None) -> Iterator[Answer]:
        """List the answers that a comparison measures. `column` is spelt as in the items, if they have it."""
        measured = measured_in(self.design, comparison)
        for cell in self.cells:
            blocks = [block for block in self.blocks if block.name in measured and block.runs_in(cell.arm)]
            is_alone = len(blocks) == 1 and bool(blocks[0].draw and blocks[0].draw.take == 1)
            for block in blocks:
                for item in self._rows(block, cell) if block.shown else self._behind_survey(cell, column):
                    person = f"{cell.name}/{item.key}" if is_alone else cell.name
                    place = {"participant": person, "cell": cell.name, "arm": cell.arm, "block": block.name}
                    place |= {"item": item.key * bool(block.shown)} | {f"item.{c}": v for c, v in item.columns.items()}
                    for question in measured[block.name]:
                        right = question.right_answers(question.all_keys.get(block.score), item.columns)
                        yield place | {"gold": as_cell(right, question.takes_many)}

    def _rows(self, block: Block, cell: Cell) -> list[Item]:
        if not (draw := block.draw):
            return [self.items[key] for key in cell.items]
        wanted = {name: value for name in draw.match if (value := fold_value(self.items[cell.items[0]].columns[name]))}
        if (block.name, *wanted) not in self._pools:
            pool = self._pools[block.name, *wanted] = defaultdict(list)
            for item in select((item for item in self.items.values() if item.source == (draw.file or "")), draw.where):
                pool[tuple(fold_value(item.columns[name]) for name in wanted)].append(item)
        return self._pools[block.name, *wanted][tuple(wanted.values())]

    def _behind_survey(self, cell: Cell, column: str | None) -> list[Item]:
        """List the items whose value a survey answer could take, which all of its person's items must share."""
        if not column:
            return [Item("", {})]
        blocks = [block for block in self.blocks if block.shown and block.runs_in(cell.arm)]
        rows = [item for block in blocks for item in self._rows(block, cell)]
        values = {fold_value(item.columns.get(column, "")) for item in rows}
        return rows if len(values) == 1 or any(block.draw for block in blocks) else []

"""Takes each assignment apart into screens: one for each of its items, with the answers given to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from annotation.engine.problems import Findings, Problem, quoted, suggest
from annotation.engine.questions.keys import alternatives, as_cell
from annotation.engine.tables.table import refusal
from annotation.importing.batches import Assignment, Batch, doubtful_ids, folded
from annotation.importing.mapping import MAIN, NUMBER, SURVEY, Mapping, Question, Source
from studytext.matching import fold, fold_value, same_value, whole

TICKED, UNTICKED = ("true", "on", "yes", "1"), ("false", "off", "no", "0", "")
LIST_OF_NUMBERS = re.compile(r"\[[-\d.,\s]*]")
IF_BOXES = "If these are ticked boxes, give the question many = true."
IDENTIFYING = ("workerid", "assignmentid")


@dataclass(frozen=True)
class Answer:
    question: Question
    given: str
    gold: tuple[str, ...]  # Any one of them is right.
    sides: tuple[str, ...] = ()
    side: int | None = None
    ticks: tuple[str, ...] = ()  # Where many can be chosen, those that were.

    @property
    def correct(self) -> bool | None:
        chosen = self.ticks or [self.given]
        return self.question.in_a_study.is_right(self.gold, chosen) if self.given and self.gold else None


@dataclass(frozen=True)
class Screen:
    block: str
    answers: list[Answer]
    item: str = ""
    columns: dict[str, str] = field(default_factory=dict)


class Reader:
    """`name` is the mapping's file. Items and spellings are remembered from one assignment to the next."""

    def __init__(self, name: str, mapping: Mapping, batch: Batch, findings: Findings) -> None:
        self.name, self.mapping, self.findings = name, mapping, findings
        self.numbers = self._numbers([column for columns in batch.columns.values() for column in columns])
        self._compare_files(batch.columns)
        questions = tuple(self._with_many(question, batch) for question in mapping.question)
        self.mapping = mapping.model_copy(update={"question": questions})
        self.items: dict[tuple[str, ...], str] = {}
        self.id_places: dict[str, dict[str, str]] = {name: {} for name in mapping.id}
        self.first_spelt: dict[tuple[str, str], str] = {}
        self.golds: dict[tuple[str, str], tuple[str, ...]] = {}
        self.spellings = {q.name: {fold(option): option for option in q.offered} for q in mapping.question}
        self.sides: dict[str, dict[str, str]] = {q.name: {} for q in mapping.question}
        self.labels = {q.name: self._labels(q, batch) for q in questions if q.gold}

    def screens(self, assignment: Assignment) -> Iterator[Screen]:
        """Yield a screen for each item. Where items are numbered, the questions with no number make a survey."""
        once = [q for q in self.mapping.question if self.numbers != [""] and not q.answer.repeats]
        for number in self.numbers:
            columns = {name: self._item_value(name, assignment, number) for name in self.mapping.item}
            numbered = [columns[name] for name, source in self.mapping.item.items() if source.repeats]
            if numbered and not "".join(numbered).strip():
                continue  # A batch's last task is often padded with blanks.
            item = self._item(assignment, columns, "" if numbered else number)
            answers = [self._answer(q, assignment, number) for q in self.mapping.question if q not in once]
            self._check_golds(assignment, item, answers)
            yield Screen(self._block(columns), answers, item, columns)
        if once:
            yield Screen(SURVEY, [self._answer(question, assignment, "") for question in once])

    def id_warnings(self) -> list[Problem]:
        """Warn of doubtful ids of items. Call it once every assignment has been read."""
        return [note for name, places in self.id_places.items() for note in doubtful_ids(name, places)]

    def _numbers(self, columns: list[str]) -> list[str]:
        """Find what {n} stands for in this batch, and check that every column that the mapping names is there."""
        found = {name: _matches(name, columns) for source in self.mapping.sources for name in source.columns}
        for name in found:
            if not found[name]:
                shapes = dict.fromkeys(re.sub(r"\d+", NUMBER, c, count=1) if NUMBER in name else c for c in columns)
                what = f'the batch has no column "{name}"'
                self.findings.error(self.name, what, suggest(name, shapes), kind="no_column")
            elif fold(name) in (*IDENTIFYING, fold(self.mapping.worker)):
                self.findings.error(self.name, f'"{name}" identifies a person', "Remove it, and use --identifiers.")
        self.findings.raise_errors()
        numbered = {name: numbers for name, numbers in found.items() if NUMBER in name}
        every = sorted({n for numbers in numbered.values() for n in numbers}, key=lambda n: (len(n), n))
        answers = [name for question in self.mapping.question for name in question.answer.columns]
        for name, numbers in numbered.items():
            if lacking := [name.replace(NUMBER, number) for number in every if number not in numbers]:
                # A batch has no column for a field that nobody filled in.
                report = self.findings.warn if name in answers else self.findings.error
                report(self.name, f"the batch has no {quoted(lacking)}", "Check that the columns are numbered alike.")
        if numbered and not numbered.keys() & set(answers):
            self.findings.error(self.name, f"no answer has {NUMBER}", f"Put {NUMBER} where its column has a number.")
        self.findings.raise_errors()
        return every or [""]

    def _compare_files(self, files: dict[str, list[str]]) -> None:
        names = [name for source in self.mapping.sources for name in source.columns]
        has = {
            file: {name.replace(NUMBER, number) for name in names for number in _matches(name, columns)}
            for file, columns in files.items()
        }
        for file, own in has.items():
            if lacking := sorted(set().union(*has.values()) - own):
                what = f"unlike another file it has no {quoted(lacking)}, so those cells count as blank"
                self.findings.warn(file, what, "Check that the batches used the same template.")

    def _item_value(self, name: str, assignment: Assignment, number: str) -> str:
        """Read one of an item's values. A whole number keeps its first spelling, so that 1 and 1.0 are one item."""
        value = self._value(self.mapping.item[name], assignment, number)
        return self.first_spelt.setdefault((name, plain), value) if (plain := whole(value)).isdecimal() else value

    def _item(self, assignment: Assignment, columns: dict[str, str], number: str) -> str:
        """Give an item its id: the mapping's, if that is one value, or else a number in order of appearance."""
        identity = [whole(columns[name]) for name in self.mapping.id or columns]
        if not any(identity):
            what = f"an item has nothing in {quoted(self.mapping.id or columns)}"
            raise refusal(assignment.place, what, "Check that every file has the mapping's columns.")
        for name, value in zip(self.mapping.id, identity, strict=False):
            self.id_places[name].setdefault(value, assignment.place)
        if len(self.mapping.id) == 1:
            return "/".join(filter(None, (identity[0], number)))
        return self.items.setdefault((*identity, number), f"item-{len(self.items) + 1}")

    def _block(self, columns: dict[str, str]) -> str:
        for check in self.mapping.check:
            if all(fold_value(columns[name]) in map(fold_value, values) for name, values in check.where.items()):
                return check.name
        return MAIN

    def _answer(self, question: Question, assignment: Assignment, number: str) -> Answer:
        if question.many:
            given = as_cell(ticks := self._ticks(question, assignment, number), many=True)
        else:
            said, ticks = self._value(question.answer, assignment, number), ()
            given = self._option(question, question.answer, said, assignment, number)
        gold = self._gold(question, question.gold, assignment, number) if question.gold else ()
        if not question.traits.compares_texts:
            return Answer(question, given, gold, ticks=ticks)
        names = (whole(self._value(source, assignment, number)) for source in question.sides)
        sides = tuple(self.sides[question.name].setdefault(fold(name), name) for name in names)
        if not all(sides) or len(set(sides)) < len(sides):
            what = f'the sides of "{question.name}" are {quoted(sides)}'
            raise refusal(assignment.place, what, "Each needs a name of its own. Mend or delete this row.")
        there = dict(zip(question.options, sides, strict=True))
        side = question.options.index(given) if given in there else None
        return Answer(question, there.get(given, given), tuple(there.get(one, one) for one in gold), sides, side)

    def _with_many(self, question: Question, batch: Batch) -> Question:
        """Switch `many` on if a cell joins boxes with | or lists them. A comma or a semicolon may as well be text."""
        if not question.takes("many") or question.many is not None or question.answer.ticked:
            return question
        said = {self._value(question.answer, one, n): one.place for one in batch.assignments for n in self.numbers}
        known = set(map(fold_value, question.offered or said))
        for cell, place in said.items():
            parts = _boxes(cell, question.offered)
            if len(parts) < 2 and not _is_list(cell):
                continue
            what = f'"{question.name}" has the answer {quoted([cell])}'
            if "|" in cell or _is_list(cell):
                remedy = "To confirm that, give the question many = true. If this is one answer, many = false."
                self.findings.warn(place, f"{what}, so its cells were read as ticked boxes", remedy)
                return question.model_copy(update={"many": True})
            if not question.offered and known.issuperset(map(fold_value, parts)):
                self.findings.warn(place, f"{what}, which was read as one option", f"{IF_BOXES} If not, many = false.")
                break
        return question

    def _ticks(self, question: Question, assignment: Assignment, number: str) -> tuple[str, ...]:
        """Read the ticked boxes, in the order of the options, so that equal sets make equal cells."""
        source = question.answer
        if source.ticked:
            boxes = _ticked(source, assignment, number, most=len(source.ticked))
        else:
            boxes = _boxes(self._cell(source, assignment, number), (*question.offered, *source.map)) or [""]
        spelt = {self._option(question, source, _mapped(source, box), assignment, number) for box in boxes}
        return tuple(option for option in self.spellings[question.name].values() if option in spelt)

    def _labels(self, question: Question, batch: Batch) -> set[str]:
        """Fold a closed question's options. If the mapping lists none, they are the answers that were given."""
        if question.offered or question.traits.holds_free_text or question.many:
            return set(map(fold, question.offered))
        return {fold(self._value(question.answer, one, n)) for one in batch.assignments for n in self.numbers}

    def _gold(self, question: Question, source: Source, assignment: Assignment, number: str) -> tuple[str, ...]:
        """Read the right answers. A cell that is itself an option is one answer, whatever separators it has."""
        cell = self._value(source, assignment, number)
        if fold(cell) in self.labels[question.name]:
            parts = [cell]
        elif question.many:
            parts = [_mapped(source, box) for box in _boxes(self._cell(source, assignment, number), question.offered)]
        elif not question.traits.holds_free_text and LIST_OF_NUMBERS.fullmatch(cell.strip()):
            parts = [_mapped(source, part.strip()) for part in cell.strip()[1:-1].split(",")]
        else:
            parts = [part if part == cell.strip() else _mapped(source, part) for part in alternatives(cell)]
        spelt = (self._option(question, source, part, assignment, number) for part in parts)
        return tuple(dict.fromkeys(filter(None, spelt)))

    def _option(self, question: Question, source: Source, value: str, assignment: Assignment, number: str) -> str:
        """Spell an answer as the mapping does, or else as it was first met. Refuse one that was not offered."""
        known = self.spellings[question.name]
        if question.traits.holds_free_text or not value.strip():
            return value if value.strip() else ""
        key = fold(value)
        if key not in known:
            key = (question.offered and same_value(value, known)) or fold_value(value)
        if key not in known and question.offered:
            what = f"{source.columns[0].replace(NUMBER, number)} gives {quoted([value])}, which is not an option"
            remedy = f'Add it to the options or the map of "{question.name}", or to missing.'
            remedy += f" {IF_BOXES}" * (question.takes("many") and len(_boxes(value, ())) > 1)
            raise refusal(assignment.place, what, f"{remedy} The options are {quoted(question.offered)}.")
        return known.setdefault(key, whole(value))

    def _value(self, source: Source, assignment: Assignment, number: str) -> str:
        return _mapped(source, self._cell(source, assignment, number))

    def _cell(self, source: Source, assignment: Assignment, number: str) -> str:
        column = source.columns[0].replace(NUMBER, number)
        value = (
            assignment.cells.get(folded(column), "") if source.column else "".join(_ticked(source, assignment, number))
        )
        if source.pattern and value:
            if not (match := re.search(source.pattern, value.strip(), re.IGNORECASE | re.DOTALL)):
                what = f"{column} is {quoted([value])}, which does not match '{source.pattern}'"
                raise refusal(assignment.place, what, "Mend the pattern, or list this value under missing.")
            value = match[min(1, match.re.groups)] or ""
        return value

    def _check_golds(self, assignment: Assignment, item: str, answers: list[Answer]) -> None:
        for answer in (answer for answer in answers if answer.gold):
            if set(first := self.golds.setdefault((item, answer.question.name), answer.gold)) != set(answer.gold):
                what = f"the item {quoted([item])} has the right answers {quoted(map(as_cell, [first, answer.gold]))}"
                raise refusal(assignment.place, what, "If these are two items, add what tells them apart to id.")


def _mapped(source: Source, value: str) -> str:
    old = same_value(value, source.map) if source.map else None
    return value if old is None else source.map[old]


def _is_list(cell: str) -> bool:
    return cell.strip().startswith(('["', "['")) and cell.strip().endswith("]")


def _boxes(cell: str, offered: Sequence[str]) -> list[str]:
    """Split a cell into ticked boxes: a list, or parts between |, semicolons or commas. An option is never split."""
    if _is_list(cell) or "|" in cell or ";" in cell:
        return [cell] if fold(cell) in map(fold, offered) else list(alternatives(cell))
    parts, boxes = (cell.strip(" []") if LIST_OF_NUMBERS.fullmatch(cell.strip()) else cell).split(","), []
    longest = 1 + max((option.count(",") for option in offered), default=0)
    while parts:
        end = next((end for end in range(longest, 1, -1) if fold(",".join(parts[:end])) in map(fold, offered)), 1)
        boxes.append(",".join(parts[:end]).strip())
        del parts[:end]
    return list(filter(None, boxes))


def _matches(name: str, columns: list[str]) -> set[str]:
    first, *rest = map(re.escape, fold(name).split(NUMBER))
    pattern = re.compile(first + (r"(?P<n>\d+)" + "(?P=n)".join(rest) if rest else "(?P<n>)"))
    return {match["n"] for column in columns if (match := pattern.fullmatch(fold(column)))}


def _ticked(source: Source, assignment: Assignment, number: str, most: int = 1) -> list[str]:
    columns = {option: folded(column.replace(NUMBER, number)) for option, column in source.ticked.items()}
    cells = {option: fold_value(assignment.cells.get(column, "")) for option, column in columns.items()}
    chosen = [option for option, cell in cells.items() if cell in TICKED]
    if len(chosen) > most or any(cell not in TICKED + UNTICKED for cell in cells.values()):
        what = f"the columns for {quoted(cells)} hold {quoted(cells.values())}"
        remedy = "Each must be true or false, and without many = true only one can be true."
        raise refusal(assignment.place, what, remedy)
    return chosen

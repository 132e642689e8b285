"""Takes each assignment apart into screens: one for each of its items, with the answers given to it."""

import re
from collections.abc import Iterator

from annotation.engine.problems import Findings, Problem, quoted, suggest
from annotation.engine.questions.keys import alternatives, as_cell
from annotation.importing.batches import Assignment, Batch, doubtful_ids
from annotation.importing.cells import LIST_OF_NUMBERS, Cells, boxes_in, is_list, mapped
from annotation.importing.comparisons import Comparisons
from annotation.importing.mapping import MAIN, NUMBER, SURVEY, Mapping, Question, Source
from annotation.importing.marks import place_of
from annotation.importing.numbers import decimal_marks, number_in
from annotation.importing.screens import Answer, Screen
from studytext.matching import fold, fold_value, read_number, same_value, whole
from studytext.wording import counted

IF_BOXES = "If these are ticked boxes, give the question many = true."
IDENTIFYING = ("workerid", "assignmentid")


class Reader:
    """`name` is the mapping's file. Spellings are remembered from one assignment to the next."""

    def __init__(self, name: str, mapping: Mapping, batch: Batch, findings: Findings) -> None:
        self.name, self.mapping, self.batch, self.findings = name, mapping, batch, findings
        self.numbers = self._numbers([column for columns in batch.columns.values() for column in columns])
        self._compare_files(batch.columns)
        questions = tuple(map(self._with_many, mapping.question))
        self.mapping = mapping.model_copy(update={"question": questions})
        self.id_places: dict[str, dict[str, str]] = {name: {} for name in mapping.id}
        self.first_spelt: dict[tuple[str, str], str] = {}
        self.unasked: list[str] = []  # The places of rows that no question's `where` takes.
        self.spellings = {q.name: {fold(option): option for option in q.offered} for q in questions}
        self.categories = {q.name: {fold(name): name for name in q.category_values} for q in questions}
        self.compared = {q.name: Comparisons(q) for q in questions if q.traits.compares_texts}
        self.decimal = {q.name: decimal_marks(self._said(q)) for q in questions if q.is_number}
        self.labels = {q.name: self._labels(q) for q in questions if q.gold and q.name not in self.compared}

    def screens(self, assignment: Assignment) -> Iterator[Screen]:
        """Yield a screen for each item. Where items are numbered, the questions with no number make a survey."""
        once = [q for q in self.mapping.question if self.numbers != [""] and not q.repeats]
        for row in (Cells(assignment, number) for number in self.numbers):
            columns = {name: self._item_value(name, row) for name in self.mapping.item}
            numbered = [columns[name] for name, source in self.mapping.item.items() if source.repeats]
            if numbered and not "".join(numbered).strip():
                continue  # A batch's last task is often padded with blanks.
            if not (asked := [q for q in self.mapping.question if q not in once and _applies(q, row)]):
                self.unasked.append(assignment.place)
                continue
            identity = (*self._identity(row, columns), "" if numbered else row.number)
            answers = [answer for question in asked for answer in self._answers(question, row, columns)]
            yield Screen(self._block(columns), answers, identity, columns)
        if once:
            yield Screen(SURVEY, [answer for q in once for answer in self._answers(q, Cells(assignment), {})])

    def warnings(self) -> Iterator[Problem]:
        """Call it once every assignment has been read."""
        yield from (note for name, places in self.id_places.items() for note in doubtful_ids(name, places))
        yield from (note for compared in self.compared.values() for note in compared.warnings())
        if self.unasked:
            what = f"no question takes {counted(len(self.unasked), 'row')}, starting here"
            yield Problem(self.unasked[0], what, "If they hold answers, add a question whose where fits them.")

    def _numbers(self, columns: list[str]) -> list[str]:
        """Find what {n} stands for in this batch, and check that every column that the mapping names is there."""
        found = {name: _matches(name, columns) for name in self.mapping.columns}
        for name in found:
            if not found[name]:
                shapes = dict.fromkeys(re.sub(r"\d+", NUMBER, c, count=1) if NUMBER in name else c for c in columns)
                what = f'the table has no column "{name}"'
                self.findings.error(self.name, what, suggest(name, shapes), kind="no_column")
            elif fold(name) in (*IDENTIFYING, fold(self.mapping.worker or "")):
                self.findings.error(self.name, f'"{name}" identifies a person', "Remove it, and use --identifiers.")
        self.findings.raise_errors()
        numbered = {name: numbers for name, numbers in found.items() if NUMBER in name}
        every = sorted({n for numbers in numbered.values() for n in numbers}, key=lambda n: (len(n), n))
        answers = [name for question in self.mapping.question for one in question.given for name in one.columns]
        for name, numbers in numbered.items():
            if lacking := [name.replace(NUMBER, number) for number in every if number not in numbers]:
                # A batch has no column for a field that nobody filled in.
                report = self.findings.warn if name in answers else self.findings.error
                report(self.name, f"the table has no {quoted(lacking)}", "Check that the columns are numbered alike.")
        if numbered and not numbered.keys() & set(answers):
            self.findings.error(self.name, f"no answer has {NUMBER}", f"Put {NUMBER} where its column has a number.")
        self.findings.raise_errors()
        return every or [""]

    def _compare_files(self, files: dict[str, list[str]]) -> None:
        has = {
            file: {name.replace(NUMBER, number) for name in self.mapping.columns for number in _matches(name, columns)}
            for file, columns in files.items()
        }
        for file, own in has.items():
            if lacking := sorted(set().union(*has.values()) - own):
                what = f"unlike another file it has no {quoted(lacking)}, so those cells count as blank"
                self.findings.warn(file, what, "Check that the batches used the same template.")

    def _item_value(self, name: str, row: Cells) -> str:
        """Read one of an item's values. A whole number keeps its first spelling, so that 1 and 1.0 are one item."""
        value = row.value(self.mapping.item[name])
        return self.first_spelt.setdefault((name, plain), value) if (plain := whole(value)).isdecimal() else value

    def _identity(self, row: Cells, columns: dict[str, str]) -> list[str]:
        identity = [whole(columns[name]) for name in self.mapping.id or columns]
        if columns and not any(identity):
            what = f"an item has nothing in {quoted(self.mapping.id or columns)}"
            raise row.refusal(what, "Check that every file has the mapping's columns.")
        for name, value in zip(self.mapping.id, identity, strict=False):
            self.id_places[name].setdefault(value, row.assignment.place)
        return identity

    def _block(self, columns: dict[str, str]) -> str:
        for check in self.mapping.check:
            if all(fold_value(columns[name]) in map(fold_value, values) for name, values in check.where.items()):
                return check.name
        return MAIN

    def _answers(self, question: Question, row: Cells, columns: dict[str, str]) -> list[Answer]:
        if question.name in self.compared:
            return self.compared[question.name].read(row)
        source, ticks = question.given[0], tuple[str, ...]()
        if question.marks_words:
            given = self._mark(question, row, columns.get(question.column or "", ""))
        elif question.is_number:
            given = number_in(question, source, row, self.decimal[question.name])
        elif question.many:
            given = as_cell(ticks := self._ticks(question, row), many=True)
        else:
            given = self._option(question, source, row.value(source), row)
        return [Answer(question, given, self._gold(question, question.gold, row) if question.gold else (), ticks)]

    def _mark(self, question: Question, row: Cells, text: str) -> str:
        if fold(said := row.value(question.given[0])) in map(fold, question.none):
            return "[]"
        if not (option := self._option(question, question.given[0], said, row)):
            return ""
        category = row.value(question.category).strip() if question.category else ""
        category = category and self.categories[question.name].setdefault(fold(category), category)
        return question.in_a_study.cell([{**place_of(question, row, text), "option": option, "category": category}])

    def _said(self, question: Question) -> dict[str, str]:
        """Give each distinct answer in the table, with a place where it is."""
        rows = (Cells(assignment, number) for assignment in self.batch.assignments for number in self.numbers)
        return {row.value(question.given[0]): row.assignment.place for row in rows if _applies(question, row)}

    def _with_many(self, question: Question) -> Question:
        """Switch `many` on if a cell joins boxes with | or lists them. A comma or a semicolon may as well be text."""
        if not question.takes("many") or question.many is not None or question.given[0].ticked:
            return question
        said = self._said(question)
        known = set(map(fold_value, question.offered or said))
        for cell, place in said.items():
            parts = boxes_in(cell, question.offered)
            if len(parts) < 2 and not is_list(cell):
                continue
            what = f'"{question.name}" has the answer {quoted([cell])}'
            if "|" in cell or is_list(cell):
                remedy = "To confirm that, give the question many = true. If this is one answer, many = false."
                self.findings.warn(place, f"{what}, so its cells were read as ticked boxes", remedy)
                return question.model_copy(update={"many": True})
            if not question.offered and known.issuperset(map(fold_value, parts)):
                self.findings.warn(place, f"{what}, which was read as one option", f"{IF_BOXES} If not, many = false.")
                break
        return question

    def _ticks(self, question: Question, row: Cells) -> tuple[str, ...]:
        """Read the ticked boxes, in the order of the options, so that equal sets make equal cells."""
        if (source := question.given[0]).ticked:
            boxes = row.ticked(source, most=len(source.ticked))
        else:
            boxes = boxes_in(row.unmapped(source), (*question.offered, *source.map)) or [""]
        spelt = {self._option(question, source, mapped(source, box), row) for box in boxes}
        return tuple(option for option in self.spellings[question.name].values() if option in spelt)

    def _labels(self, question: Question) -> set[str]:
        """Fold a closed question's options. If the mapping lists none, they are the answers that were given."""
        is_listed = question.offered or question.traits.holds_free_text or question.many
        return set(map(fold, question.offered if is_listed else self._said(question)))

    def _gold(self, question: Question, source: Source, row: Cells) -> tuple[str, ...]:
        """Read the right answers. A cell that is itself an option is one answer, whatever separators it has."""
        cell = row.value(source)
        if question.is_number:
            return tuple(filter(None, [number_in(question, source, row, self.decimal[question.name])]))
        if fold(cell) in self.labels[question.name]:
            parts = [cell]
        elif question.many:
            parts = [mapped(source, box) for box in boxes_in(row.unmapped(source), question.offered)]
        elif not question.traits.holds_free_text and LIST_OF_NUMBERS.fullmatch(cell.strip()):
            parts = [mapped(source, part.strip()) for part in cell.strip()[1:-1].split(",")]
        else:
            parts = [part if part == cell.strip() else mapped(source, part) for part in alternatives(cell)]
        return tuple(dict.fromkeys(filter(None, (self._option(question, source, part, row) for part in parts))))

    def _option(self, question: Question, source: Source, value: str, row: Cells) -> str:
        """Spell an answer as the mapping does, or else as it was first met. Refuse one that was not offered."""
        known = self.spellings[question.name]
        if question.traits.holds_free_text or not value.strip():
            return value if value.strip() else ""
        key = fold(value)
        if key not in known:
            key = (question.offered and same_value(value, known)) or fold_value(value)
        if key not in known and question.offered:
            what = f"{row.name_of(source)} gives {quoted([value])}, which is not an option"
            remedy = f'Add it to the options or the map of "{question.name}", or to missing.'
            remedy += f" {IF_BOXES}" * (question.takes("many") and len(boxes_in(value, ())) > 1)
            remedy += ' For decimals, write kind = "number".' * bool(question.scale and (read_number(value) or 0) % 1)
            raise row.refusal(what, f"{remedy} The options are {quoted(question.offered)}.")
        return known.setdefault(key, whole(value))


def _applies(question: Question, row: Cells) -> bool:
    return all(fold_value(row.cell(column)) in map(fold_value, values) for column, values in question.where.items())


def _matches(name: str, columns: list[str]) -> set[str]:
    first, *rest = map(re.escape, fold(name).split(NUMBER))
    pattern = re.compile(first + (r"(?P<n>\d+)" + "(?P=n)".join(rest) if rest else "(?P<n>)"))
    return {match["n"] for column in columns if (match := pattern.fullmatch(fold(column)))}

"""Fits an example's study file to a researcher's own table."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from annotation.authoring.column_matching import recognise
from annotation.authoring.rewriting import inline, mentions, named_in, rename_columns
from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError, Problem, quoted, suggest
from annotation.engine.questions.keys import UnknownAnswer, right_answers
from annotation.engine.spec.schema import Key, Question
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import Saved, Table, read_table
from studytext.matching import fold
from studytext.placeholders import fill
from studytext.wording import counted

NO_LABEL = "-"  # SNLI's and MNLI's mark for a pair that its annotators did not agree on.


@dataclass(frozen=True)
class Choices:
    """What a researcher says about their table."""

    columns: Mapping[str, str] = field(default_factory=dict)  # The example's name, and the table's. Blank means none.
    labels: Mapping[str, str] = field(default_factory=dict)  # A label in the table, and the answer that it means.
    show: Sequence[str] = ()  # These three are for a plain example.
    captions: bool = False
    options: Sequence[str] = ()


class Template:
    """An example, and what it needs of the table that replaces its items: the joined one, if it has two."""

    def __init__(self, path: Path) -> None:
        self.name, self.example = path.name, compile_folder(path)
        self.design = self.example.design
        self.source = self.design.items.join or self.design.items
        self.table = self._table(self.source.file)
        self.prompts = self._table(self.design.items.file) if self.design.items.join else None
        self.needed = [column for column in self.table.columns if column in self._needed()]
        named = {name for section, setting in mentions(self.document()) for name in named_in(section[setting])}
        self.used = [column for column in self.table.columns if column in {*named, *self.needed, self.source.id}]
        self.keyed = next((q for q in self.design.question if q.gold and q.gold.column in self.used), None)
        # One choice about one table's rows fits any columns and any options. Other designs need their own roles.
        self.is_plain = (
            len(self.design.block) == len(self.design.question) == 1 and bool(self.keyed) and not self.prompts
        )

    def document(self) -> Any:
        return tomlkit.parse(self.example.files[NAME].decode())

    def fits(self, table: Table) -> bool:
        return set(self.needed) <= recognise(self.used, self.source.id, table, {}).keys()

    def needs_key(self, question: Question) -> bool:
        blocks = [block for block in self.design.block if question in self.design.asked[block.name]]
        return bool(question.keys) or any(block.reveal or block.check for block in blocks)

    def labels_for(self, options: Sequence[str]) -> dict[str, str]:
        """The example's labels that still name an answer, if these are offered."""
        known, offered = self.keyed.gold.map if self.keyed and self.keyed.gold else {}, set(map(fold, options))
        return {label: answers[0] for label, answers in known.items() if fold(answers[0]) in offered}

    def _table(self, name: str) -> Table:
        return read_table(name, self.example.files[name])

    def _needed(self) -> set[str]:
        """All but the id, a plain answer key, what splits the results, and what is shown beside a pick."""
        design, spare = self.design, ("column", "show", "captions", "by")
        needed = {
            name for s, setting in mentions(self.document()) if setting not in spare for name in named_in(s[setting])
        }
        needed |= {column for block in design.block if not design.pick_in(block.name) for column in block.show}
        needed |= {key.column or "" for q in design.question if self.needs_key(q) for key in q.all_keys.values()}
        needed |= {comparison.column for comparison in design.analysis.compare}
        return needed.union(*{used for item in self.example.items.values() for used in item.filled_from.values()})


class Adaptation:
    """`notes` tells the researcher of every choice that was made for them."""

    def __init__(self, template: Template, table: Table, choices: Choices) -> None:
        self.template, self.table, self.choices, self.labels = template, table, choices, choices.labels
        self.show = [_spelt(column, table.columns, "--show", table.name) for column in choices.show]
        self.roles = [column for column in template.used if not (self.show and column in template.needed)]
        self.names = recognise(self.roles, template.source.id, table, self._chosen(choices.columns), self.show)
        self.missing = [column for column in template.needed if column in self.roles and column not in self.names]
        self.notes = [self._note(column) for column in self.roles]

    def files(self, name: str, saved: Saved) -> dict[str, bytes]:
        """The files that change when the table is saved as `name`."""
        template, document = self.template, self.template.document()
        self._point_at(name, saved, document["items"]["join"] if template.prompts else document["items"])
        self._offer_options(document["question"][0])
        self._fit_keys(document)
        rename_columns(document, {column: self.names.get(column, "") for column in self.roles})
        self._show_columns(document["block"][0])
        self._keep_length(document)
        prompts = {template.prompts.name: self._refilled(template.prompts)} if template.prompts else {}
        return {NAME: tomlkit.dumps(document).encode(), **prompts}

    def _chosen(self, columns: Mapping[str, str]) -> dict[str, str]:
        return {
            _spelt(ours, self.roles, "--column", "the example"): theirs
            and _spelt(theirs, self.table.columns, "--column", self.table.name)
            for ours, theirs in columns.items()
        }

    def _offer_options(self, question: Any) -> None:
        if options := self.choices.options:
            question["options"] = list(options)
            question["gold"]["map"] = inline(self.template.labels_for(options))

    def _show_columns(self, block: Any) -> None:
        if self.show:
            block["show"] = self.show
        if self.choices.captions:
            block["captions"] = inline({column: column for column in self.show})

    def _note(self, column: str) -> str:
        if column in self.names:
            return f'The example\'s "{column}" is your column "{self.names[column]}".'
        if column == self.template.source.id:
            return "No column holds a unique id, so the rows are numbered from 1."
        return f'Nothing stands for the example\'s "{column}", so it is left out. To name one: --column {column}=NAME'

    def _point_at(self, name: str, saved: Saved, source: Any) -> None:
        name_table(source, name, saved)
        if source.get("id") in self.names:
            source["id"] = self.names[source["id"]]
        else:
            source.pop("id", None)

    def _fit_keys(self, document: Any) -> None:
        design = self.template.design
        keyed = [(q, entry) for q, entry in zip(design.question, document["question"], strict=True) if q.gold]
        ours = [(q, entry) for q, entry in keyed if q.gold and q.gold.column in self.template.used]
        for question, entry in ours:
            if not self._fit_gold(
                Question.model_validate(entry.unwrap()), entry["gold"], self.template.needs_key(question)
            ):
                del entry["gold"]
        if not any("gold" in entry for _, entry in ours):
            if self.labels:
                raise DesignError(Problem("--label", "no column is read as an answer key", "Name it with --column."))
            if ours and design.pay.per_correct:
                del document["pay"]["per_correct"]
                self.notes.append("With no answer key, nothing is scored and there is no bonus.")

    def _fit_gold(self, question: Question, gold: Any, needed: bool) -> bool:
        """Whether the table's labels make a key. What a label means is never guessed."""
        if not (column := self.names.get(gold["column"])):
            return False
        values = [row[column].strip() for row in self.table.rows]
        added = dict(self.labels)
        if NO_LABEL in values and added.setdefault(NO_LABEL, "") == "":
            self.notes.append(f'The label "-" is shown but not scored: {counted(values.count(NO_LABEL), "row")}.')
        if added:
            kept = {
                label: answer for label, answer in gold.get("map", {}).items() if fold(label) not in map(fold, added)
            }
            gold["map"] = inline(kept | added)
        key = Key.model_validate(gold.unwrap() | {"column": column})
        self._check_labels(question)
        if unknown := [value for value in sorted(set(values)) if not is_answer(question, key, value)]:
            self._report_labels(question, column, unknown, needed)
            return False
        return any(value and added.get(value) != "" for value in values) or needed

    def _check_labels(self, question: Question) -> None:
        for answer in (a for a in self.labels.values() if not is_answer(question, Key(column="label"), a)):
            what = f'"{answer}" is not an answer to question "{question.name}"'
            raise DesignError(Problem("--label", what, suggest(answer, question.answers)))

    def _report_labels(self, question: Question, column: str, unknown: list[str], needed: bool) -> None:
        what = f'"{column}" holds {quoted(unknown)}, and data sets differ in what such labels mean'
        remedy = f'To score them, run this again with --label "{unknown[0]}=ANSWER" for each, where ANSWER is one of '
        problem = Problem(self.table.name, what, f"{remedy}{quoted(question.answers)}, or nothing for no score.")
        if self.labels or needed:
            raise DesignError(problem)
        self.notes.append(str(problem))

    def _keep_length(self, document: Any) -> None:
        """The example's time and pay hold only if nobody gets more items than it gave them."""
        most = max(len(cell.items) for cell in self.template.example.plan.cells)
        if not self.template.design.assign.items_per_person and len(self.table.rows) > most > 1:
            document.setdefault("assign", tomlkit.table())["items_per_person"] = most
            self.notes.append(f"The rows are shared out, so that nobody gets more than the example's {most}.")

    def _refilled(self, prompts: Table) -> bytes:
        if self.names.items() <= {(column, column) for column in self.names}:
            return self.template.example.files[prompts.name]
        placeholders = {fold(ours): f"{{{theirs}}}" for ours, theirs in self.names.items()}
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.names.get(column, column) for column in prompts.columns)
        writer.writerows([fill(cell, placeholders) for cell in row.values()] for row in prompts.rows)
        return text.getvalue().encode()


def name_table(section: Any, name: str, saved: Saved) -> None:
    """Point a section of a study file at a table."""
    settings = {"file": name, "encoding": saved.encoding, "header": list(saved.header)}
    section.update({setting: value for setting, value in settings.items() if value})


def _spelt(name: str, known: Sequence[str], option: str, owner: str) -> str:
    if found := next((column for column in known if fold(column) == fold(name)), None):
        return found
    raise DesignError(Problem(option, f'{owner} has no column "{name}"', suggest(name, known)))


def is_answer(question: Question, key: Key, value: str) -> bool:
    try:
        right_answers(question, key, {str(key.column): value})
    except UnknownAnswer:
        return False
    return True

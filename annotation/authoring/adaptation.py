"""Fits an example's study file to a researcher's own table."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from annotation.authoring.column_matching import recognise
from annotation.authoring.examples import Choices, ExampleStudy, Fitted, non_answers
from annotation.authoring.rewriting import inline, rename_columns
from annotation.engine.problems import DesignError, Problem, quoted, suggest
from annotation.engine.questions import Question
from annotation.engine.questions.keys import Key
from annotation.engine.tables import Table
from annotation.engine.tables.table import refusal
from studytext.matching import fold
from studytext.placeholders import fill
from studytext.wording import counted

NO_LABEL = "-"  # SNLI's and MNLI's mark for a pair that its annotators did not agree on.


class Adaptation:
    """`names` has the table's column for each of the example's, and `missing` those that are needed and have none."""

    def __init__(self, example: ExampleStudy, table: Table, choices: Choices) -> None:
        self.example, self.table, self.choices, self.labels = example, table, choices, choices.labels
        self.show = [_spelt(column, table.columns, "--show", table.name) for column in choices.show]
        self.roles = [column for column in example.used if not (self.show and column in example.needed)]
        self.names = recognise(self.roles, example.id_column, table, self._chosen(choices.columns), self.show)
        self.missing = [column for column in example.needed if column in self.roles and column not in self.names]
        self.notes = [self._note(column) for column in self.roles]

    def fit(self, document: Any) -> Fitted:
        """Edit the example's parsed study file."""
        prompts, block = self.example.prompts, document["block"][0]
        source = document["items"]["join"] if prompts else document["items"]
        if source.get("id") in self.names:
            source["id"] = self.names[source["id"]]
        else:
            source.pop("id", None)
        self._fit_keys(document)
        rename_columns(document, {column: self.names.get(column, "") for column in self.roles})
        if self.show:
            block["show"] = self.show
        if self.choices.captions:
            block["captions"] = inline({column: column for column in self.show})
        if not self.example.design.assign.items_per_person and (most := self.example.items_per_person(self.table)):
            document.setdefault("assign", tomlkit.table())["items_per_person"] = most
            self.notes.append(f"The rows are shared out, so that nobody gets more than the example's {most}.")
        return Fitted({prompts.name: self._refilled(prompts)} if prompts else {}, len(self.table.rows), self.notes)

    def _chosen(self, columns: Mapping[str, str]) -> dict[str, str]:
        return {
            _spelt(ours, self.roles, "--column", "the example"): theirs
            and _spelt(theirs, self.table.columns, "--column", self.table.name)
            for ours, theirs in columns.items()
        }

    def _note(self, column: str) -> str:
        if column in self.names:
            return f'The example\'s "{column}" is your column "{self.names[column]}".'
        if column == self.example.id_column:
            return "No column holds a unique id, so the rows are numbered from 1."
        return f'Nothing stands for the example\'s "{column}", so it is left out. To name one: --column {column}=NAME'

    def _fit_keys(self, document: Any) -> None:
        design = self.example.design
        keyed = [(q, entry) for q, entry in zip(design.question, document["question"], strict=True) if q.gold]
        ours = [(q, entry) for q, entry in keyed if q.gold and q.gold.column in self.example.used]
        for question, entry in ours:
            if not self._fit_gold(entry, self.example.needs_key(question)):
                del entry["gold"]
        if not any("gold" in entry for _, entry in ours):
            if self.labels:
                raise refusal("--label", "no column is read as an answer key", "Name it with --column.")
            if ours and design.pay.per_correct:
                del document["pay"]["per_correct"]
                self.notes.append("With no answer key, nothing is scored and there is no bonus.")

    def _fit_gold(self, entry: Any, needed: bool) -> bool:
        """Add the researcher's labels to a question's key. Return whether the table's labels then make a key."""
        question, gold = Question.model_validate(entry.unwrap()), entry["gold"]
        if not (column := self.names.get(gold["column"])):
            return False
        values = [row[column].strip() for row in self.table.rows]
        added = dict(self.labels)
        if NO_LABEL in values and added.setdefault(NO_LABEL, "") == "":
            self.notes.append(f'The label "-" is shown but not scored: {counted(values.count(NO_LABEL), "row")}.')
        if added:
            replaced = set(map(fold, added))
            kept = {label: answer for label, answer in gold.get("map", {}).items() if fold(label) not in replaced}
            gold["map"] = inline(kept | added)
        for answer in self.labels.values():
            if non_answers(question, Key(column="label"), [answer]):
                what = f'"{answer}" is not an answer to question "{question.name}"'
                raise refusal("--label", what, suggest(answer, question.answers))
        if unknown := non_answers(question, Key.model_validate(gold.unwrap() | {"column": column}), values):
            self._report_labels(question, column, unknown, needed)
            return False
        return any(value and added.get(value) != "" for value in values) or needed

    def _report_labels(self, question: Question, column: str, unknown: list[str], needed: bool) -> None:
        what = f'"{column}" holds {quoted(unknown)}, and data sets differ in what such labels mean'
        remedy = f'To score them, run this again with --label "{unknown[0]}=ANSWER" for each, where ANSWER is one of '
        problem = Problem(self.table.name, what, f"{remedy}{quoted(question.answers)}, or nothing for no score.")
        if self.labels or needed:
            raise DesignError(problem)
        self.notes.append(str(problem))

    def _refilled(self, prompts: Table) -> bytes:
        """Write the table of prompts again, with the researcher's names in its columns and placeholders."""
        if self.names.items() <= {(column, column) for column in self.names}:
            return self.example.compiled.files[prompts.name]
        placeholders = {fold(ours): f"{{{theirs}}}" for ours, theirs in self.names.items()}
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.names.get(column, column) for column in prompts.columns)
        writer.writerows([fill(cell, placeholders) for cell in row.values()] for row in prompts.rows)
        return text.getvalue().encode()


def _spelt(name: str, known: Sequence[str], option: str, owner: str) -> str:
    if found := next((column for column in known if fold(column) == fold(name)), None):
        return found
    raise refusal(option, f'{owner} has no column "{name}"', suggest(name, known), kind="no_column")

"""Reads a researcher's questions, exemplars and ready-made rationales.

PubMedQA gives `CONTEXTS` and `final_decision`. Its `LONG_ANSWER` and annotators' labels are dropped, so that no model
or page gets them. Quoref's several answers are parts, of which all are needed, and SQuAD's are alternatives. A file
that could be either is read as SQuAD, with a warning. Unanswerable questions are left out, with a count. If every
answer is yes, no or maybe (or true or false), the model chooses among those three.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from annotation.engine.problems import DesignError, Findings, Problem, quoted, suggest
from annotation.engine.tables import USUAL, Saved, Table, read_table
from annotation.engine.tables.decoding import check_storable
from annotation.engine.tables.nested import with_question_rows
from annotation.engine.tables.table import refusal
from annotation.rationales.examples import BASELINE, DATASET, LABELS, OWN_COLUMNS, Example, Exemplar, Given, Gold
from annotation.rationales.layouts import listed_answers, meaning_of_several, passage_of
from studytext.grouping import group_by
from studytext.matching import fold, whole
from studytext.wording import counted

LONGEST_ID = 150
MOST_PROBLEMS = 10
# Each role under its usual names, the likeliest first.
ROLES = {
    "passage": ("passage", "context", "contexts", "paragraph", "abstract", "text", "document", "article", "story"),
    "question": ("question", "query", "question_text"),
    "answer": ("final_decision", "answer", "answers", "gold", "gold_answer", "reference", "reference_answer", "label"),
    "id": ("id", "qid", "question_id", "example", "example_id", "pubid", "pmid", "uid", "idx", "index"),
}
GIVEN_ROLES = {
    "example": ("example", "example_id", "id", "item", "question_id"),
    "format": ("format", "rationale_format"),
    "rationale": ("rationale", "explanation"),
    "answer": ("model_answer", "prediction", "answer"),
}
# PubMedQA's conclusion, and its annotators' labels, would give the answer away.
WITHHELD = ("longanswer", "reasoningrequiredpred", "reasoningfreepred")


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    notes: list[Problem]


def read_examples(
    name: str,
    data: bytes,
    columns: Mapping[str, str] | None = None,
    several: str | None = None,
    saved: Saved = USUAL,
    by_dataset: bool = False,
) -> Dataset:
    """Read the questions. `columns` names each role's column. `several` says what a list of answers holds.

    With `by_dataset`, each value of a column `dataset` has its own kind of answer: labels or spans.
    """
    source = read_table(name, data, saved)
    table = _without_withheld(with_question_rows(source) if "paragraphs" in source.columns else source)
    roles = _roles(table, ROLES, columns or {}, optional=["id"])
    notes = list(table.notes)
    ids = _ids(table, roles.get("id"), notes)
    golds = _golds(source, [row[roles["answer"]] for row in table.rows], ids, several, notes)
    kept, rows = _answerable(table, roles, golds, notes), _with_datasets(table) if by_dataset else table.rows
    examples = [_example(rows[index], roles, ids[index], golds[index]) for index in kept]
    sets = group_by(examples, lambda one: fold(one.dataset) * by_dataset)
    return Dataset([one for own in sets.values() for one in _with_options(own, name, notes)], notes)


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


def _without_withheld(table: Table) -> Table:
    columns = tuple(column for column in table.columns if _bare(column) not in WITHHELD)
    return replace(table, columns=columns, rows=[{column: row[column] for column in columns} for row in table.rows])


def _with_datasets(table: Table) -> Sequence[Mapping[str, str]]:
    """Give the rows, with any column of data sets under its usual name."""
    if not (column := next((name for name in table.columns if _bare(name) == DATASET), None)):
        return table.rows
    for index in (index for index, row in enumerate(table.rows) if not row[column].strip()):
        raise refusal(table.place(index), f'"{column}" is blank', "Name the question's data set, or remove the row.")
    others = [name for name in table.columns if name != column]
    return [{name: row[name] for name in others} | {DATASET: row[column].strip()} for row in table.rows]


def _roles(
    table: Table, roles: Mapping[str, Sequence[str]], chosen: Mapping[str, str], optional: Collection[str] = ()
) -> dict[str, str]:
    by_bare, found = {_bare(column): column for column in table.columns}, {}
    for role in (role for role in chosen if role not in roles):
        raise refusal(table.name, f'no column is needed as "{role}"', suggest(role, roles), kind="no_column")
    for role, names in roles.items():
        wanted = [chosen[role]] if role in chosen else names
        if column := next((by_bare[_bare(name)] for name in wanted if _bare(name) in by_bare), None):
            found[role] = column
        elif chosen.get(role):
            remedy = suggest(chosen[role], table.columns)
            raise refusal(table.name, f'there is no column "{chosen[role]}"', remedy, kind="no_column")
    if missing := [role for role in roles if role not in found and role not in optional]:
        what = f"there is no column for {quoted(missing)} among {quoted(table.columns, 60)}"
        raise refusal(table.name, what, f"Give the columns these names: {', '.join(roles)}.", kind="no_column")
    return found


def _ids(table: Table, column: str | None, notes: list[Problem]) -> list[str]:
    ids = [row[column].strip() for row in table.rows] if column else []
    if any(ids) and len(set(ids)) == len(ids) and all(0 < len(key) <= LONGEST_ID for key in ids):
        return ids
    if any(ids):
        what = f'"{column}" is repeated, blank or over {LONGEST_ID} characters in some rows, so the rows are numbered'
        notes.append(Problem(table.name, what, "Give each question its own short id to keep yours."))
    return [str(number) for number in range(1, len(table.rows) + 1)]


def _golds(source: Table, cells: list[str], ids: list[str], several: str | None, notes: list[Problem]) -> list[Gold]:
    lists = [listed_answers(cell) for cell in cells]
    several = several or meaning_of_several(source, ids, [texts for texts in lists if texts])
    if several is None:
        what = "some questions list several answers, which were read as alternatives: any one of them is right"
        notes.append(Problem(source.name, what, 'If all are needed, as in Quoref, set several = "parts".'))
    return [
        Gold.typed(cell) if texts is None else _gold(texts, several) for cell, texts in zip(cells, lists, strict=True)
    ]


def _gold(texts: list[str], several: str | None) -> Gold:
    return Gold((tuple(texts),) if several == "parts" and texts else tuple((text,) for text in dict.fromkeys(texts)))


def _answerable(table: Table, roles: Mapping[str, str], golds: list[Gold], notes: list[Problem]) -> list[int]:
    """Index the rows that have an answer. An empty list is SQuAD 2's unanswerable; a blank cell is an error."""
    findings = Findings()
    for index, row in enumerate(table.rows):
        texts = {role: row[roles[role]] for role in ("passage", "question", "answer")}
        texts["passage"] = passage_of(texts["passage"])
        check_storable(table.place(index), " ".join([*texts.values(), str(golds[index])]))
        for role in (role for role, text in texts.items() if not text.strip()):
            findings.error(table.place(index), f"the {role} is blank", "Fill it in, or remove the row.")
    if findings.errors:
        raise DesignError(*findings.errors[:MOST_PROBLEMS])
    kept = [index for index, gold in enumerate(golds) if gold.alternatives]
    if not kept:
        raise refusal(table.name, "no question has an answer", "Use a split whose answers are published.")
    if left := len(golds) - len(kept):
        what = f"{counted(left, 'question')} with no answer, of {len(golds):,}, left out"
        notes.append(Problem(table.name, what, "A rationale can only be judged against a reference answer."))
    return kept


def _example(row: Mapping[str, str], roles: Mapping[str, str], key: str, gold: Gold) -> Example:
    others = {
        name: value for name, value in row.items() if name not in roles.values() and fold(name) not in OWN_COLUMNS
    }
    return Example(key, passage_of(row[roles["passage"]]), row[roles["question"]], gold, (), others)


def _with_options(examples: list[Example], name: str, notes: list[Problem]) -> list[Example]:
    """Offer labels if every answer is one. Offering them for only some questions would hint at their answers."""
    labels = [_label(example.gold) for example in examples]
    if all(labels):
        return [
            replace(one, gold=Gold(((label,),)), options=LABELS) for one, label in zip(examples, labels, strict=True)
        ]
    if sum(map(bool, labels)) * 2 > len(labels):
        odd = examples[labels.index("")]
        what = f'most answers are yes, no or maybe, but "{odd.id}" has {quoted([str(odd.gold)])}, so all count as spans'
        notes.append(Problem(name, what, "Make every answer yes, no or maybe to have them scored as labels."))
    return examples


def _label(gold: Gold) -> str:
    word = fold(str(gold)).removesuffix(".")
    word = {"true": "yes", "false": "no"}.get(word, word)
    return word if word in LABELS else ""


def read_exemplars(name: str, data: bytes, by_dataset: bool = False) -> list[Exemplar]:
    """Read a table of questions that has a further column for each format."""
    return [
        Exemplar(example, {fold(column).replace(" ", "_"): text.strip() for column, text in example.columns.items()})
        for example in read_examples(name, data, by_dataset=by_dataset).examples
    ]


def read_given(name: str, data: bytes, examples: Iterable[Example], formats: Iterable[str]) -> list[Given]:
    table, findings = read_table(name, data), Findings()
    roles = _roles(table, GIVEN_ROLES, {})
    ids, names = {example.id for example in examples}, {_bare(name): name for name in (*formats, BASELINE)}
    by_number = {whole(key): key for key in ids}
    given: dict[tuple[str, str], Given] = {}
    for index, row in enumerate(table.rows):
        key, typed, rationale, answer = (row[roles[role]].strip() for role in GIVEN_ROLES)
        key = key if key in ids else by_number.get(whole(key), key)
        one = Given(key, names.get(_bare(typed), typed), rationale, answer)
        if fault := _fault(one, ids, names.values(), given):
            findings.error(table.place(index), *fault)
        if len(findings.errors) == MOST_PROBLEMS:
            break
        given[one.example, one.format] = one
    findings.raise_errors()
    return list(given.values())


def _fault(
    one: Given, ids: Collection[str], formats: Collection[str], earlier: Collection[tuple[str, str]]
) -> tuple[str, str] | None:
    if one.example not in ids:
        return f"no question has the id {quoted([one.example])}", "Use an id from the table of questions."
    if one.format not in formats:
        return f"there is no format {quoted([one.format])}", suggest(one.format, formats)
    if (one.example, one.format) in earlier:
        return f'"{one.example}" already has a row for "{one.format}"', "Keep one of them."
    if not one.rationale and one.format != BASELINE:
        return "the rationale is blank", f'Fill it in, or use the format "{BASELINE}" for an answer without one.'
    return None if one.answer else ("the model's answer is blank", "Fill it in, or remove the row.")

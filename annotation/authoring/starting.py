"""The choices that make a study out of an example and a spreadsheet, written into its study file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from annotation.authoring.adaptation import Choices, Template, is_answer
from annotation.authoring.column_matching import recognise
from annotation.authoring.scaffold import Files, OwnItems, scaffold
from annotation.engine.compiler import compile_files
from annotation.engine.folder import write_files
from annotation.engine.spec.schema import Key, Question
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import USUAL, Saved, Table
from annotation.rationales.reading import ROLES

# Each setting that a form offers, and its section of the study file.
BASICS = {
    **dict.fromkeys(["title", "minutes"], ""),
    "label": "question",
    **dict.fromkeys(["people", "items_per_person"], "assign"),
    **dict.fromkeys(["currency", "base", "per_correct"], "pay"),
}


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    saved: Saved = USUAL


class Start:
    """An example, as something to start from."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.template = path, path.name, Template(path)
        design, self.keyed, self.is_plain = self.template.design, self.template.keyed, self.template.is_plain
        self.key_column = (self.keyed and self.keyed.gold and self.keyed.gold.column) or ""
        self.id_column = self.template.source.id or ""
        self.finds_columns = bool(design.rationales)  # Its reader knows nested layouts, where no column is at the top.

    @property
    def about(self) -> tuple[str, str]:
        """Its README's heading and first paragraph."""
        readme = self.template.example.files.get("README.md", self.name.encode()).decode()
        heading, _, rest = readme.partition("\n\n")
        return heading.removeprefix("# "), rest.partition("\n\n")[0]

    @property
    def roles(self) -> list[str]:
        """The example's columns that one of the researcher's can stand for."""
        if self.finds_columns:
            return list(ROLES)
        return [self.key_column, self.id_column] if self.is_plain else self.template.used

    @property
    def study_file(self) -> str:
        return self.template.example.files[NAME].decode()

    def guess(self, table: Table) -> Choices:
        found = recognise(self.roles if self.finds_columns else self.template.used, self.id_column, table, {})
        show = [found[column] for column in self.template.design.block[0].show if column in found]
        wordiest = max(table.columns, key=lambda column: sum(len(row[column]) for row in table.rows[:100]))
        return Choices(found, show=show or [wordiest], options=self.keyed.options if self.keyed else ())

    def batch_for(self, table: Table) -> int | None:
        """The example's time and pay hold only if nobody gets more items than it gave them."""
        most = max(len(cell.items) for cell in self.template.example.plan.cells)
        return most if len(table.rows) > most > 1 and not self.finds_columns else None

    def unknown_labels(self, table: Table, column: str, options: Sequence[str]) -> list[str]:
        """The values of a key column that name no answer. What such a label means is never guessed."""
        assert self.keyed
        question = Question(name="answer", kind="choice", label="?", options=tuple(options))
        key = Key.model_validate({"column": column, "map": self.template.labels_for(options)})
        values = sorted({row[column].strip() for row in table.rows})
        return [value for value in values if not is_answer(question, key, value)]

    def files(self, upload: Upload | None, choices: Choices) -> Files:
        """What `studyapp new` writes."""
        with TemporaryDirectory() as scratch:
            given, made = Path(scratch, "given"), Path(scratch, "made")
            write_files(given, {upload.name: upload.content} if upload else {})
            columns = {ours: theirs for ours, theirs in choices.columns.items() if theirs or not self.finds_columns}
            items = OwnItems(given / upload.name, replace(choices, columns=columns), upload.saved) if upload else None
            scaffold(made, self.path.parent, self.name, items)
            return {path.relative_to(made).as_posix(): path.read_bytes() for path in made.rglob("*") if path.is_file()}


def started_files(example: Path, upload: Upload | None, choices: Choices, basics: Mapping[str, Any]) -> Files:
    """The files of a study that validates."""
    files = start_from(example).files(upload, choices)
    files[NAME] = write_basics(files[NAME].decode(), basics).encode()
    compile_files(files)
    return files


@cache
def start_from(path: Path) -> Start:
    return Start(path)


def read_basics(text: str) -> dict[str, Any] | None:
    """None if the study file is too broken for them to be found in it."""
    try:
        document = tomlkit.parse(text).unwrap()
        sections = {name: _section(document, section) for name, section in BASICS.items()}
        return {name: section[name] for name, section in sections.items() if section.get(name) is not None}
    except (TOMLKitError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def write_basics(text: str, values: Mapping[str, Any]) -> str:
    """Comments and layout stay. A blank value takes its setting out."""
    document = tomlkit.parse(text)
    for name, value in ((name, values[name]) for name in BASICS if name in values):
        if value:
            _section(document, BASICS[name])[name] = _written(value)
        elif name in (read_basics(text) or {}):
            del _section(document, BASICS[name])[name]
    return tomlkit.dumps(document)


def _section(document: Any, name: str) -> Any:
    if name == "question":
        return document[name][0]
    if name and name not in document:
        document[name] = {}
    return document[name] if name else document


def _written(value: Any) -> Any:
    if isinstance(value, Decimal):
        return f"{value:.2f}"
    return int(value) if isinstance(value, float) and value.is_integer() else value

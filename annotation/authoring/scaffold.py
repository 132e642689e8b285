"""Starts a study folder from an example, with its items or the researcher's own."""

import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from annotation.authoring.adaptation import Adaptation, Choices, Template
from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError, Problem, quoted, suggest
from annotation.engine.spec.studyfile import NAME, SCHEMA
from annotation.engine.tables import USUAL, Saved, read_table
from annotation.engine.tables.table import check_limit, explained_by
from annotation.rationales.design.adaptation import QuestionsAdaptation

# An example's subfolder of pages that say nothing about its own items. They replace those that do.
OWN_ITEMS = "with-own-items"
README = "README.md"

Files = dict[str, bytes]


@dataclass(frozen=True)
class OwnItems:
    path: Path
    choices: Choices = field(default_factory=Choices)
    saved: Saved = USUAL


def example_names(examples: Path) -> list[str]:
    return sorted(path.parent.name for path in examples.glob(f"*/{NAME}"))


def scaffold(
    target: Path, examples: Path, name: str, items: OwnItems | None = None, *, with_schema: bool = False
) -> list[str]:
    """Write a folder that validates, or nothing. Returns notes on how the researcher's table was read."""
    example = _find_example(examples, name)
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise DesignError(
                Problem(str(target), "this already exists, and is not an empty folder", "Use a new name.")
            )
        files, notes = _with_items(example, items) if items else (_files_in(example), [])
        if with_schema:
            files = {
                SCHEMA.name: SCHEMA.read_bytes(),
                **files,
                NAME: f"#:schema ./{SCHEMA.name}\n".encode() + files[NAME],
            }
        _write(target, files)
    except OSError as error:
        place = str(error.filename or target)
        raise DesignError(
            Problem(place, f"cannot be used ({error.strerror})", "Check the path and its permissions.")
        ) from None
    return notes


def _find_example(examples: Path, name: str) -> Path:
    names = example_names(examples)
    if name.lower() not in names:
        raise DesignError(Problem("--from", f'there is no example "{name}"', suggest(name, names)))
    return examples / name.lower()


def _files_in(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in sorted(folder.glob("*")) if path.is_file()}


def _with_items(example: Path, items: OwnItems) -> tuple[Files, list[str]]:
    check_limit(items.path.name, items.path.stat().st_size, "bytes")
    template, data = Template(example), items.path.read_bytes()
    adaptation = _adaptation(template, items, data, example.parent)
    replaced = (template.source.file, template.design.rationales and template.design.rationales.file, README)
    files = {name: content for name, content in _files_in(example).items() if name not in replaced}
    files |= _files_in(example / OWN_ITEMS)
    name = items.path.name
    if name.lower() in map(str.lower, files):
        name = Path(template.source.file).stem + items.path.suffix
    files |= adaptation.files(name, items.saved) | {name: data}
    files[README] = _readme(
        files.get(README, f"# A study from the {example.name} example\n".encode()), name, adaptation
    )
    return files, [f"{name}: {len(adaptation.table.rows):,} rows.", *adaptation.notes, *_warnings_of(files)]


def _adaptation(template: Template, items: OwnItems, data: bytes, examples: Path) -> Adaptation | QuestionsAdaptation:
    choices = items.choices
    if choices.show and not template.is_plain:
        what = f"each column has a role of its own in the {template.name} example"
        raise DesignError(Problem("--show", what, "Name yours with --column."))
    if template.design.rationales:
        return QuestionsAdaptation(template, items.path.name, data, choices, items.saved)
    table = read_table(items.path.name, data, items.saved)
    with explained_by(table.notes):
        adaptation = Adaptation(template, table, choices)
        if adaptation.missing:
            raise DesignError(_unrecognised(adaptation, examples))
    return adaptation


def _unrecognised(adaptation: Adaptation, examples: Path) -> Problem:
    template, table = adaptation.template, adaptation.table
    what = (
        f"the {template.name} example needs {quoted(adaptation.missing)}, and this file has {quoted(table.columns, 60)}"
    )
    options = " ".join(f"--column {shlex.quote(f'{column}=NAME')}" for column in adaptation.missing)
    remedy = f"Say which of your columns to use, with {options}, or add the columns that {template.source.file} has."
    templates = [Template(examples / name) for name in example_names(examples)]
    if others := [other.name for other in templates if other.fits(table)]:
        remedy += f" As it is, the file suits --from {' or --from '.join(others)}."
    elif plain := next((other.name for other in templates if other.is_plain), None):
        remedy += f" To ask a question of your own about any columns, use --from {plain} --show COLUMN."
    return Problem(table.name, what, remedy)


def _readme(start: bytes, name: str, adaptation: Adaptation | QuestionsAdaptation) -> bytes:
    notes = "".join(f"- {note}\n" for note in adaptation.notes)
    return start + f"\n## The items\n\n`{name}` is your own file, copied unchanged.\n\n{notes}".encode()


def _warnings_of(files: Files) -> list[str]:
    """Compiles the folder somewhere else first, so that one which does not validate is never left behind."""
    with TemporaryDirectory() as trial:
        _write(Path(trial), files)
        return [f"Warning: {warning}" for warning in compile_folder(Path(trial)).warnings]


def _write(target: Path, files: Files) -> None:
    made = [folder for folder in (target, *target.parents) if not folder.exists()]
    written = []
    try:
        target.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with (target / name).open("xb") as file:
                written.append(target / name)
                file.write(content)
    except BaseException:
        for path in written:
            path.unlink()
        for folder in made:
            with suppress(OSError):
                folder.rmdir()
        raise

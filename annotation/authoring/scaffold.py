"""Starts a study folder from an example, with its items or the researcher's own."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from annotation.authoring.adaptation import Adaptation
from annotation.authoring.examples import (
    README,
    Choices,
    ExampleStudy,
    Files,
    Fitted,
    Upload,
    example_at,
    media_named_in,
)
from annotation.engine.compiler import compile_files
from annotation.engine.folder import Folder, inner_name
from annotation.engine.problems import DesignError, Problem, quoted, suggest
from annotation.engine.spec.json_schema import SCHEMA_FILE, schema_text
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import USUAL, Saved, Table
from annotation.engine.tables.table import check_limit, explained_by, refusal

# An example's subfolder of pages that say nothing about its own items. They replace those that do.
OWN_ITEMS = "with-own-items"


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
    """Write a folder that validates, or nothing. Return notes on how the researcher's table was read."""
    if name.lower() not in (names := example_names(examples)):
        raise refusal("--from", f'there is no example "{name}"', suggest(name, names))
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise refusal(str(target), "this already exists, and is not an empty folder", "Use a new name.")
        if items:
            check_limit(items.path.name, items.path.stat().st_size, "bytes")
        upload = Upload(items.path.name, items.path.read_bytes(), items.saved, items.path.parent) if items else None
        files, notes = new_files(examples / name.lower(), upload, items.choices if items else Choices())
        if with_schema:
            files = {SCHEMA_FILE: schema_text().encode(), **files}
            files[NAME] = f"#:schema ./{SCHEMA_FILE}\n".encode() + files[NAME]
        _write(target, files)
    except OSError as error:
        place = str(error.filename or target)
        raise refusal(place, f"cannot be used ({error.strerror})", "Check the path and its permissions.") from None
    return notes


def new_files(path: Path, upload: Upload | None, choices: Choices) -> tuple[Files, list[str]]:
    """Make the files of a new study from the example at `path`, with notes on them. Raise unless they validate."""
    if not upload:
        return _files_in(path), []
    example, name = example_at(path), upload.name
    example.require_items(name)
    made = example.adapter.made_from_items(example.design.source) if example.adapter else example.media
    files = {file: data for file, data in _files_in(path).items() if file not in (example.source.file, README, *made)}
    files |= _files_in(path / OWN_ITEMS)
    if name.lower() in map(str.lower, files):
        name = Path(example.source.file).stem + Path(name).suffix
    document: Any = tomlkit.parse(example.study_file)
    settings = {"file": name, "encoding": upload.saved.encoding, "header": list(upload.saved.header)}
    section = document["items"]["join"] if example.prompts else document["items"]
    section.update({setting: value for setting, value in settings.items() if value})
    fitted = _fit(example, document, upload, choices)
    files |= {NAME: tomlkit.dumps(document).encode(), **fitted.files, name: upload.content}
    listed = "".join(f"- {note}\n" for note in fitted.notes)
    files.setdefault(README, f"# A study from the {example.name} example\n".encode())
    files[README] += f"\n## The items\n\n`{name}` is your own file, copied unchanged.\n\n{listed}".encode()
    return files, [f"{name}: {fitted.rows:,} rows.", *fitted.notes, *(f"Warning: {one}" for one in review(files))]


def review(files: Files) -> Sequence[Problem]:
    """Give a new folder's warnings, or raise DesignError. Its images and clips can still be added afterwards."""
    try:
        return compile_files(files).warnings
    except DesignError as error:
        if any(problem.kind != "no_media" for problem in error.problems):
            raise
        return error.problems


def _files_in(folder: Path) -> Files:
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {name: path.read_bytes() for name, path in paths.items() if not name.startswith(f"{OWN_ITEMS}/")}


def _fit(example: ExampleStudy, document: Any, upload: Upload, choices: Choices) -> Fitted:
    if choices.show and not example.is_plain:
        what = f"each column has a role of its own in the {example.name} example"
        raise refusal("--show", what, "Name yours with --column.")
    if example.adapter:
        return example.adapter.fit(document, upload, choices)
    table = upload.table()
    with explained_by(table.notes):
        adaptation = Adaptation(example, table, choices)
        if adaptation.missing:
            raise _missing_columns(example, table, adaptation.missing)
    fitted = adaptation.fit(document)
    return fitted._replace(files=fitted.files | _media_named(table, document["items"].get("display", {}), upload))


def _media_named(table: Table, displays: Mapping[str, str], upload: Upload) -> Files:
    """Read the images or clips that a table names, from beside it."""
    names = media_named_in(table, displays)
    if not (names and upload.folder):
        return {}
    (folder := Folder(upload.folder)).weigh(names)
    return {inner_name(name): folder.read(name) for name in names if folder.find(name)}


def _missing_columns(example: ExampleStudy, table: Table, missing: list[str]) -> DesignError:
    what = f"the {example.name} example needs {quoted(missing)}, and this file has {quoted(table.columns, 60)}"
    options = " ".join(f"--column {shlex.quote(f'{column}=NAME')}" for column in missing)
    remedy = f"Say which of your columns to use, with {options}, or add the columns that {example.source.file} has."
    examples = [example_at(example.path.parent / name) for name in example_names(example.path.parent)]
    if others := [other.name for other in examples if other.fits(table)]:
        remedy += f" As it is, the file suits --from {' or --from '.join(others)}."
    elif plain := next((other.name for other in examples if other.is_plain), None):
        remedy += f" To ask a question of your own about any columns, use --from {plain} --show COLUMN."
    return refusal(table.name, what, remedy, kind="no_column")


def _write(target: Path, files: Files) -> None:
    """Write all of the files, or leave nothing behind."""
    made = sorted({folder for name in files for folder in (target / name).parents if not folder.exists()}, reverse=True)
    written = []
    try:
        for name, content in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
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

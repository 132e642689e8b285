"""Reads tables and folders that came from a browser, each in the helper process."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from annotation.authoring import archive, bundles
from annotation.authoring.builder import document
from annotation.authoring.examples import Choices, Files, Upload, example_at, media_named_in
from annotation.authoring.goals import GOALS, Roles, first_settings
from annotation.authoring.isolation import MOST_PROBLEMS, USE_THE_COMMAND, isolated
from annotation.authoring.scaffold import new_files
from annotation.engine.compiler import Compiled, compile_folder
from annotation.engine.media import digest_of
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import Table
from annotation.engine.tables.table import refusal

NO_TABLE = Table("", (), [])
TABLES_KEPT = 32
_COLUMNS: dict[object, tuple[str, ...]] = {}


def table_of(upload: Upload) -> Table:
    return isolated(upload.name, _table_of, upload)


def _table_of(upload: Upload) -> Table:
    return bundles.opened(upload)[0].table()


def columns_of(upload: Upload) -> tuple[str, ...]:
    """The builder asks at each pause in typing, so the answer is kept."""
    key = (upload.name, digest_of(upload.content), upload.saved)
    if (columns := _COLUMNS.get(key)) is None:
        columns = isolated(upload.name, _columns_of, upload)
        if len(_COLUMNS) >= TABLES_KEPT:
            _COLUMNS.clear()
        _COLUMNS[key] = columns
    return columns


def _columns_of(upload: Upload) -> tuple[str, ...]:
    return upload.table().columns


def from_goal(goal: str, upload: Upload | None, roles: Mapping[str, str]) -> Files:
    """Make a new study's files. Raise DesignError unless the columns' roles suit the goal."""
    return isolated(upload.name, _from_goal, goal, upload, roles) if upload else _from_goal(goal, None, roles)


def _from_goal(goal: str, upload: Upload | None, roles: Mapping[str, str]) -> Files:
    if not upload:
        return {NAME: document.write("", first_settings(GOALS[goal], Roles(NO_TABLE, {}), {})).encode()}
    upload, media = bundles.opened(upload)
    table, items = upload.table(), {"file": upload.name, "encoding": upload.saved.encoding}
    settings = first_settings(GOALS[goal], Roles(table, roles), items | {"header": list(upload.saved.header)})
    files = bundles.named(media, media_named_in(table, settings["items"].get("display", {})))
    return files | {upload.name: upload.content, NAME: document.write("", settings).encode()}


def from_example(example: Path, upload: Upload | None) -> Files:
    """Make the files that `studyapp new` would. Raise DesignError unless they validate."""
    return isolated(upload.name, _from_example, example, upload) if upload else new_files(example, None, Choices())[0]


def _from_example(example: Path, upload: Upload) -> Files:
    upload, media = bundles.opened(upload)
    files, _ = new_files(example, upload, Choices())
    if media and not example_at(example).adapter:
        displays = document.read(files[NAME].decode())["items"].get("display", {})
        files |= bundles.named(media, media_named_in(upload.table(), displays))
    return files


def compiled_from(folder: Path) -> Compiled:
    return isolated(folder.name, _compile, folder, archive.MOST_FOLDER_BYTES)


def _compile(folder: Path, most_bytes: int) -> Compiled:
    """Compile a folder, and refuse vast items. Those that share a text are small here, but each is stored whole."""
    compiled = compile_folder(folder).in_memory()
    if sum(len(json.dumps(item.columns)) for item in compiled.items.values()) > most_bytes:
        what = f"its items take more than {most_bytes // 10**6} MB to store, which is the limit in the browser"
        raise refusal(folder.name, what, USE_THE_COMMAND)
    compiled = replace(compiled, warnings=compiled.warnings[:MOST_PROBLEMS])
    assert compiled.design_hash  # It is kept, so the web process need not work it out.
    return compiled

"""Reads tables and folders that came from a browser, each in the helper process."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from annotation.authoring import archive
from annotation.authoring.examples import Choices, Files, Upload
from annotation.authoring.isolation import MOST_PROBLEMS, USE_THE_COMMAND, isolated
from annotation.authoring.rewriting import write_basics
from annotation.authoring.scaffold import new_files, review
from annotation.engine.compiler import Compiled, compile_folder
from annotation.engine.folder import inner_name
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables import Table
from annotation.engine.tables.table import refusal


def table_of(upload: Upload) -> Table:
    return isolated(upload.name, Upload.table, replace(upload, name=inner_name(upload.name)))


def study_from(place: str, example: Path, upload: Upload | None, choices: Choices, basics: Mapping[str, Any]) -> Files:
    """Make the files that `studyapp new` would, with a form's settings. Raise DesignError unless they validate."""
    upload = upload and replace(upload, name=PurePath(inner_name(upload.name)).name)
    return isolated(place, _study_from, example, upload, choices, basics)


def _study_from(example: Path, upload: Upload | None, choices: Choices, basics: Mapping[str, Any]) -> Files:
    files, _ = new_files(example, upload, choices)
    files[NAME] = write_basics(files[NAME].decode(), basics).encode()
    review(files)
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

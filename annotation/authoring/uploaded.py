"""Reads tables and folders that came from a browser, each in the helper process."""

import json
from dataclasses import replace
from pathlib import Path

from annotation.authoring import archive
from annotation.authoring.isolation import MOST_PROBLEMS, USE_THE_COMMAND, isolated
from annotation.authoring.starting import Upload
from annotation.engine.compiler import Compiled, compile_folder
from annotation.engine.folder import inner_name
from annotation.engine.tables import Table, read_table
from annotation.engine.tables.table import refusal


def table_of(upload: Upload) -> Table:
    return isolated(upload.name, read_table, inner_name(upload.name), upload.content, upload.saved)


def compiled_from(folder: Path) -> Compiled:
    return isolated(folder.name, _compile, folder, archive.MOST_FOLDER_BYTES)


def _compile(folder: Path, most_bytes: int) -> Compiled:
    """Items that share a text are small in memory, but the web process would have to store each of them whole."""
    compiled = compile_folder(folder)
    if sum(len(json.dumps(item.columns)) for item in compiled.items.values()) > most_bytes:
        what = f"its items take more than {most_bytes // 10**6} MB to store, which is the limit in the browser"
        raise refusal(folder.name, what, USE_THE_COMMAND)
    compiled = replace(compiled, warnings=compiled.warnings[:MOST_PROBLEMS])
    assert compiled.design_hash  # It is kept, so the web process need not work it out.
    return compiled

"""Reads an export folder. Both kinds of export give the same data frames."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.data.columns import NUMERIC, SMALL, TABLES, is_coded
from analysis.data.plan import Analysis
from analysis.data.reading import read_columns

CODEBOOK = "datapackage.json"
FORMAT = 1
REQUIRED = {"responses": ("participant", "item", "question", "answer"), "participants": ("participant",)}
UNREAD = ("ratings", "spans", "assignments")  # responses.csv has all that a result needs of these.
AGAIN = "Export the study again."


class ExportError(Exception):
    """The folder cannot be analysed. The message gives the cause and the remedy."""


def read_export(folder: Path) -> tuple[dict[str, pd.DataFrame], dict[str, Any], list[str]]:
    """Read an export's tables, its codebook's account of the study, and which files were edited since."""
    codebook = _codebook(folder)
    about = codebook["studyapp"]
    resources = {str(resource.get("path")): resource for resource in codebook.get("resources", [])}
    resources.pop("identifiers.csv", None)
    present = [path for path in sorted(folder.glob("*.csv")) if path.name in resources or path.stem in TABLES]
    if lost := [name for name in resources if name.endswith(".csv") and folder / name not in present]:
        raise ExportError(f"{folder} has lost {', '.join(lost)}. {AGAIN}")
    tables = {
        path.stem: _table(path, resources.get(path.name, {}), bool(about.get("escaped")))
        for path in present
        if path.stem not in UNREAD
    }
    if "responses" not in tables:
        raise ExportError(f"{folder} has no responses.csv. {AGAIN}")
    edited = [path.name for path in present if _edited(path, resources.get(path.name, {}))]
    names = {"slug": codebook.get("name", ""), "title": codebook.get("title", "")}
    return tables, names | about, edited


def _codebook(folder: Path) -> dict[str, Any]:
    if (folder / "export-incomplete.json").exists():
        raise ExportError(f"The export in {folder} did not finish. {AGAIN}")
    try:
        codebook: dict[str, Any] = json.loads((folder / CODEBOOK).read_bytes())
        about = codebook["studyapp"]
        if about.get("format", FORMAT) > FORMAT:
            raise ExportError(f"A newer studyapp wrote {folder}. Upgrade studyapp.")
        for version in about.get("versions", ()):
            Analysis.model_validate(version["design"].get("analysis", {}))
    except FileNotFoundError:
        remedy = "Give a study's slug, or a folder written by studyapp export or studyapp import."
        raise ExportError(f"{folder} is not an export: it has no {CODEBOOK}. {remedy}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ExportError(f"{folder / CODEBOOK} is damaged, or studyapp did not write it. {AGAIN}") from None
    return codebook


def _table(path: Path, resource: dict[str, Any], escaped: bool) -> pd.DataFrame:
    fields = resource.get("schema", {}).get("fields", [])
    types = {field["name"]: field.get("type") in ("integer", "number") for field in fields}
    try:
        columns = {
            name: _numbers(path, name, cells) if types.get(name, name in NUMERIC) else _texts(path, name, cells)
            for name, cells in read_columns(path, escaped)
        }
    except ValueError as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error).strip()
        raise ExportError(f"{path} is no longer as it was exported: {cause}. {AGAIN}") from None
    if missing := [name for name in REQUIRED.get(path.stem, ()) if name not in columns]:
        cause = f"{path} has no column {', '.join(missing)}: a spreadsheet may have saved it with another separator."
        raise ExportError(f"{cause} {AGAIN}")
    return pd.DataFrame(columns, copy=False)


def _texts(path: Path, name: str, cells: pd.Categorical) -> pd.Series:
    return pd.Series(cells, dtype=None if path.stem == "responses" and is_coded(name) else object)


def _numbers(path: Path, name: str, cells: pd.Categorical) -> pd.Series:
    try:
        numbers = cells.categories.where(cells.categories != "").to_numpy(object).astype(float)
    except ValueError as error:
        raise ExportError(f'{path}, column "{name}", must hold numbers: {error}. {AGAIN}') from None
    return pd.Series(numbers.astype("float32" if name in SMALL else float)[cells.codes], copy=False)


def _edited(path: Path, resource: dict[str, Any]) -> bool:
    with path.open("rb") as file:
        return "hash" in resource and resource["hash"] != f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"

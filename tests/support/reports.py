"""Reads a report as a researcher's script would."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.report.assembly import Report
from annotation.results.export import export_study
from annotation.results.export.upgrading import load_any_export


def results_of(study):
    """What results.json would hold, without the time that drawing takes."""
    with TemporaryDirectory() as folder:
        export_study(study, Path(folder))
        return Report(load_any_export(Path(folder))).as_json()


def results_in(folder):
    return json.loads((folder / "results.json").read_bytes())


def table(results, name, *columns):
    """Its rows, or with `columns` a tuple for each, in which an estimate stands as its value."""
    rows = next(s["tables"][name] for s in results["sections"].values() if name in s["tables"])["rows"]
    return [tuple(_value(row[column]) for column in columns) for row in rows] if columns else rows


def _value(cell):
    return cell.get("value") if isinstance(cell, dict) else cell

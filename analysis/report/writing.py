"""Writes a report's files into a folder. Only files that a report wrote are ever replaced or removed."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from analysis.data.dataset import Dataset
from analysis.data.loading import ExportError
from analysis.report import latex
from analysis.report.assembly import Report
from analysis.report.drawing import render
from analysis.report.page import as_html
from analysis.report.records import as_csv
from analysis.sections.parts import Figure, Table

RESULTS, PAGE = "results.json", "report.html"
# results.json can be edited, so a name in it is trusted only if a report could have written it.
OURS = re.compile(r"(tables/|figures/)?[a-z0-9_-]+\.(csv|tex|svg|pdf|txt|html)")


def write_report(data: Dataset, out: Path, also_by: Sequence[str] = ()) -> list[str]:
    """Returns the report's warnings."""
    if out.exists() and not out.is_dir():
        raise ExportError(f"{out} is a file, and a report is a folder. Give the name of a new or empty folder.")
    report = Report(data, also_by)
    files = _files(report)
    results = json.dumps(report.as_json() | {"files": sorted(files)}, indent=2, ensure_ascii=False, allow_nan=False)
    _replace(out, {RESULTS: f"{results}\n".encode(), **files})
    return report.warnings


def _files(report: Report) -> dict[str, bytes]:
    simulated = report.data.simulated
    files = {"methods.txt": f"{report.methods}\n".encode(), "methods.tex": f"{latex.escape(report.methods)}\n".encode()}
    for table in report.all(Table):
        if table.part.data_file:
            files[f"{table.name}.csv"] = as_csv(table.part, simulated)
        else:
            files[f"tables/{table.name}.csv"] = as_csv(table.part, simulated)
            files[f"tables/{table.name}.tex"] = latex.as_latex(table.part, table.name, simulated).encode()
    for figure in report.all(Figure):
        drawn = render(figure.part, simulated)
        files |= {f"figures/{figure.name}.{suffix}": content for suffix, content in drawn.items()}
    return files | {PAGE: as_html(report, files).encode()}


def _replace(out: Path, files: Mapping[str, bytes]) -> None:
    """The list of files goes first and the page last, so an interrupted report has no page, and can be cleared up."""
    earlier = _earlier_files(out)
    if clashes := [name for name in files if name not in earlier and os.path.lexists(out / name)]:
        cause = f"A report in {out} would overwrite {', '.join(clashes[:5])}, which no earlier report lists."
        raise ExportError(f"{cause} Give a new or empty folder.")
    for name in sorted(earlier, key=lambda name: name == RESULTS):
        (out / name).unlink(missing_ok=True)
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)


def _earlier_files(out: Path) -> set[str]:
    try:
        return {RESULTS, *filter(OURS.fullmatch, json.loads((out / RESULTS).read_bytes())["files"])}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()

"""Writes a report's files into a folder. Only files that a report wrote are ever replaced or removed."""

import json
import os
import re
import threading
import warnings
from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.data.dataset import Dataset
from analysis.data.loading import ExportError
from analysis.report import fitting, latex
from analysis.report.assembly import Report
from analysis.report.records import as_csv
from analysis.sections.parts import Canvas, Figure, Table
from analysis.sections.parts.cells import shown_rows
from analysis.sections.parts.names import readable, titled
from analysis.sections.parts.style import RC, lay_out

UNDATED: dict[str, Any] = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
# Matplotlib's settings belong to the process, and a worker has several threads.
SETTINGS = threading.Lock()
RESULTS, PAGE = "results.json", "report.html"
MOST_ROWS, MOST_CELLS = 250, 5_000  # Of a table on the page.
# results.json can be edited, so a name in it is trusted only if a report could have written it.
OURS = re.compile(r"(tables/|figures/)?[a-z0-9_-]+\.(csv|tex|svg|pdf|txt|html)")


def render(figure: Figure, simulated: bool, formats: Sequence[str] = ("svg", "pdf")) -> dict[str, bytes]:
    with SETTINGS, matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        canvas = Canvas((figure.width, figure.height), dpi=72, layout="constrained")
        figure.draw(canvas)
        lay_out(canvas, simulated)
        files = {suffix: BytesIO() for suffix in formats}
        for suffix, file in files.items():
            canvas.savefig(file, format=suffix, dpi=170, metadata=UNDATED[suffix])
    return {suffix: file.getvalue() for suffix, file in files.items()}


def write_report(data: Dataset, out: Path, also_by: Sequence[str] = ()) -> list[str]:
    """Write a report's files into a folder, and return its warnings."""
    if out.exists() and not out.is_dir():
        raise ExportError(f"{out} is a file, and a report is a folder. Give the name of a new or empty folder.")
    report = Report(data, also_by)
    with titled(report.titles):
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
    return files | {PAGE: _page(report, files).encode()}


def _page(report: Report, files: Mapping[str, bytes]) -> str:
    """Render the report as one HTML file, which needs no other and runs no script."""

    def image(name: str) -> str:
        return "data:image/svg+xml;base64," + b64encode(files[f"figures/{name}.svg"]).decode()

    loader = PackageLoader("analysis.report")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    context = {"report": report, "data": report.data, "headline": _headline(report.data), "most_rows": MOST_ROWS}
    jinja.filters |= {"readable": readable, "fitted": fitting.fitted, "why_no_result": fitting.why_no_result}
    return jinja.get_template("report.html").render(context, most_cells=MOST_CELLS, image=image, shown_rows=shown_rows)


def _headline(data: Dataset) -> list[tuple[str, str]]:
    people, answers = data.completers, data.answers
    counts = {
        "People analysed": (~people["excluded"]).sum(),
        "Their answers": answers["person"].sum(),
        "Items": answers["item"][answers["item"] != ""].nunique(),
        "People excluded": people["excluded"].sum(),
    }
    if data.is_survey:
        del counts["Items"]
    elif not data.has_raters:
        counts = {"Answers": counts["Their answers"], "Items": counts["Items"]}
    counts |= {"Models": len(data.series) - 1} if len(data.series) > 1 else {}
    return [(label, f"{count:,}") for label, count in counts.items()]


def _replace(out: Path, files: Mapping[str, bytes]) -> None:
    """Replace an earlier report. The list of files is written first and the page last, to allow for interruption."""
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

"""The report as one HTML file, which needs no other and runs no script."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.data.dataset import Dataset
from analysis.report.assembly import Report
from analysis.sections.parts.cells import is_numeric, shown_rows

MOST_ROWS = 250


def as_html(report: Report, files: Mapping[str, bytes]) -> str:
    def image(name: str) -> str:
        return "data:image/svg+xml;base64," + b64encode(files[f"figures/{name}.svg"]).decode()

    context = {"report": report, "data": report.data, "headline": _headline(report.data), "most_rows": MOST_ROWS}
    functions = {"image": image, "shown_rows": shown_rows, "is_numeric": is_numeric}
    return _templates().get_template("report.html").render(context | functions)


def _headline(data: Dataset) -> list[tuple[str, str]]:
    people, answers = data.completers, data.answers
    counts = {
        "People analysed": (~people["excluded"]).sum(),
        "Their answers": answers["person"].sum(),
        "Items": answers["item"][answers["item"] != ""].nunique(),
        "People excluded": people["excluded"].sum(),
    }
    counts |= {"Models": len(data.series) - 1} if len(data.series) > 1 else {}
    return [(label, f"{count:,}") for label, count in counts.items()]


@cache
def _templates() -> Environment:
    loader = PackageLoader("analysis.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)

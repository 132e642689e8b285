"""Results for programs: tables as CSV, and anything as JSON."""

import csv
import math
from collections.abc import Mapping
from io import StringIO
from typing import Any

from analysis.data.escaping import escape
from analysis.sections.parts import Table
from analysis.sections.parts.cells import plain, why_missing
from analysis.stats.estimates import Estimate

ESTIMATE = {"": "value", "_low": "low", "_high": "high", "_n": "n", "_resampled": "resampled"}


def as_json(value: Any) -> Any:
    """Convert a result for JSON. Floats get ten figures, so that the last bits of a sum do not make files differ."""
    value = plain(value)
    if hasattr(value, "as_json"):
        return value.as_json()
    if isinstance(value, float):
        return float(f"{value:.10g}") + 0.0 if math.isfinite(value) else {"not_defined": why_missing(value)}
    if isinstance(value, Mapping):
        return {str(key): as_json(entry) for key, entry in value.items()}
    return [as_json(entry) for entry in value] if isinstance(value, list | tuple) else value


def table_json(table: Table) -> dict[str, Any]:
    rows = [{column.key: as_json(row.get(column.key)) for column in table.columns} for row in table.rows]
    return {"title": table.title, "note": table.note, "rows": rows}


def as_csv(table: Table, simulated: bool) -> bytes:
    """Write a table as CSV. A number that is not defined is blank, and the column `not_defined` says why."""
    wide = {c.key for c in table.columns if any(isinstance(row.get(c.key), Estimate) for row in table.rows)}
    header = [column.key + suffix for column in table.columns for suffix in (ESTIMATE if column.key in wide else [""])]
    extra = [*["not_defined"] * (not table.data_file), *["simulated"] * simulated]
    file = StringIO()
    writer = csv.writer(file)
    writer.writerow(map(escape, header + extra))
    for row in table.rows:
        cells = [cell for column in table.columns for cell in _fields(row.get(column.key), column.key in wide)]
        reasons = "; ".join(f"{c.key}: {why}" for c in table.columns if (why := why_missing(row.get(c.key))))
        writer.writerow(map(escape, [*cells, *(reasons if name == "not_defined" else "1" for name in extra)]))
    return file.getvalue().encode("utf-8-sig")


def _fields(value: Any, wide: bool) -> list[str]:
    if isinstance(value, Estimate):
        return [_field(getattr(value, name)) for name in ESTIMATE.values()]
    return [_field(value), *[""] * (len(ESTIMATE) - 1 if wide else 0)]


def _field(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float):
        return f"{value + 0.0:.10g}" if math.isfinite(value) else ""
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)

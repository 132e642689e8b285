"""Results for programs: tables as CSV, and anything as JSON."""

import csv
import math
from collections.abc import Mapping
from functools import lru_cache
from io import BytesIO, TextIOWrapper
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
    results = () if table.data_file else table.rows
    wide = {c.key for c in table.columns if any(isinstance(row.get(c.key), Estimate) for row in results)}
    header = [column.key + suffix for column in table.columns for suffix in (ESTIMATE if column.key in wide else [""])]
    extra = [*["not_defined"] * (not table.data_file), *["simulated"] * simulated]
    file = TextIOWrapper(content := BytesIO(), "utf-8-sig", newline="")
    writer, keys, field = (
        csv.writer(file),
        [column.key for column in table.columns],
        lru_cache(1024, typed=True)(_field),
    )
    writer.writerow(map(escape, header + extra))
    for row in table.rows:
        cells = list(map(row.get, keys))
        if not table.data_file:
            reasons = "; ".join(f"{key}: {why}" for key in keys if (why := why_missing(row.get(key))))
            cells = [*(cell for key in keys for cell in _spread(row.get(key), key in wide)), reasons]
        writer.writerow([*map(field, cells), *"1" * simulated])
    file.flush()
    return content.getvalue()


def _spread(value: Any, wide: bool) -> list[Any]:
    if isinstance(value, Estimate):
        return [getattr(value, name) for name in ESTIMATE.values()]
    return [value, *[""] * (len(ESTIMATE) - 1 if wide else 0)]


def _field(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float):
        return f"{value + 0.0:.10g}" if math.isfinite(value) else ""
    return "" if value is None else escape(str(int(value) if isinstance(value, bool) else value))

"""Results for each data set of a study that has several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from analysis.sections.parts import Row, Table


def datasets_in(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Divide rows by their data set, in the order of its first row. With just one, its name is blank."""
    found = {str(name): own for name, own in rows.groupby("dataset", sort=False)}
    return {name or "Other": own for name, own in found.items()} if len(found) > 1 else {"": rows}


def named(table: Table, dataset: str) -> Table:
    """Give one data set's copy of a table its own key and title."""
    return (
        replace(table, key=f"{table.key}-{dataset}", title=f"{table.title}: {dataset}", folded=True)
        if dataset
        else table
    )


def joined(tables: Mapping[str, Table], leading: Sequence[str], kept: Sequence[str]) -> list[Table]:
    """Put each data set's `kept` columns side by side, and then its whole table. Rows meet by the `leading` columns."""
    first = next(iter(tables.values()))
    if len(tables) == 1:
        return [first]
    columns, rows = [column for column in first.columns if column.key in leading], dict[tuple[str, ...], Row]()
    for name, table in tables.items():
        for column in (column for column in table.columns if column.key in kept):
            columns.append(
                replace(column, key=f"{name}.{column.key}", group=name, marks=column.marks and f"{name}.{column.marks}")
            )
        for row in table.rows:
            own = rows.setdefault(tuple(row[key] for key in leading), {key: row[key] for key in leading})
            own |= {f"{name}.{key}": value for key, value in row.items()}
    together = replace(first, columns=columns, rows=list(rows.values()))
    return [together, *(named(table, name) for name, table in tables.items())]

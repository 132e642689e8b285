"""Reads a table from text, for the tests of every format."""

import pytest

from annotation.engine.problems import DesignError
from annotation.engine.tables import read_table

GRID = [["id", "text"], ["1", "The café, “shut”, is small"], ["2", 'She said "no"; he left']]
AS_WRITTEN = ["null", "NA", "None", "nan", "N/A", "TRUE", "0", "1.10", "1e5", "007", "7", " padded ", "=1+1"]


def read(text, name="items.csv"):
    return read_table(name, text if isinstance(text, bytes) else text.encode())


def grid_of(table):
    return [list(table.columns), *([row[column] for column in table.columns] for row in table.rows)]


def refusal(text, name="items.csv"):
    with pytest.raises(DesignError) as caught:
        read(text, name)
    [problem] = caught.value.problems
    assert problem.remedy
    return f"{problem.place}: {problem.what}"

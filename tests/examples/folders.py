"""The shipped examples' files, read without the engine so that its faults cannot hide theirs."""

import csv

from tests.support.needs import ROOT

EXAMPLES = ROOT / "studyapp" / "examples"


def rows(path, **where):
    with (EXAMPLES / path).open(encoding="utf-8", newline="") as file:
        table = csv.DictReader(file, delimiter="\t" if path.endswith(".tsv") else ",")
        return [row for row in table if where.items() <= row.items()]

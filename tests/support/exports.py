"""Reads an export as a researcher's script would."""

import csv
import json


def read(folder, name="responses.csv"):
    with (folder / name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, strict=True))


def column(folder, name, table="responses.csv"):
    return [row[name] for row in read(folder, table)]


def codebook(folder):
    return json.loads((folder / "datapackage.json").read_bytes())


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

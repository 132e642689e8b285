"""Loading again the folders that a release loaded changes nothing."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.release.make import HERE, STUDIES
from tests.support.processes import DATABASE, Installation

TABLES = ("version", "item", "slot", "generation", "event")


def stored(database):
    with closing(sqlite3.connect(database)) as connection:
        deviations = connection.execute("SELECT * FROM annotation_analysisplan WHERE cause = 'changed'").fetchall()
        return deviations, {
            t: connection.execute(f"SELECT * FROM annotation_{t} ORDER BY id").fetchall() for t in TABLES
        }


@pytest.mark.parametrize("release", sorted(path.parent for path in HERE.glob("*/facts.json")), ids=lambda p: p.name)
@pytest.mark.slow
def test_an_unchanged_folder_makes_no_version_no_other_plan_and_no_deviation(release, tmp_path):
    app, database = Installation(tmp_path, first_use=True), tmp_path / "data" / DATABASE
    database.parent.mkdir()
    database.write_bytes(gzip.decompress((release / f"{DATABASE}.gz").read_bytes()))
    app.run("migrate")
    before = stored(database)

    for slug in STUDIES:
        folder = shutil.copytree(release / slug / "export" / "study", tmp_path / slug)
        assert "Nothing has changed" in app.attempt("load", folder).stderr

    assert stored(database) == before and all(before[1].values())

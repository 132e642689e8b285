import csv

import frictionless
import pytest

from annotation.services.export import export_study
from annotation.services.slots import claim
from tests.studies import answer, launch_example


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("example", ["labelling", "zero-shot", "few-shot", "preference"])
def test_an_example_exports_as_a_valid_data_package(db, tmp_path, example, raw):
    recruitment = launch_example(example)
    answer(claim(recruitment, "ann"))
    answer(claim(recruitment, "bo"), 1)

    counts = export_study(recruitment.study, tmp_path, raw=raw, identifiers=True)

    report = frictionless.validate(tmp_path / "datapackage.json")
    assert report.valid, report.flatten(["type", "message"])
    assert len(report.tasks) == len(counts) == 8
    with (tmp_path / "responses.csv").open(newline="", encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == counts["responses.csv"] > 1

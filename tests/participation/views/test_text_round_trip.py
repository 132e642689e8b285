"""Text is followed the whole way: from a table, through the database and the pages, into the export."""

import csv
import json

import pytest
from django.conf import settings

from annotation.authoring.scaffold import OwnItems, scaffold
from annotation.recruiting.recruitments import launch_link
from annotation.results.export import export_study
from tests.participation.views.texts import LOOKALIKES, MARKUP
from tests.participation.views.visitor import start, visit
from tests.support.exports import read
from tests.support.needs import public_data
from tests.support.studies import BLOCK, WHY, load_folder


def records(path):
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".tsv":
            return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        return [json.loads(line) for line in file]


@pytest.mark.parametrize(
    ("name", "example", "columns"),
    [
        ("nli/glue_rte_dev.tsv", "labelling", ("sentence1", "sentence2")),
        ("nli/glue_mnli_a.tsv", "labelling", ("sentence1", "sentence2")),
        ("nli/snli_native.jsonl", "labelling", ("sentence1", "sentence2")),
        ("nli/xnli_fr.jsonl", "labelling", ("sentence1", "sentence2")),
        ("nli/fewglue_rte_train.jsonl", "labelling", ("premise", "hypothesis")),
        ("nli/superglue_rte_val.jsonl", "labelling", ("premise", "hypothesis")),
        ("blimp/irregular_past_participle_verbs.jsonl", "preference", ("sentence_good", "sentence_bad")),
    ],
)
def test_public_data_is_stored_and_shown_intact(db, tmp_path, name, example, columns):
    written = [[record[column] for column in columns] for record in records(public_data(name))]
    scaffold(tmp_path / "study", settings.EXAMPLES, example, OwnItems(public_data(name)))

    study = load_folder(tmp_path / "study")

    stored = study.version.items.filter(source="").order_by("pk")
    assert [[item.columns[column] for column in columns] for item in stored] == written
    shown = [sorted(page.stimuli) for page in start(launch_link(study)).to_the_end() if page.kind == "trial"]
    assert shown and all(texts in map(sorted, written) for texts in shown)


def test_text_that_is_shown_and_typed_back_is_exported_as_written(launch, tmp_path):
    texts = LOOKALIKES + MARKUP
    recruitment = launch(items=[{"id": f"{n:03}", "text": text} for n, text in enumerate(texts)], body=WHY + BLOCK)
    page = start(recruitment)
    while page.kind == "trial":
        page = page.send(why=page.stimuli[0])

    export_study(recruitment.study, tmp_path / "out", raw=True)

    rows = [(row["item"], row["item.text"], row["answer"]) for row in read(tmp_path / "out")]
    assert rows == [(f"{n:03}", text, text) for n, text in enumerate(texts)]


def test_an_unknown_address_outside_a_study_is_explained_and_is_no_participant_page(db):
    page = visit("/nowhere/")

    assert (page.status, page.kind) == (404, None)
    assert "There is no page at this address" in page.text

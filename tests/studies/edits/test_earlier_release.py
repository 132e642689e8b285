"""What release 0.1.0 stored about an edited study gives the right results too."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from analysis.report.assembly import Report
from annotation.models import Assignment, Version
from annotation.results.export.upgrading import load_any_export
from annotation.studies.loading import recompile
from tests.studies.edits.live import rows, saying
from tests.support import exports
from tests.support.reports import table
from tests.support.studies import write_table

MIGRATION = import_module("annotation.migrations.0004_earlier_edits_and_spares")
ADDED = ("same_item", "same_question", "original_answer", "original_correct", "original_value")


def results_of_old_export(study, **stored):
    """With the scores that were first given, or those in `stored`, and nothing that later exports carry."""
    study.data()
    folder = study.folder / "export"
    first = [row | {"correct": row["original_correct"]} | stored for row in exports.read(folder)]
    write_table(folder / "responses.csv", [{name: row[name] for name in row if name not in ADDED} for row in first])
    codebook = exports.codebook(folder)
    for name in ("edits", "earlier_questions", "corrected_items"):
        del codebook["studyapp"][name]
    del codebook["resources"][0]["hash"]
    (folder / "datapackage.json").write_text(json.dumps(codebook))
    return Report(load_any_export(folder)).as_json()


def test_an_old_export_tells_moved_rows_apart_and_follows_a_corrected_key(live):
    study = live(ids=False, each=1, items=[row | {"label": "Yes"} for row in rows("a cat", "a stone", "a dog")])
    study.fill()
    study.edit(items=rows("a stone", "a dog"), people=3)
    study.take()

    results = results_of_old_export(study)

    assert table(results, "agreement", "krippendorff_alpha") == table(results, "accuracy", "accuracy") == [(1,)]


def test_an_old_export_accepts_any_of_a_text_keys_answers(live):
    study = live(kind="text", options=[], items=[{"id": "1", "text": "Who?", "label": "Ada|Ada Quill"}])
    study.fill(saying("Ada"))

    assert table(results_of_old_export(study, correct="0"), "accuracy", "accuracy") == [(1,)]


def test_an_old_export_is_numbered_by_its_labels(live):
    study = live(kind="likert", options=["-1 (worse)", "0", "1 (better)"], question="")
    study.fill(saying("0"))

    assert table(results_of_old_export(study, value="2"), "ratings-answer", "mean") == [(0,)]


@pytest.mark.parametrize(
    ("edit", "minor", "found"),
    [
        ({"options": ["Yes", "Nope"]}, True, True),
        ({"items": [rows("a cat")[0] | {"text": "a cat."}, *rows("a stone", "a dog", "a spoon")]}, True, True),
        ({"options": ["Yes", "Nope"]}, False, False),
        ({"instructions": "Read slowly."}, False, False),
    ],
)
def test_the_migration_finds_which_edits_kept_work_although_it_had_changed(live, edit, minor, found):
    study = live(question="")
    study.take()
    study.edit(minor, **edit)
    for pk, stored in Version.objects.values_list("pk", "design"):
        design = json.loads(stored)  # Then, a question was stored with every kind's settings.
        design["question"] = [dict.fromkeys(MIGRATION.WORDING) | question for question in design["question"]]
        Version.objects.filter(pk=pk).update(design=json.dumps(design), is_minor_edit=False)

    MIGRATION.find_minor_edits(apps, None)

    assert list(Version.objects.order_by("number").values_list("is_minor_edit", flat=True)) == [False, found]


def test_the_migration_finds_the_slot_that_a_spare_repeats(live):
    person = live(each=1).arrive()
    Assignment.objects.update(slot=None)

    MIGRATION.find_spares_slots(apps, None)

    like = Assignment.objects.get().spare_for
    assert (like.cell, like.screens) == (person.cell, person.screens)


def test_a_stored_version_still_opens_although_its_comparison_would_now_be_refused(live):
    study = live(more='[analysis]\ncompare = [{ column = "label", between = ["Yes", "No"] }]')
    file = study.study.version.files.get(name="study.toml")
    file.content = bytes(file.content).replace(b'between = ["Yes", "No"]', b'between = ["Yes", "Maybe"]')
    file.save()

    assert recompile(study.study.version).design.analysis.compare[0].between == ("Yes", "Maybe")

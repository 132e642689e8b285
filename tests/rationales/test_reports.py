"""Both examples, from their folders to a report, with the report's numbers checked against the database."""

import json

import pytest
from django.conf import settings

from annotation.authoring.simulation import simulate
from annotation.engine.compiler import compile_folder
from annotation.models import Rating
from annotation.rationales.models import Feedback, Generation
from annotation.results.reporting import report_study
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal


def reported(example, out):
    rehearsal = make_rehearsal(load(compile_folder(settings.EXAMPLES / example)).study)
    simulate(rehearsal, 5)
    report_study(rehearsal, out)
    return json.loads((out / "results.json").read_bytes())["sections"]


def rows(sections, section, table):
    return sections[section]["tables"][table]["rows"]


def test_the_repair_report_counts_what_the_database_holds(db, tmp_path):
    sections = reported("rationale-repair", tmp_path)
    tried = Feedback.objects.filter(trial__assignment__state="completed", leak_flagged=False)
    used = tried.filter(no_error=False)
    marks = Generation.objects.filter(step="revised_answer", feedback__in=used).values_list("correct", flat=True)
    overall = rows(sections, "repairs", "repairs")[-1]

    assert overall["final_n"] == overall["edit_made_simulated_n"] == tried.count() > overall["seconds_n"] == len(marks)
    assert overall["final"]["value"] == pytest.approx(sum(marks) / tried.count())
    assert overall["final_answered"]["value"] == pytest.approx(sum(marks) / len(marks))
    assert [row["n"] for row in rows(sections, "rationales", "pools")] == [5, 1, 0, 1, 0, 5]
    assert set(sections["ratings"]["tables"]) == {
        f"{table}-{question}"
        for table in ("ratings", "differences")
        for question in ("sufficiency", "faithfulness", "ease")
    }


@pytest.mark.slow
def test_the_perception_report_has_ratings_by_format_and_importance(db, tmp_path):
    sections = reported("rationale-perception", tmp_path)
    given = Rating.objects.filter(question="importance.attribution", trial__assignment__state="completed")
    attribution, *others = rows(sections, "ratings", "ratings-importance")

    assert "repairs" not in sections
    assert [row["n"] for row in rows(sections, "ratings", "ratings-trust")] == [5, 5, 5, 5, 5, 25]
    assert (attribution["rated"], len(others)) == ("attribution", 4)
    assert attribution["mean"]["value"] == pytest.approx(sum(rating.value for rating in given) / 5)

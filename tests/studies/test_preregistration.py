import pytest
from django.core.management import CommandError

from annotation.recruiting.recruitments import launch_link
from annotation.studies import preregistration
from tests.results.helpers import FIXED, command, take
from tests.support.reports import results_of, table
from tests.support.studies import BLOCK, QUESTION, load_folder, write_study

BY = '[analysis]\nby = ["label"]\n'


@pytest.fixture
def reload(db, tmp_path):
    def again(analysis="", **options):
        options = {"items": 1, "people": 3, "body": QUESTION + BLOCK + analysis} | options
        return load_folder(write_study(tmp_path / "study", **options))

    return again


def test_before_launch_the_plan_changes_freely(reload):
    reload()
    study = launch_link(reload(BY)).study

    assert [plan.cause for plan in preregistration.history(reload(BY))] == ["launched"]
    assert results_of(study)["sections"]["plan"]["deviations"] == 0


def test_a_rule_added_after_launch_is_a_deviation_shown_beside_the_planned_result(reload, clock):
    recruitment = launch_link(reload())
    for name, seconds, say in [("ann", 9, "Yes"), ("bo", 9, "Yes"), ("cy", 1, "No")]:
        take(recruitment, clock, name, seconds, say)

    results = results_of(reload(FIXED))

    added = "Exclude, as “rushed”, people who took less than 5 s."
    assert table(results, "deviations", "finished", "action", "setting") == [(3, "added", added)]
    both = [("planned", pytest.approx(2 / 3), 3), ("reported", 1, 2)]
    assert table(results, "planned-result", "plan", "mean", "n") == both
    assert "changed afterwards: 1 deviation" in results["methods"] and results["warnings"]


def test_a_new_version_cannot_hide_a_change_and_undoing_one_is_listed_too(reload):
    launch_link(reload())
    reload(BY, items=2)

    history = preregistration.history(reload(items=2))

    assert [(plan.cause, plan.version_number) for plan in history] == [("launched", 1), ("changed", 2), ("changed", 2)]


def test_preregistering_writes_the_plan_with_its_hashes_and_freezes_it(reload, tmp_path):
    version = reload('[analysis]\nhypotheses = ["<b> is *not* [x]"]\n' + FIXED).version

    command("preregister", "study", "--out", out := tmp_path / "plan.md")

    text = out.read_text(encoding="utf-8")
    assert version.design_hash in text and version.analysis_hash in text and "3 in all" in text
    assert "took less than 5 s" in text and r"\<b\> is \*not\* \[x\]" in text
    assert [plan.cause for plan in preregistration.history(reload(BY))] == ["preregistered", "changed"]


def test_preregistering_again_replaces_the_plan_only_before_launch(reload):
    preregistration.preregister(reload())
    (frozen,) = preregistration.preregister(reload(BY))
    launch_link(reload(BY))
    reload(FIXED)

    document, _ = command("preregister", "study")

    assert frozen.analysis_hash in document and "## Deviation 1" in document and "Added: Exclude" in document


def test_preregistering_overwrites_no_other_file(reload, tmp_path):
    study = reload()

    with pytest.raises(CommandError, match="not an analysis plan"):
        command("preregister", "study", "--out", tmp_path / "study/study.toml")

    assert preregistration.history(study) == []

"""The examples with steps, conditions, chats and waves, from a simulation to the report."""

import pandas as pd
import pytest
import statsmodels.formula.api as smf

from annotation.results.export import export_study
from tests.results.helpers import rehearse
from tests.support.reports import results_of, table

pytestmark = pytest.mark.django_db


def exported(study, folder):
    export_study(study, folder, raw=True)
    return lambda name: pd.read_csv(folder / name).query("excluded == 0")


def test_a_follow_ups_report_is_the_ancova_of_the_two_exports(tmp_path):
    rehearse("persuasion", 10)
    later = rehearse("persuasion-follow-up", 8)
    read = exported(later, tmp_path)
    then, now = (
        read(f"{wave}responses.csv").merge(read(f"{wave}participants.csv")[["participant", "person"]])
        for wave in ("earlier/", "")
    )
    fit = smf.ols("value_x ~ arm_x + value_y", now.merge(then.query("question == 'before'"), on="person")).fit()

    results = results_of(later)

    (row,) = table(results, "comparisons")
    assert row["difference"]["value"] == pytest.approx(fit.params["arm_x[T.evidence]"]) and row["n"] == fit.nobs
    assert table(results, "return", "n", "returned")[0] == (10, len(now))


def test_over_reliance_is_the_share_of_final_answers_that_follow_wrong_advice(tmp_path):
    study = rehearse("advice", 8)
    rows = exported(study, tmp_path)("responses.csv").query("question == 'answer' and `item.advice` != gold")

    rates = {row["measure"]: row["rate"] for row in table(results_of(study), "advice")}

    assert rates["over_reliance"]["n"] == len(rows) > 0
    assert rates["over_reliance"]["value"] == pytest.approx((rows["answer"] == rows["item.advice"]).mean())


@pytest.mark.parametrize(
    ("name", "has", "lacks"),
    [
        ("rated-chat", {"conversations", "leaderboards"}, {"agreement", "unreported"}),
        ("live-arena", {"conversations", "leaderboards"}, {"agreement", "labels"}),
        ("attribution", {"conditional", "comparisons", "agreement"}, {"unreported"}),
    ],
)
def test_an_example_has_the_sections_of_its_design(name, has, lacks):
    sections = results_of(rehearse(name, 4))["sections"].keys()

    assert has <= sections and not lacks & sections

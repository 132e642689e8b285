"""The examples with steps, conditions, chats and waves, from a simulation to the report."""

import pandas as pd
import pytest
import statsmodels.formula.api as smf

from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.results.export import export_study
from tests.results.helpers import rehearse
from tests.steps.studies import block, choice
from tests.support.reports import results_of, table
from tests.support.studies import answer, load_folder, write_study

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


def taken(folder, body, items, choose):
    """Two people take a study. `choose` is given a page and a field, and returns its value."""
    study = load_folder(write_study(folder / "study", body=body, items=items, people=2))
    for name in ("ann", "bo"):
        answer(claim(launch_link(study), name), choose=lambda page: {f.name: [choose(page, f)] for f in page.fields})
    return results_of(study)


def test_advice_among_an_items_own_options_is_right_where_it_names_the_key(tmp_path):
    own = 'kind = "choice"\nlabel = "Which?"\noptions = { columns = ["x", "y"] }\ngold = { column = "label" }\n'
    body = "".join(f'[[question]]\nname = "{name}"\n{own}' for name in ("first", "final"))
    body += block('ask = ["first"]', 'ask = ["final"]')
    body += '[analysis]\nadvice = { before = "first", after = "final", column = "advice" }'
    rows = [{"id": str(n), "text": f"Q{n}", "x": f"Ex {n}", "y": f"Why {n}", "label": "x"} for n in range(4)]
    rows = [row | {"advice": advice} for row, advice in zip(rows, "xxxy", strict=True)]

    found = taken(tmp_path, body, rows, lambda page, field: min(option.value for option in field.options))

    rates = {name: (rate, n) for name, rate, n in table(found, "advice", "measure", "rate", "n")}
    assert (rates["over_reliance"], rates["under_reliance"]) == ((0, 2), (0, 6))


def test_a_question_about_each_text_is_counted_as_asked_or_skipped_for_each(tmp_path):
    pick = '[[question]]\nname = "best"\nkind = "pick"\nlabel = "Which?"\ncolumns = ["a", "b"]\n'
    pick += 'systems = ["by_a", "by_b"]\n'
    body = pick + choice("clear", 'each = "best"') + choice("right", 'each = "best"\nwhen = { clear = ["Yes"] }')
    body += block('ask = ["best", "clear"]', 'ask = ["right"]', more='show = ["text", "a", "b"]')
    body += '[analysis]\nby = ["system"]'
    rows = [{"id": str(n), "text": f"Q{n}", "a": f"Clear {n}", "b": f"Murky {n}"} for n in range(3)]

    def choose(page, field):
        if field.name == "best":
            return "A"
        shown = [stimulus.text for stimulus in page.stimuli if stimulus.text[0] != "Q"]
        return "Yes" if shown["AB".index(field.name[-1])].startswith("Clear") else "No"

    found = taken(tmp_path, body, [row | {"by_a": "one", "by_b": "two"} for row in rows], choose)

    assert table(found, "asked", "asked", "n") == [(6, 12)]
    assert table(found, "asked-by-system", "level", "asked", "n") == [("one", 6, 6), ("two", 0, 6)]


def test_a_change_can_be_in_a_systems_win_rate(tmp_path):
    settings = 'kind = "pick"\nlabel = "Which?"\ncolumns = ["a", "b"]\nsystems = ["by_a", "by_b"]\n'
    body = "".join(f'[[question]]\nname = "{name}"\n{settings}' for name in ("first", "final"))
    body += block('ask = ["first"]', 'ask = ["final"]', more='show = ["a", "b"]')
    body += '[analysis]\nchange.c = { before = "first", after = "final", answer = "ours" }'
    rows = [{"id": str(n), "a": f"Ours {n}", "b": f"Theirs {n}", "by_a": "ours", "by_b": "theirs"} for n in range(4)]

    def choose(page, field):
        wanted = "Theirs" if field.name == "first" else "Ours"
        return "AB"[[stimulus.text.split()[0] for stimulus in page.stimuli].index(wanted)]

    assert table(taken(tmp_path, body, rows, choose), "changes", "before", "after", "n") == [(0, 1, 8)]

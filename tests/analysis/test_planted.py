"""An effect planted in simulated people comes out at the other end: through the plan, the screens and an export."""

from random import Random
from statistics import NormalDist

from django.utils import timezone

from analysis.measures.comparisons import run_plan
from annotation.models import Assignment
from annotation.participation.slots import take_slot
from annotation.results.export import export_study
from annotation.results.export.upgrading import load_any_export
from annotation.studies.rehearsal import make_rehearsal
from tests.support.studies import BLOCK, QUESTION, answer, load_folder, rows, write_study

ACCURACY = {"clear": 0.85, "vague": 0.55}
ANALYSIS = """
[analysis]
compare = [{ column = "wording", between = ["clear", "vague"] }, { column = "label", between = ["Yes", "No"] }]
"""


def test_a_planted_effect_is_recovered_and_no_other(db, tmp_path):
    rng = Random(0)
    items = [row | {"wording": "clear" if int(row["id"]) <= 60 else "vague"} for row in rows(120)]
    by_text, ease = {row["text"]: row for row in items}, {row["id"]: rng.gauss(0, 0.3) for row in items}
    folder = write_study(tmp_path / "study", items=items, people=3, each=12, body=QUESTION + BLOCK + ANALYSIS)
    copy = make_rehearsal(load_folder(folder))

    def person(skill):
        def choose(page):
            row = by_text[page.stimuli[0].text]
            luck = skill + ease[row["id"]] + rng.gauss(0, 0.82**0.5)  # Standard normal, over people and items.
            right = NormalDist().cdf(luck) < ACCURACY[row["wording"]]
            return {"answer": ["Yes" if right == (row["label"] == "Yes") else "No"]}

        return choose

    for number in range(30):
        assignment = take_slot(copy, timezone.now(), kind=Assignment.Kind.SIMULATED, pseudonym=f"sim-{number}")
        answer(assignment, choose=person(rng.gauss(0, 0.3)))
    export_study(copy, tmp_path / "export")
    data = load_any_export(tmp_path / "export")

    planted, absent = run_plan(data, data.answers)

    assert (planted.result.n, planted.conclusion) == (360, "clear is higher")
    assert 0.1 < planted.result.low < 0.3 < planted.result.high < 0.5
    assert absent.result.low < 0 < absent.result.high and absent.conclusion == "no difference shown"

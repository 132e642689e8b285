"""What a planned look decides. It uses the report's own tests, so that the report then agrees with it.

A comparison is decided if it is significant at this look's boundary, with Holm's correction, or futile. The study stops
when all are decided at the same look. A look needs five usable people in all, because tests on fewer gave 6.5% to 35%
false positives in simulations. If recruiting is closed between two looks, the report keeps the earlier one's boundary.
"""

from dataclasses import dataclass

from analysis.data.dataset import Dataset
from analysis.data.plan import COMPLETE, FEWEST_AT_A_LOOK, FUTILE, GO_ON, SIGNIFICANT
from analysis.data.traits import Json
from analysis.measures.comparisons import Outcome, run_plan
from analysis.stats.estimates import ALPHA, is_defined
from analysis.stats.sequential import Look, at_look


@dataclass(frozen=True)
class Decision:
    outcome: str  # GO_ON, or why recruiting stops.
    usable: int  # People.
    results: list[Json]  # One for each planned comparison.


def decide(data: Dataset) -> Decision:
    """Take the next look. Recruiting stops when every comparison is significant or futile at the same look."""
    look, looks, finished = data.progress.look, data.plan.looks, data.as_finished()
    assert look and looks
    with at_look(look):
        outcomes = run_plan(finished, finished.main)
    results, usable = [_result(one, look, looks.futility, len(outcomes)) for one in outcomes], _usable(data)
    if usable < FEWEST_AT_A_LOOK and not look.is_last:
        results = [result | {"state": GO_ON} for result in results]
    states = {result["state"] for result in results}
    outcome = (
        SIGNIFICANT if states == {SIGNIFICANT} else COMPLETE if look.is_last else GO_ON if GO_ON in states else FUTILE
    )
    return Decision(outcome, usable, results)


def _usable(data: Dataset) -> int:
    return int((~data.completers["excluded"]).sum())


def _result(outcome: Outcome, look: Look, futility: float | None, family: int) -> Json:
    result = outcome.result
    is_futile = look.is_futile(result.p_of_claim, futility, ALPHA / family, result.sides)
    numbers = {"difference": result.difference, "p": result.p_of_claim, "p_holm": outcome.p_holm}
    state = SIGNIFICANT if outcome.p_holm < ALPHA else FUTILE if is_futile else GO_ON
    return {"comparison": outcome.name, "state": state} | {k: n if is_defined(n) else None for k, n in numbers.items()}

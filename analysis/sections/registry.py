"""The report's sections, in their order, by their keys in results.json."""

from collections.abc import Callable, Sequence

from analysis.data.dataset import Dataset
from analysis.sections import (
    accuracy,
    advice,
    agreement,
    changes,
    comparisons,
    conditional,
    controls,
    conversations,
    deviations,
    edits,
    judges,
    labels,
    leaderboards,
    learning,
    methods,
    participants,
    predictions,
    rankings,
    ratings,
    sensitivity,
    spans,
    splits,
    stopping,
    survey,
    unpaired,
    unreported,
    waves,
    wins,
)
from analysis.sections.parts import Section, names
from analysis.sections.rationales import initial_scores, records, repairs
from analysis.stats.sequential import at_look

Builder = Callable[[Dataset], Section | None]  # It returns None if the data has nothing for it.
# The first that has a finding with a figure gives the report its main figure.
SECTIONS: dict[str, Builder] = {
    "changes": changes.build,
    "advice": advice.build,
    "repairs": repairs.build,
    "predictions": predictions.build,
    "judges": judges.build,
    "conditional": conditional.build,
    "leaderboards": leaderboards.build,
    "accuracy": accuracy.build,
    "wins": wins.build,
    "rankings": rankings.build,
    "spans": spans.build,
    "editing": edits.build,
    "ratings": ratings.build,
    "comparisons": comparisons.build,
    "rationales": initial_scores.build,
    "labels": labels.build,
    "answers": survey.build,
    "agreement": agreement.build,
    "learning": learning.build,
    "splits": splits.build,
    "sensitivity": sensitivity.build,
    "participants": participants.build,
    "waves": waves.build,
    "unpaired": unpaired.build,
    "conversations": conversations.build,
    "controls": controls.build,
    "stopping": stopping.build,
    "plan": deviations.build,
    "unreported": unreported.build,
}
# These follow the methods paragraph. All others are results, and go before it.
BOOKKEEPING = ("participants", "waves", "unpaired", "conversations", "controls", "stopping", "plan", "unreported")
METHODS = "methods"


def titles_in(data: Dataset) -> dict[str, str]:
    return names.in_study(data) | records.titles(data)


def build_sections(data: Dataset, also_by: Sequence[str] = ()) -> dict[str, Section]:
    """Build the sections that apply. The methods paragraph is made from the others, and follows the results."""
    with at_look(data.progress.look):
        built = {key: build(data) for key, build in SECTIONS.items()} | {"unplanned": accuracy.explore(data, also_by)}
    first = {key: section for key, section in built.items() if section and key not in BOOKKEEPING}
    last = {key: section for key, section in built.items() if section and key in BOOKKEEPING}
    return first | {METHODS: methods.build(data, last | first, records.PURPOSES)} | last

"""What an export's codebook says about edits after launch."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from annotation.studies.edits.changes import changes_in
from annotation.studies.edits.history import History


def describe_history(history: History, finished: Mapping[int, int]) -> dict[str, Any]:
    """Describe the edits for the codebook. `finished` has how many people had finished when each version was loaded."""
    replaced = {same.name: same.versions[same.last] for same in history.questions.values()}
    return {
        "edits": [
            {"version": number, "finished": finished.get(number)} | asdict(change)
            for number in history.editions
            for change in changes_in(history, number)
        ],
        "earlier_questions": [
            question.model_dump(mode="json") | {"name": name, "asked_as": question.name}
            for name, question in replaced.items()
            if name != question.name
        ],
        "corrected_items": _corrected(history),
    }


def _corrected(history: History) -> dict[str, dict[str, str]]:
    """Give, by `same_item`, the latest value of each column in which an earlier version had another."""
    found = {}
    for same in history.edited_items:
        rows = [item.columns for item in same.versions.values()]
        latest = same.versions[same.last].columns
        if cells := {name: cell for name, cell in latest.items() if any(row.get(name) != cell for row in rows)}:
            found[same.name] = cells
    return found

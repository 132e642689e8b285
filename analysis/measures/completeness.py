"""Finds incomplete model runs. A reply with no answer counts against a model, and a failed call does not."""

import pandas as pd

from analysis.data.dataset import Dataset, per_dataset
from analysis.data.series import run_name
from analysis.stats.estimates import NotDefined

NO_ANSWER = ("undecided", "refused", "truncated")  # The model replied, and its reply was not an answer.
FAILED = "failed"


@per_dataset
def incomplete_series(data: Dataset) -> set[str]:
    """The models with a call that failed, or whose run has not ended."""
    runs, attempts = data.table("runs"), data.participants[~data.participants["person"]]
    unfinished = set(runs["run"][(runs["purpose"] == "runmodel") & (runs["state"] != "done")].map(run_name))
    stopped = attempts["series"][attempts["run"].map(run_name).isin(unfinished)]
    return {*stopped, *data.main["series"][data.main["outcome"] == FAILED]}


def incomplete_reason(data: Dataset, rows: pd.DataFrame) -> NotDefined | None:
    """Say why these rows cannot be tested, if some are from an incomplete run."""
    incomplete = incomplete_series(data)
    names = sorted(incomplete.intersection(rows["series"].unique())) if incomplete else []
    return NotDefined(f"the run of {names[0]} is incomplete") if names else None

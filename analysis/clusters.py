"""Which answers are not independent of one another. Every interval and test takes its clusters from here."""

import pandas as pd

from analysis.dataset import Dataset


def clusters(data: Dataset, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """A model is not a sample of anything, so only its items are resampled.

    Beside people, who still are a sample, its answers to each item stand as one participant. That adds no variance.
    """
    resample = data.plan.resample if (rows["item"] != "").any() else "participants"
    people, who, items = rows["person"], rows["participant"], rows["item"]
    if people.all():
        return {
            name: labels for name, labels in (("participants", who), ("items", items)) if resample in (name, "both")
        }
    if resample == "items" or not people.any():
        return {"items": items}
    return {"participants": who.astype(str).where(people, "model " + items.astype(str)), "items": items}


def in_words(data: Dataset) -> str:
    """Completes "intervals resample ..."."""
    ways = data.plan.resample.replace("both", "participants and items")
    return ways + " (for a model, items only)" * (len(data.series) > 1 and ways != "items")

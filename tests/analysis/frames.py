"""Datasets made without a database."""

import pandas as pd

from analysis.data.dataset import NUMERIC, Dataset


def dataset(responses, *questions, **analysis):
    frame = pd.DataFrame(responses)
    frame = frame.apply(lambda cells: cells.astype(float) if cells.name in NUMERIC else cells.fillna("").astype(object))
    design = {"question": list(questions), "block": [{"name": "main"}], "analysis": analysis}
    return Dataset({"responses": frame}, {"versions": [{"design": design}]})


def rows_of(section, key):
    return next(part.rows for part in section.parts if getattr(part, "key", "") == key and hasattr(part, "rows"))

"""Datasets made without a database."""

from pathlib import Path

import pandas as pd

from analysis.data.columns import NUMERIC
from analysis.data.dataset import Dataset
from annotation.engine.planning.traits import with_traits

RELEASE = Path(__file__).parents[1] / "release" / "0.1.0"


def codebook(design):
    """What an export says of a study with this design. A question needs no label here."""
    questions = [{"label": question["name"]} | question for question in design.get("question", ())]
    return with_traits({"versions": [{"design": design | {"question": questions}}]})


def dataset(responses, *questions, traits=(), **analysis):
    """`questions` are as a study file has them, and `traits` as a codebook has."""
    frame = pd.DataFrame(responses)
    frame = frame.apply(lambda cells: cells.astype(float) if cells.name in NUMERIC else cells.fillna("").astype(object))
    design = {"question": list(questions), "block": [{"name": "main"}], "analysis": analysis}
    return Dataset({"responses": frame}, codebook(design) | ({"questions": traits} if traits else {}))


def rows_of(section, key):
    return next(part.rows for part in section.parts if getattr(part, "key", "") == key and hasattr(part, "rows"))

"""Datasets made without a database."""

import json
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


def ranked(rankings=((1, 2, 3), (1, 1, 2), (2, 1, 3), (1, 3, 2)), raters=2, **analysis):
    """Each ranking is of the texts a, b and c. So many in a row are of one item."""
    rows = [
        {"participant": f"p{n % raters}", "position": n // raters, "item": f"i{n // raters}", "question": "order"}
        | {"answer": str(rank), "value": rank, "system": text}
        for n, ranks in enumerate(rankings)
        for text, rank in zip("abc", ranks, strict=True)
    ]
    return dataset(rows, {"name": "order", "kind": "rank", "columns": list("abc"), "ties": True}, **analysis)


def marked(answers=(("p", "1", [(0, 3)]), ("q", "1", [(0, 7)]), ("p", "2", []), ("q", "2", [(None, None)]))):
    """Each answer is its person, its item, and the minor errors in "one two three"."""
    rows = [
        {"participant": who, "position": int(item), "item": item, "item.text": "one two three", "question": "errors"}
        | {"answer": json.dumps([{"start": a, "end": b, "option": "Minor", "category": ""} for a, b in spans])}
        | {"value": len(spans)}
        for who, item, spans in answers
    ]
    return dataset(rows, {"name": "errors", "kind": "spans", "column": "text"})


def edited(pairs=(("a b c d", "a b d"), ("the cat sat", "The cat sat down"), ("x y z", "z x y"))):
    """Each pair is a starting text and its edited form. The nth took n seconds."""
    rows = [
        {"participant": f"p{n % 2}", "position": n, "item": f"i{n}", "item.mt": start, "question": "edit"}
        | {"answer": text, "edit_distance": abs(len(text) - len(start)), "response_ms": 1000 * n}
        for n, (start, text) in enumerate(pairs, 1)
    ]
    return dataset(rows, {"name": "edit", "kind": "text", "start": "mt"})

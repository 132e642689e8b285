"""The marks in answers to a question about spans."""

import json
from functools import lru_cache

import pandas as pd

from analysis.stats.words import words_in

MARKED, UNMARKED = "marked", "unmarked"


def marks_in(answers: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each mark, under its answer's label, with its `option` and `category`, and if it is `missing`."""
    marks = [(at, mark) for at, cell in answers["answer"].items() for mark in json.loads(cell)]
    rows = [(mark["option"], mark["category"], mark["start"] is None) for _, mark in marks]
    return pd.DataFrame(rows, [at for at, _ in marks], ["option", "category", "missing"])


def by_word(answers: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each word of each answer's text. Its `answer` says whether any mark touches it."""
    words_of = lru_cache(maxsize=1024)(words_in)
    texts = answers.groupby(["item", "worked_on"], sort=True).ngroup()  # A corrected text has words of its own.
    places, units, labels = [], [], []
    for place, (cell, text, number) in enumerate(zip(answers["answer"], answers["worked_on"], texts, strict=True)):
        spans = [(mark["start"], mark["end"]) for mark in json.loads(cell) if mark["start"] is not None]
        for start, end in words_of(text):
            places.append(place)
            units.append(f"{number}/{start}")
            labels.append(MARKED if any(first < end and last > start for first, last in spans) else UNMARKED)
    whose = answers[["participant", "item", "person", "series"]].iloc[places].reset_index(drop=True)
    return whose.assign(unit=units, answer=labels)

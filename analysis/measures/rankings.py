"""Where each text came in a ranking. Choosing the best and the worst is a ranking in which all the others tie."""

import json

import pandas as pd

from analysis.data.traits import Question

SCREEN = ["participant", "position"]


def placings(question: Question, answers: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each `text` on each screen, with its `rank` and its `score`. `answers` are this question's.

    Tied texts share the mean of their places, however the person numbered them. For best-worst, the score is 1 for the
    best, -1 for the worst and otherwise 0. For a full ranking it is the rank. Each row keeps the label of an answer.
    """
    if not question.parts:
        ranks = answers.groupby(SCREEN)["value"].rank() if len(answers) else answers["value"]
        return answers.assign(text=answers["system"].astype(object), rank=ranks, score=ranks)
    best, worst = (answers[answers["question"].str.endswith(f".{end}")] for end in question.parts)
    last = best[SCREEN].merge(worst[[*SCREEN, "answer"]], "left", SCREEN)["answer"].to_numpy()
    shown = best["sides"].astype(object).map({stored: json.loads(stored) for stored in best["sides"].unique()})
    rows = best.assign(text=shown, last=last, size=[len(texts) for texts in shown]).explode("text")
    score = (rows["text"] == rows["answer"]).astype(float) - (rows["text"] == rows["last"])
    return rows.assign(score=score, rank=(rows["size"] + 1 - score * (rows["size"] - 1)) / 2)


def scale_of(question: Question, placed: pd.DataFrame) -> tuple[float, float]:
    return (-1, 1) if question.parts else (1, max(2, placed.groupby(SCREEN).size().max() if len(placed) else 0))

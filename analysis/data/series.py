"""Whose results are shown apart: people, and each model under each of its settings."""

import pandas as pd

PEOPLE = "People"


def name_series(attempts: pd.DataFrame) -> pd.Series:
    """Name each attempt's series: "People", or a model's name, with its run's number if it ran more than once."""
    models = attempts[attempts["kind"] == "model"]
    pairs = list(zip(models["model"], map(run_name, models["run"]), strict=True))
    taken = list(dict.fromkeys(pairs))
    names = {pair: _name(*pair, [run for model, run in taken if model == pair[0]]) for pair in taken}
    named = pd.Series([names[pair] for pair in pairs], models.index, object)
    return named.reindex(attempts.index, fill_value=PEOPLE)


def run_name(run: object) -> str:
    return str(run).removesuffix(".0").replace("nan", "")


def _name(model: str, run: str, siblings: list[str]) -> str:
    model = model if model and model != PEOPLE else "model"
    return model if len(siblings) == 1 else f"{model} (run {run})"

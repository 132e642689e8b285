"""Designs that go the report's own way: a data set with a design and default settings, whose clusters are inferred.

On a latent scale, raters and documents have an SD of 0.5, their interactions with the system 0.3, and noise 0.8.
Ratings have five points.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.data.columns import NUMERIC
from analysis.data.dataset import Dataset
from analysis.measures.breakdown import Breakdown
from analysis.measures.comparisons import run_plan
from analysis.sections import agreement, wins
from analysis.sections.parts import Section, Table
from analysis.sections.rationales import repairs
from analysis.stats.estimates import Difference
from annotation import features
from annotation.engine.compiler import compile_folder
from annotation.engine.planning.traits import with_traits
from benchmarks.simulated.design import Design, Family, Rng, Trial, true_alpha

ZERO_SHOT = Path(__file__).parents[2] / "studyapp" / "examples" / "zero-shot"
MAIN_SD, INTERACTION_SD, NOISE_SD = 0.5, 0.3, 0.8
TOTAL_SD = np.sqrt(2 * MAIN_SD**2 + 2 * INTERACTION_SD**2 + NOISE_SD**2)
CUTS = np.array([-1.5, -0.5, 0.5, 1.5])
RATING = {"name": "quality", "label": "How good?", "kind": "likert", "options": list("12345")}
CHOICE = {"name": "answer", "label": "Is it so?", "kind": "choice", "options": ["Yes", "No"]}


def dataset(design: dict[str, Any], **tables: dict[str, Any]) -> Dataset:
    """Each table is given as its columns."""
    features.load("plugins")
    typed = {name: _as_exported(columns) for name, columns in tables.items()}
    return Dataset(typed, with_traits({"versions": [{"design": {"block": [{"name": "main"}]} | design}]}))


def _as_exported(columns: dict[str, Any]) -> pd.DataFrame:
    size = len(next(iter(columns.values())))
    cells = {name: np.broadcast_to(column, size) for name, column in columns.items()}
    texts = {name: list(map(str, column.tolist())) for name, column in cells.items() if name not in NUMERIC}
    return pd.DataFrame(texts, dtype=object).assign(**{n: cells[n].astype(float) for n in cells if n in NUMERIC})


def effects(rng: Rng, sd: float, *codes: np.ndarray) -> np.ndarray:
    """A normal effect for each combination of the codes."""
    return rng.normal(0, sd, [int(one.max()) + 1 for one in codes])[codes]


def crossed_latent(rng: Rng, rater: np.ndarray, document: np.ndarray, system: np.ndarray) -> np.ndarray:
    shared = (effects(rng, MAIN_SD, way) + effects(rng, INTERACTION_SD, way, system) for way in (rater, document))
    return sum(shared) + rng.normal(0, NOISE_SD, len(rater))


def rated(latent: np.ndarray) -> dict[str, Any]:
    ratings = 1 + np.searchsorted(CUTS, latent)
    return {"question": "quality", "answer": ratings, "value": ratings}


def scored(right: np.ndarray) -> dict[str, Any]:
    return {"question": "answer", "answer": np.where(right, "Yes", "No"), "gold": "Yes", "correct": right}


def rows_of(section: Section | None, key: str) -> Any:
    assert section
    return next(part.rows for part in section.parts if isinstance(part, Table) and part.key == key)


def first_comparison(data: Dataset) -> Difference:
    return run_plan(data, data.answers)[0].result


@dataclass(frozen=True)
class Systems:
    """Raters rate documents under each system, and the first two systems are compared."""

    raters: int
    documents: int
    paired_on: str | None = None
    systems: int = 2
    effect: float = 0.0  # On the latent scale.
    own_raters: bool = False  # Each system has raters of its own.
    one_each: bool = False  # A rater sees each document under just one system.
    divisive_sd: float = 0.0  # More disagreement among the raters about the first system alone.

    def __call__(self, rng: Rng) -> tuple[Any, float]:
        cells = np.indices((self.raters, self.documents, self.systems)).reshape(3, -1)
        rater, document, system = cells[:, cells.sum(axis=0) % self.systems == 0] if self.one_each else cells
        rater = rater + self.raters * system * self.own_raters
        own = (self.effect + effects(rng, self.divisive_sd, rater)) * (system == 0)
        responses = {"participant": rater, "item": document * self.systems + system}
        responses |= {"item.document": document, "item.system": system}
        responses |= rated(crossed_latent(rng, rater, document, system) + own)
        compare = {"column": "system", "between": ["0", "1"], "question": "quality", "paired_on": self.paired_on}
        data = dataset({"question": [RATING], "analysis": {"compare": [compare]}}, responses=responses)
        return first_comparison(data), float((ndtr((self.effect - CUTS) / TOTAL_SD) - ndtr(-CUTS / TOTAL_SD)).sum())


def critics(rng: Rng) -> tuple[Any, float]:
    """Six people and a model criticise the rationales of 20 examples, and the model is as good as people are."""
    critic, example = np.indices((7, 20)).reshape(2, -1)
    is_model = critic == 6
    # A model has no level of its own to draw, so its answers take that variance one by one.
    rater = np.where(is_model, 6 + example, critic)
    final = crossed_latent(rng, rater, example, is_model.astype(int)) > 0
    who = {"participant": critic, "kind": np.where(is_model, "model", "human"), "model": np.where(is_model, "m", "")}
    about = {"example": example, "format": "procedural", "feedback": np.arange(len(critic))}
    data = dataset(
        {"rationales": {"wrong": "all"}},
        responses=who | {"item": example, "item.example": example},
        feedback=who | about | {"item": example, "leaked": 0},
        generations=about | {"step": "revised_answer", "correct": final},
    )
    row = rows_of(repairs.build(data), "critics-compared")[0]
    gap = row["difference"]
    return Difference(gap.value, gap.low, gap.high, row["p"], gap.n, gap, gap), 0.0


@cache
def zero_shot_screens() -> Breakdown:
    """The example's own design, and its test items with three people each, who have yet to be scored."""
    features.load("plugins")
    compiled = compile_folder(ZERO_SHOT)
    design = compiled.design.model_dump(mode="json")
    # Nobody is timed here, and only the first comparison is measured.
    design["analysis"] |= {"exclude": {}, "compare": design["analysis"]["compare"][:1]}
    tested = [compiled.items[key] for cell in compiled.plan.cells for key in cell.items]
    items = pd.DataFrame([item.columns for item in tested]).add_prefix("item.").assign(item=[i.key for i in tested])
    rows = items.loc[items.index.repeat(3)].reset_index(drop=True)
    rows = rows.assign(participant=rows.index, block="test")
    return Breakdown(dataset(design, responses={**rows, **scored(np.ones(len(rows), bool))}), "answer")


def zero_shot(result: str, pair_sd: float, prompt_sd: float = 0.0) -> Trial:
    """`result` is "mean" or "median", of the instructive prompts, or "difference", from the misleading ones."""
    accuracy = 0.75

    def trial(rng: Rng) -> tuple[Any, float]:
        of = zero_shot_screens()
        rows = of.data.answers
        pair, prompt = (pd.factorize(rows[f"item.{name}"])[0] for name in ("pair", "prompt"))
        latent = effects(rng, pair_sd, pair) + effects(rng, prompt_sd, prompt) + rng.normal(size=len(rows))
        right = ndtr(latent / np.sqrt(1 + pair_sd**2 + prompt_sd**2)) < accuracy
        if result == "difference":
            return run_plan(of.data, rows.assign(correct=right.astype(float)))[0].result, 0.0
        instructive = dict(of.groups(of.people.assign(score=right.astype(float)), "category"))["instructive"]
        return of.summary(instructive, median=result == "median").main, accuracy

    return trial


def alpha(raters: int, items: int, level: str, rater_sd: float = MAIN_SD, each: int | None = None) -> Trial:
    """With `each`, that many of the raters rate each item."""
    item_sd = 1.0
    sd, cuts = np.sqrt(item_sd**2 + rater_sd**2 + NOISE_SD**2), CUTS if level == "ordinal" else np.array([0.3])
    truth = true_alpha(item_sd**2 / sd**2, list(cuts / sd))

    def trial(rng: Rng) -> tuple[Any, float]:
        rater = rng.permuted(np.tile(np.arange(raters), (items, 1)), axis=1)[:, :each].ravel()
        item = np.repeat(np.arange(items), each or raters)
        latent = effects(rng, item_sd, item) + effects(rng, rater_sd, rater) + rng.normal(0, NOISE_SD, len(item))
        question, answers = (RATING, rated(latent)) if level == "ordinal" else (CHOICE, scored(latent > cuts[0]))
        data = dataset({"question": [question]}, responses={"participant": rater, "item": item} | answers)
        row = rows_of(agreement.build(data), "agreement")[0]
        return row["fleiss_kappa" if level == "kappa" else "krippendorff_alpha"], truth

    return trial


def four_picks(rng: Rng) -> tuple[Any, float]:
    """Twenty people choose between two equally good texts of 30 items, on each of four questions."""
    question, person, item = np.indices((4, 20, 30)).reshape(3, -1)
    latent = sum(effects(rng, INTERACTION_SD, way, question) for way in (person, item))
    chose = np.where(latent + rng.normal(0, NOISE_SD, len(item)) > 0, "a", "b")
    sides = np.where((person + item) % 2, json.dumps(["a", "b"]), json.dumps(["b", "a"]))
    questions = [{"name": str(number), "label": "Which?", "kind": "pick", "columns": ["a", "b"]} for number in range(4)]
    responses = {"participant": person, "item": item, "question": question, "answer": chose, "sides": sides}
    rows = rows_of(wins.build(dataset({"question": questions}, responses=responses)), "win-rates")
    return Family(min(row["p_holm"] for row in rows)), 0.0


def speed_rule(rng: Rng) -> tuple[Any, float]:
    """Two equally accurate arms of 100 people. One is 30% quicker, and in both the careful are slower."""
    person, item = np.indices((200, 20)).reshape(2, -1)
    care, is_quick = rng.normal(size=200), np.arange(200) < 100
    took = 300_000 * np.exp(0.2 * care + rng.normal(0, 0.1, 200)) * np.where(is_quick, 0.7, 1)
    right = 0.7 + MAIN_SD * care[person] + effects(rng, MAIN_SD, item) + rng.normal(0, NOISE_SD, len(item)) > 0
    arm = np.where(is_quick, "quick", "slow")
    analysis = {"exclude": {"speeder": {"faster_than": "mean - sd"}}}
    data = dataset(
        {"question": [CHOICE], "arm": [{"name": "quick"}, {"name": "slow"}]}
        | {"analysis": analysis | {"compare": [{"column": "arm", "between": ["quick", "slow"]}]}},
        participants={"participant": np.arange(200), "arm": arm, "total_ms": took},
        responses={"participant": person, "item": item, "arm": arm[person]} | scored(right),
    )
    return first_comparison(data), 0.0


DESIGNS = [
    Design("No difference: 5 raters x 50 documents x 2 systems, paired on documents", Systems(5, 50, "document")),
    Design("No difference: 30 people x 10 documents x 2 systems, paired on people", Systems(30, 10, "participant")),
    Design(
        "No difference: 5 other raters for each system, paired on 50 documents",
        Systems(5, 50, "document", own_raters=True),
    ),
    Design("No difference: `critics-compared`, 6 people x 20 examples", critics),
    Design("Zero-shot example: accuracy of instructive prompts, pairs' SD 0.6", zero_shot("mean", 0.6)),
    Design("Zero-shot example: accuracy of instructive prompts, pairs' SD 1.0", zero_shot("mean", 1.0)),
    Design("Zero-shot example: median of instructive prompts, pairs' SD 0.6", zero_shot("median", 0.6)),
    Design("Zero-shot example: median of instructive prompts, pairs' SD 1.0", zero_shot("median", 1.0)),
    Design("Zero-shot example: instructive against misleading, pairs' SD 0.6", zero_shot("difference", 0.6)),
    Design("Zero-shot example: instructive against misleading, pairs' SD 1.0", zero_shot("difference", 1.0)),
    Design("Ordinal α: the same 3 raters on 100 items", alpha(3, 100, "ordinal")),
    Design("Nominal α: the same 3 raters on 100 items", alpha(3, 100, "nominal")),
    Design("Fleiss' κ: the same 3 raters on 100 items", alpha(3, 100, "kappa")),
    Design("No difference: four pick questions, any of them after Holm's correction", four_picks),
    Design("No difference: a speed rule, with one arm 30% quicker and careful people slower", speed_rule),
    Design(
        "Latent effect of 0.5: 30 people x 10 documents x 2 systems, paired on people",
        Systems(30, 10, "participant", effect=0.5),
        least_power=0.75,
    ),
    Design("No difference: 30 people x 10 documents x 2 systems, with no `paired_on`", Systems(30, 10)),
    Design("No difference: 24 people see 20 documents, each under one of 2 systems", Systems(24, 20, one_each=True)),
    Design("No difference: 3 raters x 30 documents, 2 of 8 systems", Systems(3, 30, systems=8), hard=True),
    Design("Zero-shot example: accuracy, with prompts' SD 0.3 as well", zero_shot("mean", 0.8, 0.3)),
    Design("Zero-shot example: the comparison, with prompts' SD 0.3 as well", zero_shot("difference", 0.8, 0.3)),
    Design("Ordinal α: the same 8 raters on 40 items", alpha(8, 40, "ordinal")),
    Design("Ordinal α: 100 items, 3 of 30 raters each", alpha(30, 100, "ordinal", each=3)),
    Design("Ordinal α: the same 3 raters on 100 items, all equally lenient", alpha(3, 100, "ordinal", 0), hard=True),
    Design(
        "No difference: 3 raters x 30 documents, 2 of 8 systems, one of which divides the raters, SD 0.5",
        Systems(3, 30, systems=8, divisive_sd=0.5),
    ),
    Design(
        "No difference: 5 raters x 30 documents, 2 of 8 systems, one of which divides the raters, SD 0.5",
        Systems(5, 30, systems=8, divisive_sd=0.5),
    ),
    Design(
        "No difference: 3 raters x 30 documents, 2 of 8 systems, one of which divides the raters, SD 1.0",
        Systems(3, 30, systems=8, divisive_sd=1.0),
        beyond=True,
    ),
]

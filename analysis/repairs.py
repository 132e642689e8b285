"""The rationale loop's tables, joined: what the model first answered, and what came of each critique."""

import numpy as np
import pandas as pd

from analysis.bootstrap import compare_groups, mean_interval
from analysis.clusters import clusters
from analysis.dataset import Dataset
from analysis.estimates import Difference, Estimate
from analysis.factors import natural
from analysis.limits import Scale
from analysis.memo import per_dataset
from analysis.resampling import Codes
from analysis.units import FEWEST, ITEMS

BASELINE = "none"
PAPER_ORDER = (BASELINE, "markup_mask", "annotated_report", "procedural", "subquestions", "decision_tree")
LABELS = ("edit_made", "edit_made_second", "edit_made_model", "edit_made_simulated")
# Why a critique is not measured. The first that applies is given.
SET_ASIDE = ("excluded", "leaked", "no_error", "already_right")
USED = "used"


def generations(data: Dataset) -> pd.DataFrame:
    numbers = ("version", "parsed", "quotes", "invented_quotes")
    return _with(data.table("generations"), numbers, ("feedback", "source", "passage"))


def originals(data: Dataset) -> pd.DataFrame:
    """Those of the latest version that has any, since each version holds its own copy."""
    rows = generations(data)
    rows = rows[rows["step"].isin(("rationale", "answer"))]
    return rows[rows["version"].isna() | (rows["version"] == rows["version"].max())]


def formats_in(rows: pd.DataFrame) -> list[str]:
    found = set(rows["format"])
    return [*(name for name in PAPER_ORDER if name in found), *natural(found - set(PAPER_ORDER))]


def critiques(data: Dataset) -> pd.DataFrame:
    """One row for each, with its `status`, its `seconds`, and in `final` whether the revised answer was right."""
    rows = _with(data.table("feedback"), ("no_error", "response_ms", *LABELS), ("feedback", "example"))
    made = generations(data)
    revised = made[made["step"] == "revised_answer"].drop_duplicates("feedback", keep="last").set_index("feedback")
    reasons = [rows["excluded"], rows["leaked"] == 1, rows["no_error"] == 1, _first_answers(data, rows) == 1]
    return rows.assign(
        status=np.select([reason.to_numpy(bool) for reason in reasons], SET_ASIDE, USED),
        final=revised["correct"].reindex(rows["feedback"]).to_numpy(),
        seconds=(rows["response_ms"] / 1000).where(rows["person"]),
    )


def mean_over_examples(data: Dataset, rows: pd.DataFrame, column: str) -> Estimate:
    return mean_interval(rows[column], example_clusters(data, rows), scale=_scale(column))


def paired_difference(data: Dataset, rows: pd.DataFrame, column: str, in_a: pd.Series, pairs: pd.Series) -> Difference:
    ways = example_clusters(data, rows, in_a.to_numpy(np.intp))
    return compare_groups(rows[column], in_a, ways, pairs=pairs, scale=_scale(column))


def as_answers(data: Dataset, made: pd.DataFrame) -> pd.DataFrame:
    """Generations as a model's answers. Each takes an item of its example, and so its units, if one was shown."""
    shown = data.responses.reindex(columns=["item.example", "item"]).drop_duplicates("item.example")
    items = dict(shown.to_numpy())
    return made.assign(item=[items.get(example, example) for example in made["example"]], participant="", person=False)


def example_clusters(data: Dataset, rows: pd.DataFrame, sides: Codes | None = None) -> dict[str, Codes]:
    """The study's clusters. An example's rationales are not independent, however few the examples are."""
    ways = clusters(data, rows, sides=sides)
    if ITEMS in ways:
        del ways[ITEMS]
        ways["examples"], examples = pd.factorize(rows["example"])
        passages, distinct = pd.factorize(np.array([_passages(data).get(one) or one for one in examples], object))
        if FEWEST <= len(distinct) < len(examples) and data.plan.units is None:
            ways["passages"] = passages[ways["examples"]]
    return ways


@per_dataset
def _passages(data: Dataset) -> dict[str, str]:
    """By example, including those that nobody was shown."""
    made = generations(data)
    return dict(zip(made["example"], made["passage"], strict=True))


def _scale(column: str) -> Scale | None:
    return None if column == "seconds" else (0, 1)


def _first_answers(data: Dataset, rows: pd.DataFrame) -> pd.Series:
    """Whether the criticised rationale led to the right answer, in the version that its critic took."""
    keys, made = ["version", "example", "format"], generations(data)
    versions = data.participants.set_index("participant")["version"].reindex(rows["participant"]).to_numpy(float)
    answers = made[made["step"] == "answer"].drop_duplicates(keys)
    return rows.assign(version=versions)[keys].merge(answers, "left", keys)["correct"]


def _with(frame: pd.DataFrame, numbers: tuple[str, ...], texts: tuple[str, ...]) -> pd.DataFrame:
    """With these columns of these types, whether or not the export has them."""
    whole = frame.reindex(columns=list(dict.fromkeys([*frame.columns, *numbers, *texts])))
    typed = {name: pd.to_numeric(whole[name]).astype(float) for name in numbers}
    return whole.assign(**typed, **{name: whole[name].map(str, "ignore").astype(object).fillna("") for name in texts})

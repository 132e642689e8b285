"""The rationale loop's tables, joined: what the model first answered, and what came of each critique."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from analysis.data.dataset import NO_ANSWER, Dataset, per_dataset
from analysis.data.factors import natural
from analysis.data.units import FEWEST
from analysis.measures.clusters import clusters
from analysis.measures.means import without_test
from analysis.sections.methods import Purpose
from analysis.sections.parts import Row
from analysis.sections.rationales import FORMAT_ORDER
from analysis.stats import sequential
from analysis.stats.bootstrap import compare_groups, mean_interval
from analysis.stats.estimates import INTERIM, ITEMS, Difference, Estimate, NotDefined
from analysis.stats.intervals import AMOUNT, Scale
from analysis.stats.resampling import Codes

LABELS = ("edit_made", "edit_made_second", "edit_made_model", "edit_made_simulated")
# Why a critique is not measured. The first that applies is given.
SET_ASIDE = ("excluded", "leaked", "already_right")
# These are measured. The first two lead to no revision, and so repair nothing.
NO_ERROR, UNREADABLE, USED = "no_error", "unreadable", "used"
ATTEMPTS = (NO_ERROR, UNREADABLE, USED)
SAID = ("location", "issue", "description", "suggestion")
LIMITS = {"rationale_tokens": "tokens for a rationale"}


def generations(data: Dataset) -> pd.DataFrame:
    numbers = ("version", "correct", "f1", "parsed", "quotes", "invented_quotes")
    texts = (
        "example",
        "format",
        "step",
        "outcome",
        "model",
        "feedback",
        "source",
        "passage",
        "dataset",
        "format_title",
    )
    return _with_columns(data.table("generations"), numbers, texts)


def titles(data: Dataset) -> dict[str, str]:
    """Give words for the formats' names. An older export has no titles."""
    made = generations(data).drop_duplicates("format", keep="last")
    return {
        name: title.lower() or name.replace("_", " ") for name, title in made[["format", "format_title"]].to_numpy()
    }


def why_untestable(data: Dataset, tried: pd.DataFrame, key: str) -> NotDefined | None:
    """Why these critiques' measure gets no test, if it gets none."""
    is_pending = key == "final" and tried["final"].isna().any()
    if data.is_interim(tried):
        return INTERIM
    return data.incomplete_reason(tried) or (NotDefined("some revisions have not come back") if is_pending else None)


def formats_in(rows: pd.DataFrame) -> list[str]:
    return natural(set(rows["format"]), FORMAT_ORDER)


def critiques(data: Dataset) -> pd.DataFrame:
    """One row for each rationale that a critic was asked about, with its `status` and its `seconds`.

    `final_answered` is whether the revised answer was right, where there is one. `final` is 0 too where no revised
    answer can come: the critic found no error or gave nothing readable, or a reply was cut off, refused or unreadable.
    `is_dead_end` marks those of them with no revision to judge.
    """
    rows = pd.concat([_feedback(data), _unreadable(data)], ignore_index=True)
    numbers = ("no_error", "leaked", UNREADABLE, "response_ms", *LABELS)
    rows = _with_columns(rows, numbers, ("feedback", "example", "item", "format", *SAID))
    revised, answers = (_revisions(data, rows, step) for step in ("revised_rationale", "revised_answer"))
    reasons = [rows["excluded"], rows["leaked"] == 1, _was_right_at_first(data, rows) == 1]
    unrevised = [rows["no_error"] == 1, rows[UNREADABLE] == 1]
    dead_end = unrevised[0] | unrevised[1] | (revised["outcome"].isin(NO_ANSWER) & answers["outcome"].isna())
    conditions = [one.to_numpy(bool) for one in (*reasons, *unrevised)]
    return rows.assign(
        status=np.select(conditions, (*SET_ASIDE, NO_ERROR, UNREADABLE), USED),
        final=answers["correct"].mask(dead_end | answers["outcome"].isin(NO_ANSWER), 0),
        final_answered=answers["correct"],
        control=_controls(data, rows),
        dataset=rows["example"].map(_of_examples(data, "dataset")).astype(object).fillna(""),
        is_dead_end=dead_end,
        is_cut_off=answers["outcome"].fillna(revised["outcome"].where(dead_end)) == "truncated",
        seconds=(rows["response_ms"] / 1000).where(rows["person"] & ~unrevised[0]),
    )


def _feedback(data: Dataset) -> pd.DataFrame:
    return data.table("feedback", ["participant", "item", "format"])


def _revisions(data: Dataset, critiques: pd.DataFrame, step: str) -> pd.DataFrame:
    made = generations(data)
    found = made[made["step"] == step].drop_duplicates("feedback", keep="last").set_index("feedback")
    return found[["outcome", "correct"]].reindex(critiques["feedback"]).set_axis(critiques.index)


def _unreadable(data: Dataset) -> pd.DataFrame:
    """A model's replies that were no critique. feedback.csv has no row for them."""
    asked, names = data.responses, [name for name, one in data.questions.items() if "location" in one.parts]
    rows = asked[asked["question"].isin([f"{name}.location" for name in names]) & asked["outcome"].isin(NO_ANSWER)]
    rows = rows.rename(columns={"item.example": "example", "item.format": "format"})
    return rows.filter(_feedback(data).columns).drop(columns="response_ms", errors="ignore").assign(unreadable=1)


def mean_over_examples(data: Dataset, rows: pd.DataFrame, column: str) -> Estimate:
    return mean_interval(rows[column], example_clusters(data, rows), scale=_scale(column) or AMOUNT)


def paired_difference(
    data: Dataset, rows: pd.DataFrame, column: str, in_a: pd.Series, pairs: pd.Series, lack: NotDefined | None = None
) -> Difference:
    """Compare two groups of rows in pairs. With a reason in `lack`, there is no interval and no test."""
    ways = example_clusters(data, rows, in_a.to_numpy(np.intp))
    return without_test(compare_groups(rows[column], in_a, ways, pairs=pairs, scale=_scale(column)), lack)


def corrected(gaps: dict[tuple[str, str], Difference]) -> Iterator[Row]:
    """Make a row for each pair's difference, with Holm's correction over them all."""
    for ((a, b), gap), adjusted in zip(gaps.items(), sequential.corrected(gap.p for gap in gaps.values()), strict=True):
        sides = {"a": a, "b": b, "a_mean": gap.a.value, "b_mean": gap.b.value, "pairs": gap.n}
        yield sides | {"difference": gap.estimate, "p": gap.p, "p_holm": adjusted, "resampled": gap.resampled}


def compare_formats(
    data: Dataset, rows: pd.DataFrame, column: str, pairs: Iterable[tuple[str, str]], lack: NotDefined | None
) -> Iterator[Row]:
    """Compare each pair of formats, on the examples that have both."""
    gaps = {}
    for a, b in pairs:
        both = rows[rows["format"].isin((a, b))]
        gaps[a, b] = paired_difference(data, both, column, both["format"] == a, both["example"], lack)
    return corrected(gaps)


def example_clusters(data: Dataset, rows: pd.DataFrame, sides: Codes | None = None) -> dict[str, Codes]:
    """Give the study's clusters, with examples in place of items: one example's rationales are never independent."""
    ways = clusters(data, rows, sides=sides)
    if ITEMS in ways:
        del ways[ITEMS]
        ways["examples"], examples = pd.factorize(rows["example"])
        passages, distinct = pd.factorize(
            np.array([_of_examples(data, "passage").get(one) or one for one in examples], object)
        )
        if FEWEST <= len(distinct) < len(examples) and data.plan.units is None:
            ways["passages"] = passages[ways["examples"]]
    return ways


@per_dataset
def _of_examples(data: Dataset, column: str) -> dict[str, str]:
    """Give each example's passage or data set, including the examples that nobody was shown."""
    made = generations(data)
    return {example: value for example, value in zip(made["example"], made[column], strict=True) if value}


def _scale(column: str) -> Scale | None:
    return None if column == "seconds" else (0, 1)


def _was_right_at_first(data: Dataset, rows: pd.DataFrame) -> pd.Series:
    """Whether the criticised rationale led to the right answer, in the version that its critic took."""
    return _beside_rationale(data, rows, "answer")["correct"]


def _controls(data: Dataset, rows: pd.DataFrame) -> pd.Series:
    """Whether revising each criticised rationale without feedback led to the right answer, scored like `final`."""
    revised, answers = (_beside_rationale(data, rows, step) for step in ("control_rationale", "control_answer"))
    return answers["correct"].mask(answers["outcome"].fillna(revised["outcome"]).isin(NO_ANSWER), 0)


def _beside_rationale(data: Dataset, rows: pd.DataFrame, step: str) -> pd.DataFrame:
    """Give each critique the row of this step that its rationale has, in the version that its critic took."""
    keys, made = ["version", "example", "format"], generations(data)
    versions = data.participants.set_index("participant")["version"].reindex(rows["participant"]).to_numpy(float)
    return rows.assign(version=versions)[keys].merge(made[made["step"] == step].drop_duplicates(keys), "left", keys)


def _with_columns(frame: pd.DataFrame, numbers: tuple[str, ...], texts: tuple[str, ...]) -> pd.DataFrame:
    """Give a frame these columns with these types, whether or not the export has them."""
    whole = frame.reindex(columns=list(dict.fromkeys([*frame.columns, *numbers, *texts])))
    typed = {name: pd.to_numeric(whole[name]).astype(float) for name in numbers}
    return whole.assign(**typed, **{name: whole[name].map(str, "ignore").astype(object).fillna("") for name in texts})


def _has_answered(step: str, data: Dataset, model: str) -> bool:
    made = generations(data)
    return bool(made["correct"][(made["model"] == model) & (made["step"] == step)].notna().any())


def _has_judged(data: Dataset, model: str) -> bool:
    return bool(critiques(data)["edit_made_model"].notna().any())


PURPOSES = {
    "generate": Purpose("wrote the rationales and answers", partial(_has_answered, "answer"), LIMITS),
    "revise": Purpose("revised the rationales", partial(_has_answered, "revised_answer"), LIMITS),
    "control": Purpose("revised them without feedback", partial(_has_answered, "control_answer"), LIMITS),
    "judge": Purpose("judged the revisions", _has_judged, LIMITS),
}

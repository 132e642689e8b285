"""Whether feedback repaired more than the model does by revising without any."""

from collections.abc import Iterator

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.sections.parts import RESAMPLED, Column, Finding, Row, Table
from analysis.sections.parts.cells import number
from analysis.sections.parts.sentences import among, stated, verdict
from analysis.sections.parts.tables import P_VALUES
from analysis.sections.rationales import records
from analysis.sections.rationales.feedback import ALL, WHO, by_format
from analysis.stats.estimates import Difference, NotDefined, is_defined

COLUMNS = [
    *(*WHO, Column("pairs", "Rationales", "count")),
    *(Column("a_mean", "With feedback", "percent"), Column("b_mean", "With none", "percent")),
    *(Column("difference", "Difference, points", "points"), *P_VALUES, RESAMPLED),
]
NOTE = (
    "Final accuracy on the rationales that were revised both ways. For the control, the model was told that there is a "
    "fault, and not what it is. Several critiques of one rationale are averaged first. Intervals are 95%. Holm’s "
    "correction is over each critic’s formats, and the row for all formats is one test."
)
METHODS = "As a control, the model also revised each criticised rationale without the feedback."


def table(data: Dataset, used: pd.DataFrame) -> Table | None:
    """`used` are the critiques that went on to a revision."""
    if used["control"].isna().all():
        return None
    families: dict[tuple[str, bool], list[tuple[Row, pd.DataFrame]]] = {}
    for who, rows in by_format(data, used):
        families.setdefault((who["series"], who["format"] == ALL), []).append((who, rows))
    found: list[Row] = []
    for family in families.values():
        gaps = {(who["format"], ""): _against_control(data, rows) for who, rows in family}
        found += [who | row for (who, _), row in zip(family, records.corrected(gaps), strict=True)]
    return Table("repairs-control", "Feedback against a revision with none", COLUMNS, found, NOTE)


def findings(table: Table, where: str) -> Iterator[Finding]:
    first = table.rows[0]["series"]
    row = [row for row in table.rows if row["series"] == first][-1]
    if is_defined(row["difference"].value):
        a, b = (number(row[key], "percent") for key in ("a_mean", "b_mean"))
        yield Finding(
            f"Where a rationale was revised{where}{among(first)}, final accuracy was {a} with feedback and {b} with "
            f"none, a difference of {stated(row['difference'], 'points')}.{verdict(row['p_holm'])}"
        )


def _against_control(data: Dataset, used: pd.DataFrame) -> Difference:
    both = used.dropna(subset=["final", "control"])
    sides = [both.assign(right=both[key], is_fed=key == "final") for key in ("final", "control")]
    rows = pd.concat(sides, ignore_index=True)
    lack = records.why_untestable(data, used, "final")
    if lack is None and len(both) < len(used):
        lack = NotDefined("some revisions without feedback have not come back")
    return records.paired_difference(data, rows, "right", rows["is_fed"], rows["example"] + "/" + rows["format"], lack)

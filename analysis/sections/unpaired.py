"""The answers that a change or an adjusted comparison leaves out, because no earlier answer goes with them."""

from collections.abc import Iterator

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.measures.comparisons import groups_of, unadjusted
from analysis.measures.earlier import Earlier, earlier_answers
from analysis.measures.means import measure
from analysis.sections.parts import Column, Part, Row, Section, Table, Text
from studytext.wording import counted, quoted

NOTABLE = 0.1  # The share of answers that can be lost, beyond an earlier wave's exclusions, without a warning.
COLUMNS = [
    *(Column("setting", "Setting"), Column("earlier", "Earlier question"), Column("n", "Later answers", "count")),
    *(Column("lost", "Left out", "count"), Column("outside", "Not in an earlier wave’s analysis", "count")),
    *(Column("reworded", "Answered an older wording", "count"), Column("other", "No answer to pair with", "count")),
]
NOTE = (
    "It counts people’s answers. An answer has none to pair with if the earlier question was skipped, was answered "
    "off its scale, or was asked about other items."
)


def build(data: Dataset) -> Section | None:
    if not (rows := [row for row in _rows(data) if row["lost"]]):
        return None
    notable = (row for row in rows if row["reworded"] or row["other"] > NOTABLE * row["n"])
    parts: list[Part] = [Text(_warning(row), warning=True) for row in notable]
    parts.append(Table("unpaired", "Answers with no earlier answer", COLUMNS, rows, NOTE))
    losses = dict.fromkeys(f"{row['lost']:,} of {row['n']:,} for {quoted(row['earlier'])}" for row in rows)
    methods = f"We left out later answers that had no earlier one to pair with ({'; '.join(losses)})."
    return Section("Answers with no earlier answer", parts, methods=methods)


def _rows(data: Dataset) -> Iterator[Row]:
    people = data.main[data.main["person"]]
    for name, change in data.plan.change.items():
        rows = measure(data, people, change.after, change.answer).rows
        earlier = earlier_answers(data, change.before, change.answer)
        yield {"setting": f"change: {name}", "earlier": change.before} | _counts(rows, earlier, earlier.matched(rows))
    for number, comparison in enumerate(data.plan.compare, 1):
        for name in comparison.adjust_for:
            rows, earlier = unadjusted(data, people, comparison).rows, earlier_answers(data, name, comparison.answer)
            is_compared = groups_of(data, rows, comparison.changed(across=None)) >= 0
            counts = _counts(rows[is_compared], earlier, earlier.covariate(rows)[is_compared])
            yield {"setting": f"compare {number}", "earlier": name} | counts


def _counts(rows: pd.DataFrame, earlier: Earlier, found: pd.Series) -> Row:
    """Where nothing can be paired, the result is not defined, and gives its own reason."""
    lost = rows["participant"][found.isna() & (not earlier.measured.reason)]
    outside = int((~lost.isin(earlier.followed)).sum())
    reworded = int(lost.isin(earlier.followed & earlier.reworded).sum())
    causes = {"outside": outside, "reworded": reworded, "other": len(lost) - outside - reworded}
    return {"n": len(rows), "lost": len(lost)} | causes


def _warning(row: Row) -> str:
    name = quoted(row["earlier"])
    causes = {"reworded": f"by people who answered {name} before it was reworded"}
    causes |= {"other": f"with no answer to {name} about the same thing"}
    why = ", and ".join(f"{row[key]:,} {words}" for key, words in causes.items() if row[key])
    return f"{quoted(row['setting'])} leaves out {row['lost']:,} of {counted(row['n'], 'answer')}, including {why}."

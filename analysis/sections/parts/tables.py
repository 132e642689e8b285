"""The rows, columns and tables that several sections share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from analysis.data.dataset import Dataset
from analysis.measures.breakdown import Breakdown, Summary
from analysis.measures.comparisons import Outcome
from analysis.measures.divisions import KEYS, Division
from analysis.sections.parts import RESAMPLED, RESAMPLED_FOR_POOLED, Column, N, P, Row, Table

P_VALUES = [P, Column("p_holm", "Holm p", "p")]
VERDICT = [N, *P_VALUES, Column("conclusion", "At the 5% level"), RESAMPLED]  # The last columns of a table of tests.
COMPARISON_NOTE = (
    "A difference is the first side less the second, over all their answers, with a 95% interval. n counts answers, "
    "or pairs in a paired comparison. Tests of a difference are two-sided."
)
EQUALITY_NOTE = " A test of equality is two one-sided tests. There, a small p shows a difference within the margin."
CLAIMS = {"difference": "Test of a difference", "equality": "Test of equality"}
FITTED_NOTES = {
    "is_adjusted": " In an adjusted comparison, each side is its mean at the same earlier answers, and n counts "
    "answers that have those.",
    "is_across": " Where two groups are named after a colon, the first and the second are the difference in each "
    "group, and n counts the answers of both.",
}


def comparison_row(outcome: Outcome) -> Row:
    result, comparison = outcome.result, outcome.comparison
    return {
        "comparison": outcome.name,
        "measure": outcome.measure.name,
        "is_share": outcome.measure.is_share,
        "is_adjusted": bool(comparison.adjust_for),
        "is_across": bool(comparison.across),
        "a": result.a.value,
        "b": result.b.value,
        "difference": result.estimate,
        "n": result.n,
        "margin": comparison.margin,
        "p": outcome.result.p_of_claim,
        "p_holm": outcome.p_holm,
        "conclusion": outcome.conclusion,
        "resampled": result.resampled,
    }


def comparisons_table(
    key: str, title: str, rows: list[Row], note: str, *leading: Column, folded: bool = False
) -> Table:
    shares, measures = all(row["is_share"] for row in rows), list(dict.fromkeys(row["measure"] for row in rows))
    columns = [
        *leading,
        Column("comparison", "Comparison"),
        *[Column("measure", "Measure")] * (len(measures) > 1),
        Column("a", "First", "percent" if shares else "number"),
        Column("b", "Second", "percent" if shares else "number"),
        Column("difference", "Difference" + ", points" * shares, "points" if shares else "number"),
        *[Column("margin", "Margin", "percent" if shares else "number")] * any(row["margin"] for row in rows),
        N,
        *p_columns(rows),
        *VERDICT[-2:],
    ]
    rows = list(map(with_p_by_claim, rows))
    measure = f"The measure is the {measures[0]}. " if len(measures) == 1 else ""
    note = "".join(text for flag, text in FITTED_NOTES.items() if any(row[flag] for row in rows)) + note
    note = EQUALITY_NOTE * any(row["margin"] for row in rows) + note
    return Table(key, title, columns, rows, measure + COMPARISON_NOTE + note, folded)


def p_columns(rows: list[Row], plain: Sequence[Column] = P_VALUES) -> list[Column]:
    """Give tests of equality columns of their own, since a small p there means the opposite."""
    if not any(row["margin"] for row in rows):
        return list(plain)
    claims = [claim for claim in CLAIMS if any(_claim(row) == claim for row in rows)]
    own = [replace(one, key=f"{one.key}_{claim}", group=CLAIMS[claim]) for claim in claims for one in plain]
    return [*(replace(one, is_shown=False) for one in plain), *own]


def with_p_by_claim(row: Row) -> Row:
    return row | {f"{one.key}_{_claim(row)}": row[one.key] for one in P_VALUES}


def _claim(row: Row) -> str:
    return "equality" if row["margin"] else "difference"


def result_cells(summary: Summary) -> Row:
    return {"median": summary.median, "mean": summary.mean, "n": summary.mean.n, "resampled": summary.mean.resampled}


def result_columns(of: Breakdown) -> list[Column]:
    return [
        *[Column("level", of.outer)] * bool(of.outer),
        *[Column("median", f"Median over {of.inner}", of.measured.kind)] * bool(of.inner),
        Column("mean", "Pooled" if of.inner else "Result", of.measured.kind),
        N,
        RESAMPLED_FOR_POOLED if of.inner else RESAMPLED,
    ]


def by_division(data: Dataset, blank: Table, results: Iterable[tuple[Division, list[Row]]]) -> Iterator[Table]:
    """Fill a copy of `blank` for each division. Its values go after the first two columns: the question and series."""
    tables: dict[str, tuple[Division, list[Row]]] = {}
    for division, rows in results:
        rows = sorted(rows, key=lambda row: (data.series.index(row["series"]), *division.place_of(row)))
        tables.setdefault(division.name, (division, []))[1].extend(rows)
    for name, (division, rows) in tables.items():
        columns = [*blank.columns[:2], *map(Column, KEYS, division.names), *blank.columns[2:], RESAMPLED]
        yield Table(f"{blank.key}-by-{name}", f"{blank.title} by {name}", columns, rows, blank.note, len(rows) > 12)

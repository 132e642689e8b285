"""Tables about the critiques themselves: which were used, what they said, and whether their judges agree."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.exclusions import ticked
from analysis.sections.parts import Column, N, Row, Table
from analysis.sections.rationales.records import ATTEMPTS, SET_ASIDE, UNREADABLE, formats_in
from analysis.stats.agreement import cohen_kappa
from studytext.wording import quoted

ALL = "All formats"
WHO = [Column("series", "Critic"), Column("format", "Format")]
STATUSES = (
    "Excluded or unfinished",
    "Leaked the answer",
    "Answer already right",
    "No error found",
    "Unreadable",
    "Used",
)
OTHER_JUDGES = {"edit_made_second": "Second judge", "edit_made_model": "Model judge"}
SAMPLE = [
    *WHO,
    Column("error", "Location: issue", "prose"),
    *(Column(name, name.title(), "prose") for name in ("description", "suggestion")),
    Column("repaired", "Repaired"),
]


def by_format(data: Dataset, rows: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    for series in data.series:
        own = rows[rows["series"] == series]
        formats = formats_in(own)
        yield from (({"series": series, "format": name}, own[own["format"] == name]) for name in formats)
        if len(formats) > 1:
            yield {"series": series, "format": ALL}, own


def statuses(data: Dataset, rows: pd.DataFrame) -> Table:
    names = dict(zip((*SET_ASIDE, *ATTEMPTS), STATUSES, strict=True))
    if not (rows["status"] == UNREADABLE).any():
        del names[UNREADABLE]
    counts = [
        who | {status: int((part["status"] == status).sum()) for status in names} | {"n": len(part)}
        for who, part in by_format(data, rows)
    ]
    columns = [*WHO, *(Column(key, name, "count") for key, name in ({"n": "Written"} | names).items())]
    note = (
        "A critique is counted under the first reason that applies. The first three set it aside, and the rest are "
        "measured: those that were used went on to a revision. A leak sets aside that critique alone. It is flagged "
        "automatically, and a person’s judgement overrules the flag."
    )
    return Table("critiques-used", "Which critiques were used", columns, counts, note)


def judges(used: pd.DataFrame) -> Table | None:
    pairs = {name: used[["edit_made", key]].dropna().to_numpy().T for key, name in OTHER_JUDGES.items()}
    rows = [
        {"judge": name, "n": len(first), "same": float((first == other).mean()), "kappa": cohen_kappa(first, other)}
        for name, (first, other) in pairs.items()
        if len(first)
    ]
    columns = [Column("judge", "Judge"), N, Column("same", "Same label", "percent")]
    columns.append(Column("kappa", "Cohen’s kappa", "number"))
    note = "On whether the edit was made. n counts revisions that both judged."
    return Table("judges", "Agreement with the first judge", columns, rows, note) if rows else None


def issues(data: Dataset, used: pd.DataFrame) -> Table | None:
    named = _tally(used)
    kinds = sorted(named, key=lambda kind: (-named[kind], kind))
    rows = [who | {"n": len(part)} | dict.fromkeys(kinds, 0) | _tally(part) for who, part in by_format(data, used)]
    columns = [*WHO, N, *(Column(kind, kind.capitalize(), "count") for kind in kinds)]
    note = "n counts critiques that were used, and one may name several kinds."
    return Table("issues", "Kinds of error that critics named", columns, rows, note, folded=True) if rows else None


def samples(data: Dataset, used: pd.DataFrame) -> Table | None:
    """Tabulate some critiques, chosen by a rule that ignores their outcome."""
    if not len(used):
        return None
    pool = used[used["person"]] if used["person"].any() else used
    example = pool.groupby("example")["format"].nunique().idxmax()
    about = used[used["example"] == example].sort_values("participant")
    critics = [own.groupby("participant").size().idxmax() for _, own in about.groupby("series")]
    chosen = about[about["participant"].isin(critics)]
    rows = [who | _sample(part.iloc[0]) for who, part in by_format(data, chosen) if who["format"] != ALL]
    note = "It is the first example, by id, of those with usable feedback on the most formats. Nothing is edited."
    note += " Repaired means that the new answer was right."
    return Table("feedback-samples", "Samples of feedback", SAMPLE, rows, f"{_question(data, chosen)}{note}")


def _question(data: Dataset, rows: pd.DataFrame) -> str:
    shown = data.responses[data.responses["item"].isin(rows["item"])]
    return f"The question: {quoted(shown['item.question'].iloc[0])} " if len(shown.get("item.question", ())) else ""


def _sample(critique: pd.Series) -> Row:
    error = ": ".join(filter(None, (", ".join(_ticked(critique[name])) for name in ("location", "issue"))))
    repaired = None if pd.isna(critique["final"]) else bool(critique["final"])
    return {"error": error, "repaired": repaired} | {name: critique[name] for name in ("description", "suggestion")}


def _tally(rows: pd.DataFrame) -> Counter[str]:
    return Counter(kind for cell in rows["issue"] for kind in _ticked(cell))


def _ticked(cell: str) -> list[str]:
    return [] if cell in ("", "[]") else ticked(cell)

"""How many people raised each quality flag. This is a part of the section on participants."""

from collections.abc import Iterator

from analysis.data.dataset import Dataset
from analysis.sections.parts import Column, Part, Table, Text
from studytext.wording import counted

SIGNALS = {
    "pasted": "Pasted text",
    "left_tab": "Left the tab often",
    "fast": "Very fast",
    "straight_line": "Same answer throughout",
    "duplicate": "Text like another person’s",
    "unverified": "Came back with only a guessable id",
}
COLUMNS = [
    Column("signal", "Signal", is_shown=False),
    Column("meaning", "Flag"),
    Column("n", "People flagged", "count"),
    Column("analysed", "Of them, in the analysis", "count"),
    Column("share", "Share of the analysis", "percent"),
]
NOTE = "A flag excludes nobody. The export’s flags.csv says who raised each, and why."


def parts(data: Dataset) -> Iterator[Part]:
    if data.about.get("imported") or data.simulated:
        return
    flags, analysed = data.table("flags", ["participant", "signal"]), int((~data.completers["excluded"]).sum())
    if flags.empty:
        yield from [Text("Nobody raised a quality flag.")] * bool(analysed)
        return
    kept = flags[~flags["excluded"]]
    who = f"{kept['participant'].nunique():,} of the {counted(analysed, 'person', 'people')} in the analysis"
    yield Text(f"Quality flags were raised by {who}.")
    rows = []
    for signal in dict.fromkeys([*(one for one in SIGNALS if one in set(flags["signal"])), *sorted(flags["signal"])]):
        n, among = (rows["participant"][rows["signal"] == signal].nunique() for rows in (flags, kept))
        counts = {"n": n, "analysed": among, "share": among / analysed if analysed else None}
        rows.append({"signal": signal, "meaning": SIGNALS.get(signal, signal)} | counts)
    yield Table("flags", "Quality flags", COLUMNS, rows, NOTE)

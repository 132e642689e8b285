"""Whether the sample is finished, and what each planned look decided."""

from collections.abc import Iterator

from analysis.data.dataset import Dataset
from analysis.data.plan import COMPLETE, FUTILE, GO_ON, OUTCOMES, SIGNIFICANT, SPENDING_NAMES
from analysis.sections.parts import Column, P, Part, Row, Section, Table, Text
from analysis.sections.parts.tables import p_columns, with_p_by_claim
from analysis.stats.sequential import Look
from studytext.wording import counted, listed

STATES = {GO_ON: "undecided", SIGNIFICANT: "significant", FUTILE: "futile"}
WHY = {
    SIGNIFICANT: "every comparison that was then planned was significant",
    FUTILE: "each comparison that was then planned was significant or unlikely to become so",
    COMPLETE: "the planned sample was complete",
}
LOOK = Column("look", "Look", "count")
LOOKS = [
    *(LOOK, Column("people", "People per cell", "count"), Column("boundary", "z needed", "number", 3)),
    *(Column("level", "p needed", "number", 6), Column("usable", "People analysed", "count")),
    Column("outcome", "Recruiting"),
]
LOOKS_NOTE = "The z and the ordinary p that one two-sided comparison needs. With several, Holm’s correction asks more."
RESULTS = [LOOK, Column("comparison", "Comparison"), Column("difference", "Difference", "number", 3)]
TESTS, STATE = [P, Column("p_holm", "Corrected p", "p")], Column("state", "At that look")
RESULTS_NOTE = "As they stood at each look. The corrected p allows for the looks and for the number of comparisons."
ALLOWED = (
    "Every interval is a repeated confidence interval, which holds at 95% over all the looks, and every Holm p is a "
    "repeated p-value."
)


def build(data: Dataset) -> Section | None:
    progress = data.progress
    if not (progress.look or progress.is_unfinished):
        return None
    results = {"interim": progress.is_interim, "to_come": progress.to_come, "looks_taken": len(progress.taken)}
    parts: list[Part] = [Text(_unfinished(data), warning=True)] if progress.is_unfinished else []
    methods = "Recruiting was closed before the planned sample was complete." * (
        progress.is_unfinished and progress.is_closed
    )
    if progress.look:
        said = _plan_and_outcome(data, progress.look)
        parts += [Text(f"{said} {_saving(data, progress.look)}".strip()), *_tables(data, progress.look)]
        methods = f"{said} {methods}".strip()
    return Section("Sample size and stopping", parts, results, methods)


def _unfinished(data: Dataset) -> str:
    progress, finished = data.progress, counted(len(data.completers), "person has", "people have")
    left = counted(progress.to_come, "place is", "places are")
    if progress.is_closed:
        return f"Recruiting was closed early: {finished} finished, and {left} unfilled. Say why, with the results."
    if progress.look:
        to_come = f"{left} still to fill before" if progress.to_come else "a worker has yet to take"
        number = len(progress.taken) + 1
        return f"Interim report: {finished} finished, and {to_come} look {number}. It gives no verdict."
    return (
        f"Interim report: {finished} finished, and {left} still to fill. It gives no verdict, because testing "
        "as people come in finds differences that are not there. Fill the places, or close recruiting for good."
    )


def _plan_and_outcome(data: Dataset, look: Look) -> str:
    futility, progress = data.plan.looks.futility if data.plan.looks else None, data.progress
    text = (
        f"We planned {len(look.sizes)} looks, at {listed(map(str, look.sizes))} people per cell, with "
        f"{SPENDING_NAMES[look.spending]} alpha spending (Lan–DeMets)"
    )
    text += (
        f" and a non-binding stop for futility below a predictive power of {futility * 100:g}%." if futility else "."
    )
    if progress.has_stopped:
        text += f" Recruiting stopped at look {look.number}, because {WHY[progress.taken[-1]['outcome']]}."
    is_early = progress.has_stopped and not look.is_last and progress.taken[-1]["outcome"] == SIGNIFICANT
    return f"{text} {ALLOWED}" + " An estimate from a study that stops early tends to overstate its effect." * is_early


def _saving(data: Dataset, look: Look) -> str:
    saved = len(data.version.get("cells", [])) * (look.sizes[-1] - look.sizes[look.number - 1])
    return f"Stopping left {counted(saved, 'place')} unbought." * bool(saved and data.progress.has_stopped)


def _tables(data: Dataset, look: Look) -> Iterator[Table]:
    progress, rows = data.progress, list[Row]()
    for number, people in enumerate(look.sizes, 1):
        own, taken = Look(look.sizes, number, look.spending), progress.taken[number - 1 : number]
        rows.append({"look": number, "people": people, "boundary": own.boundary(), "level": own.level()})
        rows[-1] |= {"usable": taken[0]["usable"], "outcome": OUTCOMES[taken[0]["outcome"]]} if taken else {}
    yield Table("looks", "The planned looks", LOOKS, rows, LOOKS_NOTE)
    margins = {" vs ".join(one.between): one.margin for one in data.plan.compare}
    results = [
        result | {"look": one["number"], "state": STATES[result["state"]], "margin": margins.get(result["comparison"])}
        for one in progress.taken
        for result in one["results"]
    ]
    if results and not progress.is_interim:
        columns, results = [*RESULTS, *p_columns(results, TESTS), STATE], list(map(with_p_by_claim, results))
        yield Table("look-results", "The comparisons at each look", columns, results, RESULTS_NOTE, len(results) > 12)

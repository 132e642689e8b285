"""The section on participants: who reached the analysis, who did not, and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.sections.participants import attrition, coverage, flags, timing
from analysis.sections.parts import Canvas, Column, Figure, N, Part, Row, Section, Table, Text, style
from studytext.wording import counted, listed

STATES = {
    "active": "were still under way",
    "expired": "dropped out",
    "returned": "returned their place",
    "screened_out": "were screened out",
    "model_failed": "were stopped by a model that failed",
    "reported": "reported a reply and stopped",
    "surplus": "finished after their place was refilled",
    "voided": "had their work voided",
    "withdrawn": "withdrew",
}
FLOW = [
    Column("stage", "Stage"),
    Column("reason", "Reason", is_shown=False),
    Column("who", "People who", "prose"),
    N,
]
IMPORTED = "The imported data does not show whether anyone else started."
LINE = 0.14  # Inches.


@dataclass(frozen=True)
class Loss:
    reason: str
    who: str
    n: int


def build(data: Dataset) -> Section | None:
    people, completers = data.participants[data.participants["person"]], data.completers
    if not (data.has_raters or completers["excluded"].any()):
        return None
    totals = {"started": len(people), "completed": len(completers), "analysed": int((~completers["excluded"]).sum())}
    losses, tests = [_unfinished(people), _excluded(data)], attrition.tests_of(data)
    height = 1.2 + sum(map(_gap, losses))
    longest = max((len(_counted(loss)) for lost in losses for loss in lost), default=0)
    width = min(6.3, max(3.1, 1.7 + 0.06 * longest))
    start = IMPORTED if data.about.get("imported") else "Someone starts by agreeing to take part."
    caption = f"{start} A person with several reasons is counted under the first."
    parts: list[Part] = [
        *_warnings(data, totals["analysed"]),
        Figure("flow", "From arrival to analysis", caption, partial(_draw, totals, losses), height, width),
        Table("flow", "From arrival to analysis", FLOW, list(_rows(totals, losses)), caption, folded=True),
        *_who_was_excluded(completers),
        *flags.parts(data),
        *attrition.parts(tests),
        *timing.parts(data),
        *coverage.parts(data, people),
    ]
    results = totals | timing.results(data)
    methods = f"{_methods(data, totals, *losses)} {attrition.methods(tests)}".rstrip() if len(people) else ""
    return Section("Participants", parts, results, methods)


def _unfinished(people: pd.DataFrame) -> list[Loss]:
    states = Counter(people["state"][people["state"] != "completed"])
    order = [*STATES, *sorted(states.keys() - STATES.keys())]
    return [Loss(state, STATES.get(state, f"were {state}"), states[state]) for state in order if states[state]]


def _excluded(data: Dataset) -> list[Loss]:
    left, losses = set(data.completers["participant"]), []
    for name, people in data.dropped.items():
        who = timing.who_broke(data, data.rules[name]) if name in data.rules else data.who_broke(name)
        losses.append(Loss(name, who, len(people & left)))
        left -= people
    return losses


def _rows(totals: dict[str, int], losses: list[list[Loss]]) -> Iterator[Row]:
    for (stage, n), lost, name in zip(totals.items(), [*losses, []], ("not completed", "excluded", ""), strict=True):
        yield {"stage": stage, "n": n}
        yield from ({"stage": name} | vars(loss) for loss in lost)


def _methods(data: Dataset, totals: dict[str, int], unfinished: list[Loss], excluded: list[Loss]) -> str:
    text = f"Of {counted(totals['started'], 'participant')} who started, {totals['completed']:,} completed the study"
    text += f" ({listed(_counted(loss) for loss in unfinished)})." if unfinished else "."
    text, pay = ("", "") if data.about.get("imported") else (f"{text} ", " Exclusion did not change anyone’s pay.")
    if not excluded:
        return f"{text}Nobody who completed the study was excluded." if text else "We excluded nobody in these data."
    reasons = listed(_counted(loss, "who ") for loss in excluded)
    return f"{text}We excluded {reasons}, which left {totals['analysed']:,}.{pay}"


def _counted(loss: Loss, link: str = "") -> str:
    return f"{loss.n:,} {link}{loss.who.replace('were ', 'was ', 1) if loss.n == 1 else loss.who}"


def _warnings(data: Dataset, analysed: int) -> Iterator[Text]:
    if not analysed:
        yield Text("No person is in the analysis yet, so people’s results are not defined.", warning=True)
    if under_way := int(((data.participants["state"] == "active") & data.participants["person"]).sum()):
        yield Text(f"These results can still change: {counted(under_way, 'person', 'people')} had not finished.", True)


def _who_was_excluded(completers: pd.DataFrame) -> Iterator[Table]:
    excluded = completers[completers["excluded"]].sort_values("participant")
    rows = [{"participant": one.participant, "reason": one.exclusion_reason} for one in excluded.itertuples()]
    if rows:
        columns = [Column("participant", "Participant"), Column("reason", "Reasons", "prose")]
        yield Table("excluded", "Who was excluded", columns, rows, "Their answers are still in the export.", True)


def _lines(lost: list[Loss]) -> str:
    return "\n".join(style.label(_counted(loss), 80, lines=3) for loss in lost)


def _gap(lost: list[Loss]) -> float:
    return max(0.3, LINE * len(_lines(lost).splitlines()) + 0.1)


def _draw(totals: dict[str, int], losses: list[list[Loss]], canvas: Canvas) -> None:
    """Draw the flow chart. Positions are in inches from the top."""
    axes, top = canvas.subplots(), 0.0
    box = {"boxstyle": "round,pad=0.5", "fc": style.tint(style.colour(0), 0.12), "ec": style.colour(0), "lw": 0.7}
    arrow = {"arrowstyle": "-|>", "color": style.MUTED, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
    for (stage, n), lost in zip(totals.items(), [*losses, None], strict=True):
        axes.text(0.7, top + 0.15, f"{stage.capitalize()}: {n:,}", ha="center", va="center", bbox=box)
        top += 0.3
        if lost is not None:
            gap = _gap(lost)
            axes.annotate("", (0.7, top + gap + 0.02), (0.7, top - 0.02), arrowprops=arrow)
            if lost:
                axes.annotate("", (1.4, top + gap / 2), (0.7, top + gap / 2), arrowprops=arrow)
                axes.text(1.47, top + gap / 2, _lines(lost), va="center", linespacing=1.35)
            top += gap
    axes.set(xlim=(0, canvas.get_figwidth() - 0.1), ylim=(top, 0))
    axes.set_axis_off()
